/* Follows never-written bits through computations, and tells the observers of their uses. */

#include "interp/run/values.h"

/* So many of the latest loads are remembered, in a ring, and as many of the block's first: a sum keeps the source of
 * its first bad term, however many follow. A value from any other load is reported without it. */
enum { REMEMBERED_LOADS = 256 };

static Lanes with_lane(Lanes lanes, unsigned lane, bool is_in) {
    return (lanes & ~lane_bit(lane)) | (Lanes)is_in << lane;
}

void shadow_put(const Frame *frame, Slot slot, unsigned lane, bool wide, Shadow shadow) {
    SlotState *state = &frame->states[slot];
    uint64_t all = wide ? UINT64_MAX : UINT32_MAX, bits = shadow.bits & all;
    state->undefined = with_lane(state->undefined, lane, bits != 0);
    if (!bits) return;
    state->partial = with_lane(state->partial, lane, bits != all);
    state->computed = with_lane(state->computed, lane, shadow.computed);
    state->source = shadow.source;
    if (bits != all) lane_put(frame->shadows + slot, lane, wide, bits);
}

void values_spoil(const Frame *frame, Slot slot, Lanes lanes, uint32_t source) {
    SlotState *state = &frame->states[slot];
    state->undefined |= lanes;
    state->computed |= lanes;
    state->partial &= ~lanes;
    state->source = source;
}

static void copy_undefined(const Frame *to, Slot to_slot, const Frame *from, Slot from_slot, Lanes lanes, bool wide) {
    SlotState *target = &to->states[to_slot];
    const SlotState *source = state_of(from, from_slot);
    target->undefined = (target->undefined & ~lanes) | (source->undefined & lanes);
    lanes &= source->undefined;
    if (!lanes) return;
    target->partial = (target->partial & ~lanes) | (source->partial & lanes);
    target->computed = (target->computed & ~lanes) | (source->computed & lanes);
    target->source = source->source;
    if (source->partial & lanes) lanes_blend(to->shadows + to_slot, from->shadows + from_slot, lanes, wide);
}

void values_copy(const Frame *to, Slot to_slot, const Frame *from, Slot from_slot, Lanes lanes) {
    copy_undefined(to, to_slot, from, from_slot, lanes, false);
    origin_copy(to, to_slot, from, from_slot, lanes);
}

/* One operand in one lane. */
typedef struct LaneOperand {
    uint64_t value;
    Shadow shadow;
} LaneOperand;

static LaneOperand operand_in_lane(const Frame *frame, Slot slot, unsigned lane, bool wide) {
    return (LaneOperand){lane_get(row_of(frame, slot), lane, wide), shadow_get(frame, slot, lane, wide)};
}

/* Filling a bit-field clears its bits and then sets some, so an `or` that spoils nothing counts as a copy. */
static Shadow spread_or(LaneOperand a, LaneOperand b, Shadow shadow, uint64_t all) {
    uint64_t a_may_be_set = a.value | a.shadow.bits, b_may_be_set = b.value | b.shadow.bits;
    shadow.bits = (a.shadow.bits & (b.shadow.bits | ~b.value)) | (b.shadow.bits & (a.shadow.bits | ~a.value));
    if ((a.shadow.bits & b_may_be_set) | (b.shadow.bits & a_may_be_set))
        shadow.computed = true;
    else if (shadow.bits != all && source_kind(shadow.source) == SOURCE_UNWRITTEN)
        shadow.computed = false;
    return shadow;
}

/* The first undefined operand's. But where a small value is put into a word, the rest of which is only not yet filled,
 * it is that value's. */
static uint32_t source_among(const Op *op, Shadow a, Shadow b, Shadow c) {
    bool b_is_better = b.bits && (!a.source || (spread_of(op) == SPREAD_MIX && b.computed && !a.computed));
    return a.bits && !b_is_better ? a.source : b.bits ? b.source : c.source;
}

/* `moved` is what the operation itself makes of the operands' undefined bits. */
static Shadow spread_lane(const Op *op, LaneOperand a, LaneOperand b, LaneOperand c, uint64_t moved) {
    uint64_t all = op->wide & WIDE_RESULT ? UINT64_MAX : UINT32_MAX,
             any = a.shadow.bits | b.shadow.bits | c.shadow.bits;
    uint32_t source = source_among(op, a.shadow, b.shadow, c.shadow);
    Shadow spoilt = {all, true, source}, kept = {moved, a.shadow.computed || b.shadow.computed, source};
    switch (spread_of(op)) {
    case SPREAD_ALL: return spoilt;
    case SPREAD_MOVE:
    case SPREAD_MIX: return c.shadow.bits ? spoilt : kept;
    case SPREAD_SHIFT:
        return b.shadow.bits | c.shadow.bits ? spoilt : (Shadow){moved, kept.computed || b.value % 8, source};
    case SPREAD_BITWISE: return (Shadow){any, true, source};
    case SPREAD_AND: return (Shadow){any & (a.value | a.shadow.bits) & (b.value | b.shadow.bits), true, source};
    case SPREAD_OR: return spread_or(a, b, kept, all);
    case SPREAD_SELECT: return c.shadow.bits ? spoilt : c.value ? a.shadow : b.shadow;
    default: return (Shadow){any | -any, true, source};
    }
}

static void fill_shadow(void *shadow, const Frame *frame, Slot slot, Lanes lanes, bool wide) {
    memset(shadow, 0, 2 * sizeof(Row));
    EACH_LANE(lane, lanes) lane_put(shadow, lane, wide, shadow_get(frame, slot, lane, wide).bits);
}

static void spread_bits(const Frame *frame, const Op *op, Lanes undefined) {
    _Alignas(64) Row a[2], b[2], moved[2] = {0};
    if (spread_of(op) == SPREAD_MOVE || spread_of(op) == SPREAD_MIX || spread_of(op) == SPREAD_SHIFT) {
        fill_shadow(a, frame, op->a, undefined, op->wide & WIDE_A);
        fill_shadow(b, frame, op->b, undefined, op->wide & WIDE_B);
        op->function(moved, a, spread_of(op) == SPREAD_SHIFT ? row_of(frame, op->b) : b, row_of(frame, op->c),
                     op->detail);
    }
    bool wide = op->wide & WIDE_RESULT;
    EACH_LANE(lane, undefined) {
        Shadow shadow =
            spread_lane(op, operand_in_lane(frame, op->a, lane, op->wide & WIDE_A),
                        operand_in_lane(frame, op->b, lane, op->wide & WIDE_B),
                        operand_in_lane(frame, op->c, lane, op->wide & WIDE_C), lane_get(moved, lane, wide));
        shadow_put(frame, op->result, lane, wide, shadow);
    }
}

static void track_undefined(const Frame *frame, const Op *op, Lanes lanes, Lanes undefined) {
    const SlotState *a = state_of(frame, op->a), *b = state_of(frame, op->b), *c = state_of(frame, op->c);
    bool wide = op->wide & WIDE_RESULT;
    if (op->operation == DO_MOVE32 || op->operation == DO_MOVE64)
        copy_undefined(frame, op->result, frame, op->a, lanes, wide);
    else if (spread_of(op) == SPREAD_ALL)
        values_spoil(frame, op->result, undefined, (a->undefined & lanes ? a : b->undefined & lanes ? b : c)->source);
    else
        spread_bits(frame, op, undefined);
}

/* A scan makes its exclusive sum as `inclusive - own`. In the first lane whose own item was never written, that takes
 * the item out again and leaves the sum of the lane before. */
static Lanes lanes_that_cancel(const Frame *frame, const Op *op, Lanes lanes) {
    const SlotState *sums = state_of(frame, op->a);
    const void *a = row_of(frame, op->a), *b = row_of(frame, op->b);
    bool wide = op->wide & WIDE_RESULT;
    Lanes cancelling = sums->undefined & sums->computed & state_of(frame, op->b)->undefined & lanes;
    EACH_LANE(lane, cancelling &= (lanes & ~sums->undefined) << 1) {
        uint64_t gap = lane_get(a, lane, wide) - lane_get(b, lane, wide) - lane_get(a, lane - 1, wide);
        if (wide ? gap : (uint32_t)gap) cancelling &= ~lane_bit(lane);
    }
    return cancelling;
}

void values_track(const Worker *worker, const Op *op, Lanes lanes) {
    const Frame *frame = worker->frame;
    Lanes undefined =
        (state_of(frame, op->a)->undefined | state_of(frame, op->b)->undefined | state_of(frame, op->c)->undefined) &
        lanes;
    if (undefined && spread_of(op) == SPREAD_SUB) undefined &= ~lanes_that_cancel(frame, op, lanes);
    if (undefined) track_undefined(frame, op, lanes, undefined);
    frame->states[op->result].undefined &= ~lanes | undefined;
    origins_track(worker, op, lanes);
}

uint32_t values_new_source(Worker *worker, SourceKind kind, SiteId site, Region region, const uint64_t *offsets,
                           Lanes lanes) {
    if (!AUDIENCE(worker, undefined_used)) return 0;
    if (!worker->sources) worker->sources = ARENA_NEW(&worker->arena, ValueSource, (size_t)2 * REMEMBERED_LOADS);
    if (!worker->sources) return 0;
    const ValueSource *latest = &worker->sources[worker->source_count % REMEMBERED_LOADS];
    if (latest->block != worker->block->index) worker->first_source_count = 0;
    worker->source_count = worker->source_count % (UNSET_SOURCE / SOURCE_KINDS - 1) + 1;
    ValueSource *load = &worker->sources[worker->source_count % REMEMBERED_LOADS];
    load->id = worker->source_count * SOURCE_KINDS + kind;
    load->first_thread = thread_of(worker, 0);
    load->site = site;
    load->block = worker->block->index;
    load->lanes = lanes;
    load->region = region;
    memcpy(load->offsets, offsets, sizeof load->offsets);
    if (worker->first_source_count < REMEMBERED_LOADS)
        worker->sources[REMEMBERED_LOADS + worker->first_source_count++] = *load;
    return load->id;
}

const ValueSource *values_source(const Worker *worker, uint32_t id) {
    if (!id || id & UNSET_SOURCE) return NULL;
    const ValueSource *recent = &worker->sources[id / SOURCE_KINDS % REMEMBERED_LOADS],
                      *first = worker->sources + REMEMBERED_LOADS;
    if (recent->id == id) return recent;
    uint32_t place = id / SOURCE_KINDS - first->id / SOURCE_KINDS;
    return place < worker->first_source_count && first[place].id == id ? &first[place] : NULL;
}

bool values_allow_use(Worker *worker, const Op *op, unsigned lane, uint32_t source, ValueUse use) {
    NOTIFY(worker, undefined_used, op, lane, source, use);
    return !worker->halted;
}

/* A library function such as sinf branches on its argument. That is computing with it, so only its result suffers. */
bool values_allow_branch(Worker *worker, const Op *op) {
    Frame *frame = worker->frame;
    const SlotState *state = state_of(frame, op->a);
    Lanes lanes = state->undefined & worker->lanes;
    if (!AUDIENCE(worker, undefined_used)) return true;
    if (frame->parent && !frame->routine->is_users) {
        frame->misled |= lanes;
        frame->misleading_source = state->source;
        return true;
    }
    return values_allow_use(worker, op, first_lane(lanes), state->source, USE_BRANCH);
}

bool values_allow_address(Worker *worker, const Op *op) {
    const SlotState *state = state_of(worker->frame, op->a);
    Lanes lanes = state->undefined & worker->lanes;
    for (const Frame *frame = worker->frame; frame; frame = frame->parent) lanes &= ~frame->misled;
    return !lanes || values_allow_use(worker, op, first_lane(lanes), state->source, USE_ADDRESS);
}

bool values_allow_store(Worker *worker, const Op *op, Lanes lanes) {
    for (int i = 0; AUDIENCE(worker, undefined_used) && i < op->count; i++) {
        const SlotState *state = state_of(worker->frame, op->values[i]);
        EACH_LANE(lane, state->undefined & state->computed & lanes)
        if (shadow_get(worker->frame, op->values[i], lane, op->size == 8).bits & low_bits(8 * op->size))
            return values_allow_use(worker, op, lane, state->source, USE_STORE);
    }
    return true;
}
