/* The standard types and the few one-line helpers that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, (format_at), (format_at) + 1)))
/* Moves the code that leads to a call out of the way. A launch costs what its code takes to fetch, since the driver
 * empties the instruction cache each time. */
#define COLD __attribute__((cold))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* A float and its bits, to read one as the other: `(Float32){.bits = word}.real`. */
typedef union Float32 {
    float real;
    uint32_t bits;
} Float32;

typedef union Float64 {
    double real;
    uint64_t bits;
} Float64;

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* As in a C identifier, whatever the locale is. */
static inline bool is_name_character(char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

enum { WARP_LANES = 32 };

static inline uint64_t divide_up(uint64_t value, uint64_t unit) {
    return value / unit + (value % unit != 0);
}

/* How many of `unit` it takes to cover `count`: divide_up, for signed counts. */
static inline int64_t covering(int64_t count, int64_t unit) {
    return (int64_t)divide_up((uint64_t)count, (uint64_t)unit);
}

static inline uint64_t round_up(uint64_t value, uint64_t unit) {
    return divide_up(value, unit) * unit;
}

/* The greatest; it is not negative. */
int64_t common_divisor(int64_t a, int64_t b);

/* The least power of two that is at least `wanted`, or the greatest that is at most `most`. */
static inline int64_t power_of_two_for(int64_t wanted, int64_t most) {
    int64_t power = 1;
    while (power < wanted && power * 2 <= most) power *= 2;
    return power;
}

static inline uint64_t low_bits(unsigned count) {
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

/* A binary search of structs that start with a uint64_t and are sorted by it: in how many it is at most `key`. */
static inline size_t count_up_to(uint64_t key, const void *items, size_t count, size_t size) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * size) > key)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Adds a value to a hash, which may start at 0. */
static inline uint64_t hash_step(uint64_t hash, uint64_t value) {
    hash = (hash + value + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static inline uint64_t hash_text(uint64_t hash, const char *text) {
    while (*text) hash = hash_step(hash, (unsigned char)*text++);
    return hash;
}

static inline bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* The ending of a noun that follows a count. */
static inline const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

/* Seconds on a clock that never goes back. */
double monotonic_seconds(void);
