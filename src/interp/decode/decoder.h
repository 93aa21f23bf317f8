/* What the parts of the decoder share. An instruction becomes a few ops, which pass values through scratch slots.
 * Nothing here fails on the spot: `refused` and the arenas' `exhausted` are looked at afterwards. */
#pragma once

#include "interp/code.h"
#include "ptx/analysis/definitions.h"
#include "ptx/fault.h"

/* Slots are reused only within their class, so that the lanes of one never overlay those of another, and an idle
 * lane of a float never holds an integer, which is slow to multiply as a subnormal. */
typedef enum SlotClass { SLOTS_NARROW, SLOTS_WIDE, SLOTS_FLOAT, SLOTS_DOUBLE, SLOT_CLASS_COUNT } SlotClass;

typedef struct SlotList {
    Slot *slots;
    int count, taken;
} SlotList;

typedef struct Constant {
    uint64_t value;
    bool wide;
    Slot slot;
} Constant;

typedef struct Decoder {
    CodeImage *image;
    DecodedRoutine *routine;
    const PtxFunction *function;
    Arena arena; /* for what the routine does not keep */
    Op *ops, spare;
    int op_count;
    Slot *register_slots, carry;
    Definitions definitions;
    SlotList scratch[2]; /* narrow, wide */
    Constant *constants;
    int constant_count;
    Slot lowest_constant;

    const PtxInstruction *instruction;
    int basic_block;
    SiteId site, own_site;
    uint64_t modifiers_taken;
    bool refused;
} Decoder;

/* How to decode the current instruction. Opcodes that are alike share a rule, which tells them apart by opcode_of. */
typedef void (*DecodeRule)(Decoder *decoder);

/* Each part of the decoder has rules for some opcodes. Those for floats apply only when the first type is one. */
extern const DecodeRule integer_rules[OPCODE_COUNT], bit_rules[OPCODE_COUNT], float_rules[OPCODE_COUNT],
    convert_rules[OPCODE_COUNT], memory_rules[OPCODE_COUNT], control_rules[OPCODE_COUNT], texture_rules[OPCODE_COUNT];

extern const DecodeRule matrix_rules[OPCODE_COUNT], copy_rules[OPCODE_COUNT];

static inline int type_size(PtxType type) {
    return ptx_types[type].size;
}

static inline bool is_wide(PtxType type) {
    return type_size(type) == 8;
}

static inline bool is_signed(PtxType type) {
    return ptx_types[type].class == CLASS_SIGNED;
}

static inline bool is_float(PtxType type) {
    return ptx_types[type].class == CLASS_FLOAT;
}

static inline PtxOpcode opcode_of(const Decoder *decoder) {
    return decoder->instruction->opcode;
}

static inline PtxType first_type(const Decoder *decoder) {
    return decoder->instruction->types[0];
}

/* The 32-bit or the 64-bit form of an operation. */
#define SIZED(name, type) (is_wide(type) ? DO_##name##64 : DO_##name##32)
#define SIGNED_SIZED(name, type) (is_signed(type) ? SIZED(name##_S, type) : SIZED(name##_U, type))

/* ---- slots.c, peeks.c and pieces.c: a function as a whole ---- */

bool slots_assign(Decoder *decoder);
Slot slot_new(Decoder *decoder, bool wide);
/* Notes in the current load whether it reads what an atomic then updates, as a compare-and-swap loop begins. */
void peeks_find(Decoder *decoder, Op *op);
/* Notes in the current load or store whether it is the first piece of a vector. */
void pieces_find(const Decoder *decoder, Op *op);

/* ---- emit.c ---- */

/* The op stays in place until the next is emitted. */
Op *emit(Decoder *decoder, OpKind kind);
/* Emits an op whose `result` is a new scratch slot. */
Op *emit_value(Decoder *decoder, OpKind kind, bool wide);
Slot refuse(Decoder *decoder);
/* Modifiers that nothing takes make the instruction unsupported. */
bool take(Decoder *decoder, const char *modifier);
/* Takes one of the words, which spaces separate, and gives its place among them, or -1. */
int take_one_of(Decoder *decoder, const char *words);

/* The ops between these two run only in the lanes where the predicate is as `wanted`. */
int begin_if(Decoder *decoder, Slot predicate, bool wanted);
void end_if(Decoder *decoder, int begun);

Slot scratch(Decoder *decoder, bool wide);
Slot constant(Decoder *decoder, uint64_t value, bool wide);
Slot apply(Decoder *decoder, LaneOperation operation, Slot a, Slot b, Slot c, uint32_t k);
void move(Decoder *decoder, Slot to, Slot from, bool wide);
/* `bits` bits from bit `at` of a narrow value, extended to 32. */
Slot extract(Decoder *decoder, Slot value, int at, int bits, bool with_sign);
Slot insert(Decoder *decoder, Slot into, Slot value, int at, int bits);
/* Gives the spare bits of an 8-bit or 16-bit value their meaning. */
Slot extend(Decoder *decoder, Slot value, PtxType type);
Slot widen(Decoder *decoder, Slot value, PtxType type);
Slot invert(Decoder *decoder, Slot value, bool wide);
/* Brings a 64-bit value within the range of an integer of `bits` bits. */
Slot clamp_wide(Decoder *decoder, Slot value, bool from_signed, int bits, bool to_signed);

static inline Slot apply1(Decoder *decoder, LaneOperation operation, Slot a) {
    return apply(decoder, operation, a, ZERO_SLOT, ZERO_SLOT, 0);
}

static inline Slot apply2(Decoder *decoder, LaneOperation operation, Slot a, Slot b) {
    return apply(decoder, operation, a, b, ZERO_SLOT, 0);
}

static inline Slot narrow_constant(Decoder *decoder, uint32_t value) {
    return constant(decoder, value, false);
}

/* ---- operands.c ---- */

const PtxOperand *operand(Decoder *decoder, int index);
Slot read_operand(Decoder *decoder, const PtxOperand *source, PtxType type);
/* A register that is wider than the type gets the value extended. */
void write_operand(Decoder *decoder, const PtxOperand *target, Slot value, PtxType type);
/* Where an op can leave a value so that write_operand has least to do. */
Slot landing(Decoder *decoder, const PtxOperand *target, PtxType type);
/* In the variable's own space. */
Slot address_of(Decoder *decoder, const PtxVariable *variable, int64_t offset, uint64_t window);
/* Whether the register holds the address of the function's local depot, in the local or the generic space. */
const PtxVariable *depot_in(const Decoder *decoder, const PtxOperand *source, uint64_t *window);
Slot read_special(Decoder *decoder, Special special);

static inline Slot input(Decoder *decoder, int index, PtxType type) {
    return read_operand(decoder, operand(decoder, index), type);
}

static inline Slot extended_input(Decoder *decoder, int index, PtxType type) {
    return extend(decoder, input(decoder, index, type), type);
}

static inline void output(Decoder *decoder, Slot value, PtxType type) {
    write_operand(decoder, operand(decoder, 0), value, type);
}

/* ---- accesses.c ---- */

typedef struct SlotAddress {
    Slot base;
    int64_t offset;
    Space space;
} SlotAddress;

Space take_space(Decoder *decoder);
void take_hints(Decoder *decoder);
SlotAddress read_address(Decoder *decoder, const PtxOperand *address, Space space);
/* For an instruction that reaches only shared memory, even by a generic address. */
SlotAddress read_shared_address(Decoder *decoder, const PtxOperand *address);
/* Of `count` elements, to or from `values`. */
Op *emit_access(Decoder *decoder, OpKind kind, SlotAddress address, PtxType type, int count, const Slot *values);

/* ---- floats.c ---- */

/* A float operand as it is computed with: 16-bit ones as doubles. `half` picks from a pair. */
Slot float_input(Decoder *decoder, int index, PtxType type, int half, bool flush);
/* The reverse, from a double for the 16-bit types. */
Slot float_result(Decoder *decoder, Slot value, PtxType type, int rounding, bool flush);
/* Applies the instruction's .sat, .relu or .satfinite to a result of that type, as it is computed with. */
Slot float_limited(Decoder *decoder, Slot value, PtxType type);
/* Emits an operation under a Rounding, or under the usual one for -1. */
Slot apply_rounded(Decoder *decoder, LaneOperation operation, const Slot operands[3], int rounding);
bool is_pair(PtxType type);
/* Whether float_input gives 64-bit lanes. */
bool computes_wide(PtxType type);
