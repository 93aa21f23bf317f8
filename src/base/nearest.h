/* Finding the valid name that a wrong one was most likely meant to be. */
#pragma once

#include "base/common.h"

/* Set `wanted`, offer every valid name, then read `best`. */
typedef struct Nearest {
    const char *wanted, *best;
    int distance;
} Nearest;

void nearest_offer(Nearest *nearest, const char *candidate);
/* Whether `best` is a likely correction, and not just the least unlike. */
bool nearest_is_likely(const Nearest *nearest);
