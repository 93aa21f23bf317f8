/* Writes straight code with the checks of its memory accesses.
 *
 * A branch between two loads keeps them from being in flight together, so straight code is cut into runs, each with
 * one branch: first what computes addresses, then all the checks, then the accesses and whatever depends on them.
 * Accesses at constant offsets from one register share a check. If one fails, a slow path checks each alone. */
#include "guard/emit/checks.h"

enum { LONGEST_RUN = 256, MOST_CHECKS = 64, MOST_GROUPS = 12, WIDEST_GROUP = 1 << 20 };

typedef struct AccessRun {
    int deferred[LONGEST_RUN], deferred_count; /* the instructions that must follow the checks */
    AccessCheck checks[MOST_CHECKS], groups[MOST_GROUPS];
    int check_count, group_count;
    bool is_warp_wide; /* it accesses matrices, which the lanes of a warp must not do in different copies of the code */
    int needs_warp;    /* its first instruction that the whole warp must make together, or NO_INSTRUCTION */
} AccessRun;

/* ---- A run's checks ---- */

/* With overreads, the slow path has its own copy of the deferred instructions, and goes on after them. */
static void write_slow_path(Writer *writer, const AccessRun *run, int label) {
    writer->out = &writer->cold;
    EMIT(writer, "$G%d:\n", label);
    if (writer->variant == VARIANT_OVERREAD && !run->is_warp_wide) {
        for (int i = 0, first = 0, end = 0; i < run->deferred_count; i++, first = end) {
            while (end < run->check_count && run->checks[end].at == run->deferred[i]) end++;
            write_overread(writer, run->deferred[i], run->checks + first, end - first);
        }
        EMIT(writer, "bra $G%d;\n", label + 2);
    } else if (write_each_check(writer, run->checks, run->check_count, true)) {
        EMIT(writer, "bra $G%d;\n", label + 1);
    }
    writer->out = &writer->hot;
}

/* Gives the label that must follow the run. */
static int write_checks(Writer *writer, const AccessRun *run) {
    for (int i = 0; i < run->group_count; i++) {
        write_test(writer, &run->groups[i]);
        EMIT(writer, i == 0 ? "mov.pred %%bad, %%q0;\n" : "or.pred %%bad, %%bad, %%q0;\n");
    }
    int label = writer->label_count;
    writer->label_count += 3;
    EMIT(writer, "@%%bad bra $G%d;\n$G%d:\n", label, label + 1);
    write_slow_path(writer, run, label);
    return label + 2;
}

static bool stands_alone(const AccessCheck *check) {
    return check->overlap || check->access.stride || check->access.unless ||
           check->instruction->predicate != NO_REGISTER || may_be_local_atomic(check) ||
           check->access.base->kind != OPERAND_REGISTER;
}

/* The group's address is that of its most strictly aligned access. */
static bool join_group(const Writer *writer, AccessCheck *group, const AccessCheck *check) {
    const MemoryAccess *a = &group->access, *b = &check->access;
    if (stands_alone(group) || stands_alone(check) || a->base->index != b->base->index || a->space != b->space ||
        a->lanes != b->lanes)
        return false;
    int64_t distance = b->offset - a->offset, reach = has_padding(writer, check) ? 64 : WIDEST_GROUP;
    if (distance % MIN(a->alignment, b->alignment) != 0 || distance > reach || distance < -reach) return false;
    int64_t first = MIN(group->first, distance + check->first);
    int64_t end = MAX(group->first + group->size, distance + check->first + check->size);
    group->first = first;
    group->size = end - first;
    if (b->alignment > a->alignment) {
        group->access = *b;
        group->first -= distance;
    }
    return true;
}

static void add_check(const Writer *writer, AccessRun *run, int at, int kind, const MemoryAccess *access) {
    const GuardRoutine *routine = writer->routine;
    AccessCheck *check = &run->checks[run->check_count++];
    *check = (AccessCheck){.instruction = &routine->function->instructions[at],
                           .at = at,
                           .kind = kind,
                           .access = *access,
                           .holder = span_holder(routine, access->base),
                           .first = access->first,
                           .size = access->size,
                           .overlap = operand_origin(routine, access->base).masked && access->offset == 0 &&
                                      access->alignment == 4 && access->size == 4 && access->reads};
    for (int i = 0; i < run->group_count; i++)
        if (join_group(writer, &run->groups[i], check)) return;
    run->groups[run->group_count++] = *check;
}

/* ---- Cutting runs ---- */

static bool mentions(const Writer *writer, const PtxOperand *operands, int count, const uint32_t *stamps) {
    for (int i = 0; i < count; i++) {
        if (operands[i].kind == OPERAND_REGISTER && stamps[operands[i].index] == writer->run) return true;
        if (mentions(writer, operands[i].items, operands[i].item_count, stamps)) return true;
    }
    return false;
}

static void stamp(const Writer *writer, const PtxOperand *operands, int count, uint32_t *stamps) {
    for (int i = 0; i < count; i++) {
        if (operands[i].kind == OPERAND_REGISTER) stamps[operands[i].index] = writer->run;
        stamp(writer, operands[i].items, operands[i].item_count, stamps);
    }
}

static bool predicate_is_deferred(const Writer *writer, const PtxInstruction *instruction) {
    return instruction->predicate != NO_REGISTER && writer->written_in[instruction->predicate] == writer->run;
}

/* Whether the instruction depends on a deferred one, or would overwrite what one reads. */
static bool must_wait(const Writer *writer, const PtxInstruction *instruction, PtxOperands results) {
    return predicate_is_deferred(writer, instruction) ||
           mentions(writer, results.items, results.count, writer->read_in) ||
           mentions(writer, instruction->operands, instruction->operand_count, writer->written_in);
}

static void defer(Writer *writer, AccessRun *run, int at, PtxOperands results) {
    const PtxInstruction *instruction = &writer->routine->function->instructions[at];
    stamp(writer, instruction->operands, instruction->operand_count, writer->read_in);
    stamp(writer, results.items, results.count, writer->written_in);
    if (instruction->predicate != NO_REGISTER) writer->read_in[instruction->predicate] = writer->run;
    run->deferred[run->deferred_count++] = at;
}

/* False if an address is not ready in time, so that the instruction must start the next run. */
static bool add_checks(const Writer *writer, AccessRun *run, int at) {
    const PtxInstruction *instruction = &writer->routine->function->instructions[at];
    MemoryAccess accesses[MOST_ACCESSES];
    int count = is_left_to_prover(writer, at) ? 0 : ptx_accesses(instruction, accesses);
    if (run->check_count + count > MOST_CHECKS || run->group_count + count > MOST_GROUPS) return false;
    for (int i = 0; i < count; i++)
        if (predicate_is_deferred(writer, instruction) || mentions(writer, accesses[i].base, 1, writer->written_in) ||
            mentions(writer, accesses[i].stride, accesses[i].stride != NULL, writer->written_in) ||
            mentions(writer, accesses[i].unless, accesses[i].unless != NULL, writer->written_in))
            return false;
    for (int i = 0; i < count; i++)
        if (!access_is_static(writer->routine, &accesses[i]))
            add_check(writer, run, at, CHECK_ACCESS + i, &accesses[i]);
    return true;
}

static bool accesses_matrix(const PtxInstruction *instruction) {
    PtxOpcode opcode = instruction->opcode;
    return opcode == OPCODE_LDMATRIX || opcode == OPCODE_STMATRIX || opcode == OPCODE_WMMA_LOAD ||
           opcode == OPCODE_WMMA_STORE;
}

/* If a lane has exited, as one that faults does, ldmatrix and stmatrix may use whatever its register holds as an
 * address. Where a proof leaves no check, no lane faults; but one may still exit from a loop that polls. */
static bool needs_whole_warp(const Writer *writer, const PtxInstruction *instruction) {
    if (writer->variant == VARIANT_LEAN && writer->plan->proof_is_whole) return false;
    return instruction->opcode == OPCODE_LDMATRIX || instruction->opcode == OPCODE_STMATRIX;
}

/* A lane that is missing because it has faulted is the one to name, so this fault counts as one barrier later. */
static void write_warp_check(Writer *writer, int at) {
    EMIT(writer, "setp.eq.u32 %%q0, 0, 0;\nvote.sync.ballot.b32 %%w0, %%q0, -1;\nsetp.ne.u32 %%q0, %%w0, -1;\n");
    EMIT(writer, "@%%q0 add.s32 %%phase, %%phase, 1;\n");
    write_failure(writer, "%q0", at, CHECK_WHOLE_WARP);
}

static bool add_instruction(Writer *writer, AccessRun *run, int at) {
    const GuardRoutine *routine = writer->routine;
    const PtxInstruction *instruction = &routine->function->instructions[at];
    PtxRole role = routine->roles[at];
    if ((role != ROLE_PURE && role != ROLE_MEMORY) || run->deferred_count == LONGEST_RUN) return false;
    if (call_variable(routine, at)) return true; /* it is written with its call */
    if (role == ROLE_MEMORY && writer->variant == VARIANT_OVERREAD) {
        if (run->deferred_count > 0 && run->is_warp_wide != accesses_matrix(instruction)) return false;
        run->is_warp_wide = accesses_matrix(instruction);
    }
    if (role == ROLE_MEMORY && !add_checks(writer, run, at)) return false;
    PtxOperands results = ptx_results(instruction);
    if (run->needs_warp == NO_INSTRUCTION && needs_whole_warp(writer, instruction)) run->needs_warp = at;
    if ((run->check_count > 0 || run->needs_warp != NO_INSTRUCTION) &&
        (role == ROLE_MEMORY || must_wait(writer, instruction, results)))
        defer(writer, run, at, results);
    else
        write_instruction(writer, at);
    return true;
}

int write_run(Writer *writer, int at) {
    AccessRun run;
    run.deferred_count = run.check_count = run.group_count = 0;
    run.needs_warp = NO_INSTRUCTION;
    run.is_warp_wide = false;
    writer->run++;
    int end = at;
    while ((end == at || !cfg_starts_block(&writer->routine->cfg, end)) && add_instruction(writer, &run, end)) end++;
    int after = run.check_count > 0 ? write_checks(writer, &run) : -1;
    if (run.needs_warp != NO_INSTRUCTION) write_warp_check(writer, run.needs_warp);
    for (int i = 0; i < run.deferred_count; i++) write_instruction(writer, run.deferred[i]);
    if (after >= 0 && writer->variant == VARIANT_OVERREAD) EMIT(writer, "$G%d:\n", after);
    return end;
}
