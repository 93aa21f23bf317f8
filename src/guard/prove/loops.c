/* Proves loops.
 *
 * A loop is run twice. Take `for (i = t; i < 1000; i += 256) x[i] = 0`, and let k count the earlier iterations.
 *
 * The first run is a probe, with a fresh symbol for i. It comes back to the header with i + 256, and with the fact
 * 999 - (i + 256) >= 0. From these it guesses an invariant: i = t + 256 k, and the limit 999 - t - 256 k >= 0.
 *
 * The second run is a proof by induction. The invariant is made to hold for k = 0. The run assumes it for some k,
 * proves the accesses under it, and shows that it holds for k + 1 at the back edge. So nothing rests on the probe: a
 * wrong limit makes the proof fail, and a wrong step is dropped and the run repeated. A short loop whose variables do
 * not step evenly is unrolled instead. */
#include "guard/prove/prover.h"

enum { MOST_UNROLLED = 64, MOST_LIMITS = 4, MOST_LOOP_VARIABLES = 64, ENDLESS_BITS = 62 };

/* A register that has a value as the loop begins, and is written inside it. */
typedef struct LoopVariable {
    int index;
    int symbol; /* stands for it in the probe */
    Form start;
    bool is_in_inner_loop; /* one of its writes is */
    bool steps;            /* by `step` in every iteration */
    int64_t step;
} LoopVariable;

typedef struct LoopInvariant {
    int header;
    LoopVariable variables[MOST_LOOP_VARIABLES];
    int variable_count;
    Form count;               /* a symbol: the number of earlier iterations */
    Form limits[MOST_LIMITS]; /* not negative as an iteration begins */
    int limit_count;
    Wide last;         /* the greatest count that they allow */
    bool is_irregular; /* some register that the launch decides does not step */
} LoopInvariant;

static void note_inner_write(LoopInvariant *loop, int index) {
    for (int i = 0; i < loop->variable_count; i++)
        loop->variables[i].is_in_inner_loop |= loop->variables[i].index == index;
}

/* Forgets every register that the loop writes, and lists those that were numbers. */
static void forget_loop_writes(Prover *prover, LoopInvariant *loop, AbstractState *state) {
    const Provable *provable = prover->provable;
    for (int index = 0; index < provable->routine->cfg.count; index++) {
        const BasicBlock *block = &provable->routine->cfg.blocks[index];
        for (int at = block->first; at < block->end && cfg_in_loop(&provable->routine->cfg, index, loop->header);
             at++) {
            PtxOperands results = ptx_results(&provable->routine->function->instructions[at]);
            for (const PtxOperand *item = results.items; results.count-- > 0; item++) {
                if (item->kind != OPERAND_REGISTER || provable->slots[item->index] == NO_SLOT) continue;
                const AbstractValue **value = register_value(prover, state, item->index);
                if (*value && (*value)->kind == VALUE_NUMBER && loop->variable_count < MOST_LOOP_VARIABLES &&
                    provable->routine->definitions.at[item->index] == MANY_INSTRUCTIONS)
                    loop->variables[loop->variable_count++] =
                        (LoopVariable){.index = item->index, .start = (*value)->form};
                *value = NULL;
                if (block->loop != loop->header) note_inner_write(loop, item->index);
            }
        }
    }
}

static void guess_step(Prover *prover, LoopInvariant *loop, LoopVariable *variable, AbstractState *back) {
    const AbstractValue *next = *register_value(prover, back, variable->index);
    variable->steps = next && next->form.count == 1 && form_factor(&next->form, variable->symbol) == 1;
    variable->step = variable->steps ? next->form.constant : 0;
    loop->is_irregular |= !variable->steps && !prover->provable->from_data[variable->index];
}

/* Turns a fact at the back edge into a limit that holds as an iteration begins. It is rewritten in terms of the count,
 * must tighten as that grows, and is shifted by one iteration. Then it is relaxed until it holds for the first
 * iteration too, which is the base case of the induction. `i != n` is guessed to mean that i has not reached n. */
static void guess_limit(Prover *prover, LoopInvariant *loop, const Fact *fact, const Fact *entry_facts) {
    Form form = fact->form;
    for (int i = 0; i < loop->variable_count; i++) {
        const LoopVariable *variable = &loop->variables[i];
        Form value = form_add(&variable->start, variable->step, &loop->count);
        if (variable->steps) form = form_substitute(&form, variable->symbol, &value);
    }
    int count = loop->count.terms[0].symbol;
    /* The probe's own symbols are newer than the count, so none of them is left in a limit. */
    if (form.is_unknown || form.count == 0 || form.terms[form.count - 1].symbol != count) return;
    if (fact->only_nonzero) {
        if (form_factor(&form, count) > 0) form = form_scale(&form, -1);
        form = form_offset(&form, -1);
    }
    int64_t factor = form_factor(&form, count);
    if (factor >= 0 || loop->limit_count == MOST_LIMITS) return;
    form = form_divide(&form, form_stride(&form));
    form = form_offset(&form, -form_factor(&form, count));
    Form first = form_substitute(&form, count, &(Form){0});
    Wide least = form_not_negative(&prover->solver, entry_facts, &first)
                     ? 0
                     : form_range(&prover->solver, entry_facts, &first).low;
    loop->limits[loop->limit_count] = form_offset(&form, MAX(-least, 0));
    loop->limit_count += !loop->limits[loop->limit_count].is_unknown;
}

static void probe(Prover *prover, LoopInvariant *loop, const AbstractState *opened) {
    AbstractState *state = copy_state(prover, opened);
    for (int i = 0; state && i < loop->variable_count; i++) {
        Form stand_in = form_unknown(&prover->solver, type_range(64, true));
        loop->variables[i].symbol = stand_in.terms[0].symbol;
        *register_value(prover, state, loop->variables[i].index) = number_value(prover, &stand_in);
    }
    prover->probed = loop->header;
    AbstractState *back = merge_paths(prover, run_region(prover, loop->header, state));
    prover->probed = NO_BLOCK;
    if (!back || has_failed(prover)) return;
    for (int i = 0; i < loop->variable_count; i++) guess_step(prover, loop, &loop->variables[i], back);
    for (const Fact *fact = back->facts; fact && fact != opened->facts; fact = fact->next)
        guess_limit(prover, loop, fact, opened->facts);
}

static bool steps_as_guessed(Prover *prover, const LoopInvariant *loop, const LoopVariable *variable,
                             AbstractState *back) {
    const AbstractValue *value = *register_value(prover, back, variable->index);
    if (!value) return false;
    Form next = form_offset(&loop->count, 1), expected = form_add(&variable->start, variable->step, &next);
    Form error = form_add(&value->form, -1, &expected);
    return form_within(&prover->solver, back->facts, &error, (Interval){0, 0});
}

/* The inductive step for the variables. Gives whether any failed it: those are no longer taken to step. */
static bool drop_wrong_steps(Prover *prover, LoopInvariant *loop, AbstractState *paths) {
    bool dropped = false;
    for (AbstractState *back = paths; back; back = back->other_path) {
        for (LoopVariable *variable = loop->variables; variable < loop->variables + loop->variable_count; variable++) {
            if (!variable->steps || steps_as_guessed(prover, loop, variable, back)) continue;
            variable->steps = false;
            dropped = true;
        }
    }
    return dropped;
}

/* The inductive step for the limits. */
static bool keeps_limits(Prover *prover, const LoopInvariant *loop, const AbstractState *back) {
    Form next = form_offset(&loop->count, 1);
    for (int i = 0; i < loop->limit_count; i++) {
        Form limit = form_substitute(&loop->limits[i], loop->count.terms[0].symbol, &next);
        if (!form_not_negative(&prover->solver, back->facts, &limit)) return false;
    }
    return true;
}

/* Runs one iteration under the invariant, and leaves its instructions in `prover->work`. */
static AbstractState *run_any_iteration(Prover *prover, const LoopInvariant *loop, const AbstractState *opened) {
    AbstractState *state = copy_state(prover, opened);
    for (int i = 0; state && i < loop->variable_count; i++) {
        const LoopVariable *variable = &loop->variables[i];
        Form value = form_add(&variable->start, variable->step, &loop->count);
        if (variable->steps) *register_value(prover, state, variable->index) = number_value(prover, &value);
    }
    prover->work = 0;
    return run_region(prover, loop->header, state);
}

/* Only the last run proves anything. The paths on which the earlier ones left the loop stay, which is harmless: the
 * code after it is then proved for more cases than can happen. */
static void run_by_induction(Prover *prover, LoopInvariant *loop, const AbstractState *opened) {
    Wide before = prover->work;
    AbstractState *back = run_any_iteration(prover, loop, opened);
    while (!has_failed(prover) && drop_wrong_steps(prover, loop, back)) back = run_any_iteration(prover, loop, opened);
    for (; back; back = back->other_path) prover->failed |= !keeps_limits(prover, loop, back);
    Wide all_turns = prover->work * (loop->last + 1);
    prover->work = MIN(before + all_turns, MOST_UNPOLLED_WORK + 1);
    prover->failed |= all_turns > MOST_UNPOLLED_WORK && provable_is_inner(prover->provable, loop->header);
}

static void run_unrolled(Prover *prover, int header, AbstractState *state) {
    for (int i = 0; state && i <= MOST_UNROLLED && !has_failed(prover); i++) state = run_region(prover, header, state);
    prover->failed |= state != NULL;
}

/* ---- Software pipelines ---- */

/* Replaces each symbol that the facts pin to one value. An inner loop leaves its counter as start + k, and only facts
 * say what k is. A merge would lose them, and a step has to be a constant. */
static Form pinned_form(Prover *prover, const Fact *facts, const Form *form) {
    Form pinned = *form;
    for (int i = 0; i < form->count; i++) {
        Interval range = form_range(&prover->solver, facts, &(Form){.count = 1, .terms = {{form->terms[i].symbol, 1}}});
        Form value = form_constant(range.low);
        if (range.low == range.high) pinned = form_substitute(&pinned, form->terms[i].symbol, &value);
    }
    return pinned;
}

/* Runs one iteration by itself, as unrolling does, and gives the state in which the next begins. */
static AbstractState *peel(Prover *prover, const LoopInvariant *loop, AbstractState *state) {
    AbstractState *back = run_region(prover, loop->header, state);
    for (AbstractState *path = back; path; path = path->other_path) {
        for (int i = 0; i < loop->variable_count; i++) {
            const AbstractValue **value = register_value(prover, path, loop->variables[i].index);
            if (!*value || (*value)->kind != VALUE_NUMBER) continue;
            Form pinned = pinned_form(prover, path->facts, &(*value)->form);
            *value = number_value(prover, &pinned);
        }
    }
    return merge_paths(prover, back);
}

/* Forgets what the loop writes, and guesses its invariant. Gives the state that holds at the start of any iteration. */
static AbstractState *open_loop(Prover *prover, LoopInvariant *loop, int header, const AbstractState *entry) {
    AbstractState *opened = copy_state(prover, entry);
    if (!opened) return NULL;
    loop->header = header;
    forget_loop_writes(prover, loop, opened);
    if (is_probing(prover)) return opened;
    loop->count = form_unknown(&prover->solver, (Interval){0, power_of_two(ENDLESS_BITS)});
    probe(prover, loop, opened);
    if (has_failed(prover)) return NULL;
    for (int i = 0; i < loop->limit_count; i++)
        opened->facts = facts_add(&prover->solver, opened->facts, &loop->limits[i], false);
    loop->last = MAX(form_range(&prover->solver, opened->facts, &loop->count).high, 0);
    prover->solver.symbols[loop->count.terms[0].symbol].high = loop->last;
    return opened;
}

static bool is_moved_by_inner_loop(const Prover *prover, const LoopVariable *variable) {
    return variable->is_in_inner_loop && !variable->steps && !prover->provable->from_data[variable->index];
}

/* Guesses that a variable for which the probe found no step will go on moving as it has since `before`. */
static void guess_step_since(Prover *prover, LoopVariable *variable, AbstractState *before) {
    const AbstractValue *earlier = *register_value(prover, before, variable->index);
    if (!earlier || earlier->kind != VALUE_NUMBER) return;
    Form moved = form_add(&variable->start, -1, &earlier->form);
    variable->steps = form_is_constant(&moved);
    variable->step = variable->steps ? moved.constant : 0;
}

/* A software pipeline fetches ahead in an inner loop:
 *
 *     for (use = 0, fetch = 0; use < n; use++) { for (; fetch < use + 4; fetch++) start(fetch); finish(use); }
 *
 * `fetch` moves by 4 in the first iteration and by 1 in each of the others, which no probe can see. So two iterations
 * are run by themselves, the first to settle and the second to measure, and induction begins at the third. Every
 * iteration is still covered, and these steps are guesses like the probe's, which the inductive step has to confirm. */
static void run_pipelined(Prover *prover, const LoopInvariant *probed, AbstractState *entry) {
    AbstractState *second = peel(prover, probed, entry), *before = second ? copy_state(prover, second) : NULL;
    AbstractState *third = before ? peel(prover, probed, second) : NULL;
    LoopInvariant *loop = ARENA_NEW(&prover->solver.arena, LoopInvariant, 1);
    AbstractState *opened = third && loop ? open_loop(prover, loop, probed->header, third) : NULL;
    if (!opened) return;
    for (int i = 0; i < loop->variable_count; i++)
        if (is_moved_by_inner_loop(prover, &loop->variables[i])) guess_step_since(prover, &loop->variables[i], before);
    run_by_induction(prover, loop, opened);
}

static bool looks_pipelined(const Prover *prover, const LoopInvariant *loop) {
    for (int i = 0; i < loop->variable_count; i++)
        if (is_moved_by_inner_loop(prover, &loop->variables[i])) return true;
    return false;
}

void run_loop(Prover *prover, int header, AbstractState *entry) {
    LoopInvariant *loop = ARENA_NEW(&prover->solver.arena, LoopInvariant, 1);
    AbstractState *opened = loop ? open_loop(prover, loop, header, entry) : NULL;
    if (!opened) return;
    if (is_probing(prover)) {
        run_region(prover, header, opened);
        return;
    }
    /* Induction needs a limit and even steps. Without them, a loop whose end the launch decides (`countable`) is
     * unrolled in the hope that it is short; the proof fails if it is not. */
    bool is_short = loop->last < MOST_UNROLLED, unrolls_all = prover->effort == EFFORT_LOOPS;
    bool wants_unrolling = loop->limit_count == 0 || (is_short && (loop->is_irregular || unrolls_all));
    if (prover->provable->countable[header] && wants_unrolling) {
        run_unrolled(prover, header, entry);
    } else if (prover->effort == EFFORT_LOOPS && looks_pipelined(prover, loop)) {
        run_pipelined(prover, loop, entry);
    } else {
        prover->met_other_loop |= is_short || looks_pipelined(prover, loop);
        run_by_induction(prover, loop, opened);
    }
}
