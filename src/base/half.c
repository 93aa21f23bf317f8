/* Both formats are IEEE 754 in shape: a sign, an exponent, and the fraction that HalfFormat counts. */
#include "base/half.h"

#include <math.h>

enum { SIGN = 0x8000, MAGNITUDE = 0x7fff };

static int exponent_bias(HalfFormat format) {
    return (1 << (14 - format)) - 1;
}

static int infinity_bits(HalfFormat format) {
    return MAGNITUDE >> format << format;
}

uint16_t half_from_double(HalfFormat format, double value, Rounding rounding) {
    if (isnan(value)) return MAGNITUDE;
    int sign = signbit(value) ? SIGN : 0, infinity = infinity_bits(format), bias = exponent_bias(format);
    if (isinf(value)) return (uint16_t)(sign | infinity);
    if (value == 0) return (uint16_t)sign;

    int exponent = MAX(ilogb(value), 1 - bias);
    double units = ldexp(fabs(value), (int)format - exponent), rest = units - floor(units);
    /* The leading one in `units` adds the last step of the exponent, and a carry out of the fraction one more. */
    int bits = ((exponent + bias - 1) << format) + (int)units;
    bool away = rounding == (sign ? ROUND_DOWN : ROUND_UP), nearest = rounding == ROUND_NEAREST;
    bits += nearest ? rest > 0.5 || (rest == 0.5 && (bits & 1)) : away && rest > 0;
    if (bits >= infinity) bits = nearest || away ? infinity : infinity - 1;
    return (uint16_t)(sign | bits);
}

double half_to_double(HalfFormat format, uint16_t bits) {
    int magnitude = bits & MAGNITUDE, exponent = magnitude >> format, one = 1 << format;
    double value = magnitude > infinity_bits(format) ? NAN : INFINITY;
    if (magnitude < infinity_bits(format)) {
        int units = (magnitude & (one - 1)) + (exponent ? one : 0);
        value = ldexp(units, MAX(exponent, 1) - exponent_bias(format) - (int)format);
    }
    return bits & SIGN ? -value : value;
}
