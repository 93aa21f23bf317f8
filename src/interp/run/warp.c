/* The interpreter's loop, and the choice of which of a warp's strands runs. */
#include "base/half.h"
#include "interp/run/values.h"

#include <fenv.h>

/* A loop whose strong reads see the same this often is waiting. Any loop gives way after a million rounds. */
enum { PATIENCE = 8, LONGEST_CYCLE = 1 << 13, LONGEST_RUN = 4096 };

#define NO_MEETING UINTPTR_MAX

static bool is_runnable(const Strand *strand) {
    return strand->wait == WAIT_NONE || strand->wait == WAIT_TURN;
}

const Op *warp_park(Worker *worker, const Op *op, Wait wait) {
    Warp *warp = worker->warp;
    warp->strands[warp->strand_count++] = (Strand){op, worker->frame, worker->lanes, wait};
    return NULL;
}

static bool is_behind(const Strand *a, const Strand *b) {
    if (a->frame == b->frame) return a->op < b->op;
    return a->frame->stack_slots != b->frame->stack_slots ? a->frame->stack_slots > b->frame->stack_slots
                                                          : a->lanes < b->lanes;
}

static const Strand *furthest_behind(const Warp *warp) {
    const Strand *best = NULL;
    for (const Strand *strand = warp->strands; strand < warp->strands + warp->strand_count; strand++)
        if (strand->wait == WAIT_NONE && (!best || is_behind(strand, best))) best = strand;
    return best;
}

/* Makes it the running strand, joined by all that stand at the same place. */
static void resume(Worker *worker, const Op *op, Frame *frame) {
    Warp *warp = worker->warp;
    worker->frame = frame;
    worker->lanes = 0;
    worker->meeting = NO_MEETING;
    for (int i = warp->strand_count - 1; i >= 0; i--) {
        Strand *strand = &warp->strands[i];
        if (strand->frame != frame || !is_runnable(strand)) continue;
        if (strand->op > op) worker->meeting = MIN(worker->meeting, (uintptr_t)strand->op);
        if (strand->op != op) continue;
        worker->lanes |= strand->lanes;
        *strand = warp->strands[--warp->strand_count];
    }
}

/* Brent's search for a cycle, since a waiting loop may hold another that goes over several flags. */
static bool is_spinning(Warp *warp) {
    if (!warp->polled) return false;
    if (warp->polled == warp->last_polled) {
        warp->repeats++;
        warp->misses = 0;
    } else if (++warp->misses > warp->longest_cycle) {
        warp->longest_cycle = MIN(2 * warp->longest_cycle + 1, LONGEST_CYCLE);
        warp->last_polled = warp->polled;
        warp->repeats = warp->misses = 0;
    }
    warp->polled = 0;
    if (warp->repeats < PATIENCE) return false;
    warp->longest_cycle /= 4;
    warp->repeats = 0;
    return true;
}

/* Lanes that wait must let the others run: one of those may hold the lock. */
static const Op *loop_back(Worker *worker, const Op *op) {
    if (!burn_fuel(worker, op)) return NULL;
    if (is_spinning(worker->warp)) {
        worker->spun = true;
        if (op->instruction->location && op->instruction->location->file->system) stall(worker, op, worker->lanes);
    } else if (worker->ticks >= LONGEST_RUN) {
        worker->ticks = 0;
    } else {
        return op->target;
    }
    return warp_park(worker, op->target, WAIT_TURN);
}

static const Op *step_jump(Worker *worker, const Op *op) {
    return op->target > op ? op->target : loop_back(worker, op);
}

static void part_with(Worker *worker, const Op *op, Lanes lanes) {
    Warp *warp = worker->warp;
    worker->lanes &= ~lanes;
    worker->meeting = MIN(worker->meeting, (uintptr_t)op);
    warp->strands[warp->strand_count++] = (Strand){op, worker->frame, lanes, WAIT_NONE};
}

static const Op *step_branch(Worker *worker, const Op *op) {
    Lanes lanes = worker->lanes, taken = (lanes_true(narrow_row(worker->frame, op->a)) ^ op->detail) & lanes;
    if (state_of(worker->frame, op->a)->undefined & lanes && !values_allow_branch(worker, op)) return NULL;
    NOTIFY(worker, branching, op, taken);
    if (!taken) return op + 1;
    if (taken == lanes) return step_jump(worker, op);
    if (op->target > op) {
        part_with(worker, op->target, taken);
        return op + 1;
    }
    part_with(worker, op + 1, lanes & ~taken);
    return loop_back(worker, op);
}

static uint64_t uniform_special(const Worker *worker, Special special) {
    const Launch *launch = worker->grid->launch;
    uint64_t workspace = worker->grid->workspace ? (uintptr_t)worker->grid->workspace->base.address : 0;
    switch (special) {
    case SPECIAL_NTID_X: return launch->block.x;
    case SPECIAL_NTID_Y: return launch->block.y;
    case SPECIAL_NTID_Z: return launch->block.z;
    case SPECIAL_CTAID_X: return worker->block->place.x;
    case SPECIAL_CTAID_Y: return worker->block->place.y;
    case SPECIAL_CTAID_Z: return worker->block->place.z;
    case SPECIAL_NCTAID_X: return launch->grid.x;
    case SPECIAL_NCTAID_Y: return launch->grid.y;
    case SPECIAL_NCTAID_Z: return launch->grid.z;
    case SPECIAL_WARP: return (uint64_t)worker->warp->index;
    case SPECIAL_WARPS: return THREADS_PER_MULTIPROCESSOR / WARP_SIZE;
    case SPECIAL_SM: return worker->block->index % MULTIPROCESSORS;
    case SPECIAL_SMS: return MULTIPROCESSORS;
    case SPECIAL_GRID: return launch->serial;
    case SPECIAL_DYNAMIC_SHARED: return launch->shared;
    case SPECIAL_TOTAL_SHARED: return worker->grid->all_shared.size;
    case SPECIAL_WORKSPACE_HIGH: return workspace >> 32;
    case SPECIAL_WORKSPACE_LOW: return workspace;
    case SPECIAL_CLOCK: return (uint64_t)(monotonic_seconds() * 1e9);
    default: return worker->lanes;
    }
}

static const Op *step_special(Worker *worker, const Op *op) {
    Frame *frame = worker->frame;
    Row *result = frame->rows + op->result;
    if (op->detail > SPECIAL_LANE) {
        fill_slot(worker, op->result, uniform_special(worker, op->detail), op->wide);
        return op + 1;
    }
    if (op->detail == SPECIAL_LANE) {
        EACH_LANE(lane, worker->lanes) result->lanes[lane] = lane;
    } else if (worker->lanes == frame->lanes) {
        *result = worker->grid->thread_ids[worker->warp->index][op->detail];
    } else {
        lanes_blend(result, &worker->grid->thread_ids[worker->warp->index][op->detail], worker->lanes, false);
    }
    state_clear(state_of(frame, op->result), worker->lanes);
    return op + 1;
}

static const Op *step_parameter(Worker *worker, const Op *op) {
    uint64_t value = 0;
    const char *bytes = worker->grid->parameters.memory->bytes + op->offset;
    memcpy(&value, bytes, sizeof value);
    fill_slot(worker, op->result, value & low_bits(8 * op->size), op->wide);
    if (worker->grid->checked && op->offset % 8 == 0)
        origin_set(worker->frame, op->result, worker->lanes, worker->grid->parameter_origins[op->offset / 8]);
    return op + 1;
}

static const Op *step_address(Worker *worker, const Op *op) {
    uint64_t start =
        op->space == SPACE_LOCAL ? LOCAL_WINDOW + worker->frame->local_base : worker->grid->areas[op->detail].start;
    fill_slot(worker, op->result, start + (uint64_t)op->offset, true);
    if (worker->grid->checked) origin_set(worker->frame, op->result, worker->lanes, origin_of_area(op->detail));
    return op + 1;
}

void set_rounding(Rounding rounding) {
    static const int modes[] = {[ROUND_NEAREST] = FE_TONEAREST,
                                [ROUND_ZERO] = FE_TOWARDZERO,
                                [ROUND_DOWN] = FE_DOWNWARD,
                                [ROUND_UP] = FE_UPWARD};
    (void)fesetround(modes[rounding]);
}

static const Op *step_rounding(Worker *worker, const Op *op) {
    (void)worker;
    set_rounding(op->detail);
    return op + 1;
}

static const Op *step_fence(Worker *worker, const Op *op) {
    if (worker->grid->crew) atomic_thread_fence(memory_order_seq_cst);
    NOTIFY(worker, fenced, op->detail);
    return op_after(worker, op);
}

/* In a -G build, __trap is a function of its own, and the place that counts is its caller's. */
static const Op *step_trap(Worker *worker, const Op *op) {
    const Frame *frame = worker->frame;
    const Op *placed = frame->call && strcmp(frame->routine->function->name, "__trap") == 0 ? frame->call : op;
    halt(worker, ptx_is_grid_trap(placed->instruction) ? FAULT_GRID_SYNC : FAULT_TRAP, op, first_lane(worker->lanes),
         "");
    return NULL;
}

static const Op *step_misuse(Worker *worker, const Op *op) {
    halt(worker, op->detail, op, first_lane(worker->lanes), op->text);
    return NULL;
}

static const Op *step_unsupported(Worker *worker, const Op *op) {
    halt(worker, FAULT_UNSUPPORTED, op, first_lane(worker->lanes), op->instruction->mnemonic);
    return NULL;
}

static OpHandler *const steps[OP_KIND_COUNT] = {
    [OP_ROUNDING] = step_rounding,
    [OP_SPECIAL] = step_special,
    [OP_PARAMETER] = step_parameter,
    [OP_ADDRESS] = step_address,
    [OP_IS_CONSTANT] = step_is_constant,
    [OP_LOAD] = step_access,
    [OP_LOAD_WORD] = step_load_word,
    [OP_STORE] = step_access,
    [OP_ATOMIC] = step_access,
    [OP_FENCE] = step_fence,
    [OP_COPIES] = step_copies,
    [OP_MBARRIER] = step_mbarrier,
    [OP_MISUSE] = step_misuse,
    [OP_JUMP] = step_jump,
    [OP_BRANCH] = step_branch,
    [OP_CALL] = step_call,
    [OP_RETURN] = step_return,
    [OP_EXIT] = step_exit,
    [OP_TRAP] = step_trap,
    [OP_BARRIER] = step_barrier,
    [OP_EXCHANGE] = step_exchange,
    [OP_TEXTURE] = step_texture,
    [OP_UNSUPPORTED] = step_unsupported,
};

static inline void track(const Worker *worker, const Frame *frame, const Op *op, Lanes lanes) {
    const SlotState *a = state_of(frame, op->a), *b = state_of(frame, op->b), *c = state_of(frame, op->c);
    if ((a->undefined | a->tagged | b->undefined | b->tagged | c->undefined | c->tagged) & lanes)
        values_track(worker, op, lanes);
    else
        state_clear(&frame->states[op->result], lanes);
}

static void tell_watchers(Worker *worker, const Op *op, void *result) {
    EACH_LANE(i, worker->watchers[op->operation])
    if (!worker->halted) TELL(worker->listeners + i, computed, op, result);
}

static const Op *compute_some(Worker *worker, const Op *op) {
    const Frame *frame = worker->frame;
    _Alignas(64) Row spare[2];
    if (worker->tracking) track(worker, frame, op, worker->lanes);
    op->function(spare, row_of(frame, op->a), row_of(frame, op->b), row_of(frame, op->c), op->detail);
    if (worker->watchers[op->operation]) tell_watchers(worker, op, spare);
    lanes_blend(frame->rows + op->result, spare, worker->lanes, op->wide & WIDE_RESULT);
    return op_after(worker, op);
}

/* Lanes that have left the frame need no care, so with all the others running, results are written whole. */
static inline const Op *compute_whole(Worker *worker, const Op *op, bool tracking) {
    const Frame *frame = worker->frame;
    Row *rows = frame->rows;
    const Row *constants = frame->routine->constants_end;
    do {
        bool is_watched = tracking && worker->watchers[op->operation];
        if (is_watched && (op->result == op->a || op->result == op->b || op->result == op->c))
            return compute_some(worker, op);
        if (tracking) track(worker, frame, op, frame->lanes);
        op->function(rows + op->result, (op->a < 0 ? constants : rows) + op->a, (op->b < 0 ? constants : rows) + op->b,
                     (op->c < 0 ? constants : rows) + op->c, op->detail);
        if (is_watched) tell_watchers(worker, op, rows + op->result);
        if (is_watched && worker->halted) return NULL;
    } while ((++op)->kind == OP_COMPUTE);
    return op;
}

static const Op *step_observed(Worker *worker, const Op *op) {
    NOTIFY(worker, stepping, op);
    return worker->halted ? NULL : op->kind == OP_COMPUTE ? compute_some(worker, op) : steps[op->kind](worker, op);
}

static void run_strand(Worker *worker, const Op *op) {
    while (AUDIENCE(worker, stepping) && op && (uintptr_t)op < worker->meeting) op = step_observed(worker, op);
    while (op && (uintptr_t)op < worker->meeting) {
        if (op->kind != OP_COMPUTE)
            op = steps[op->kind](worker, op);
        else if (worker->lanes != worker->frame->lanes)
            op = compute_some(worker, op);
        else
            op = worker->tracking ? compute_whole(worker, op, true) : compute_whole(worker, op, false);
    }
    if (op) warp_park(worker, op, WAIT_NONE);
}

static bool enter_kernel(Worker *worker, Strand *strand) {
    worker->frame = NULL;
    worker->lanes = strand->lanes;
    strand->frame = frame_enter(worker, worker->grid->entry->function, NULL);
    if (strand->frame) strand->op = strand->frame->routine->ops;
    return strand->frame != NULL;
}

bool warp_run(Worker *worker) {
    Warp *warp = worker->warp;
    if (!warp->strand_count || (!warp->strands[0].frame && !enter_kernel(worker, warp->strands))) return false;
    for (int i = 0; i < warp->strand_count; i++)
        if (warp->strands[i].wait == WAIT_TURN) warp->strands[i].wait = WAIT_NONE;
    worker->ticks = 0;
    bool ran = false;
    for (; warp->strand_count && !worker->halted; ran = true) {
        const Strand *strand = furthest_behind(warp);
        if (!strand && exchanges_release(worker, false)) continue;
        if (!strand) break;
        const Op *op = strand->op;
        resume(worker, op, strand->frame);
        run_strand(worker, op);
    }
    return ran;
}
