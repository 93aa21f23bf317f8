/* Follows a kernel's control flow for one launch, and tries to show that every access that is left to the prover is in
 * bounds and aligned. It also counts the instructions that a thread may run. */
#include "guard/prove/prover.h"

/* In steps of the solver. A thorough attempt makes a few in a microsecond. */
enum { BUDGET_FOR_EACH_INSTRUCTION = 32, QUICK_BUDGET = 100000, THOROUGH_BUDGET = 200000 };
enum { DEEPEST_SPLIT = 2, DEEPEST_FORK = 6, POINTER_GRANULE = 256, POINTER_BITS = 49 };

/* ---- Blocks ---- */

/* Narrows the facts to the threads that run the instruction, or skip it. False if there are none. */
static bool assume_predicate(Prover *prover, AbstractState *state, const Fact **facts,
                             const PtxInstruction *instruction, bool runs) {
    if (instruction->predicate == NO_REGISTER) return runs;
    const AbstractValue *condition = *register_value(prover, state, instruction->predicate);
    return assume(prover, facts, condition, runs != instruction->predicate_negated);
}

static void run_instruction(Prover *prover, AbstractState *state, int at) {
    const Provable *provable = prover->provable;
    const PtxInstruction *instruction = &provable->routine->function->instructions[at];
    PtxRole role = provable->routine->roles[at];
    const Fact *facts = state->facts;
    if (role == ROLE_MEMORY && provable->by_prover[at] && !is_probing(prover) &&
        assume_predicate(prover, state, &facts, instruction, true)) {
        MemoryAccess accesses[MOST_ACCESSES];
        int count = ptx_accesses(instruction, accesses);
        for (int i = 0; i < count; i++) prover->failed |= !prove_access(prover, state, facts, &accesses[i]);
    }
    PtxOperands results = ptx_results(instruction);
    for (int i = 0; i < results.count; i++) {
        if (results.items[i].kind != OPERAND_REGISTER || provable->slots[results.items[i].index] == NO_SLOT) continue;
        const AbstractValue *value = evaluate(prover, state, at, i),
                            **place = register_value(prover, state, results.items[i].index);
        bool is_certain = instruction->predicate == NO_REGISTER;
        *place = is_certain ? value : merge_values(prover, value, state->facts, *place, state->facts);
    }
}

static void leave_block(Prover *prover, const BasicBlock *block, AbstractState *state) {
    const GuardRoutine *routine = prover->provable->routine;
    const PtxInstruction *last = &routine->function->instructions[block->end - 1];
    const Fact *taken = state->facts;
    bool jumps = block->successor_count > block->falls_through && assume_predicate(prover, state, &taken, last, true);
    for (int i = block->falls_through; jumps && i < block->successor_count; i++) {
        AbstractState *copy = copy_state(prover, state);
        if (copy) copy->facts = taken;
        flow_into(prover, block->successors[i], copy);
    }
    if (block->falls_through && (!ends_block(last) || assume_predicate(prover, state, &state->facts, last, false)))
        flow_into(prover, block->successors[0], state);
}

static void run_from(Prover *prover, const BasicBlock *block, int at, AbstractState *state, int forks);

/* The result of a min, max or selp is one of its sources, so the two cases can be followed as two paths. This runs the
 * first to the end of the block, and leaves `state` as the second. */
static void fork_choice(Prover *prover, const BasicBlock *block, int at, AbstractState *state, int *forks) {
    const AbstractValue *condition = choice_condition(prover, state, at);
    const Fact *if_true = state->facts, *if_false = if_true;
    if (!condition || !assume(prover, &if_true, condition, true) || !assume(prover, &if_false, condition, false))
        return;
    prover->met_choice = true;
    AbstractState *copy = prover->effort == EFFORT_CASES && *forks < DEEPEST_FORK ? copy_state(prover, state) : NULL;
    if (!copy) return;
    copy->facts = if_true;
    state->facts = if_false;
    run_instruction(prover, copy, at);
    run_from(prover, block, at + 1, copy, ++*forks);
}

/* A predicate is true or false, even if data decide which. If the instruction has just set one of Provable.splits, this
 * runs the true case to the end of the block, and leaves `state` as the false one. */
static void fork_predicate(Prover *prover, const BasicBlock *block, int at, AbstractState *state, int *forks) {
    const Provable *provable = prover->provable;
    PtxOperands results = ptx_results(&provable->routine->function->instructions[at]);
    if (results.count != 1 || results.items->kind != OPERAND_REGISTER) return;
    int index = results.items->index;
    if (!provable->splits[index] || provable->slots[index] == NO_SLOT || *forks >= DEEPEST_FORK) return;
    AbstractState *copy = copy_state(prover, state);
    if (!copy) return;
    *register_value(prover, copy, index) = at_least_zero(prover, &(Form){.constant = 0});
    *register_value(prover, state, index) = at_least_zero(prover, &(Form){.constant = -1});
    run_from(prover, block, at + 1, copy, ++*forks);
}

static void run_from(Prover *prover, const BasicBlock *block, int at, AbstractState *state, int forks) {
    const PtxInstruction *instructions = prover->provable->routine->function->instructions;
    prover->solver.budget -= block->end - at;
    for (; at < block->end; at++) {
        /* A thread whose assertion fails goes no further. */
        if (has_failed(prover) || ptx_call(&instructions[at]).service == SERVICE_ASSERT) return;
        if (keeps_paths_apart(prover)) fork_choice(prover, block, at, state, &forks);
        run_instruction(prover, state, at);
        fork_predicate(prover, block, at, state, &forks);
    }
    leave_block(prover, block, state);
}

static void run_block(Prover *prover, int index, AbstractState *state) {
    const BasicBlock *block = &prover->provable->routine->cfg.blocks[index];
    if (block->first < block->end) run_from(prover, block, block->first, state, 0);
}

/* Runs the block, or the loop that it heads, on each path in turn. A thread takes only one, so the longest counts. */
static void run_paths(Prover *prover, int index, AbstractState *paths, void (*run)(Prover *, int, AbstractState *)) {
    const BasicBlock *block = &prover->provable->routine->cfg.blocks[index];
    bool counts = run == run_block && !is_probing(prover) && provable_is_bounded(prover->provable, index);
    Wide before = prover->work + (counts && paths ? block->end - block->first : 0), most = before;
    for (AbstractState *path = paths, *next; path && !has_failed(prover); path = next) {
        next = path->other_path;
        path->other_path = NULL;
        prover->work = before;
        run(prover, index, path);
        most = MAX(most, prover->work);
    }
    prover->work = most;
}

AbstractState *run_region(Prover *prover, int header, AbstractState *paths) {
    const Cfg *cfg = &prover->provable->routine->cfg;
    if (header != NO_BLOCK) run_paths(prover, header, paths, run_block);
    for (int i = 0; i < cfg->order_count && !has_failed(prover); i++) {
        int index = cfg->order[i];
        const BasicBlock *block = &cfg->blocks[index];
        if (index == header || !prover->pending[index]) continue;
        if (block->loop == header)
            run_paths(prover, index, take_pending(prover, index), run_block);
        else if (block->loop == index && block->parent == header)
            run_paths(prover, index, take_pending(prover, index), run_loop);
    }
    return header == NO_BLOCK ? NULL : take_pending(prover, header);
}

/* ---- The launch ---- */

/* Of an address, only its alignment and whether it is null may matter, so a proof serves other arrays too. */
static Form pointer_form(Prover *prover, GuardWord address) {
    if (address == 0) return form_constant(0);
    Form granules = form_unknown(&prover->solver, (Interval){0, power_of_two(POINTER_BITS)});
    return form_add(&(Form){.constant = (int64_t)(address % POINTER_GRANULE)}, POINTER_GRANULE, &granules);
}

static GuardWord read_parameter(const GuardCase *launch, GuardScalar scalar) {
    GuardWord bits = 0;
    memcpy(&bits, (const char *)launch->params + scalar.offset, scalar.size);
    return bits;
}

/* With 64 threads, t = 32 b5 + 16 b4 + ... + b0. Then t / 32 is b5, and t % 4 is 2 b1 + b0. */
static Form sum_of_bits(Prover *prover, uint32_t threads) {
    Form sum = {0};
    for (uint32_t weight = 1; weight < threads; weight *= 2) {
        Form bit = form_unknown(&prover->solver, (Interval){0, 1});
        sum = form_add(&sum, weight, &bit);
    }
    return sum;
}

static bool start_prover(Prover *prover, Interval along_x) {
    const GuardRoutine *routine = prover->provable->routine;
    Arena *arena = &prover->solver.arena;
    prover->pointers = ARENA_NEW(arena, Form, routine->pointer_count + 1);
    prover->variables = ARENA_NEW(arena, Form, routine->program->variable_count + 1);
    prover->pending = ARENA_NEW(arena, AbstractState *, prover->provable->routine->cfg.count);
    if (arena->exhausted) return false;
    for (int i = 0; i < routine->pointer_count; i++)
        prover->pointers[i] =
            pointer_form(prover, read_parameter(prover->launch, (GuardScalar){routine->pointers[i], 8}));
    for (int axis = 0; axis < 3; axis++) {
        prover->block[axis] = form_unknown(&prover->solver, (Interval){0, prover->launch->grid[axis] - 1});
        prover->thread[axis] =
            form_unknown(&prover->solver, axis == 0 ? along_x : (Interval){0, prover->launch->block[axis] - 1});
    }
    if (prover->effort == EFFORT_BITS) prover->thread[0] = sum_of_bits(prover, prover->launch->block[0]);
    prover->pending[0] = copy_state(prover, NULL);
    if (keeps_paths_apart(prover)) find_live_slots(prover);
    return !arena->exhausted;
}

/* Tries a proof for the threads whose threadIdx.x is in `along_x`. If it fails, `prover->split` and
 * `prover->met_choice` say which further attempt may help. */
static GuardProof attempt(Prover *prover, const GuardPlan *plan, const GuardCase *launch, Effort effort,
                          Interval along_x) {
    Interval symbols[MOST_SYMBOLS];
    bool is_quick = effort != EFFORT_PATHS && effort != EFFORT_CASES;
    long budget = (is_quick ? QUICK_BUDGET : THOROUGH_BUDGET) +
                  BUDGET_FOR_EACH_INSTRUCTION * (long)plan->entry->instruction_count;
    *prover = (Prover){.solver = {.symbols = symbols, .budget = budget, .eliminates = !is_quick},
                       .provable = plan->provable,
                       .launch = launch,
                       .effort = effort,
                       .probed = NO_BLOCK};
    if (start_prover(prover, along_x)) run_region(prover, NO_BLOCK, NULL);
    bool proved = !has_failed(prover);
    if (prover->solver.budget < 0) prover->split = prover->met_choice = 0;
    prover->solver.symbols = NULL;
    arena_free(&prover->solver.arena);
    return (GuardProof){proved, (uint32_t)prover->work};
}

/* Of two that hold, the one with the tighter count; of two that fail, the one that got further. */
static GuardProof better(GuardProof a, GuardProof b) {
    if (a.holds != b.holds) return a.holds ? a : b;
    return (GuardProof){a.holds, a.holds ? MIN(a.work, b.work) : MAX(a.work, b.work)};
}

static GuardProof prove_quickly(const GuardPlan *plan, const GuardCase *launch, Interval along_x, int splits_left) {
    Prover prover;
    GuardProof whole = attempt(&prover, plan, launch, EFFORT_QUICK, along_x);
    Wide split = prover.split;
    if (proof_is_short(whole) || splits_left == 0 || split <= along_x.low || split > along_x.high) return whole;
    GuardProof below = prove_quickly(plan, launch, (Interval){along_x.low, split - 1}, splits_left - 1);
    if (!below.holds) return whole;
    GuardProof above = prove_quickly(plan, launch, (Interval){split, along_x.high}, splits_left - 1);
    return better(whole, (GuardProof){above.holds, MAX(below.work, above.work)});
}

/* A proof of long threads is kept, but the attempts go on: a loop may only seem long to one that bounds it loosely. */
GuardProof guard_prove(const GuardPlan *plan, const GuardCase *launch) {
    Interval along_x = {0, launch->block[0] - 1};
    Prover prover;
    GuardProof best = {0};
    if (plan->provable->divides_often && __builtin_popcount(launch->block[0]) == 1)
        best = attempt(&prover, plan, launch, EFFORT_BITS, along_x);
    if (!proof_is_short(best)) best = better(best, prove_quickly(plan, launch, along_x, DEEPEST_SPLIT));
    if (proof_is_short(best) || launch->is_hurried) return best;
    best = better(best, attempt(&prover, plan, launch, EFFORT_PATHS, along_x));
    bool met_other_loop = prover.met_other_loop;
    if (!proof_is_short(best) && prover.met_choice)
        best = better(best, attempt(&prover, plan, launch, EFFORT_CASES, along_x));
    if (!proof_is_short(best) && met_other_loop)
        best = better(best, attempt(&prover, plan, launch, EFFORT_LOOPS, along_x));
    return best;
}

size_t guard_case_words(const GuardPlan *plan) {
    return 4 + 4 * (size_t)plan->pointer_count + plan->provable->scalar_count;
}

void guard_case_key(const GuardPlan *plan, const GuardCase *launch, GuardWord *key) {
    for (int axis = 0; axis < 3; axis++) *key++ = (GuardWord)launch->grid[axis] << 32 | launch->block[axis];
    *key++ = launch->shared;
    for (int i = 0; i < plan->provable->scalar_count; i++) *key++ = read_parameter(launch, plan->provable->scalars[i]);
    for (int i = 0; i < plan->pointer_count; i++) {
        GuardWord address = read_parameter(launch, (GuardScalar){plan->pointers[i], sizeof address});
        *key++ = address ? address % POINTER_GRANULE : POINTER_GRANULE;
        *key++ = launch->pointers[i].width;
        *key++ = launch->pitches[i].extent;
        *key++ = launch->pitches[i].pitch;
    }
}
