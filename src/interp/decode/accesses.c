/* Decodes loads, stores, atomics, fences and address conversions. */
#include "interp/decode/decoder.h"

Space take_space(Decoder *decoder) {
    take_one_of(decoder, "global shared shared::cta local const param param::func param::entry");
    return decoder->instruction->space;
}

/* Caches are not modelled. */
void take_hints(Decoder *decoder) {
    const PtxInstruction *instruction = decoder->instruction;
    for (int i = 0; i < instruction->modifier_count; i++)
        if (instruction->modifiers[i][0] == 'L' && strstr(instruction->modifiers[i], "::"))
            take(decoder, instruction->modifiers[i]);
    take_one_of(decoder, "ca cg cs lu wb");
    take(decoder, "nc");
    take(decoder, "weak");
}

static FenceScope take_scope(Decoder *decoder) {
    return take_one_of(decoder, "cta gpu gl sys") == 0 ? SCOPE_BLOCK : SCOPE_DEVICE;
}

/* Whether the access is strong. One that releases is a fence and then a strong access. */
static bool take_ordering(Decoder *decoder) {
    FenceScope scope = take_scope(decoder);
    take(decoder, "mmio");
    if (take_one_of(decoder, "release acq_rel") < 0) return take_one_of(decoder, "volatile relaxed acquire cv wt") >= 0;
    emit(decoder, OP_FENCE)->detail = scope;
    return true;
}

typedef struct AccessOperands {
    const PtxOperand *address, *items;
    PtxType type;
    int count;
    Space space;
} AccessOperands;

static bool read_transfer(Decoder *decoder, int address_at, AccessOperands *transfer) {
    const PtxOperand *address = operand(decoder, address_at), *value = operand(decoder, !address_at);
    bool is_vector = value->kind == OPERAND_VECTOR;
    *transfer = (AccessOperands){address, is_vector ? value->items : value, first_type(decoder),
                                 is_vector ? value->item_count : 1, take_space(decoder)};
    take_one_of(decoder, "v2 v4");
    take_hints(decoder);
    bool is_sound = address->kind == OPERAND_ADDRESS && address->item_count == 1 &&
                    transfer->count == decoder->instruction->vector && transfer->count <= MOST_ELEMENTS &&
                    transfer->type > PTX_PRED && type_size(transfer->type) <= 8;
    if (!is_sound) refuse(decoder);
    return is_sound;
}

static bool is_kernel_parameter(const Decoder *decoder, const PtxVariable *variable) {
    for (int i = 0; decoder->function->is_kernel && i < decoder->function->param_count; i++)
        if (decoder->function->params[i] == variable) return true;
    return false;
}

/* The parameter or local variable that the whole transfer is known to lie in, aligned. */
static const PtxVariable *fixed_variable(const Decoder *decoder, const AccessOperands *transfer) {
    const PtxOperand *base = transfer->address->items;
    uint64_t window = 0, offset = (uint64_t)transfer->address->value,
             size = (uint64_t)type_size(transfer->type) * (uint64_t)transfer->count;
    const PtxVariable *variable = base->kind == OPERAND_VARIABLE ? base->variable : depot_in(decoder, base, &window);
    if (!variable || variable->owner != decoder->function ||
        transfer->space != (window ? SPACE_GENERIC : variable->space))
        return NULL;
    if (variable->space != SPACE_LOCAL && variable->space != SPACE_PARAM) return NULL;
    bool is_aligned =
        offset % (variable->space == SPACE_PARAM ? MIN((uint64_t)type_size(transfer->type), WORD) : size) == 0;
    return is_aligned && size <= variable->size && offset <= variable->size - size ? variable : NULL;
}

static Slot load_words(Decoder *decoder, uint32_t at, int size) {
    Slot word = FIRST_WORD_SLOT + (Slot)(at / WORD);
    return size == 8 ? apply2(decoder, DO_JOIN, word, word + 1)
                     : extract(decoder, word, (int)(at % WORD) * 8, 8 * size, false);
}

static void store_words(Decoder *decoder, uint32_t at, int size, Slot value) {
    Slot word = FIRST_WORD_SLOT + (Slot)(at / WORD);
    if (size == 8) {
        move(decoder, word, apply1(decoder, DO_LOW, value), false);
        move(decoder, word + 1, apply1(decoder, DO_HIGH, value), false);
    } else {
        move(decoder, word, insert(decoder, word, value, (int)(at % WORD) * 8, 8 * size), false);
    }
}

static Slot load_parameter(Decoder *decoder, uint32_t at, int size) {
    Op *op = emit_value(decoder, OP_PARAMETER, size == 8);
    op->offset = at;
    op->size = (uint8_t)size;
    return op->result;
}

/* Loaded values come with their spare bits clear, which is all that an unsigned one needs. */
static void write_loaded(Decoder *decoder, const PtxOperand *target, Slot value, PtxType type) {
    if (target->kind == OPERAND_REGISTER && !is_signed(type) && type_size(type) < 4) {
        PtxType held = decoder->function->registers[target->index].type;
        if (held != PTX_PRED && type_size(held) >= type_size(type)) type = is_wide(held) ? PTX_U32 : held;
        if (is_signed(type)) type = type_size(type) == 4 ? PTX_B32 : type_size(type) == 2 ? PTX_B16 : PTX_B8;
    }
    write_operand(decoder, target, value, type);
}

static void load_fixed(Decoder *decoder, const AccessOperands *transfer, const PtxVariable *variable) {
    bool from_kernel = is_kernel_parameter(decoder, variable);
    int size = type_size(transfer->type);
    uint32_t at = (from_kernel ? variable->offset : decoder->image->places[variable->id].offset) +
                  (uint32_t)transfer->address->value;
    for (int i = 0; i < transfer->count; i++, at += (uint32_t)size)
        write_loaded(decoder, &transfer->items[i], (from_kernel ? load_parameter : load_words)(decoder, at, size),
                     transfer->type);
}

static Slot read_base(Decoder *decoder, const PtxOperand *base, Space space) {
    if (base->kind == OPERAND_VARIABLE)
        return address_of(decoder, base->variable, base->value,
                          space == SPACE_GENERIC ? space_window(base->variable->space) : 0);
    bool is_narrow = base->kind == OPERAND_REGISTER && !is_wide(decoder->function->registers[base->index].type);
    /* With its sign, because a 32-bit base may be below zero until its offset is added. */
    return is_narrow ? widen(decoder, read_operand(decoder, base, PTX_S32), PTX_S32)
                     : read_operand(decoder, base, PTX_U64);
}

/* At a constant place in a depot, it is the address of the variable there, which then bounds and aligns the access. */
SlotAddress read_address(Decoder *decoder, const PtxOperand *address, Space space) {
    if (address->kind != OPERAND_ADDRESS || address->item_count != 1) return (SlotAddress){refuse(decoder), 0, space};
    uint64_t window;
    const PtxVariable *depot = depot_in(decoder, address->items, &window);
    if (depot) return (SlotAddress){address_of(decoder, depot, address->value, window), 0, space};
    return (SlotAddress){read_base(decoder, address->items, space), address->value, space};
}

SlotAddress read_shared_address(Decoder *decoder, const PtxOperand *address) {
    Space space = take_space(decoder);
    if (space != SPACE_SHARED && space != SPACE_GENERIC) refuse(decoder);
    SlotAddress shared = read_address(decoder, address, space);
    if (space == SPACE_GENERIC) shared.offset = (int64_t)((uint64_t)shared.offset - SHARED_WINDOW);
    shared.space = SPACE_SHARED;
    return shared;
}

Op *emit_access(Decoder *decoder, OpKind kind, SlotAddress address, PtxType type, int count, const Slot *values) {
    Op *op = emit(decoder, kind);
    op->a = address.base;
    op->offset = (int64_t)((uint64_t)address.offset + space_window(address.space));
    op->space = (uint8_t)address.space;
    op->type = (uint8_t)type;
    op->size = (uint8_t)type_size(type);
    op->count = (uint8_t)count;
    op->used_bytes = op->size * op->count;
    op->number = decoder->image->access_count++;
    memcpy(op->values, values, (size_t)count * sizeof *values);
    return op;
}

static Op *emit_transfer(Decoder *decoder, OpKind kind, const AccessOperands *transfer, const Slot *values,
                         bool is_strong) {
    /* A function's own parameters are in local memory, and only a kernel's have a space of their own. */
    const PtxOperand *base = transfer->address->items;
    bool in_frame = transfer->space == SPACE_PARAM && base->kind == OPERAND_VARIABLE && !decoder->function->is_kernel;
    SlotAddress address = read_address(decoder, transfer->address, in_frame ? SPACE_LOCAL : transfer->space);
    Op *op = emit_access(decoder, kind, address, transfer->type, transfer->count, values);
    op->is_strong = is_strong;
    return op;
}

static void decode_load(Decoder *decoder) {
    AccessOperands transfer;
    if (!read_transfer(decoder, 1, &transfer)) return;
    bool is_strong = take_ordering(decoder);
    const PtxVariable *variable = fixed_variable(decoder, &transfer);
    if (variable) {
        load_fixed(decoder, &transfer, variable);
        return;
    }
    Slot values[MOST_ELEMENTS];
    for (int i = 0; i < transfer.count; i++) values[i] = landing(decoder, &transfer.items[i], transfer.type);
    Op *op = emit_transfer(decoder, OP_LOAD, &transfer, values, is_strong);
    if (!is_strong) peeks_find(decoder, op);
    pieces_find(decoder, op);
    if (op->size == WORD && op->count == 1 && !op->is_strong && !op->whole_size) op->kind = OP_LOAD_WORD;
    uint32_t used = decoder->instruction->used_bytes;
    if (used) op->used_bytes = (uint8_t)MIN(op->used_bytes, 32 - __builtin_clz(used));
    for (int i = 0; i < transfer.count; i++) write_loaded(decoder, &transfer.items[i], values[i], transfer.type);
}

static void decode_store(Decoder *decoder) {
    AccessOperands transfer;
    if (!read_transfer(decoder, 0, &transfer)) return;
    bool is_strong = take_ordering(decoder);
    Slot values[MOST_ELEMENTS];
    const PtxVariable *variable = fixed_variable(decoder, &transfer);
    if (variable && is_kernel_parameter(decoder, variable)) refuse(decoder);
    int size = type_size(transfer.type);
    for (int i = 0; i < transfer.count; i++) {
        values[i] = read_operand(decoder, &transfer.items[i], transfer.type);
        if (!variable) continue;
        uint32_t at = decoder->image->places[variable->id].offset + (uint32_t)transfer.address->value;
        /* A scalar parameter has its word to itself. */
        store_words(decoder, at + (uint32_t)(i * size), variable->size == (uint64_t)size && size < WORD ? WORD : size,
                    values[i]);
    }
    if (!variable) pieces_find(decoder, emit_transfer(decoder, OP_STORE, &transfer, values, is_strong));
}

static void decode_atomic(Decoder *decoder) {
    bool has_result = opcode_of(decoder) == OPCODE_ATOM;
    AccessOperands transfer = {operand(decoder, has_result), NULL, first_type(decoder), 1, take_space(decoder)};
    int combine = take_one_of(decoder, "add min max and or xor inc dec exch cas"), size = type_size(transfer.type);
    take(decoder, "noftz");
    take_hints(decoder);
    take_ordering(decoder);
    bool is_known = combine >= 0 && (!is_float(transfer.type) || combine == COMBINE_ADD) && size >= 2 && size <= 8;
    if (!is_known || transfer.address->kind != OPERAND_ADDRESS) {
        refuse(decoder);
        return;
    }
    Slot b = input(decoder, has_result + 1, transfer.type);
    Slot c = combine == COMBINE_CAS ? input(decoder, has_result + 2, transfer.type) : ZERO_SLOT;
    Slot old = scratch(decoder, size == 8);
    Op *op = emit_transfer(decoder, OP_ATOMIC, &transfer, &old, true);
    op->b = b;
    op->c = c;
    op->detail = (uint32_t)combine;
    if (has_result) output(decoder, old, transfer.type);
}

static void decode_fence(Decoder *decoder) {
    take_one_of(decoder, "sc acq_rel acquire release");
    FenceScope scope = take_scope(decoder);
    emit(decoder, OP_FENCE)->detail = scope;
}

static void decode_prefetch(Decoder *decoder) {
    take_space(decoder);
    take_hints(decoder);
    take_one_of(decoder, "L1 L2");
}

/* A policy only advises the cache. */
static void decode_policy(Decoder *decoder) {
    decode_prefetch(decoder);
    take_one_of(decoder, "fractional range cvt");
    output(decoder, ZERO_SLOT, PTX_B64);
}

static void decode_convert_address(Decoder *decoder) {
    uint64_t window = space_window(take_space(decoder));
    if (take(decoder, "to")) window = -window;
    if (!is_wide(first_type(decoder))) refuse(decoder);
    Slot address = input(decoder, 1, PTX_U64);
    output(decoder, window ? apply2(decoder, DO_ADD64, address, constant(decoder, window, true)) : address, PTX_U64);
}

static Slot is_in_window(Decoder *decoder, Slot address, uint64_t start, uint64_t size) {
    Slot offset = apply2(decoder, DO_SUB64, address, constant(decoder, start, true));
    return apply2(decoder, DO_LESS_U64, offset, constant(decoder, size, true));
}

static Slot is_constant(Decoder *decoder, Slot address) {
    Op *op = emit_value(decoder, OP_IS_CONSTANT, false);
    op->a = address;
    return op->result;
}

static void decode_space_test(Decoder *decoder) {
    Space space = take_space(decoder);
    Slot address = input(decoder, 1, PTX_U64), truth;
    if (space_window(space)) {
        truth = is_in_window(decoder, address, space_window(space), WINDOW_SIZE);
    } else if (space == SPACE_CONST) {
        truth = is_constant(decoder, address);
    } else {
        Slot elsewhere = is_in_window(decoder, address, SHARED_WINDOW, PARAM_WINDOW - SHARED_WINDOW);
        truth = invert(decoder, apply2(decoder, DO_OR32, elsewhere, is_constant(decoder, address)), false);
    }
    output(decoder, truth, PTX_PRED);
}

const DecodeRule memory_rules[OPCODE_COUNT] = {
    [OPCODE_LD] = decode_load,
    [OPCODE_ST] = decode_store,
    [OPCODE_CVTA] = decode_convert_address,
    [OPCODE_LDU] = decode_load,
    [OPCODE_ATOM] = decode_atomic,
    [OPCODE_RED] = decode_atomic,
    [OPCODE_MEMBAR] = decode_fence,
    [OPCODE_FENCE] = decode_fence,
    [OPCODE_PREFETCH] = decode_prefetch,
    [OPCODE_PREFETCHU] = decode_prefetch,
    [OPCODE_APPLYPRIORITY] = decode_prefetch,
    [OPCODE_DISCARD] = decode_prefetch,
    [OPCODE_CREATEPOLICY] = decode_policy,
    [OPCODE_ISSPACEP] = decode_space_test,
};
