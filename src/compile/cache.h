/* Compiled code on disk. The cache only ever saves time: whatever goes wrong with it counts as a miss. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

typedef struct Bytes {
    const char *start;
    size_t size;
} Bytes;

/* `key` holds everything that the value depends on. The value is terminated, and lives in `arena`. */
bool cache_load(const Text *key, Arena *arena, Bytes *value);
void cache_store(const Text *key, Bytes value);
