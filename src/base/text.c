/* Strings that grow, strings by value, and edit distance. */
#include "base/text.h"

#include <ctype.h>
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

enum { LONGEST_COMPARED = 48, EDIT_COST = 2 };

/* Levenshtein's, ignoring case. One name that starts the other, as "float" does "float32", is nearer than any edit. */
static int name_distance(const char *a, const char *b) {
    size_t a_length = strnlen(a, LONGEST_COMPARED), b_length = strnlen(b, LONGEST_COMPARED);
    size_t shorter = MIN(a_length, b_length);
    if (shorter >= 3 && strncmp(a, b, shorter) == 0) return EDIT_COST - 1;
    int row[LONGEST_COMPARED + 1];
    for (size_t j = 0; j <= b_length; j++) row[j] = (int)j;
    for (size_t i = 1; i <= a_length; i++) {
        int diagonal = row[0]++;
        for (size_t j = 1; j <= b_length; j++) {
            int replaced = diagonal + (tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]));
            int shifted = MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = MIN(replaced, shifted);
        }
    }
    return EDIT_COST * row[b_length];
}

void nearest_offer(Nearest *nearest, const char *candidate) {
    int distance = name_distance(nearest->wanted, candidate);
    /* Ties go by the alphabet, since candidates often come in a Lua table's random order. */
    bool tie_won = nearest->best && distance == nearest->distance && strcmp(candidate, nearest->best) < 0;
    if (nearest->best && distance >= nearest->distance && !tie_won) return;
    nearest->best = candidate;
    nearest->distance = distance;
}
