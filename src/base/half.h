/* Conversions between double and the two 16-bit floating types. */
#pragma once

#include "base/common.h"

typedef enum HalfFormat { HALF_IEEE = 10, HALF_BRAIN = 7 } HalfFormat; /* the bits of the fraction */
typedef enum Rounding { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP } Rounding;

/* Rounds once. Every NaN becomes 0x7fff, as on a GPU. */
uint16_t half_from_double(HalfFormat format, double value, Rounding rounding);
double half_to_double(HalfFormat format, uint16_t bits);
