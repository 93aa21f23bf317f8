/* Building strings. */
#pragma once

#include "base/common.h"

/* A growing string; a zeroed Text is an empty one. Once memory has run out, additions do nothing and `exhausted`
 * is set, so a writer checks once, at its end. */
typedef struct Text {
    char *bytes; /* terminated; NULL before the first addition */
    size_t length, capacity;
    bool exhausted;
} Text;

void text_add_bytes(Text *text, const void *bytes, size_t length);
void text_add(Text *text, const char *string);
PRINTF_LIKE(2) void text_format(Text *text, const char *format, ...);
/* Adds each of the lines after a newline and two spaces. */
void text_add_indented(Text *text, const char *lines);
void text_free(Text *text);

/* Prints up to 8 KiB on stderr in one write, so that no other process's output lands inside. fprintf may take several.
 */
COLD PRINTF_LIKE(1) void print_message(const char *format, ...);

/* A short string that is returned by value, to be used within one expression: `describe(x).text`. */
typedef struct Phrase {
    char text[240];
} Phrase;

COLD PRINTF_LIKE(1) Phrase phrase(const char *format, ...);
COLD PRINTF_LIKE(2) void phrase_add(Phrase *start, const char *format, ...);

/* "512 bytes", "1.5 GiB" */
Phrase phrase_bytes(uint64_t bytes);
/* With as few digits as give the same number back, and a point whatever the locale's is. */
Phrase phrase_real(double real);

void sort_strings(const char **strings, size_t count);
int count_newlines(const char *start, const char *end);
/* Whether `word` is in a list that has a space before and after each word. */
bool is_among(const char *word, const char *list);
/* Whether `text` starts with a word of such a list. */
bool starts_with_any(const char *text, const char *starts);
