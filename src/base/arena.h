/* Memory that is handed out piece by piece and released all at once. A zeroed Arena is an empty one. */
#pragma once

#include "base/text.h"

#include <stdarg.h>

typedef struct Arena {
    struct ArenaChunk *newest;
    bool exhausted; /* some allocation has failed */
} Arena;

/* Zeroed and aligned for any type. These give NULL when the host is out of memory. */
void *arena_alloc(Arena *arena, size_t count, size_t size);
char *arena_copy_text(Arena *arena, const char *text, size_t length);
PRINTF_LIKE(2) char *arena_format(Arena *arena, const char *format, ...);
char *arena_format_list(Arena *arena, const char *format, va_list arguments);
/* Frees `text`. It also gives NULL if that had run out of memory. */
char *arena_keep(Arena *arena, Text *text);

/* Gives `items`, or a larger copy, with room for one more than `count`. The capacity is implied by the count, so a
 * list must start as NULL and grow only through this. */
void *arena_grow(Arena *arena, void *items, size_t count, size_t size);
/* The same in place, given the address of the list's pointer, which stays as it is on failure. */
bool arena_extend(Arena *arena, void *list, size_t count, size_t size);

void arena_free(Arena *arena);

#define ARENA_NEW(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))
/* Puts a value at the end of such a list, which may be const to its readers, and counts it. Gives false when the host
 * is out of memory. */
#define ARENA_APPEND(arena, list, count, ...)                                                 \
    (arena_extend(arena, (void *)&(list), (size_t)(count), sizeof(__typeof__(*(list)))) && ({ \
         __typeof__(*(list)) appended = (__VA_ARGS__);                                        \
         memcpy((void *)&(list)[count], (const void *)&appended, sizeof appended);            \
         ++(count);                                                                           \
     }))
