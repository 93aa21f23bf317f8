/* Which variables each kernel uses, and what follows from that. */
#include "guard/plan/plan.h"

enum { MOST_STATIC_SHARED = 48 << 10, LARGEST_COPIED_MODULE = 1 << 20 };

static void visit_nested(const PtxOperand *operands, int count, void (*visit)(void *, const PtxOperand *),
                         void *context) {
    for (int i = 0; i < count; i++) {
        visit(context, &operands[i]);
        visit_nested(operands[i].items, operands[i].item_count, visit, context);
    }
}

void visit_operands(const PtxFunction *function, void (*visit)(void *, const PtxOperand *), void *context) {
    for (int at = 0; at < function->instruction_count; at++)
        visit_nested(function->instructions[at].operands, function->instructions[at].operand_count, visit, context);
}

static void note_variable(void *mentioned, const PtxOperand *operand) {
    if (operand->kind == OPERAND_VARIABLE) ((bool *)mentioned)[operand->variable->id] = true;
}

bool *mentioned_variables(Arena *arena, const Guard *guard, const GuardRoutine *user) {
    bool *mentioned = ARENA_NEW(arena, bool, guard->program->variable_count + 1);
    for (int id = 0; mentioned && id < guard->program->function_count; id++)
        if (routine_uses(user, &guard->routines[id]))
            visit_operands(guard->program->functions[id], note_variable, mentioned);
    return mentioned;
}

bool has_shared_room(Arena *arena, const Guard *guard, const GuardRoutine *kernel, uint64_t bytes) {
    const bool *mentioned = mentioned_variables(arena, guard, kernel);
    for (int id = 0; mentioned && id < guard->program->variable_count; id++) {
        const PtxVariable *variable = guard->program->variables[id];
        if (mentioned[id] && variable->space == SPACE_SHARED)
            bytes = round_up(bytes, variable->align) + round_up(variable->size, 16);
    }
    return bytes <= MOST_STATIC_SHARED;
}

/* The compiler's own constants: string literals, the names in an assertion, and the math library's tables. */
static bool is_literal(const PtxVariable *variable) {
    return starts_with_any(variable->name, " $str __unnamed_ __cudart_ ");
}

/* Lists the kernel's constants, and gives whether it names a global variable. */
static bool list_state(Arena *arena, const Guard *guard, GuardPlan *plan) {
    Arena scratch = {0};
    const bool *mentioned = mentioned_variables(&scratch, guard, &guard->routines[plan->entry->id]);
    bool has_globals = !mentioned;
    for (int id = 0; mentioned && id < guard->program->variable_count; id++) {
        const PtxVariable *variable = guard->program->variables[id];
        if (!mentioned[id] || is_literal(variable)) continue;
        has_globals |= variable->space == SPACE_GLOBAL || (variable->space == SPACE_CONST && variable->owner);
        if (variable->space == SPACE_CONST && !ARENA_APPEND(arena, plan->constants, plan->constant_count, variable))
            break;
    }
    arena_free(&scratch);
    return has_globals;
}

/* A second copy of the module has its own variables and functions. A kernel can do without the first copy's if it names
 * no global variable, and cannot come by the address of a variable or a function. Large variables are not worth
 * having twice. */
void plan_deferring(Arena *arena, Guard *guard) {
    bool has_variables = false, has_function_pointers = false;
    for (int id = 0; id < guard->program->function_count; id++) {
        GuardPlan *plan = &guard->plans[id];
        has_function_pointers |= guard->routines[id].address_taken;
        if (!plan->entry->is_kernel) continue;
        bool has_globals = list_state(arena, guard, plan);
        has_variables |= has_globals || plan->constant_count > 0;
        if (has_globals) continue;
        plan->deferred = 1U << VARIANT_POLLING | 1U << VARIANT_OVERREAD;
        if (plan->constant_count == 0) plan->deferred |= 1U << VARIANT_PITCHED;
    }
    uint64_t bytes = 0;
    for (int id = 0; id < guard->program->variable_count; id++)
        if (guard->program->variables[id]->space == SPACE_GLOBAL) bytes += guard->program->variables[id]->size;
    for (int id = 0; id < guard->program->function_count; id++)
        if (has_function_pointers || bytes > LARGEST_COPIED_MODULE || (has_variables && guard->plans[id].needs_tables))
            guard->plans[id].deferred = 0;
}
