/* Decodes moves, conversions, comparisons and selections: the instructions that work on every type. */
#include "base/half.h"
#include "interp/decode/decoder.h"

static PtxType bits_type(int size) {
    return size == 1 ? PTX_B8 : size == 2 ? PTX_B16 : size == 4 ? PTX_B32 : PTX_NONE;
}

static PtxType item_type(Decoder *decoder, const PtxOperand *vector, PtxType whole) {
    int count = vector->item_count;
    PtxType type = count > 1 && type_size(whole) % count == 0 ? bits_type(type_size(whole) / count) : PTX_NONE;
    if (type == PTX_NONE) refuse(decoder);
    return type;
}

static Slot pack(Decoder *decoder, const PtxOperand *vector, PtxType whole) {
    if (vector->item_count == 1) return read_operand(decoder, vector->items, whole);
    PtxType type = item_type(decoder, vector, whole);
    Slot words[2] = {ZERO_SLOT, ZERO_SLOT};
    for (int i = 0, bits = 8 * type_size(type); bits && i < vector->item_count; i++) {
        int word = i * bits / 32 % 2;
        words[word] = insert(decoder, words[word], read_operand(decoder, &vector->items[i], type), i * bits % 32, bits);
    }
    return is_wide(whole) ? apply2(decoder, DO_JOIN, words[0], words[1]) : words[0];
}

static void unpack(Decoder *decoder, const PtxOperand *vector, Slot value, PtxType whole) {
    if (vector->item_count == 1) {
        write_operand(decoder, vector->items, value, whole);
        return;
    }
    PtxType type = item_type(decoder, vector, whole);
    for (int i = 0, bits = 8 * type_size(type); bits && i < vector->item_count; i++) {
        Slot word = is_wide(whole) ? apply1(decoder, i * bits < 32 ? DO_LOW : DO_HIGH, value) : value;
        write_operand(decoder, &vector->items[i], extract(decoder, word, i * bits % 32, bits, false), type);
    }
}

static void decode_move(Decoder *decoder) {
    PtxType type = first_type(decoder);
    const PtxOperand *target = operand(decoder, 0), *source = operand(decoder, 1);
    Slot value = source->kind == OPERAND_VECTOR ? pack(decoder, source, type) : read_operand(decoder, source, type);
    if (target->kind == OPERAND_VECTOR)
        unpack(decoder, target, value, type);
    else
        write_operand(decoder, target, value, type);
}

static Slot integer_to_integer(Decoder *decoder, PtxType to, PtxType from) {
    Slot value = input(decoder, 1, from);
    if (take(decoder, "sat")) {
        value = clamp_wide(decoder, widen(decoder, value, from), is_signed(from), 8 * type_size(to), is_signed(to));
        from = PTX_B64;
    }
    if (is_wide(to)) return widen(decoder, value, from);
    if (is_wide(from)) return apply1(decoder, DO_LOW, value);
    return type_size(to) > type_size(from) ? extend(decoder, value, from) : value;
}

static Slot finish_float(Decoder *decoder, Slot value, PtxType to, int rounding) {
    return float_result(decoder, float_limited(decoder, value, to), to, rounding,
                        take(decoder, "ftz") && to == PTX_F32);
}

static Slot integer_to_float(Decoder *decoder, PtxType to, PtxType from) {
    static const LaneOperation choices[2][2][2] = {
        {{DO_U32_TO_F32, DO_U32_TO_F64}, {DO_S32_TO_F32, DO_S32_TO_F64}},
        {{DO_U64_TO_F32, DO_U64_TO_F64}, {DO_S64_TO_F32, DO_S64_TO_F64}},
    };
    int rounding = take_one_of(decoder, "rn rz rm rp");
    Slot operands[3] = {extended_input(decoder, 1, from)};
    LaneOperation operation = choices[is_wide(from)][is_signed(from)][computes_wide(to)];
    return finish_float(decoder, apply_rounded(decoder, operation, operands, rounding), to, rounding);
}

static Slot whole_float_input(Decoder *decoder, PtxType from, bool truncates_later) {
    Slot value = float_input(decoder, 1, from, 0, take(decoder, "ftz") && from == PTX_F32);
    int rounding = take_one_of(decoder, "rni rzi rmi rpi");
    if (rounding < 0 || (rounding == ROUND_ZERO && truncates_later)) return value;
    return apply(decoder, computes_wide(from) ? DO_WHOLE_F64 : DO_WHOLE_F32, value, ZERO_SLOT, ZERO_SLOT,
                 (uint32_t)rounding);
}

static Slot float_to_integer(Decoder *decoder, PtxType to, PtxType from) {
    take(decoder, "sat");
    Slot value = whole_float_input(decoder, from, true);
    if (!computes_wide(from)) value = apply1(decoder, DO_F32_TO_F64, value);
    uint32_t bits = 8 * (uint32_t)type_size(to);
    Slot for_nan = constant(decoder, from == PTX_F64 || is_wide(to) ? UINT64_C(1) << (bits - 1) : 0, true);
    value = apply(decoder, is_signed(to) ? DO_F64_TO_S64 : DO_F64_TO_U64, value, for_nan, ZERO_SLOT, bits);
    return is_wide(to) ? value : apply1(decoder, DO_LOW, value);
}

static Slot float_to_float(Decoder *decoder, PtxType to, PtxType from) {
    int rounding = take_one_of(decoder, "rn rz rm rp");
    Slot operands[3] = {whole_float_input(decoder, from, false)}, value = operands[0];
    if (computes_wide(to) && !computes_wide(from)) value = apply1(decoder, DO_F32_TO_F64, value);
    if (!computes_wide(to) && computes_wide(from)) value = apply_rounded(decoder, DO_F64_TO_F32, operands, rounding);
    return finish_float(decoder, value, to, rounding);
}

/* a goes above b. */
static Slot floats_to_pair(Decoder *decoder, PtxType to) {
    int rounding = take_one_of(decoder, "rn rz");
    Slot halves[2];
    for (int i = 0; i < 2; i++)
        halves[i] = finish_float(decoder, apply1(decoder, DO_F32_TO_F64, input(decoder, 2 - i, PTX_F32)), to, rounding);
    return insert(decoder, halves[0], halves[1], 16, 16);
}

static Slot float_to_tf32(Decoder *decoder) {
    if (!take(decoder, "rna")) refuse(decoder);
    return apply(decoder, DO_F32_TO_TF32, input(decoder, 1, PTX_F32), ZERO_SLOT, ZERO_SLOT,
                 take(decoder, "satfinite") ? 0x7f7fe000 : 0x7f800000);
}

/* cvt.pack.sat: a above b, and what is left of c above both. */
static void decode_saturating_pack(Decoder *decoder) {
    PtxType to = first_type(decoder);
    int bits = 8 * type_size(to);
    if (!take(decoder, "sat") || is_float(to) || bits == 0 || bits > 16) {
        refuse(decoder);
        return;
    }
    Slot result = bits == 8 ? insert(decoder, ZERO_SLOT, input(decoder, 3, PTX_B32), 16, 16) : ZERO_SLOT;
    for (int i = 0; i < 2; i++) {
        Slot part =
            clamp_wide(decoder, widen(decoder, input(decoder, 2 - i, PTX_S32), PTX_S32), true, bits, is_signed(to));
        result = insert(decoder, result, apply1(decoder, DO_LOW, part), i * bits, bits);
    }
    output(decoder, result, PTX_B32);
}

static void decode_convert(Decoder *decoder) {
    PtxType to = decoder->instruction->types[0], from = decoder->instruction->types[1];
    if (take(decoder, "pack"))
        decode_saturating_pack(decoder);
    else if (take(decoder, "tf32"))
        output(decoder, float_to_tf32(decoder), PTX_B32);
    else if (is_pair(to) && from == PTX_F32)
        output(decoder, floats_to_pair(decoder, to), to);
    else if (to == PTX_NONE || to == PTX_B128 || is_pair(to) || is_pair(from))
        refuse(decoder);
    else if (is_float(to))
        output(decoder, (is_float(from) ? float_to_float : integer_to_float)(decoder, to, from), to);
    else
        output(decoder, (is_float(from) ? float_to_integer : integer_to_integer)(decoder, to, from), to);
}

typedef enum Test { TEST_EQUAL, TEST_LESS, TEST_AT_MOST, TEST_DIFFER, TEST_ORDERED } Test;

typedef struct Relation {
    const char *name;
    Test test;
    bool swapped, negated;
} Relation;

static const Relation integer_relations[] = {
    {"eq", TEST_EQUAL, false, false},
    {"ne", TEST_EQUAL, false, true},
    {"lt", TEST_LESS, false, false},
    {"le", TEST_LESS, true, true},
    {"gt", TEST_LESS, true, false},
    {"ge", TEST_LESS, false, true},
    {"lo", TEST_LESS, false, false},
    {"ls", TEST_LESS, true, true},
    {"hi", TEST_LESS, true, false},
    {"hs", TEST_LESS, false, true},
    {0},
};

static const Relation float_relations[] = {
    {"eq", TEST_EQUAL, false, false},    {"ne", TEST_DIFFER, false, false},  {"lt", TEST_LESS, false, false},
    {"le", TEST_AT_MOST, false, false},  {"gt", TEST_LESS, true, false},     {"ge", TEST_AT_MOST, true, false},
    {"equ", TEST_DIFFER, false, true},   {"neu", TEST_EQUAL, false, true},   {"ltu", TEST_AT_MOST, true, true},
    {"leu", TEST_LESS, true, true},      {"gtu", TEST_AT_MOST, false, true}, {"geu", TEST_LESS, false, true},
    {"num", TEST_ORDERED, false, false}, {"nan", TEST_ORDERED, false, true}, {0},
};

static LaneOperation test_operation(Test test, PtxType type) {
    static const LaneOperation floats[][2] = {{DO_EQUAL_F32, DO_EQUAL_F64},
                                              {DO_LESS_F32, DO_LESS_F64},
                                              {DO_AT_MOST_F32, DO_AT_MOST_F64},
                                              {DO_DIFFER_F32, DO_DIFFER_F64},
                                              {DO_ORDERED_F32, DO_ORDERED_F64}};
    if (is_float(type)) return floats[test][computes_wide(type)];
    return test == TEST_EQUAL ? SIZED(EQUAL, type) : SIGNED_SIZED(LESS, type);
}

/* Compares operands 1 and 2, and joins the outcome to operand 3 if the instruction says how. */
static Slot compare(Decoder *decoder, PtxType type, int half, bool opposite) {
    const Relation *relation = is_float(type) ? float_relations : integer_relations;
    while (relation->name && !take(decoder, relation->name)) relation++;
    if (!relation->name) return refuse(decoder);
    bool flush = is_float(type) && take(decoder, "ftz");
    Slot sides[2];
    for (int i = 0; i < 2; i++)
        sides[i] =
            is_float(type) ? float_input(decoder, 1 + i, type, half, flush) : extended_input(decoder, 1 + i, type);
    Slot truth = apply(decoder, test_operation(relation->test, type), sides[relation->swapped],
                       sides[!relation->swapped], ZERO_SLOT, relation->negated != opposite ? UINT32_MAX : 0);
    static const LaneOperation joins[] = {DO_AND32, DO_OR32, DO_XOR32};
    int join = take_one_of(decoder, "and or xor");
    return join < 0 ? truth : apply2(decoder, joins[join], truth, input(decoder, 3, PTX_PRED));
}

static void decode_set_predicate(Decoder *decoder) {
    PtxType type = first_type(decoder);
    const PtxOperand *target = operand(decoder, 0);
    Slot first = compare(decoder, type, 0, false);
    if (target->kind == OPERAND_PAIR) {
        write_operand(decoder, &target->items[1], compare(decoder, type, is_pair(type), !is_pair(type)), PTX_PRED);
        target = &target->items[0];
    }
    write_operand(decoder, target, first, PTX_PRED);
}

static uint32_t truth_as(PtxType type) {
    switch (type) {
    case PTX_F32: return 0x3f800000;
    case PTX_F16:
    case PTX_F16X2: return 0x3c003c00;
    case PTX_BF16:
    case PTX_BF16X2: return 0x3f803f80;
    default: return UINT32_MAX;
    }
}

static void decode_set(Decoder *decoder) {
    PtxType to = decoder->instruction->types[0], from = decoder->instruction->types[1];
    if (is_wide(to)) refuse(decoder);
    Slot truth = compare(decoder, from, 0, false);
    if (is_pair(from)) truth = insert(decoder, truth, compare(decoder, from, 1, false), 16, 16);
    output(decoder, apply2(decoder, DO_AND32, truth, narrow_constant(decoder, truth_as(to))), to);
}

static Slot is_not_negative(Decoder *decoder, PtxType type) {
    if (type == PTX_F32)
        return apply2(decoder, DO_AT_MOST_F32, ZERO_SLOT, float_input(decoder, 3, type, 0, take(decoder, "ftz")));
    return apply(decoder, DO_LESS_S32, input(decoder, 3, PTX_S32), ZERO_SLOT, ZERO_SLOT, UINT32_MAX);
}

static void decode_select(Decoder *decoder) {
    PtxType type = first_type(decoder);
    Slot a = input(decoder, 1, type), b = input(decoder, 2, type);
    Slot which = opcode_of(decoder) == OPCODE_SLCT ? is_not_negative(decoder, decoder->instruction->types[1])
                                                   : input(decoder, 3, PTX_PRED);
    output(decoder, apply(decoder, SIZED(SELECT, type), a, b, which, 0), type);
}

const DecodeRule convert_rules[OPCODE_COUNT] = {
    [OPCODE_MOV] = decode_move, [OPCODE_CVT] = decode_convert, [OPCODE_SETP] = decode_set_predicate,
    [OPCODE_SET] = decode_set,  [OPCODE_SELP] = decode_select, [OPCODE_SLCT] = decode_select,
};
