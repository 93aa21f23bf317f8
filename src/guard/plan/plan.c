/* Decides, for a whole module, which spans are carried, who calls whom, and what each kernel needs. */
#include "guard/plan/plan.h"

#include "guard/plan/provable.h"

/* A kernel with more pointer parameters than this looks them all up. */
enum { MOST_POINTERS = 64, SUPPORT_STACK = 1024 };

/* ---- Pointer parameters ---- */

typedef struct PointerList {
    uint32_t offsets[MOST_POINTERS];
    int count; /* may exceed MOST_POINTERS */
} PointerList;

static void list_pointers(PointerList *list, const CType *type, uint32_t offset) {
    if (type->kind == CTYPE_POINTER && list->count++ < MOST_POINTERS) list->offsets[list->count - 1] = offset;
    for (int i = 0; type->kind == CTYPE_STRUCT && i < type->field_count; i++)
        list_pointers(list, type->fields[i].type, offset + type->fields[i].offset);
    for (uint64_t i = 0; type->kind == CTYPE_ARRAY && i < type->count; i++)
        list_pointers(list, type->target, (uint32_t)(offset + i * type->target->size));
}

static void plan_pointers(Arena *arena, GuardPlan *plan, const DebugInfo *debug, uint32_t params_limit) {
    const Signature *signature = debug_find_kernel(debug, plan->entry->name);
    plan->launch_at = (uint32_t)round_up(plan->entry->params_size, sizeof(GuardWord));
    if (!signature || signature->refusal) return;
    PointerList list = {0};
    for (int i = 0; i < signature->param_count; i++)
        list_pointers(&list, signature->params[i].type, signature->params[i].offset);
    plan->pointer_count = list.count;
    bool fits = list.count <= MOST_POINTERS && guard_params_size(plan, VARIANT_PITCHED) <= params_limit;
    uint32_t *offsets = fits ? ARENA_NEW(arena, uint32_t, list.count + 1) : NULL;
    if (offsets)
        memcpy(offsets, list.offsets, list.count * sizeof *offsets);
    else
        plan->pointer_count = 0;
    plan->pointers = offsets;
}

/* ---- Calls ---- */

static void note_function_addresses(Guard *guard) {
    const PtxProgram *program = guard->program;
    for (int i = 0; i < program->variable_count; i++) {
        for (int k = 0; k < program->variables[i]->relocation_count; k++) {
            const PtxFunction *function = program->variables[i]->relocations[k].function;
            if (function) guard->routines[function->id].address_taken = true;
        }
    }
    for (int i = 0; i < program->function_count; i++) {
        const PtxFunction *function = program->functions[i];
        for (int at = 0; at < function->instruction_count; at++) {
            const PtxInstruction *instruction = &function->instructions[at];
            for (int k = 0; k < instruction->operand_count && instruction->opcode != OPCODE_CALL; k++)
                if (instruction->operands[k].kind == OPERAND_FUNCTION)
                    guard->routines[instruction->operands[k].function->id].address_taken = true;
        }
    }
}

/* Marks all that `from` calls as reached by `routine`. */
static void follow_calls(Guard *guard, GuardRoutine *routine, const GuardRoutine *from) {
    for (int at = 0; at < from->function->instruction_count; at++) {
        if (from->roles[at] != ROLE_CALL) continue;
        PtxCall call = ptx_call(&from->function->instructions[at]);
        for (int id = 0; id < guard->program->function_count; id++) {
            if (routine->reaches[id] || !call_reaches(&call, &guard->routines[id])) continue;
            routine->reaches[id] = true;
            follow_calls(guard, routine, &guard->routines[id]);
        }
    }
}

/* ---- Carried spans ---- */

/* Each function here gives whether it changed anything. A span is carried beside a register that is used as an address,
 * and so beside all that the register is computed from, across calls too. */
static bool carry(GuardRoutine *routine, Root holder) {
    if (holder.kind != ROOT_REGISTER || routine->carried[holder.index]) return false;
    routine->carried[holder.index] = routine->summary.carries = true;
    if (routine->definitions.at[holder.index] == NO_INSTRUCTION) routine->summary.looks_up = true;
    return true;
}

static bool carry_argument(GuardRoutine *routine, int at, const PtxOperand *argument) {
    const PtxOperand *value = argument_value(routine, at, argument);
    return value && carry(routine, span_holder(routine, value));
}

static bool carry_for_call(const Guard *guard, GuardRoutine *routine, int at) {
    PtxCall call = ptx_call(&routine->function->instructions[at]);
    bool changed = false;
    for (int id = 0; id < guard->program->function_count; id++) {
        const GuardRoutine *callee = &guard->routines[id];
        if (!call_reaches(&call, callee) || !ptx_call_fits(&call, callee->function)) continue;
        for (int i = 0; i < call.arguments.count; i++)
            if (callee->takes_span[i] || (call.service == SERVICE_ASSERT && i == 0))
                changed |= carry_argument(routine, at, &call.arguments.items[i]);
    }
    return changed;
}

static bool ask_for_spans(const Guard *guard, const PtxInstruction *instruction) {
    PtxCall call = ptx_call(instruction);
    bool changed = false;
    for (int id = 0; id < guard->program->function_count; id++) {
        GuardRoutine *callee = &guard->routines[id];
        if (call_reaches(&call, callee) && callee->function->result_count > 0 && !callee->gives_span)
            changed = callee->gives_span = true;
    }
    return changed;
}

static bool carry_for_result(const Guard *guard, GuardRoutine *routine, int at, int result) {
    SpanSource from = span_source(routine, at, result);
    bool changed = carry(routine, from.roots[0]);
    changed |= carry(routine, from.roots[1]);
    if (from.kind == FROM_RESULT) changed |= ask_for_spans(guard, &routine->function->instructions[from.argument]);
    if (from.kind == FROM_ARGUMENT && !routine->takes_span[from.argument])
        changed = routine->takes_span[from.argument] = true;
    bool is_known = from.roots[0].kind != ROOT_NONE && from.kind != FROM_NEAREST &&
                    (from.kind == FROM_ROOT || from.roots[1].kind != ROOT_NONE);
    routine->summary.looks_up |= !is_known;
    return changed;
}

static bool carry_for_instruction(const Guard *guard, GuardRoutine *routine, int at) {
    const PtxInstruction *instruction = &routine->function->instructions[at];
    bool changed = routine->roles[at] == ROLE_CALL && carry_for_call(guard, routine, at);
    MemoryAccess accesses[MOST_ACCESSES];
    int count = routine->roles[at] == ROLE_MEMORY ? ptx_accesses(instruction, accesses) : 0;
    for (int i = 0; i < count; i++) changed |= carry(routine, span_holder(routine, accesses[i].base));
    const PtxOperand *returned = returned_pointer(routine, at);
    if (returned) changed |= carry(routine, span_holder(routine, returned));
    PtxOperands results = ptx_results(instruction);
    for (int i = 0; i < results.count; i++)
        if (results.items[i].kind == OPERAND_REGISTER && routine->carried[results.items[i].index])
            changed |= carry_for_result(guard, routine, at, i);
    return changed;
}

static void plan_carrying(Guard *guard) {
    for (bool changed = true; changed;) {
        changed = false;
        for (int id = 0; id < guard->program->function_count; id++) {
            GuardRoutine *routine = &guard->routines[id];
            for (int at = routine->function->instruction_count - 1; at >= 0; at--)
                changed |= carry_for_instruction(guard, routine, at);
        }
    }
}

/* ---- Summaries and refusals ---- */

/* Whether some of the operands, other than addresses, may hold a pointer that has a span. */
static bool holds_pointer(const GuardRoutine *routine, const PtxOperand *operands, int count) {
    for (const PtxOperand *value = operands; value < operands + count; value++) {
        if (value->kind == OPERAND_VECTOR && holds_pointer(routine, value->items, value->item_count)) return true;
        Root base = operand_origin(routine, value).base;
        if (base.kind == ROOT_POINTER || (base.kind == ROOT_REGISTER && !base.maybe_integer)) return true;
        int at = base.kind == ROOT_REGISTER ? routine->definitions.at[base.index] : NO_INSTRUCTION;
        if (at >= 0 && span_source(routine, at, 0).roots[0].kind == ROOT_POINTER) return true;
    }
    return false;
}

static bool stores_pointer(const GuardRoutine *routine, const PtxInstruction *store) {
    return holds_pointer(routine, store->operands + 1, store->operand_count - 1);
}

/* These give false for what cannot be checked, such as an access in one state space to a variable of another. */
static bool summarise_access(GuardRoutine *routine, const PtxInstruction *instruction, const MemoryAccess *access) {
    if (access->writes) routine->summary.leaks |= stores_pointer(routine, instruction);
    Root holder = span_holder(routine, access->base);
    routine->summary.indexes |= holder.kind == ROOT_POINTER;
    if (holder.kind == ROOT_REGISTER) return access->space != SPACE_PARAM || routine->function->is_kernel;
    if (holder.kind == ROOT_POINTER) return access->space == SPACE_GENERIC || access->space == SPACE_GLOBAL;
    if (holder.kind == ROOT_NONE) return true;
    Space space = routine->program->variables[holder.index]->space;
    if (space == SPACE_PARAM && !routine->function->is_kernel) return true;
    if (space == SPACE_PARAM && !access_is_static(routine, access)) routine->summary.leaks = true;
    if (access->writes && (space == SPACE_CONST || space == SPACE_PARAM)) return access->space == SPACE_PARAM;
    if (access->writes && access->reads && space == SPACE_LOCAL) return false;
    return access->space == SPACE_GENERIC || access->space == space;
}

static bool summarise_accesses(GuardRoutine *routine, const PtxInstruction *instruction) {
    MemoryAccess accesses[MOST_ACCESSES];
    int count = ptx_accesses(instruction, accesses);
    for (int i = 0; i < count; i++)
        if (!summarise_access(routine, instruction, &accesses[i])) return false;
    return true;
}

static bool summarise_call(GuardRoutine *routine, const PtxInstruction *instruction) {
    PtxCall call = ptx_call(instruction);
    routine->summary.calls |= call.service != SERVICE_ASSERT;
    routine->summary.prints |= call.service == SERVICE_PRINTF;
    routine->summary.looks_up |= call.service == SERVICE_PRINTF;
    routine->summary.allocates |= call.service == SERVICE_MALLOC || call.service == SERVICE_FREE;
    return !call.callee || ((call.callee->is_defined || call.service) && ptx_call_fits(&call, call.callee));
}

static bool summarise_instruction(GuardRoutine *routine, int at) {
    const PtxInstruction *instruction = &routine->function->instructions[at];
    routine->summary.loops |= branch_reach(routine, at) > 0;
    routine->summary.sleeps |= instruction->opcode == OPCODE_NANOSLEEP;
    const PtxVariable *passed = call_variable(routine, at);
    if (passed && passed->is_array && instruction->opcode == OPCODE_ST)
        routine->summary.leaks |= stores_pointer(routine, instruction);
    if (instruction->opcode == OPCODE_CVTA && instruction->space == SPACE_PARAM) routine->summary.leaks = true;
    routine->summary.uses_textures |= routine->roles[at] == ROLE_TEXTURE;
    bool is_counted = routine->roles[at] == ROLE_BARRIER && barrier_count(instruction);
    routine->summary.counts_barriers |= is_counted;
    routine->summary.calls |= is_counted || is_mbarrier(instruction);
    switch (routine->roles[at]) {
    case ROLE_MEMORY: return passed || summarise_accesses(routine, instruction);
    case ROLE_CALL: return summarise_call(routine, instruction);
    default: return routine->roles[at] != ROLE_OPAQUE;
    }
}

static void summarise(Guard *guard, GuardRoutine *routine) {
    follow_calls(guard, routine, routine);
    routine->summary.recurses = routine->reaches[routine->function->id];
    routine->summary.leaks = routine->function->is_kernel && !routine->pointers;
    routine->refused_at = NO_INSTRUCTION;
    for (int at = routine->function->instruction_count - 1; at >= 0; at--)
        if (!summarise_instruction(routine, at)) routine->refused_at = at;
}

/* ---- Kernels ---- */

/* No frame of the guarded function is larger: its variables, and every register and span spilled. */
static uint64_t largest_frame(const GuardRoutine *routine) {
    const PtxFunction *function = routine->function;
    uint64_t bytes = sizeof(GuardThread), spills = 0;
    for (int i = 0; i < function->variable_count; i++)
        if (function->variables[i]->space != SPACE_SHARED) bytes += function->variables[i]->size + sizeof(GuardNode);
    for (int i = 0; i < function->register_count; i++)
        spills += register_size(routine, i) + (routine->carried[i] ? sizeof(GuardSpan) : 0);
    return bytes + spills;
}

static void add_summary(GuardPlan *plan, const GuardRoutine *routine) {
    const Summary *summary = &routine->summary;
    if (!plan->refused && routine->refused_at != NO_INSTRUCTION)
        plan->refused = &routine->function->instructions[routine->refused_at];
    plan->may_run_long |= summary->loops || summary->calls;
    plan->needs_rows |= summary->carries;
    plan->needs_tables |= summary->looks_up;
    plan->leaks_pointers |= summary->leaks;
    plan->counts_barriers |= summary->counts_barriers;
    plan->uses_textures |= summary->uses_textures;
    plan->prints |= summary->prints;
    plan->allocates |= summary->allocates;
}

static void plan_kernel(Arena *arena, Guard *guard, GuardPlan *plan, uint32_t params_limit) {
    const GuardRoutine *kernel = &guard->routines[plan->entry->id];
    uint64_t frames = 0;
    bool recurses = false;
    for (int id = 0; id < guard->program->function_count; id++) {
        const GuardRoutine *routine = &guard->routines[id];
        if (!routine_uses(kernel, routine)) continue;
        add_summary(plan, routine);
        recurses |= routine->summary.recurses;
        frames += largest_frame(routine);
    }
    if (recurses) plan->stack = (uint32_t)round_up(STACK_BUDGET + SUPPORT_STACK + frames, 1024);
    if (plan->refused || guard_params_size(plan, VARIANT_DENSE) > params_limit) return;
    if (plan->counts_barriers && !has_shared_room(arena, guard, kernel, GUARD_BARRIERS_BYTES)) return;

    const char *name = plan->entry->name;
    plan->symbols[VARIANT_DENSE] = arena_format(arena, "%s$dense", name);
    if (kernel->summary.indexes || (kernel->summary.carries && !plan->needs_tables))
        plan->symbols[VARIANT_PITCHED] = arena_format(arena, "%s$pitched", name);
    plan->symbols[VARIANT_OVERREAD] = arena_format(arena, "%s$overread", name);
    Provable *provable = provable_find(arena, kernel);
    if (!(plan->provable = provable)) return;
    provable->aligns_shared &= has_shared_room(arena, guard, kernel, plan->counts_barriers ? GUARD_BARRIERS_BYTES : 0);
    plan->proof_fits_plain = provable->is_complete && !provable->aligns_shared;
    plan->proof_is_whole = plan->provable->is_complete;
    plan->proof_bounds_time = !plan->provable->has_open_loop && !kernel->summary.calls && !kernel->summary.sleeps;
    plan->lean_checks_arrays = plan->provable->checks_arrays;
    if (plan->may_run_long || !plan->proof_fits_plain)
        plan->symbols[VARIANT_LEAN] = arena_format(arena, "%s$lean", name);
    if (provable->has_counted_loop) plan->symbols[VARIANT_POLLING] = arena_format(arena, "%s$polling", name);
}

static bool trace_routines(Arena *arena, Guard *guard, const DebugInfo *debug, uint32_t params_limit) {
    uint32_t site = 0;
    for (int id = 0; id < guard->program->function_count; id++) {
        const PtxFunction *function = guard->program->functions[id];
        GuardPlan *plan = &guard->plans[id];
        plan->entry = function;
        if (function->is_kernel) plan_pointers(arena, plan, debug, params_limit);
        GuardRoutine *routine = &guard->routines[id];
        *routine = (GuardRoutine){.program = guard->program,
                                  .function = function,
                                  .pointers = plan->pointers,
                                  .pointer_count = plan->pointer_count,
                                  .first_site = site};
        site += function->instruction_count;
        if (!routine_analyse(arena, routine) || !origins_trace(arena, routine)) return false;
    }
    return true;
}

Guard *guard_plan(Arena *arena, const PtxProgram *program, const DebugInfo *debug, uint32_t params_limit) {
    Guard *guard = ARENA_NEW(arena, Guard, 1);
    if (!guard) return NULL;
    guard->program = program;
    guard->routines = ARENA_NEW(arena, GuardRoutine, program->function_count + 1);
    guard->plans = ARENA_NEW(arena, GuardPlan, program->function_count + 1);
    if (arena->exhausted || !trace_routines(arena, guard, debug, params_limit)) return NULL;
    note_function_addresses(guard);
    for (int id = 0; id < program->function_count; id++) summarise(guard, &guard->routines[id]);
    plan_carrying(guard);
    for (int id = 0; id < program->function_count; id++)
        if (program->functions[id]->is_kernel && program->functions[id]->is_defined)
            plan_kernel(arena, guard, &guard->plans[id], params_limit);
    plan_deferring(arena, guard);
    return arena->exhausted ? NULL : guard;
}

GuardPlan *guard_find_plan(Guard *guard, const PtxFunction *entry) {
    return &guard->plans[entry->id];
}

const PtxInstruction *guard_site_instruction(const Guard *guard, uint32_t site) {
    for (int id = 0; id < guard->program->function_count; id++) {
        const GuardRoutine *routine = &guard->routines[id];
        uint32_t at = site / CHECK_KINDS - routine->first_site;
        if (at < (uint32_t)routine->function->instruction_count) return &routine->function->instructions[at];
    }
    return NULL;
}

GuardVariants guard_variants(const GuardPlan *plan, GuardVariants wanted) {
    GuardVariants present = 0;
    for (GuardVariant variant = 0; variant < VARIANT_COUNT; variant++)
        present |= (plan->symbols[variant] != NULL) << variant;
    return present & (wanted & UNDEFERRED_VARIANTS ? ~plan->deferred : wanted);
}
