/* Sorts a kernel's registers into those that the launch decides and those that its data do. */
#include "guard/plan/provable.h"

/* Past these, a proof would cost more than it saves. */
enum { MOST_INSTRUCTIONS = 1 << 15, MOST_BLOCKS = 2048, MOST_SCALARS = 32 };
enum { FARTHEST_CONSTANT = 512, MANY_DIVISIONS = 12, WIDEST_SHARED_ACCESS = 16, DEEPEST_TEST = 4 };

static bool is_plain(const PtxOperand *operand) {
    if (operand->kind == OPERAND_SPECIAL)
        return starts_with_any(operand->name, " %tid. %ntid. %ctaid. %nctaid. %laneid ");
    return operand->kind == OPERAND_INTEGER || operand->kind == OPERAND_VARIABLE ||
           (operand->kind == OPERAND_REGISTER && !operand->name && !operand->negated);
}

/* Whatever is not named here, such as saturation or a packed type, changes the arithmetic. */
static bool has_plain_modifiers(const PtxInstruction *instruction) {
    static const char known[] =
        " lo hi wide to global shared local eq ne lt le gt ge ls hs pred b16 b32 b64 u8 u16 u32 u64 s8 s16 s32 s64 ";
    for (int i = 0; i < instruction->modifier_count; i++)
        if (!is_among(instruction->modifiers[i], known)) return false;
    return true;
}

static bool loads_parameter(const GuardRoutine *routine, int at) {
    const PtxInstruction *instruction = &routine->function->instructions[at];
    MemoryAccess accesses[MOST_ACCESSES];
    const PtxTypeInfo *type = &ptx_types[instruction->types[0]];
    if (routine->roles[at] != ROLE_MEMORY || instruction->space != SPACE_PARAM || call_variable(routine, at))
        return false;
    ptx_accesses(instruction, accesses);
    return type->class != CLASS_FLOAT && type->size <= 8 && !instruction->used_bytes &&
           access_is_static(routine, accesses);
}

static bool is_followed(const GuardRoutine *routine, int at) {
    static const bool known[OPCODE_COUNT] = {
        [OPCODE_MOV] = 1, [OPCODE_ADD] = 1, [OPCODE_SUB] = 1,  [OPCODE_NEG] = 1,  [OPCODE_MUL] = 1,
        [OPCODE_MAD] = 1, [OPCODE_DIV] = 1, [OPCODE_REM] = 1,  [OPCODE_SHL] = 1,  [OPCODE_SHR] = 1,
        [OPCODE_AND] = 1, [OPCODE_OR] = 1,  [OPCODE_XOR] = 1,  [OPCODE_NOT] = 1,  [OPCODE_MIN] = 1,
        [OPCODE_MAX] = 1, [OPCODE_CVT] = 1, [OPCODE_CVTA] = 1, [OPCODE_SELP] = 1, [OPCODE_SETP] = 1};
    const PtxInstruction *instruction = &routine->function->instructions[at];
    if (instruction->opcode == OPCODE_LD) return loads_parameter(routine, at);
    for (int i = 0; i < instruction->operand_count; i++)
        if (!is_plain(&instruction->operands[i])) return false;
    return known[instruction->opcode] && routine->roles[at] == ROLE_PURE && has_plain_modifiers(instruction);
}

GuardScalar loaded_scalar(const GuardRoutine *routine, int at, int result) {
    const PtxInstruction *instruction = &routine->function->instructions[at];
    MemoryAccess accesses[MOST_ACCESSES];
    ptx_accesses(instruction, accesses);
    int64_t offset;
    const PtxVariable *param = named_variable(routine, accesses, &offset);
    uint32_t size = ptx_types[instruction->types[0]].size;
    return (GuardScalar){param->offset + (uint32_t)offset + result * size, size};
}

/* ---- What depends on data ---- */

static bool is_data(const Provable *provable, const PtxOperand *operand) {
    return operand && operand->kind == OPERAND_REGISTER && provable->from_data[operand->index];
}

/* The compiler may zero a counter by copying an accumulator that it has just zeroed. What the accumulator holds later
 * does not matter then. */
static bool was_just_set_to_constant(const GuardRoutine *routine, int at, int index) {
    int first = routine->cfg.blocks[routine->cfg.block_of[at]].first;
    for (int i = at - 1; i >= MAX(first, at - FARTHEST_CONSTANT); i--) {
        const PtxInstruction *earlier = &routine->function->instructions[i];
        PtxOperands results = ptx_results(earlier);
        for (int k = 0; k < results.count; k++)
            if (results.items[k].kind == OPERAND_REGISTER && results.items[k].index == index)
                return routine->roles[i] == ROLE_PURE && earlier->opcode == OPCODE_MOV &&
                       earlier->predicate == NO_REGISTER && results.count == 1 &&
                       earlier->operands[1].kind == OPERAND_INTEGER;
    }
    return false;
}

/* Inline assembly gives a predicate out as `selp r, 1, 0, p`. By the rule for choices below, r is no data, but a test
 * of it against a constant depends only on p. That is how cuda::barrier waits, in a loop that no launch bounds. */
static bool retests_data(const Provable *provable, const PtxInstruction *instruction) {
    if (instruction->opcode != OPCODE_SETP || instruction->operands[2].kind != OPERAND_INTEGER) return false;
    const PtxInstruction *source = definition_of(&provable->routine->definitions, &instruction->operands[1]);
    return source && source->opcode == OPCODE_SELP && source->operands[1].kind == OPERAND_INTEGER &&
           source->operands[2].kind == OPERAND_INTEGER && is_data(provable, &source->operands[3]);
}

static bool reads_data(const Provable *provable, int at) {
    const PtxInstruction *instruction = &provable->routine->function->instructions[at];
    if (!provable->followed[at] || retests_data(provable, instruction)) return true;
    for (int i = 1; i < instruction->operand_count; i++) {
        const PtxOperand *source = &instruction->operands[i];
        /* A choice between two values is within their hull, whatever decides it. */
        bool is_choice = instruction->opcode == OPCODE_SELP && i == 3;
        if (source->kind == OPERAND_REGISTER && provable->from_data[source->index] && !is_choice &&
            !was_just_set_to_constant(provable->routine, at, source->index))
            return true;
    }
    return false;
}

static bool is_written_in_loop(const GuardRoutine *routine, int header, int index) {
    for (int at = 0; at < routine->function->instruction_count; at++) {
        if (!cfg_in_loop(&routine->cfg, routine->cfg.block_of[at], header)) continue;
        PtxOperands results = ptx_results(&routine->function->instructions[at]);
        for (int i = 0; i < results.count; i++)
            if (results.items[i].kind == OPERAND_REGISTER && results.items[i].index == index) return true;
    }
    return false;
}

/* Whether the register is one that the loop updates, or is worked out from one in a few steps. */
static bool varies(const GuardRoutine *routine, int header, int index, int depth) {
    int at = routine->definitions.at[index];
    if (at == MANY_INSTRUCTIONS) return is_written_in_loop(routine, header, index);
    if (at < 0 || depth > DEEPEST_TEST) return false;
    const PtxInstruction *instruction = &routine->function->instructions[at];
    for (int i = 1; i < instruction->operand_count; i++) {
        const PtxOperand *source = &instruction->operands[i];
        if (source->kind == OPERAND_REGISTER && varies(routine, header, source->index, depth + 1)) return true;
    }
    return false;
}

/* Whether the launch alone can give the predicate that truth as the loop goes on, whatever the data are. The compiler
 * joins the tests of `while (i < most && x < 4)` into one predicate. That depends on data, but i can make it false. */
static bool can_force(const Provable *provable, int header, int index, bool truth, int depth) {
    const GuardRoutine *routine = provable->routine;
    if (!provable->from_data[index]) return varies(routine, header, index, 0);
    int at = routine->definitions.at[index];
    if (at < 0 || depth > DEEPEST_TEST || !provable->followed[at]) return false;
    const PtxInstruction *join = &routine->function->instructions[at];
    if (join->opcode != OPCODE_AND && join->opcode != OPCODE_OR && join->opcode != OPCODE_NOT) return false;
    int forced = 0, sources = join->operand_count - 1;
    for (int i = 1; i <= sources; i++)
        forced +=
            join->operands[i].kind == OPERAND_REGISTER &&
            can_force(provable, header, join->operands[i].index, truth != (join->opcode == OPCODE_NOT), depth + 1);
    /* One false source makes an `and` false, and one true source makes an `or` true. */
    return forced >= (truth == (join->opcode == OPCODE_OR) ? 1 : sources);
}

static bool has_provable_exit(const Provable *provable, int header) {
    const Cfg *cfg = &provable->routine->cfg;
    for (int index = 0; index < cfg->count; index++) {
        const BasicBlock *block = &cfg->blocks[index];
        if (block->loop != header || block->successor_count != 2 || !block->falls_through) continue;
        bool jumps_out = !cfg_in_loop(cfg, block->successors[1], header);
        if (!jumps_out && cfg_in_loop(cfg, block->successors[0], header)) continue;
        const PtxInstruction *branch = &provable->routine->function->instructions[block->end - 1];
        if (!provable->from_data[branch->predicate] ||
            can_force(provable, header, branch->predicate, jumps_out != branch->predicate_negated, 0))
            return true;
    }
    return false;
}

static bool spread_in_block(Provable *provable, const BasicBlock *block) {
    const GuardRoutine *routine = provable->routine;
    bool endless = block->loop != NO_BLOCK && !provable->countable[block->loop], changed = false;
    for (int at = block->first; at < block->end; at++) {
        PtxOperands results = ptx_results(&routine->function->instructions[at]);
        for (int i = 0; i < results.count; i++) {
            int index = results.items[i].index;
            if (results.items[i].kind != OPERAND_REGISTER || provable->from_data[index]) continue;
            provable->from_data[index] =
                reads_data(provable, at) || (endless && routine->definitions.at[index] == MANY_INSTRUCTIONS);
            changed |= provable->from_data[index];
        }
    }
    return changed;
}

static void spread_data(Provable *provable) {
    const Cfg *cfg = &provable->routine->cfg;
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = 0; i < cfg->order_count; i++) {
            int index = cfg->order[i];
            if (cfg->blocks[index].loop == index) provable->countable[index] = has_provable_exit(provable, index);
            changed |= spread_in_block(provable, &cfg->blocks[index]);
        }
    }
}

bool provable_is_bounded(const Provable *provable, int block) {
    const BasicBlock *blocks = provable->routine->cfg.blocks;
    for (int loop = blocks[block].loop; loop != NO_BLOCK; loop = blocks[loop].parent)
        if (!provable->countable[loop]) return false;
    return true;
}

/* In `while (x < 4 && ++i < most)`, the test of x also chooses whether i steps. Only by taking its two cases apart can
 * the prover see that i has stepped whenever the loop goes on. */
static void find_splits(Provable *provable, const BasicBlock *block) {
    const GuardRoutine *routine = provable->routine;
    const PtxInstruction *instructions = routine->function->instructions;
    if (block->loop == NO_BLOCK || block->successor_count != 2) return;
    int predicate = instructions[block->end - 1].predicate;
    int joined_at = predicate == NO_REGISTER ? NO_INSTRUCTION : routine->definitions.at[predicate];
    if (joined_at < 0 || !provable->followed[joined_at] || !provable->countable[block->loop]) return;
    const PtxInstruction *join = &instructions[joined_at];
    for (int at = block->first; at < block->end; at++) {
        const PtxOperand *operands = instructions[at].operands;
        if (instructions[at].opcode != OPCODE_SELP || !is_data(provable, &operands[3]) || is_data(provable, operands))
            continue;
        for (int i = 1; i < join->operand_count; i++)
            if (join->operands[i].kind == OPERAND_REGISTER && join->operands[i].index == operands[3].index)
                provable->splits[operands[3].index] = true;
    }
}

static void survey_loops(Provable *provable) {
    const Cfg *cfg = &provable->routine->cfg;
    for (int index = 0; index < cfg->count; index++) {
        find_splits(provable, &cfg->blocks[index]);
        if (cfg->blocks[index].loop != index) continue;
        provable->has_counted_loop |= provable_is_bounded(provable, index);
        if (cfg->blocks[index].parent != NO_BLOCK) provable->holds_loop[cfg->blocks[index].parent] = true;
    }
}

bool provable_is_inner(const Provable *provable, int block) {
    const BasicBlock *own = &provable->routine->cfg.blocks[block];
    return own->depth > 1 && !provable->holds_loop[own->loop];
}

/* ---- What is left to the prover ---- */

static bool is_root_itself(const GuardRoutine *routine, int index) {
    return same_root(routine->origins[index].base, (Root){.kind = ROOT_REGISTER, .index = index});
}

static bool is_run_by_data(const Provable *provable, const PtxInstruction *instruction) {
    return instruction->predicate != NO_REGISTER && provable->from_data[instruction->predicate];
}

/* Whether data decide if it runs: by its own predicate, or by a branch straight to its block. */
static bool follows_test_of_data(const Provable *provable, int at) {
    const Cfg *cfg = &provable->routine->cfg;
    const PtxInstruction *instructions = provable->routine->function->instructions;
    const BasicBlock *block = &cfg->blocks[cfg->block_of[at]];
    for (int i = 0; i < block->predecessor_count; i++) {
        const BasicBlock *before = &cfg->blocks[block->predecessors[i]];
        if (before->successor_count > 1 && is_run_by_data(provable, &instructions[before->end - 1])) return true;
    }
    return is_run_by_data(provable, &instructions[at]);
}

/* Whether the instruction gives a root a pointer parameter, one of two that the launch picks, or itself moved on. */
static bool sets_to_parameter(const Provable *provable, int at, int result, int root) {
    const GuardRoutine *routine = provable->routine;
    SpanSource from = span_source(routine, at, result);
    if (from.kind == FROM_CHOICE)
        return from.roots[0].kind == ROOT_POINTER && from.roots[1].kind == ROOT_POINTER &&
               !is_data(provable, &routine->function->instructions[at].operands[3]);
    if (from.kind != FROM_ROOT) return false;
    if (from.roots[0].kind != ROOT_REGISTER)
        return from.roots[0].kind == ROOT_POINTER && !follows_test_of_data(provable, at);
    return same_root(routine->origins[from.roots[0].index].base, routine->origins[root].base);
}

/* The prover follows `c ? a : b` as two paths. It could not follow pointers that a loop swaps or that data pick, so
 * those are not given to it: failing at them would bring back the checks of everything else. */
static void find_picked_pointers(Provable *provable) {
    const GuardRoutine *routine = provable->routine;
    for (int i = 0; i < routine->function->register_count; i++)
        provable->picks_parameter[i] = is_root_itself(routine, i);
    for (int at = 0; at < routine->function->instruction_count; at++) {
        PtxOperands results = ptx_results(&routine->function->instructions[at]);
        for (int i = 0; i < results.count; i++) {
            int index = results.items[i].index;
            if (results.items[i].kind == OPERAND_REGISTER && provable->picks_parameter[index])
                provable->picks_parameter[index] = sets_to_parameter(provable, at, i, index);
        }
    }
}

/* A parameter points to global memory. Cut to 32 bits, or used in another state space, its value is some other address,
 * of which the prover would show nothing. */
static bool is_global_address(const GuardRoutine *routine, const MemoryAccess *access) {
    return (access->space == SPACE_GENERIC || access->space == SPACE_GLOBAL) &&
           access->base->kind == OPERAND_REGISTER && register_size(routine, access->base->index) == sizeof(GuardWord);
}

static bool is_provable(const Provable *provable, const MemoryAccess *access) {
    const GuardRoutine *routine = provable->routine;
    Origin origin = operand_origin(routine, access->base);
    if (origin.base.kind == ROOT_NONE || access->stride_shift || origin.masked) return false;
    if (origin.base.kind != ROOT_VARIABLE && !is_global_address(routine, access)) return false;
    if (origin.base.kind == ROOT_REGISTER && !provable->picks_parameter[origin.base.index]) return false;
    return !is_data(provable, access->base) && !is_data(provable, access->stride) && !is_data(provable, access->unless);
}

/* Has the prover keep a value for the register. False if it already does. */
static bool keep(Provable *provable, const PtxOperand *operand) {
    if (!operand || operand->kind != OPERAND_REGISTER || provable->slots[operand->index] != NO_SLOT) return false;
    provable->slots[operand->index] = provable->slot_count++;
    return true;
}

static void keep_predicate(Provable *provable, const PtxInstruction *instruction) {
    if (instruction->predicate != NO_REGISTER)
        keep(provable, &(PtxOperand){.kind = OPERAND_REGISTER, .index = instruction->predicate});
}

static bool is_own_shared(const Provable *provable, const PtxVariable *variable) {
    return variable->space == SPACE_SHARED && variable->owner == provable->routine->function;
}

uint32_t lean_alignment(const Provable *provable, const PtxVariable *variable) {
    return provable->aligns_shared && is_own_shared(provable, variable) ? MAX(variable->align, WIDEST_SHARED_ACCESS)
                                                                        : variable->align;
}

static bool needs_more_alignment(const Provable *provable, const MemoryAccess *access) {
    Root holder = span_holder(provable->routine, access->base);
    const PtxVariable *variable =
        holder.kind == ROOT_VARIABLE ? provable->routine->program->variables[holder.index] : NULL;
    return variable && is_own_shared(provable, variable) && variable->align < (uint32_t)access->alignment;
}

/* An mbarrier keeps its check, which is small beside the call that stands in for it. A cuda::pipeline picks one by a
 * counter that wraps, and failing at that would bring back the checks of everything else. */
static void assign_accesses(Provable *provable, int at) {
    const PtxInstruction *instruction = &provable->routine->function->instructions[at];
    MemoryAccess accesses[MOST_ACCESSES];
    int count = ptx_accesses(instruction, accesses), static_count = 0, provable_count = 0;
    for (int i = 0; i < count; i++) {
        static_count += access_is_static(provable->routine, &accesses[i]);
        provable_count += is_provable(provable, &accesses[i]) && !is_mbarrier(instruction);
    }
    if (static_count == count) return;
    provable->by_prover[at] = provable_count == count;
    provable->is_complete &= provable->by_prover[at];
    for (int i = 0; i < count; i++) {
        if (provable->by_prover[at]) {
            keep(provable, accesses[i].base);
            keep(provable, accesses[i].stride);
            keep(provable, accesses[i].unless);
            provable->aligns_shared |= needs_more_alignment(provable, &accesses[i]);
        } else {
            provable->checks_arrays |= span_holder(provable->routine, accesses[i].base).kind == ROOT_POINTER;
        }
    }
}

static void assign_checks(Provable *provable, int block, int at) {
    const GuardRoutine *routine = provable->routine;
    PtxRole role = routine->roles[at];
    keep_predicate(provable, &routine->function->instructions[at]);
    if (role == ROLE_MEMORY) assign_accesses(provable, at);
    if (branch_reach(routine, at) > 0) {
        provable->by_prover[at] = provable_is_bounded(provable, block) && !provable->routine->summary.sleeps;
        provable->has_open_loop |= !provable->by_prover[at];
        provable->is_complete &= provable->by_prover[at];
    }
    const PtxInstruction *instruction = &routine->function->instructions[at];
    if (is_mbarrier(instruction) ||
        (role == ROLE_BARRIER && (barrier_count(instruction) || barrier_number(instruction)->kind != OPERAND_INTEGER)))
        provable->is_complete = false;
    if (role == ROLE_CALL || role == ROLE_TEXTURE || role == ROLE_TRAP || role == ROLE_SWITCH || role == ROLE_HINT ||
        checks_lanes(routine, at))
        provable->is_complete = false;
}

static bool writes_kept(const Provable *provable, int at, int result) {
    const GuardRoutine *routine = provable->routine;
    PtxOperands results = ptx_results(&routine->function->instructions[at]);
    return result < results.count && results.items[result].kind == OPERAND_REGISTER &&
           provable->slots[results.items[result].index] != NO_SLOT;
}

static void keep_sources(Provable *provable) {
    const PtxFunction *function = provable->routine->function;
    for (bool changed = true; changed;) {
        changed = false;
        for (int at = function->instruction_count - 1; at >= 0; at--) {
            if (!provable->followed[at] || !writes_kept(provable, at, 0)) continue;
            for (int i = 1; i < function->instructions[at].operand_count; i++)
                changed |= keep(provable, &function->instructions[at].operands[i]);
        }
    }
}

static int count_divisions(const Provable *provable) {
    int count = 0;
    for (int at = 0; at < provable->routine->function->instruction_count; at++) {
        PtxOpcode opcode = provable->routine->function->instructions[at].opcode;
        count +=
            (opcode == OPCODE_SHR || opcode == OPCODE_AND) && provable->followed[at] && writes_kept(provable, at, 0);
    }
    return count;
}

int scalar_pointer(const GuardRoutine *routine, GuardScalar scalar) {
    for (int i = 0; i < routine->pointer_count; i++)
        if (routine->pointers[i] == scalar.offset && scalar.size == sizeof(GuardWord)) return i;
    return -1;
}

static bool list_scalar(Provable *provable, GuardScalar scalar) {
    if (scalar_pointer(provable->routine, scalar) >= 0) return true;
    for (int i = 0; i < provable->scalar_count; i++)
        if (provable->scalars[i].offset == scalar.offset && provable->scalars[i].size == scalar.size) return true;
    if (provable->scalar_count == MOST_SCALARS) return false;
    provable->scalars[provable->scalar_count++] = scalar;
    return true;
}

static bool list_scalars(Provable *provable) {
    const PtxFunction *function = provable->routine->function;
    for (int at = 0; at < function->instruction_count; at++) {
        if (!provable->followed[at] || function->instructions[at].opcode != OPCODE_LD) continue;
        for (int i = 0; i < function->instructions[at].vector; i++)
            if (writes_kept(provable, at, i) && !list_scalar(provable, loaded_scalar(provable->routine, at, i)))
                return false;
    }
    return true;
}

static Provable *new_provable(Arena *arena, const GuardRoutine *routine) {
    const PtxFunction *function = routine->function;
    Provable *provable = ARENA_NEW(arena, Provable, 1);
    if (!provable || routine->cfg.is_irreducible || routine->cfg.count > MOST_BLOCKS) return NULL;
    provable->routine = routine;
    provable->by_prover = ARENA_NEW(arena, bool, function->instruction_count + 1);
    provable->followed = ARENA_NEW(arena, bool, function->instruction_count + 1);
    provable->from_data = ARENA_NEW(arena, bool, function->register_count + 1);
    provable->picks_parameter = ARENA_NEW(arena, bool, function->register_count + 1);
    provable->splits = ARENA_NEW(arena, bool, function->register_count + 1);
    provable->slots = ARENA_NEW(arena, int, function->register_count + 1);
    provable->countable = ARENA_NEW(arena, bool, provable->routine->cfg.count);
    provable->holds_loop = ARENA_NEW(arena, bool, provable->routine->cfg.count);
    provable->scalars = ARENA_NEW(arena, GuardScalar, MOST_SCALARS);
    if (arena->exhausted) return NULL;
    for (int i = 0; i < function->register_count; i++) provable->slots[i] = NO_SLOT;
    for (int at = 0; at < function->instruction_count; at++) provable->followed[at] = is_followed(routine, at);
    return provable;
}

Provable *provable_find(Arena *arena, const GuardRoutine *routine) {
    Provable *provable =
        routine->function->instruction_count <= MOST_INSTRUCTIONS ? new_provable(arena, routine) : NULL;
    if (!provable) return NULL;
    spread_data(provable);
    survey_loops(provable);
    find_picked_pointers(provable);
    provable->is_complete = true;
    provable->checks_arrays = routine->summary.carries;
    bool any = false, any_in_loop = false;
    for (int i = 0; i < provable->routine->cfg.order_count; i++) {
        const BasicBlock *block = &provable->routine->cfg.blocks[provable->routine->cfg.order[i]];
        for (int at = block->first; at < block->end; at++) {
            assign_checks(provable, provable->routine->cfg.order[i], at);
            any |= provable->by_prover[at];
            any_in_loop |= provable->by_prover[at] && block->loop != NO_BLOCK;
        }
    }
    keep_sources(provable);
    provable->divides_often = count_divisions(provable) >= MANY_DIVISIONS;
    /* A further variant takes time to assemble, which a few checks that run once do not repay. */
    return (provable->is_complete ? any : any_in_loop) && list_scalars(provable) ? provable : NULL;
}
