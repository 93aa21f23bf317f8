/* PTX operands as slots. Inline assembly reaches here unchecked, so every count and width is verified. */
#include "interp/decode/decoder.h"
#include "interp/image.h"

const PtxOperand *operand(Decoder *decoder, int index) {
    static const PtxOperand missing = {.kind = OPERAND_SINK};
    if (index < decoder->instruction->operand_count) return &decoder->instruction->operands[index];
    refuse(decoder);
    return &missing;
}

static PtxType register_type(const Decoder *decoder, const PtxOperand *reg) {
    return decoder->function->registers[reg->index].type;
}

static bool register_holds(PtxType held, PtxType type) {
    return type != PTX_NONE && (held == PTX_PRED) == (type == PTX_PRED) && type_size(held) >= type_size(type) &&
           type_size(held) <= 8;
}

static Slot read_register(Decoder *decoder, const PtxOperand *source, PtxType type) {
    PtxType held = register_type(decoder, source);
    if (!register_holds(held, type) || source->name || (source->negated && type != PTX_PRED)) return refuse(decoder);
    Slot slot = decoder->register_slots[source->index];
    if (source->negated) return invert(decoder, slot, false);
    return is_wide(held) && !is_wide(type) ? apply1(decoder, DO_LOW, slot) : slot;
}

static Slot float_constant(Decoder *decoder, double value, PtxType type) {
    if (type_size(type) < 4) return refuse(decoder);
    return is_wide(type) ? constant(decoder, (Float64){value}.bits, true)
                         : narrow_constant(decoder, (Float32){(float)value}.bits);
}

static Slot read_literal(Decoder *decoder, const PtxOperand *source, PtxType type) {
    Float32 narrow = {.bits = (uint32_t)source->value};
    Float64 wide = {.bits = (uint64_t)source->value};
    if (type == PTX_PRED) return narrow_constant(decoder, source->value ? UINT32_MAX : 0);
    if (source->kind == OPERAND_FLOAT32 && type == PTX_F64) return float_constant(decoder, narrow.real, type);
    if (source->kind == OPERAND_FLOAT64 && !is_wide(type)) return float_constant(decoder, wide.real, type);
    if (source->kind == OPERAND_INTEGER && is_float(type) && source->value != 0) return refuse(decoder);
    return constant(decoder, (uint64_t)source->value, is_wide(type));
}

Slot read_special(Decoder *decoder, Special special) {
    Op *op = emit_value(decoder, OP_SPECIAL, special == SPECIAL_CLOCK);
    op->detail = special;
    return op->result;
}

static Slot read_lane_mask(Decoder *decoder, const char *relation) {
    Slot own = apply2(decoder, DO_SHL32, narrow_constant(decoder, 1), read_special(decoder, SPECIAL_LANE));
    if (strcmp(relation, "eq") == 0) return own;
    Slot lower = apply2(decoder, DO_SUB32, own, narrow_constant(decoder, 1));
    if (strcmp(relation, "lt") == 0) return lower;
    if (strcmp(relation, "ge") == 0) return invert(decoder, lower, false);
    Slot up_to = apply2(decoder, DO_OR32, lower, own);
    if (strcmp(relation, "le") == 0) return up_to;
    return strcmp(relation, "gt") == 0 ? invert(decoder, up_to, false) : refuse(decoder);
}

static Slot narrowed(Decoder *decoder, Slot wide, PtxType type) {
    return is_wide(type) ? wide : apply1(decoder, DO_LOW, wide);
}

static Slot reserved_address(Decoder *decoder) {
    Op *op = emit_value(decoder, OP_ADDRESS, true);
    op->space = SPACE_SHARED;
    op->detail = RESERVED_OBJECT;
    op->offset = -(int64_t)SHARED_WINDOW;
    return op->result;
}

/* Every clock and timer counts nanoseconds. */
static Slot read_named_special(Decoder *decoder, const char *name, PtxType type) {
    static const char *const names[SPECIAL_COUNT] = {
#define X(id, text) text,
        SPECIAL_REGISTERS(X)
#undef X
    };
    if (type == PTX_PRED) return refuse(decoder);
    if (starts_with(name, "%clock") || starts_with(name, "%globaltimer")) {
        Slot time = read_special(decoder, SPECIAL_CLOCK);
        return strstr(name, "_hi") && !is_wide(type) ? apply1(decoder, DO_HIGH, time) : narrowed(decoder, time, type);
    }
    if (strcmp(name, RESERVED_REGISTER) == 0) return narrowed(decoder, reserved_address(decoder), type);
    if (starts_with(name, "%lanemask_") && !is_wide(type)) return read_lane_mask(decoder, name + strlen("%lanemask_"));
    for (int special = 0; special < SPECIAL_COUNT; special++) {
        if (strcmp(name, names[special]) != 0) continue;
        Slot value = read_special(decoder, special);
        return is_wide(type) ? widen(decoder, value, PTX_U32) : value;
    }
    return starts_with(name, "%envreg") ? ZERO_SLOT : refuse(decoder);
}

/* The variable in a depot that holds this byte, else the whole depot. */
static uint32_t object_at(const CodeImage *image, const VariablePlace *place, int64_t offset) {
    uint32_t best = place->object;
    for (uint32_t i = place->object + 1; i < place->object + place->object_count; i++) {
        const Object *object = &image->objects[i];
        bool holds = (uint64_t)offset + place->offset - object->offset < object->size;
        if (holds && (best == place->object || object->size > image->objects[best].size)) best = i;
    }
    return best;
}

Slot address_of(Decoder *decoder, const PtxVariable *variable, int64_t offset, uint64_t window) {
    const VariablePlace *place = &decoder->image->places[variable->id];
    bool in_frame = variable->space == SPACE_LOCAL || variable->space == SPACE_PARAM;
    if (in_frame && variable->owner != decoder->function) return refuse(decoder);
    if (variable->space == SPACE_PARAM && decoder->function->is_kernel)
        return constant(decoder, window + variable->offset + (uint64_t)offset, true);
    if (!in_frame && place->object == NO_OBJECT) return refuse(decoder);
    Op *op = emit_value(decoder, OP_ADDRESS, true);
    op->space = in_frame ? SPACE_LOCAL : (uint8_t)variable->space;
    op->detail = object_at(decoder->image, place, offset);
    op->offset = (int64_t)((uint64_t)offset + window + place->offset - space_window(op->space));
    return op->result;
}

const PtxVariable *depot_in(const Decoder *decoder, const PtxOperand *source, uint64_t *window) {
    if (source->kind != OPERAND_REGISTER || !starts_with(decoder->function->registers[source->index].name, "%SP"))
        return NULL;
    const PtxInstruction *definition = definition_of(&decoder->definitions, source);
    *window = 0;
    if (definition && definition->operand_count == 2 && definition->opcode == OPCODE_CVTA &&
        definition->operands[1].kind == OPERAND_REGISTER) {
        *window = LOCAL_WINDOW;
        definition = definition_of(&decoder->definitions, &definition->operands[1]);
    }
    if (!definition || definition->operand_count != 2 || definition->opcode != OPCODE_MOV) return NULL;
    const PtxOperand *depot = &definition->operands[1];
    bool is_depot = depot->kind == OPERAND_VARIABLE && depot->value == 0 && depot->variable->space == SPACE_LOCAL;
    return is_depot && depot->variable->owner == decoder->function ? depot->variable : NULL;
}

static Slot read_variable(Decoder *decoder, const PtxOperand *source, PtxType type) {
    Slot address = address_of(decoder, source->variable, source->value, 0);
    Op *op = decoder->op_count ? &decoder->ops[decoder->op_count - 1] : &decoder->spare;
    /* A depot's own address belongs to all of it, not to its first variable. */
    if (op->kind == OP_ADDRESS && op->result == address)
        op->detail = decoder->image->places[source->variable->id].object;
    return narrowed(decoder, address, type);
}

Slot read_operand(Decoder *decoder, const PtxOperand *source, PtxType type) {
    switch (source->kind) {
    case OPERAND_REGISTER: return read_register(decoder, source, type);
    case OPERAND_SPECIAL: return read_named_special(decoder, source->name, type);
    case OPERAND_INTEGER:
    case OPERAND_FLOAT32:
    case OPERAND_FLOAT64: return read_literal(decoder, source, type);
    case OPERAND_VARIABLE: return read_variable(decoder, source, type);
    case OPERAND_FUNCTION:
        return constant(decoder, decoder->image->function_addresses[source->function->id], is_wide(type));
    default: return refuse(decoder);
    }
}

static bool is_plain_register(const Decoder *decoder, const PtxOperand *target, PtxType type) {
    return target->kind == OPERAND_REGISTER && !target->name && register_holds(register_type(decoder, target), type);
}

Slot landing(Decoder *decoder, const PtxOperand *target, PtxType type) {
    bool fits = is_plain_register(decoder, target, type) && is_wide(register_type(decoder, target)) == is_wide(type);
    return fits ? decoder->register_slots[target->index] : scratch(decoder, is_wide(type));
}

void write_operand(Decoder *decoder, const PtxOperand *target, Slot value, PtxType type) {
    if (target->kind == OPERAND_SINK) return;
    if (!is_plain_register(decoder, target, type)) {
        refuse(decoder);
        return;
    }
    PtxType held = register_type(decoder, target);
    if (type_size(held) > type_size(type))
        value = is_wide(held) ? widen(decoder, value, type) : extend(decoder, value, type);
    move(decoder, decoder->register_slots[target->index], value, is_wide(held));
}
