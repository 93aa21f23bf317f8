/* The loops behind the lane operations, written so that the compiler vectorises them. */
#include "base/half.h"
#include "interp/vector.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define SMALLEST_NORMAL32 FLT_MIN
#define SMALLEST_NORMAL64 DBL_MIN

typedef uint32_t u32;
typedef int32_t s32;
typedef uint64_t u64;
typedef int64_t s64;
typedef float f32;
typedef double f64;

static u64 get_field(u64 value, u32 at, u32 length, u32 width, bool is_signed) {
    if (length == 0) return 0;
    u32 kept = at < width ? MIN(length, width - at) : 0;
    u64 field = kept ? value >> at & low_bits(kept) : 0;
    bool negative = is_signed && (value >> MIN(at + length - 1, width - 1) & 1);
    return negative ? field | ~low_bits(kept) : field;
}

/* The nearest with 10 bits of fraction, and of two the larger. `most` is the largest magnitude to give. */
static u32 to_tf32(u32 bits, u32 most) {
    u32 sign = bits & 0x80000000, magnitude = bits - sign;
    return magnitude > 0x7f800000 ? 0x7fffe000 : sign | MIN((magnitude + 0x1000) & ~0x1fffU, most);
}

/* An inexact sum gets an odd last bit, so that rounding it again gives what rounding once would. */
static f64 add_to_odd(f64 a, f64 b) {
    f64 sum = a + b, part = sum - a, error = (a - (sum - part)) + (b - part);
    bool is_even = (Float64){sum}.bits % 2 == 0;
    return isfinite(sum) && error != 0 && is_even ? nextafter(sum, copysign(INFINITY, error)) : sum;
}

static u64 set_field(u64 field, u64 into, u32 at, u32 length) {
    if (at >= 64) return into;
    u64 mask = low_bits(length) << at;
    return (into & ~mask) | (field << at & mask);
}

static u64 reverse_bits(u64 value) {
    value = (value >> 1 & 0x5555555555555555) | (value & 0x5555555555555555) << 1;
    value = (value >> 2 & 0x3333333333333333) | (value & 0x3333333333333333) << 2;
    value = (value >> 4 & 0x0f0f0f0f0f0f0f0f) | (value & 0x0f0f0f0f0f0f0f0f) << 4;
    return __builtin_bswap64(value);
}

/* A selector's low three bits pick one of eight bytes, and its fourth asks for that byte's sign. */
static inline u32 pick_byte(u32 low, u32 high, u32 selector) {
    u32 from_high = TRUTH(selector >> 2 & 1), as_sign = TRUTH(selector >> 3 & 1);
    u32 byte = ((low & ~from_high) | (high & from_high)) >> (selector & 3) * 8 & 255;
    return (byte & ~as_sign) | (TRUTH(byte >> 7) & as_sign & 255);
}

static inline u32 permute(u32 low, u32 high, u32 selectors) {
    return pick_byte(low, high, selectors) | pick_byte(low, high, selectors >> 4) << 8 |
           pick_byte(low, high, selectors >> 8) << 16 | pick_byte(low, high, selectors >> 12) << 24;
}

static inline u32 choose_bits(u32 which, u32 set, u32 clear) {
    return (which & set) | (~which & clear);
}

static inline u32 look_up_two(u32 b, u32 c, u32 table) {
    return choose_bits(b, choose_bits(c, TRUTH(table >> 3 & 1), TRUTH(table >> 2 & 1)),
                       choose_bits(c, TRUTH(table >> 1 & 1), TRUTH(table & 1)));
}

static inline u32 apply_truth_table(u32 a, u32 b, u32 c, u32 table) {
    return choose_bits(a, look_up_two(b, c, table >> 4), look_up_two(b, c, table));
}

static u32 find_nth_set(u32 mask, u32 start, s32 n) {
    if (n == 0) return start < 32 && has_lane(mask, start) ? start : UINT32_MAX;
    s32 step = n > 0 ? 1 : -1;
    for (u32 at = start; at < 32; at += (u32)step)
        if (has_lane(mask, at) && (n -= step) == 0) return at;
    return UINT32_MAX;
}

static inline double round_whole(double value, Rounding rounding) {
    switch (rounding) {
    case ROUND_NEAREST: return rint(value);
    case ROUND_ZERO: return trunc(value);
    case ROUND_DOWN: return floor(value);
    default: return ceil(value);
    }
}

static inline u64 to_unsigned(double value, u32 bits) {
    u64 most = UINT64_MAX >> (64 - bits);
    return value <= 0 ? 0 : value >= (double)most ? most : (u64)value;
}

static inline s64 to_signed(double value, u32 bits) {
    s64 most = INT64_MAX >> (64 - bits), least = -most - 1;
    return value <= (double)least ? least : value >= (double)most ? most : (s64)value;
}

#define X(name, R, A, B, C, spread, value)                                                                  \
    VECTORISED static void do_##name(void *result, const void *as, const void *bs, const void *cs, u32 k) { \
        EVERY_LANE {                                                                                        \
            A a = ((const A *)as)[lane];                                                                    \
            B b = ((const B *)bs)[lane];                                                                    \
            C c = ((const C *)cs)[lane];                                                                    \
            (void)b, (void)c, (void)k;                                                                      \
            ((R *)result)[lane] = value;                                                                    \
        }                                                                                                   \
    }
LANE_OPERATIONS(X)
#undef X

#define WIDE_IF(Type, flag) (sizeof(Type) / 8 * (flag))

const OperationInfo operations[OPERATION_COUNT] = {
#define X(name, R, A, B, C, spread, value) \
    {do_##name, SPREAD_##spread,           \
     WIDE_IF(R, WIDE_RESULT) + WIDE_IF(A, WIDE_A) + WIDE_IF(B, WIDE_B) + WIDE_IF(C, WIDE_C)},
    LANE_OPERATIONS(X)
#undef X
};

/* Tables, because plain x86-64 cannot shift each lane by its own amount. */
#define FOUR(F, n) F(n), F((n) + 1), F((n) + 2), F((n) + 3)
#define THIRTY_TWO(F) \
    FOUR(F, 0), FOUR(F, 4), FOUR(F, 8), FOUR(F, 12), FOUR(F, 16), FOUR(F, 20), FOUR(F, 24), FOUR(F, 28)
#define BIT(n) (1U << (n))
static const u32 narrow_bits[WARP_SIZE] = {THIRTY_TWO(BIT)};
static const u64 wide_bits[WARP_SIZE] = {THIRTY_TWO(BIT)};

VECTORISED Lanes lanes_true(const uint32_t *predicates) {
    Lanes lanes = 0;
    EVERY_LANE lanes |= predicates[lane] & narrow_bits[lane];
    return lanes;
}

VECTORISED bool lanes_are_between(const double *values, double least, double above) {
    u64 inside = 0;
    EVERY_LANE inside += (values[lane] >= least) & (values[lane] < above);
    return inside == WARP_SIZE;
}

VECTORISED Lanes lanes_replace(void *to, const uint32_t *values) {
    u32 old[WARP_SIZE];
    memcpy(old, to, sizeof old);
    memcpy(to, values, sizeof old);
    Lanes lanes = 0;
    EVERY_LANE lanes |= TRUTH(values[lane] != old[lane]) & narrow_bits[lane];
    return lanes;
}

VECTORISED Lanes lanes_equal(const uint32_t *values, uint32_t value) {
    Lanes lanes = 0;
    EVERY_LANE lanes |= TRUTH(values[lane] == value) & narrow_bits[lane];
    return lanes;
}

static inline u32 blend_narrow(u32 old, u32 new, Lanes lanes, int lane) {
    return choose_bits(TRUTH((lanes & narrow_bits[lane]) == 0), old, new);
}

static inline u64 wide_truth(Lanes lanes, int lane) {
    return -((-(lanes & wide_bits[lane])) >> 63);
}

static inline u64 blend_wide(u64 old, u64 new, Lanes lanes, int lane) {
    return old ^ ((old ^ new) & wide_truth(lanes, lane));
}

VECTORISED void lanes_blend(void *to, const void *from, Lanes lanes, bool wide) {
    u32 *narrow = to;
    u64 *both = to;
    if (wide) {
        EVERY_LANE both[lane] = blend_wide(both[lane], ((const u64 *)from)[lane], lanes, lane);
    } else {
        EVERY_LANE narrow[lane] = blend_narrow(narrow[lane], ((const u32 *)from)[lane], lanes, lane);
    }
}

VECTORISED void lanes_fill(void *to, uint64_t value, Lanes lanes, bool wide) {
    u32 *narrow = to;
    u64 *both = to;
    if (wide && lanes == ALL_LANES) {
        EVERY_LANE both[lane] = value;
    } else if (lanes == ALL_LANES) {
        EVERY_LANE narrow[lane] = (u32)value;
    } else if (wide) {
        EVERY_LANE both[lane] = blend_wide(both[lane], value, lanes, lane);
    } else {
        EVERY_LANE narrow[lane] = blend_narrow(narrow[lane], (u32)value, lanes, lane);
    }
}

VECTORISED Lanes lanes_at_ends(const uint64_t *values, Lanes lanes) {
    u64 differs = 0;
#pragma GCC unroll 8
    for (int lane = 0; lane < WARP_SIZE - 4; lane++)
        differs |= -(u64)(values[lane] != values[lane + 1]) & wide_bits[lane];
    for (int lane = WARP_SIZE - 4; lane < WARP_SIZE - 1; lane++)
        differs |= (u64)(values[lane] != values[lane + 1]) << lane;
    Lanes like_next = ~(Lanes)differs & lanes & lanes >> 1;
    return lanes & ~(like_next & like_next << 1);
}

/* An offset is over the limit exactly when it, or what it leaves of the limit, is negative. */
VECTORISED Survey lanes_survey(uint64_t *offsets, const uint64_t *addresses, uint64_t bias, uint64_t limit,
                               uint64_t step, Lanes lanes) {
    u64 bits = 0, room = 0, strays = 0, expected = addresses[0];
    if (lanes == ALL_LANES) {
        EVERY_LANE {
            u64 offset = offsets[lane] = addresses[lane] + bias;
            bits |= offset;
            room |= limit - offset;
        }
    } else {
        EVERY_LANE {
            u64 offset = offsets[lane] = addresses[lane] + bias;
            bits |= offset & wide_truth(lanes, lane);
            room |= (limit - offset) & wide_truth(lanes, lane);
        }
    }
    bits |= room & SURVEY_OUTSIDE;
    if (lanes != ALL_LANES || addresses[WARP_SIZE - 1] - expected != (WARP_SIZE - 1) * step)
        return (Survey){bits, false};
    EVERY_LANE {
        strays |= addresses[lane] ^ expected;
        expected += step;
    }
    return (Survey){bits, strays == 0};
}
