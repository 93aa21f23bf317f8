/* Decodes integer arithmetic. */
#include "interp/decode/decoder.h"

static PtxType integer_type(Decoder *decoder) {
    PtxType type = first_type(decoder);
    if (is_float(type) || type_size(type) < 2) refuse(decoder);
    return type;
}

/* The PTX manual calls the flag a borrow after a subtraction. A GPU adds the complement, which leaves the opposite, and
 * the compiler's 128-bit division depends on that. */
static Slot flip_if(Decoder *decoder, bool subtracts, Slot flag) {
    return subtracts ? apply2(decoder, DO_XOR32, flag, narrow_constant(decoder, UINT32_MAX)) : flag;
}

/* a + b or a - b. The carry is kept as a predicate. */
static Slot sum(Decoder *decoder, Slot a, Slot b, PtxType type, bool subtracts, bool carries_in) {
    LaneOperation add = SIZED(ADD, type), sub = SIZED(SUB, type);
    if (type == PTX_S32 && take(decoder, "sat")) {
        a = widen(decoder, a, type);
        Slot exact = apply2(decoder, subtracts ? DO_SUB64 : DO_ADD64, a, widen(decoder, b, type));
        return apply1(decoder, DO_LOW, clamp_wide(decoder, exact, true, 32, true));
    }
    Slot plain = apply2(decoder, subtracts ? sub : add, a, b), total = plain;
    if (carries_in) {
        Slot flag = flip_if(decoder, subtracts, decoder->carry);
        total = apply2(decoder, subtracts ? add : sub, plain, is_wide(type) ? widen(decoder, flag, PTX_S32) : flag);
    }
    if (!take(decoder, "cc")) return total;
    LaneOperation less = SIZED(LESS_U, type);
    Slot first = subtracts ? apply2(decoder, less, a, b) : apply2(decoder, less, plain, a);
    Slot second = subtracts ? apply2(decoder, less, plain, total) : apply2(decoder, less, total, plain);
    move(decoder, decoder->carry, flip_if(decoder, subtracts, apply2(decoder, DO_OR32, first, second)), false);
    return total;
}

static void decode_sum(Decoder *decoder) {
    PtxOpcode opcode = opcode_of(decoder);
    PtxType type = integer_type(decoder);
    uint64_t window = 0;
    const PtxVariable *depot =
        opcode == OPCODE_ADD && is_wide(type) ? depot_in(decoder, operand(decoder, 1), &window) : NULL;
    if (depot && operand(decoder, 2)->kind == OPERAND_INTEGER) {
        output(decoder, address_of(decoder, depot, operand(decoder, 2)->value, window), type);
        return;
    }
    Slot a = input(decoder, 1, type), b = input(decoder, 2, type);
    bool subtracts = opcode == OPCODE_SUB || opcode == OPCODE_SUBC;
    output(decoder, sum(decoder, a, b, type, subtracts, opcode == OPCODE_ADDC || opcode == OPCODE_SUBC), type);
}

typedef enum ProductPart { PART_LOW, PART_HIGH, PART_WIDE } ProductPart;

static Slot product_of_24_bits(Decoder *decoder, Slot a, Slot b, PtxType type, ProductPart part) {
    if (type_size(type) != 4 || part == PART_WIDE) return refuse(decoder);
    a = extract(decoder, a, 0, 24, is_signed(type));
    Slot whole = apply2(decoder, DO_MUL_WIDE_S, a, extract(decoder, b, 0, 24, is_signed(type)));
    return apply1(decoder, DO_LOW,
                  apply2(decoder, DO_SHR_U64, whole, narrow_constant(decoder, part == PART_HIGH ? 16 : 0)));
}

static Slot product(Decoder *decoder, Slot a, Slot b, PtxType type, ProductPart part) {
    if (part == PART_LOW) return apply2(decoder, SIZED(MUL, type), a, b);
    if (is_wide(type))
        return part == PART_WIDE ? refuse(decoder)
                                 : apply2(decoder, is_signed(type) ? DO_MUL_HIGH_S : DO_MUL_HIGH_U, a, b);
    if (type_size(type) == 2) {
        a = extend(decoder, a, type);
        Slot whole = apply2(decoder, DO_MUL32, a, extend(decoder, b, type));
        return part == PART_WIDE ? whole : extract(decoder, whole, 16, 16, false);
    }
    Slot whole = apply2(decoder, is_signed(type) ? DO_MUL_WIDE_S : DO_MUL_WIDE_U, a, b);
    return part == PART_WIDE ? whole : apply1(decoder, DO_HIGH, whole);
}

static void decode_product(Decoder *decoder) {
    PtxOpcode opcode = opcode_of(decoder);
    bool adds = opcode != OPCODE_MUL && opcode != OPCODE_MUL24;
    PtxType type = integer_type(decoder);
    int part = take_one_of(decoder, "lo hi wide");
    if (part < 0) refuse(decoder);
    PtxType result_type = part != PART_WIDE ? type : type_size(type) == 2 ? PTX_B32 : PTX_B64;
    Slot a = input(decoder, 1, type), b = input(decoder, 2, type);
    Slot c = adds ? input(decoder, 3, result_type) : ZERO_SLOT;
    if (opcode == OPCODE_MAD && part == PART_LOW && !ptx_has_modifier(decoder->instruction, "cc")) {
        output(decoder, apply(decoder, SIZED(MAD, type), a, b, c, 0), type);
        return;
    }
    Slot value =
        (opcode == OPCODE_MUL24 || opcode == OPCODE_MAD24 ? product_of_24_bits : product)(decoder, a, b, type, part);
    if (adds) value = sum(decoder, value, c, result_type, false, opcode == OPCODE_MADC);
    output(decoder, value, result_type);
}

static void decode_signed_binary(Decoder *decoder) {
    PtxType type = integer_type(decoder);
    const LaneOperation choices[] = {[OPCODE_DIV] = SIGNED_SIZED(DIV, type),
                                     [OPCODE_REM] = SIGNED_SIZED(REM, type),
                                     [OPCODE_MIN] = SIGNED_SIZED(MIN, type),
                                     [OPCODE_MAX] = SIGNED_SIZED(MAX, type)};
    Slot a = extended_input(decoder, 1, type), b = extended_input(decoder, 2, type);
    output(decoder, apply2(decoder, choices[opcode_of(decoder)], a, b), type);
}

static void decode_negate(Decoder *decoder) {
    bool is_absolute = opcode_of(decoder) == OPCODE_ABS;
    PtxType type = integer_type(decoder);
    Slot a = extended_input(decoder, 1, type);
    output(decoder,
           is_absolute ? apply1(decoder, SIZED(ABS, type), a) : apply2(decoder, SIZED(SUB, type), ZERO_SLOT, a), type);
}

static Slot distance(Decoder *decoder, Slot a, Slot b, PtxType type) {
    Slot larger = apply2(decoder, SIGNED_SIZED(MAX, type), a, b);
    return apply2(decoder, SIZED(SUB, type), larger, apply2(decoder, SIGNED_SIZED(MIN, type), a, b));
}

static void decode_sum_of_distance(Decoder *decoder) {
    PtxType type = integer_type(decoder);
    Slot a = extended_input(decoder, 1, type), b = extended_input(decoder, 2, type), c = input(decoder, 3, type);
    output(decoder, apply2(decoder, SIZED(ADD, type), distance(decoder, a, b, type), c), type);
}

/* dp4a and dp2a: a's parts times b's bytes. */
static void decode_dot(Decoder *decoder) {
    int count = opcode_of(decoder) == OPCODE_DP2A ? 2 : 4;
    const PtxType *types = decoder->instruction->types;
    int first_byte = count == 2 && take_one_of(decoder, "lo hi") == 1 ? 2 : 0, bits = 32 / count;
    Slot a = input(decoder, 1, PTX_B32), b = input(decoder, 2, PTX_B32), total = input(decoder, 3, PTX_B32);
    for (int i = 0; i < count; i++) {
        Slot left = extract(decoder, a, i * bits, bits, is_signed(types[0]));
        Slot right = extract(decoder, b, (first_byte + i) * 8, 8, is_signed(types[1]));
        total = apply(decoder, DO_MAD32, left, right, total, 0);
    }
    output(decoder, total, PTX_B32);
}

/* Each works on parts of so many bits. A distance is made of several operations. */
static const struct {
    LaneOperation operation;
    int bits;
} videos[] = {
    [OPCODE_VADD2] = {DO_ADD32, 16},   [OPCODE_VADD4] = {DO_ADD32, 8},    [OPCODE_VSUB2] = {DO_SUB32, 16},
    [OPCODE_VSUB4] = {DO_SUB32, 8},    [OPCODE_VMIN2] = {DO_MIN_S32, 16}, [OPCODE_VMIN4] = {DO_MIN_S32, 8},
    [OPCODE_VMAX2] = {DO_MAX_S32, 16}, [OPCODE_VMAX4] = {DO_MAX_S32, 8},  [OPCODE_VABSDIFF2] = {.bits = 16},
    [OPCODE_VABSDIFF4] = {.bits = 8},
};

static Slot video_part(Decoder *decoder, Slot a, Slot b) {
    PtxOpcode opcode = opcode_of(decoder);
    if (opcode == OPCODE_VABSDIFF2 || opcode == OPCODE_VABSDIFF4) return distance(decoder, a, b, PTX_S32);
    return apply2(decoder, videos[opcode].operation, a, b);
}

static Slot clamp_part(Decoder *decoder, Slot value, int bits, bool with_sign) {
    uint32_t most = (UINT32_C(1) << (bits - with_sign)) - 1;
    value = apply2(decoder, DO_MIN_S32, value, narrow_constant(decoder, most));
    return apply2(decoder, DO_MAX_S32, value, narrow_constant(decoder, with_sign ? ~most : 0));
}

/* The SIMD video instructions, on whole registers. */
static void decode_video(Decoder *decoder) {
    const PtxType *types = decoder->instruction->types;
    int bits = videos[opcode_of(decoder)].bits;
    bool adds = take(decoder, "add"), saturates = !adds && take(decoder, "sat");
    Slot a = input(decoder, 1, PTX_B32), b = input(decoder, 2, PTX_B32);
    Slot result = adds ? input(decoder, 3, PTX_B32) : ZERO_SLOT;
    for (int at = 0; at < 32; at += bits) {
        Slot left = extract(decoder, a, at, bits, is_signed(types[1]));
        Slot part = video_part(decoder, left, extract(decoder, b, at, bits, is_signed(types[2])));
        if (saturates) part = clamp_part(decoder, part, bits, is_signed(types[0]));
        result = adds ? apply2(decoder, DO_ADD32, result, part) : insert(decoder, result, part, at, bits);
    }
    output(decoder, result, PTX_B32);
}

const DecodeRule integer_rules[OPCODE_COUNT] = {
    [OPCODE_ADD] = decode_sum,           [OPCODE_ADDC] = decode_sum,
    [OPCODE_SUB] = decode_sum,           [OPCODE_SUBC] = decode_sum,
    [OPCODE_MUL] = decode_product,       [OPCODE_MAD] = decode_product,
    [OPCODE_MADC] = decode_product,      [OPCODE_MUL24] = decode_product,
    [OPCODE_MAD24] = decode_product,     [OPCODE_DIV] = decode_signed_binary,
    [OPCODE_REM] = decode_signed_binary, [OPCODE_MIN] = decode_signed_binary,
    [OPCODE_MAX] = decode_signed_binary, [OPCODE_NEG] = decode_negate,
    [OPCODE_ABS] = decode_negate,        [OPCODE_SAD] = decode_sum_of_distance,
    [OPCODE_DP2A] = decode_dot,          [OPCODE_DP4A] = decode_dot,
    [OPCODE_VADD2] = decode_video,       [OPCODE_VADD4] = decode_video,
    [OPCODE_VSUB2] = decode_video,       [OPCODE_VSUB4] = decode_video,
    [OPCODE_VABSDIFF2] = decode_video,   [OPCODE_VABSDIFF4] = decode_video,
    [OPCODE_VMIN2] = decode_video,       [OPCODE_VMIN4] = decode_video,
    [OPCODE_VMAX2] = decode_video,       [OPCODE_VMAX4] = decode_video,
};
