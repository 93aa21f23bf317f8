/* Decodes floating arithmetic. The 16-bit types are computed as doubles and rounded once, and an approximate
 * instruction gives the nearest value. */
#include "base/half.h"
#include "interp/decode/decoder.h"

#include <math.h>

bool is_pair(PtxType type) {
    return type == PTX_F16X2 || type == PTX_BF16X2;
}

bool computes_wide(PtxType type) {
    return type != PTX_F32;
}

static HalfFormat half_format(PtxType type) {
    return type == PTX_BF16 || type == PTX_BF16X2 ? HALF_BRAIN : HALF_IEEE;
}

static Slot flushed(Decoder *decoder, Slot value, PtxType type, bool flush) {
    if (!flush) return value;
    if (type == PTX_F32 || type == PTX_F64) return apply1(decoder, SIZED(FLUSH_F, type), value);
    return apply(decoder, DO_FLUSH_HALF, value, ZERO_SLOT, ZERO_SLOT, half_format(type));
}

Slot float_input(Decoder *decoder, int index, PtxType type, int half, bool flush) {
    Slot value = input(decoder, index, type);
    if (type == PTX_F32 || type == PTX_F64) return flushed(decoder, value, type, flush);
    value = flushed(decoder, extract(decoder, value, 16 * half, 16, false), type, flush);
    return apply(decoder, DO_HALF_TO_F64, value, ZERO_SLOT, ZERO_SLOT, half_format(type));
}

Slot float_result(Decoder *decoder, Slot value, PtxType type, int rounding, bool flush) {
    if (type != PTX_F32 && type != PTX_F64)
        value = apply(decoder, DO_F64_TO_HALF, value, ZERO_SLOT, ZERO_SLOT,
                      half_format(type) | (uint32_t)MAX(rounding, 0) << 8);
    return flushed(decoder, value, type, flush);
}

static Slot double_constant(Decoder *decoder, double value) {
    return constant(decoder, (Float64){value}.bits, true);
}

Slot float_limited(Decoder *decoder, Slot value, PtxType type) {
    if (take(decoder, "sat")) return apply1(decoder, computes_wide(type) ? DO_SATURATE_F64 : DO_SATURATE_F32, value);
    if (type == PTX_F32 || type == PTX_F64) return value;
    bool is_finite = take(decoder, "satfinite"), is_positive = take(decoder, "relu");
    if (!is_finite && !is_positive) return value;
    double most =
        is_finite ? half_to_double(half_format(type), (uint16_t)(0x7fff - (1 << half_format(type)))) : INFINITY;
    return apply(decoder, DO_CLAMP_F64, value, double_constant(decoder, is_positive ? 0 : -most),
                 double_constant(decoder, most), 0);
}

Slot apply_rounded(Decoder *decoder, LaneOperation operation, const Slot operands[3], int rounding) {
    if (rounding > ROUND_NEAREST) emit(decoder, OP_ROUNDING)->detail = (uint32_t)rounding;
    Slot result = apply(decoder, operation, operands[0], operands[1], operands[2], 0);
    if (rounding > ROUND_NEAREST) emit(decoder, OP_ROUNDING)->detail = ROUND_NEAREST;
    return result;
}

static const struct {
    LaneOperation narrow, wide; /* the same where there is only the wide one */
    int arity;
} functions[] = {
    [OPCODE_ADD] = {DO_ADD_F32, DO_ADD_F64, 2}, [OPCODE_SUB] = {DO_SUB_F32, DO_SUB_F64, 2},
    [OPCODE_MUL] = {DO_MUL_F32, DO_MUL_F64, 2}, [OPCODE_DIV] = {DO_DIV_F32, DO_DIV_F64, 2},
    [OPCODE_FMA] = {DO_FMA_F32, DO_FMA_F64, 3}, [OPCODE_SQRT] = {DO_SQRT_F32, DO_SQRT_F64, 1},
    [OPCODE_RCP] = {DO_DIV_F32, DO_DIV_F64, 1}, [OPCODE_NEG] = {DO_NEG_F32, DO_NEG_F64, 1},
    [OPCODE_ABS] = {DO_ABS_F32, DO_ABS_F64, 1}, [OPCODE_COPYSIGN] = {DO_COPYSIGN_F32, DO_COPYSIGN_F64, 2},
    [OPCODE_MIN] = {DO_MIN_F32, DO_MIN_F64, 2}, [OPCODE_MAX] = {DO_MAX_F32, DO_MAX_F64, 2},
    [OPCODE_EX2] = {DO_EXP2, DO_EXP2, 1},       [OPCODE_LG2] = {DO_LOG2, DO_LOG2, 1},
    [OPCODE_SIN] = {DO_SIN, DO_SIN, 1},         [OPCODE_COS] = {DO_COS, DO_COS, 1},
    [OPCODE_TANH] = {DO_TANH, DO_TANH, 1},      [OPCODE_RSQRT] = {DO_RSQRT, DO_RSQRT, 1},
};

static Slot one(Decoder *decoder, bool wide) {
    return constant(decoder, wide ? 0x3ff0000000000000 : 0x3f800000, wide);
}

/* div.approx multiplies by a reciprocal, which is 0 for the largest divisors. */
static Slot divide_roughly(Decoder *decoder, Slot a, Slot b) {
    Slot reciprocal = apply1(decoder, DO_FLUSH_F32, apply2(decoder, DO_DIV_F32, one(decoder, false), b));
    Slot vanishes = apply2(decoder, DO_EQUAL_F32, reciprocal, ZERO_SLOT);
    Slot product = apply2(decoder, DO_MUL_F32, a, reciprocal);
    return apply(decoder, DO_SELECT32, product, apply2(decoder, DO_DIV_F32, a, b), vanishes, 0);
}

/* Without .NaN, min and max pass over a NaN. */
static Slot extreme(Decoder *decoder, PtxOpcode function, Slot a, Slot b, bool wide) {
    Slot value = apply2(decoder, wide ? functions[function].wide : functions[function].narrow, a, b);
    if (!take(decoder, "NaN")) return value;
    Slot nan = wide ? double_constant(decoder, NAN) : narrow_constant(decoder, INT32_MAX);
    return apply(decoder, wide ? DO_SELECT64 : DO_SELECT32, value, nan,
                 apply2(decoder, wide ? DO_ORDERED_F64 : DO_ORDERED_F32, a, b), 0);
}

static Slot evaluate(Decoder *decoder, PtxOpcode function, Slot operands[3], bool wide, int rounding) {
    if (function == OPCODE_MIN || function == OPCODE_MAX)
        return extreme(decoder, function, operands[0], operands[1], wide);
    /* A bfloat16's addend may be too small for a double to hold beside the product, and still break a tie. */
    if (function == OPCODE_FMA && half_format(first_type(decoder)) == HALF_BRAIN)
        return apply(decoder, DO_FMA_TO_ODD, operands[0], operands[1], operands[2], 0);
    bool is_approximate = take_one_of(decoder, "approx full") == 0;
    if (function == OPCODE_DIV && is_approximate && !wide) return divide_roughly(decoder, operands[0], operands[1]);
    if (function == OPCODE_RCP) {
        operands[1] = operands[0];
        operands[0] = one(decoder, wide);
    }
    LaneOperation operation = wide ? functions[function].wide : functions[function].narrow;
    if (wide || operation != functions[function].wide) return apply_rounded(decoder, operation, operands, rounding);
    return apply1(decoder, DO_F64_TO_F32, apply1(decoder, operation, apply1(decoder, DO_F32_TO_F64, operands[0])));
}

static Slot evaluate_half(Decoder *decoder, PtxOpcode function, int half) {
    PtxType type = first_type(decoder);
    bool flush = take(decoder, "ftz"), wide = computes_wide(type);
    int rounding = take_one_of(decoder, "rn rz rm rp");
    Slot operands[3] = {ZERO_SLOT, ZERO_SLOT, ZERO_SLOT};
    for (int i = 0; i < functions[function].arity; i++) operands[i] = float_input(decoder, 1 + i, type, half, flush);
    if (decoder->instruction->operand_count != 1 + functions[function].arity) refuse(decoder);
    Slot value = evaluate(decoder, function, operands, wide, rounding);
    return float_result(decoder, float_limited(decoder, value, type), type, rounding, flush);
}

static void decode_function(Decoder *decoder) {
    PtxOpcode function = opcode_of(decoder) == OPCODE_MAD ? OPCODE_FMA : opcode_of(decoder);
    Slot value = evaluate_half(decoder, function, 0);
    if (is_pair(first_type(decoder))) value = insert(decoder, value, evaluate_half(decoder, function, 1), 16, 16);
    output(decoder, value, first_type(decoder));
}

/* PTX counts zero as normal. */
static void decode_test(Decoder *decoder) {
    enum { NORMAL = 1 << FP_NORMAL | 1 << FP_ZERO, FINITE = NORMAL | 1 << FP_SUBNORMAL };
    static const uint32_t classes[] = {FINITE,      1 << FP_INFINITE, FINITE | 1 << FP_INFINITE,
                                       1 << FP_NAN, NORMAL,           1 << FP_SUBNORMAL};
    PtxType type = first_type(decoder);
    int test = take_one_of(decoder, "finite infinite number notanumber normal subnormal");
    if (test < 0 || (type != PTX_F32 && type != PTX_F64)) refuse(decoder);
    output(decoder,
           apply(decoder, SIZED(CLASS_F, type), input(decoder, 1, type), ZERO_SLOT, ZERO_SLOT, classes[MAX(test, 0)]),
           PTX_PRED);
}

const DecodeRule float_rules[OPCODE_COUNT] = {
    [OPCODE_ADD] = decode_function,   [OPCODE_SUB] = decode_function,      [OPCODE_MUL] = decode_function,
    [OPCODE_DIV] = decode_function,   [OPCODE_FMA] = decode_function,      [OPCODE_MAD] = decode_function,
    [OPCODE_SQRT] = decode_function,  [OPCODE_RCP] = decode_function,      [OPCODE_NEG] = decode_function,
    [OPCODE_ABS] = decode_function,   [OPCODE_COPYSIGN] = decode_function, [OPCODE_MIN] = decode_function,
    [OPCODE_MAX] = decode_function,   [OPCODE_EX2] = decode_function,      [OPCODE_LG2] = decode_function,
    [OPCODE_SIN] = decode_function,   [OPCODE_COS] = decode_function,      [OPCODE_TANH] = decode_function,
    [OPCODE_RSQRT] = decode_function, [OPCODE_TESTP] = decode_test,
};
