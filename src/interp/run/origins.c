/* Follows each pointer back to the array that it came from. */
#include "interp/run/areas.h"

void origin_set_mixed(const Frame *frame, Slot slot, Lanes lanes, uint32_t origin) {
    SlotState *state = &frame->states[slot];
    if (state->origin != MIXED_ORIGINS) lanes_fill(frame->origins + slot, state->origin, ALL_LANES, false);
    lanes_fill(frame->origins + slot, origin, lanes, false);
    state->origin = MIXED_ORIGINS;
}

void origin_copy(const Frame *to, Slot to_slot, const Frame *from, Slot from_slot, Lanes lanes) {
    for (Lanes group; lanes; lanes &= ~group) {
        uint32_t origin;
        group = origin_group(from, from_slot, lanes, &origin);
        origin_set(to, to_slot, group, origin);
    }
}

/* ---- Sums ---- */

/* A quotient such as `p / 16` is no pointer, but may become one again. Its origin is the area's index with no hash.
 * No origin at all counts as one too, since both are plain numbers in a sum. */
static bool is_quotient(uint32_t origin) {
    return origin <= MOST_ORIGINS;
}

/* Beside a pointer, a quotient is a plain number. */
static uint32_t add_origins(uint32_t a, uint32_t b, bool subtracts) {
    if (is_quotient(a) && is_quotient(b)) return a && b ? 0 : a | b;
    a = is_quotient(a) ? 0 : a;
    b = is_quotient(b) ? 0 : b;
    return subtracts ? a - b : a + b;
}

/* In `p - q` the result is a distance if q is an address too, even one whose origin was lost in memory. */
static bool subtracts_address(const Frame *frame, const Op *op, unsigned lane) {
    if (spread_of(op) != SPREAD_SUB || !(op->wide & WIDE_RESULT)) return false;
    uint64_t p = wide_row(frame, op->a)[lane], q = wide_row(frame, op->b)[lane];
    return q - p / 2 < p;
}

static void combine_origins(const Frame *frame, const Op *op, Lanes lanes) {
    for (Lanes group; lanes; lanes &= ~group) {
        uint32_t a, b;
        group = origin_group(frame, op->b, origin_group(frame, op->a, lanes, &a), &b);
        if (a && !b && subtracts_address(frame, op, first_lane(group))) a = 0;
        origin_set(frame, op->result, group, add_origins(a, b, spread_of(op) == SPREAD_SUB));
    }
}

/* A mask that keeps the top bits rounds a pointer down. One lane's stands for all. */
static bool keeps_top_bits(const Frame *frame, const Op *op, Lanes lanes) {
    bool wide = op->wide & WIDE_RESULT;
    Lanes in_a = state_of(frame, op->a)->tagged & lanes;
    return lane_get(row_of(frame, in_a ? op->b : op->a), first_lane(in_a ? in_a : lanes), wide) >> (wide ? 63 : 31);
}

static void select_origins(const Frame *frame, const Op *op, Lanes lanes) {
    Lanes from_a = lanes_true(narrow_row(frame, op->c));
    origin_copy(frame, op->result, frame, op->a, lanes & from_a);
    origin_copy(frame, op->result, frame, op->b, lanes & ~from_a);
}

/* ---- Other arithmetic, where the result's value tells what it is: `p / a * a`, `min(p, q)`, `p & ~tag` ---- */

static bool divides(const Op *op) {
    switch (op->operation) {
    case DO_DIV_U64:
    case DO_DIV_S64:
    case DO_SHR_U64:
    case DO_SHR_S64:
    case DO_SHR_U_BY64:
    case DO_SHR_S_BY64:
    case DO_MUL_HIGH_U:
    case DO_MUL_HIGH_S: return true;
    default: return false;
    }
}

static uint32_t lane_origin(const Frame *frame, Slot slot, unsigned lane) {
    uint32_t origin;
    origin_group(frame, slot, lane_bit(lane), &origin);
    return origin;
}

/* Where this cannot tell, it gives no origin. The access may then reach any array, which raises no false alarm. */
static uint32_t judge_result(const Worker *worker, const Op *op, unsigned lane, uint64_t result) {
    const Frame *frame = worker->frame;
    uint32_t a = lane_origin(frame, op->a, lane), b = lane_origin(frame, op->b, lane);
    bool equals_a = op->wide & WIDE_A && wide_row(frame, op->a)[lane] == result;
    bool equals_b = op->wide & WIDE_B && wide_row(frame, op->b)[lane] == result;
    if (equals_a && equals_b) return a == b ? a : 0;
    if (equals_a || equals_b) return equals_a ? a : b; /* min(p, q) */
    if (a && b) return 0;
    uint32_t source = a | b, index = source & MOST_ORIGINS;
    if (!is_quotient(source) && source != origin_of_area(index)) return 0;
    if (divides(op)) return a ? index : 0;
    bool may_round = is_quotient(source) || spread_of(op) == SPREAD_AND; /* (p / a) * a, or p without a tag */
    return may_round && areas_is_near(worker, index, result) ? origin_of_area(index) : 0;
}

/* The op has not run yet, and may overwrite an operand, so its result is worked out here. */
static void judge_results(const Worker *worker, const Op *op, Lanes lanes) {
    const Frame *frame = worker->frame;
    Lanes tagged = (state_of(frame, op->a)->tagged | state_of(frame, op->b)->tagged) & lanes;
    if (!(op->wide & WIDE_RESULT)) tagged = 0;
    frame->states[op->result].tagged &= ~lanes | tagged;
    if (!tagged) return;
    _Alignas(64) uint64_t results[WARP_SIZE];
    op->function(results, row_of(frame, op->a), row_of(frame, op->b), row_of(frame, op->c), op->detail);
    EACH_LANE(lane, tagged)
    origin_set(frame, op->result, lane_bit(lane), judge_result(worker, op, lane, results[lane]));
}

void origins_track(const Worker *worker, const Op *op, Lanes lanes) {
    const Frame *frame = worker->frame;
    Spread spread = spread_of(op);
    if (spread == SPREAD_ADD || spread == SPREAD_SUB || spread == SPREAD_OR ||
        (spread == SPREAD_AND && keeps_top_bits(frame, op, lanes)))
        combine_origins(frame, op, lanes);
    else if (spread == SPREAD_MOVE)
        origin_copy(frame, op->result, frame, op->a, lanes);
    else if (spread == SPREAD_MAD && state_of(frame, op->c)->tagged & lanes)
        origin_copy(frame, op->result, frame, op->c, lanes);
    else if (spread == SPREAD_SELECT)
        select_origins(frame, op, lanes);
    else
        judge_results(worker, op, lanes);
}
