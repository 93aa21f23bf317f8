/* Emitting ops, and the scratch slots and constants that they use. */
#include "interp/decode/decoder.h"

Op *emit(Decoder *decoder, OpKind kind) {
    Op *ops = arena_grow(&decoder->arena, decoder->ops, (size_t)decoder->op_count, sizeof *ops);
    if (ops) decoder->ops = ops;
    Op *op = ops ? &ops[decoder->op_count++] : &decoder->spare;
    *op = (Op){.kind = (uint8_t)kind,
               .site = decoder->site,
               .own_site = decoder->own_site,
               .basic_block = decoder->basic_block,
               .instruction = decoder->instruction};
    return op;
}

Op *emit_value(Decoder *decoder, OpKind kind, bool wide) {
    Op *op = emit(decoder, kind);
    op->result = scratch(decoder, wide);
    op->wide = wide ? WIDE_RESULT : 0;
    return op;
}

Slot refuse(Decoder *decoder) {
    decoder->refused = true;
    return ZERO_SLOT;
}

static bool take_word(Decoder *decoder, const char *word, size_t length) {
    const PtxInstruction *instruction = decoder->instruction;
    for (int i = 0; i < MIN(instruction->modifier_count, 64); i++) {
        const char *modifier = instruction->modifiers[i];
        if (strncmp(modifier, word, length) != 0 || modifier[length]) continue;
        decoder->modifiers_taken |= UINT64_C(1) << i;
        return true;
    }
    return false;
}

bool take(Decoder *decoder, const char *modifier) {
    return take_word(decoder, modifier, strlen(modifier));
}

int take_one_of(Decoder *decoder, const char *words) {
    for (int place = 0; *words; place++) {
        size_t length = strcspn(words, " ");
        if (take_word(decoder, words, length)) return place;
        words += length + (words[length] == ' ');
    }
    return -1;
}

int begin_if(Decoder *decoder, Slot predicate, bool wanted) {
    Op *branch = emit(decoder, OP_BRANCH);
    branch->a = predicate;
    branch->detail = wanted ? UINT32_MAX : 0;
    return decoder->op_count - 1;
}

/* Until the routine is finished, a branch keeps minus the number of ops that it skips. */
void end_if(Decoder *decoder, int begun) {
    if (!decoder->arena.exhausted) decoder->ops[begun].offset = begun - decoder->op_count;
}

Slot scratch(Decoder *decoder, bool wide) {
    SlotList *list = &decoder->scratch[wide];
    if (list->taken == list->count && !ARENA_APPEND(&decoder->arena, list->slots, list->count, slot_new(decoder, wide)))
        return ZERO_SLOT;
    return list->slots[list->taken++];
}

Slot constant(Decoder *decoder, uint64_t value, bool wide) {
    if (!wide) value = (uint32_t)value;
    if (value == 0) return ZERO_SLOT;
    for (int i = decoder->constant_count - 1; i >= 0; i--)
        if (decoder->constants[i].value == value && decoder->constants[i].wide == wide)
            return decoder->constants[i].slot;
    Constant added = {value, wide, decoder->lowest_constant - 1 - wide};
    if (!ARENA_APPEND(&decoder->arena, decoder->constants, decoder->constant_count, added)) return ZERO_SLOT;
    return decoder->lowest_constant = added.slot;
}

static Op *emit_compute(Decoder *decoder, LaneOperation operation, Slot result) {
    const OperationInfo *info = &operations[operation];
    Op *op = emit(decoder, OP_COMPUTE);
    op->function = info->function;
    op->operation = (uint8_t)operation;
    op->wide = info->wide;
    op->result = result;
    return op;
}

Slot apply(Decoder *decoder, LaneOperation operation, Slot a, Slot b, Slot c, uint32_t k) {
    Op *op = emit_compute(decoder, operation, scratch(decoder, operations[operation].wide & WIDE_RESULT));
    op->a = a;
    op->b = b;
    op->c = c;
    op->detail = k;
    return op->result;
}

static bool is_latest_scratch(const Decoder *decoder, Slot slot, bool wide) {
    const SlotList *list = &decoder->scratch[wide];
    return list->taken > 0 && list->slots[list->taken - 1] == slot;
}

/* A scratch value that has just been made is made in `to` instead, so `from` must not be used again. */
void move(Decoder *decoder, Slot to, Slot from, bool wide) {
    if (to == from) return;
    Op *last = decoder->op_count ? &decoder->ops[decoder->op_count - 1] : NULL;
    if (last && last->result == from && is_latest_scratch(decoder, from, wide))
        last->result = to;
    else
        emit_compute(decoder, wide ? DO_MOVE64 : DO_MOVE32, to)->a = from;
}

Slot extract(Decoder *decoder, Slot value, int at, int bits, bool with_sign) {
    if (bits == 32) return value;
    uint32_t shifts = (uint32_t)(32 - at - bits) | (uint32_t)(32 - bits) << 8;
    return apply(decoder, with_sign ? DO_EXTRACT_S : DO_EXTRACT_U, value, ZERO_SLOT, ZERO_SLOT, shifts);
}

Slot insert(Decoder *decoder, Slot into, Slot value, int at, int bits) {
    if (bits == 32) return value;
    return apply(decoder, DO_INSERT, into, value, ZERO_SLOT, ((UINT32_C(1) << bits) - 1) << at);
}

Slot extend(Decoder *decoder, Slot value, PtxType type) {
    bool is_short = type != PTX_PRED && (type_size(type) == 1 || type_size(type) == 2);
    return is_short ? extract(decoder, value, 0, 8 * type_size(type), is_signed(type)) : value;
}

Slot widen(Decoder *decoder, Slot value, PtxType type) {
    if (is_wide(type)) return value;
    return apply1(decoder, is_signed(type) ? DO_WIDEN_S : DO_WIDEN_U, extend(decoder, value, type));
}

Slot invert(Decoder *decoder, Slot value, bool wide) {
    return apply2(decoder, wide ? DO_XOR64 : DO_XOR32, value, constant(decoder, UINT64_MAX, wide));
}

Slot clamp_wide(Decoder *decoder, Slot value, bool from_signed, int bits, bool to_signed) {
    uint64_t most = UINT64_MAX >> (64 - bits + to_signed);
    if (from_signed) value = apply2(decoder, DO_MAX_S64, value, constant(decoder, to_signed ? ~most : 0, true));
    return apply2(decoder, from_signed && to_signed ? DO_MIN_S64 : DO_MIN_U64, value, constant(decoder, most, true));
}
