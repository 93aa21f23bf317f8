/* Strings that grow, and strings by value. */
#include "base/text.h"

#include <float.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool reserve(Text *text, size_t more) {
    if (text->exhausted) return false;
    if (text->length + more < text->capacity) return true;
    size_t capacity = 2 * (text->length + more) + 64;
    char *bytes = realloc(text->bytes, capacity);
    if (!bytes) {
        text->exhausted = true;
        return false;
    }
    text->bytes = bytes;
    text->capacity = capacity;
    return true;
}

void text_add_bytes(Text *text, const void *bytes, size_t length) {
    if (!reserve(text, length)) return;
    if (length > 0) memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void text_add(Text *text, const char *string) {
    text_add_bytes(text, string, strlen(string));
}

void text_format(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (!reserve(text, length)) return;
    va_start(arguments, format);
    vsnprintf(text->bytes + text->length, length + 1, format, arguments);
    va_end(arguments);
    text->length += length;
}

void text_add_indented(Text *text, const char *lines) {
    for (size_t length; *(lines += strspn(lines, "\n")); lines += length) {
        length = strcspn(lines, "\n");
        text_format(text, "\n  %.*s", (int)length, lines);
    }
}

void print_message(const char *format, ...) {
    char message[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    (void)fputs(message, stderr);
}

void text_free(Text *text) {
    free(text->bytes);
    *text = (Text){0};
}

Phrase phrase(const char *format, ...) {
    Phrase result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

void phrase_add(Phrase *start, const char *format, ...) {
    size_t used = strlen(start->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(start->text + used, sizeof start->text - used, format, arguments);
    va_end(arguments);
}

Phrase phrase_bytes(uint64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < 10240) return phrase("%d byte%s", (int)bytes, plural((int64_t)bytes));
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && bytes >> (10 * (unit + 2))) unit++;
    return phrase("%.1f %s", (double)bytes / (double)(1ULL << (10 * (unit + 1))), units[unit]);
}

Phrase phrase_real(double real) {
    Phrase result = phrase("%.*g", DBL_DIG, real);
    for (int digits = DBL_DIG + 1; digits <= DBL_DECIMAL_DIG && strtod(result.text, NULL) != real; digits++)
        result = phrase("%.*g", digits, real);
    char *comma = strchr(result.text, ',');
    if (comma) *comma = '.';
    return result;
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void sort_strings(const char **strings, size_t count) {
    qsort((void *)strings, count, sizeof *strings, compare_strings);
}

int count_newlines(const char *start, const char *end) {
    int count = 0;
    for (; start < end; start++) count += *start == '\n';
    return count;
}

bool is_among(const char *word, const char *list) {
    size_t length = strlen(word);
    for (const char *at = list; length > 0 && (at = strstr(at + 1, word));)
        if (at[-1] == ' ' && at[length] == ' ') return true;
    return false;
}

bool starts_with_any(const char *text, const char *starts) {
    for (size_t length; (length = strcspn(++starts, " ")) > 0; starts += length)
        if (strncmp(text, starts, length) == 0) return true;
    return false;
}
