/* Accesses merge if they have one base register, fill an aligned run of 4, 8 or 16 bytes, and have nothing between them
 * that could change the base or see the memory. The base must be aligned in every run of the kernel, which is worked
 * out from the low bits that are zero in each register.
 *
 * In `tile[y][k]` of a float tile[32][32], with the loop over k unrolled, the base is tile + 128 * y, and k = 0 to 3
 * become one load. With rows of 33 floats the base is only a multiple of 4, and nothing merges. */
#include "ptx/analysis/merging.h"

#include "ptx/analysis/instructions.h"

enum { ENOUGH_ZEROS = 4, FURTHEST_PARTNER = 512 };

typedef struct Merger {
    const PtxFunction *function;
    uint8_t *zeros;    /* by register: how many of its low bits are always zero */
    bool *is_labelled; /* by instruction */
    Merging *mergings;
} Merger;

static int low_zeros(uint64_t value) {
    return __builtin_ctzll(value | WIDEST_SHARED_ACCESS);
}

/* An array that is a whole number of the widest accesses is aligned to one: see compile/assembler.c. */
static int operand_zeros(const Merger *merger, const PtxOperand *operand) {
    if (operand->kind == OPERAND_REGISTER) return merger->zeros[operand->index];
    if (operand->kind == OPERAND_INTEGER) return low_zeros((uint64_t)operand->value);
    if (operand->kind != OPERAND_VARIABLE) return 0;
    const PtxVariable *variable = operand->variable;
    return low_zeros((variable->size % WIDEST_SHARED_ACCESS ? variable->align : 0) | (uint64_t)operand->value);
}

static int result_zeros(const Merger *merger, const PtxInstruction *instruction) {
    int zeros[3] = {0};
    for (int i = 1; i < MIN(instruction->operand_count, 4); i++)
        zeros[i - 1] = operand_zeros(merger, &instruction->operands[i]);
    int a = zeros[0], b = zeros[1], c = zeros[2];
    const PtxOperand *last = &instruction->operands[instruction->operand_count - 1];
    if (ptx_types[instruction->types[0]].class == CLASS_FLOAT || ptx_has_modifier(instruction, "hi")) return 0;
    switch (instruction->opcode) {
    case OPCODE_MOV:
    case OPCODE_CVT:
    case OPCODE_CVTA: return a;
    case OPCODE_ADD:
    case OPCODE_SUB:
    case OPCODE_OR:
    case OPCODE_XOR:
    case OPCODE_SELP: return MIN(a, b);
    case OPCODE_AND: return MAX(a, b);
    case OPCODE_MUL: return a + b;
    case OPCODE_MAD: return MIN(a + b, c);
    case OPCODE_SHL: return a + (last->kind == OPERAND_INTEGER ? (int)MIN((uint64_t)last->value, ENOUGH_ZEROS) : 0);
    default: return 0;
    }
}

/* It starts from the best, and lowers what a definition contradicts, so that a loop's counter keeps its alignment. */
static void find_zeros(const Merger *merger) {
    const PtxFunction *function = merger->function;
    memset(merger->zeros, ENOUGH_ZEROS, (size_t)function->register_count);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (int i = 0; i < function->instruction_count; i++) {
            PtxOperands results = ptx_results(&function->instructions[i]);
            int zeros = results.count == 1 ? result_zeros(merger, &function->instructions[i]) : 0;
            for (const PtxOperand *result = results.items; result < results.items + results.count; result++) {
                if (result->kind != OPERAND_REGISTER || merger->zeros[result->index] <= zeros) continue;
                merger->zeros[result->index] = (uint8_t)zeros;
                has_changed = true;
            }
        }
    }
}

static bool read_candidate(const PtxInstruction *instruction, MemoryAccess *access) {
    MemoryAccess accesses[MOST_ACCESSES];
    if ((instruction->opcode != OPCODE_LD && instruction->opcode != OPCODE_ST) || instruction->space != SPACE_SHARED ||
        instruction->predicate != NO_REGISTER || ptx_has_modifier(instruction, "volatile") ||
        ptx_accesses(instruction, accesses) != 1)
        return false;
    *access = accesses[0];
    return true;
}

static bool have_one_base(const MemoryAccess *a, const MemoryAccess *b) {
    return a->base->kind == b->base->kind && a->base->index == b->base->index && a->base->value == b->base->value &&
           a->base->variable == b->base->variable;
}

/* Whether no later access can move up past the instruction, to join `first`. */
static bool separates(const PtxInstruction *instruction, const MemoryAccess *first) {
    PtxOperands results = ptx_results(instruction);
    for (int i = 0; i < results.count && first->base->kind == OPERAND_REGISTER; i++)
        if (results.items[i].kind == OPERAND_REGISTER && results.items[i].index == first->base->index) return true;
    PtxRole role = ptx_role(instruction);
    if (role != ROLE_MEMORY) return role != ROLE_PURE && role != ROLE_ORDERED;
    if (instruction->space != SPACE_SHARED && instruction->space != SPACE_GENERIC) return false;
    MemoryAccess other;
    if (!read_candidate(instruction, &other)) return true;
    return first->writes ? !other.writes || !have_one_base(first, &other) : other.writes;
}

static bool merge_from(const Merger *merger, int at, const MemoryAccess *first, int width) {
    const PtxFunction *function = merger->function;
    int64_t start = first->offset & -(int64_t)width;
    int members[WIDEST_SHARED_ACCESS], count = 0;
    uint64_t missing = low_bits((unsigned)width);
    for (int i = at; missing && i < MIN(function->instruction_count, at + FURTHEST_PARTNER); i++) {
        if (i > at && (merger->is_labelled[i] || separates(&function->instructions[i], first))) return false;
        MemoryAccess other;
        if (!read_candidate(&function->instructions[i], &other) || !have_one_base(first, &other) ||
            merger->mergings[i].is_absorbed || (other.offset & -(int64_t)width) != start)
            continue;
        uint64_t bytes = low_bits((unsigned)other.size) << (other.offset - start);
        if (bytes & missing) members[count++] = i;
        missing &= ~bytes;
    }
    if (missing) return false;
    for (int i = 1; i < count; i++) merger->mergings[members[i]].is_absorbed = true;
    merger->mergings[at] = (Merging){.width = (uint8_t)width, .skew = (uint8_t)(first->offset - start)};
    return true;
}

const Merging *ptx_foresee_merging(Arena *arena, const PtxFunction *function) {
    size_t count = (size_t)function->instruction_count + 1;
    Merger merger = {function, ARENA_NEW(arena, uint8_t, (size_t)function->register_count + 1),
                     ARENA_NEW(arena, bool, count), ARENA_NEW(arena, Merging, count)};
    if (!merger.zeros || !merger.is_labelled || !merger.mergings) return NULL;
    for (int i = 0; i < function->label_count; i++)
        if (function->labels[i].kind == LABEL_CODE) merger.is_labelled[function->labels[i].at] = true;
    find_zeros(&merger);
    for (int i = 0; i < function->instruction_count; i++) {
        MemoryAccess first;
        if (merger.mergings[i].is_absorbed || !read_candidate(&function->instructions[i], &first)) continue;
        int width = 1 << operand_zeros(&merger, first.base);
        while (width > first.size && width >= 4 && !merge_from(&merger, i, &first, width)) width /= 2;
    }
    return merger.mergings;
}
