/* Shuffles, votes, matches and warp barriers. The lanes of a mask may meet from different places in the code. */
#include "interp/run/combine.h"
#include "interp/run/values.h"

/* The operands and the results of all the lanes that take part. */
typedef struct Meeting {
    Lanes lanes, undefined, tagged;
    uint64_t a[WARP_SIZE];
    uint32_t b[WARP_SIZE], c[WARP_SIZE], masks[WARP_SIZE], results[WARP_SIZE], flags[WARP_SIZE];
    Shadow shadows[WARP_SIZE]; /* of a, for the undefined lanes */
    uint32_t
        origins[WARP_SIZE]; /* of a, for the tagged lanes: a pointer is shuffled in halves, and the low one has it */
} Meeting;

static void gather(Meeting *meeting, const Strand *strand) {
    const Frame *frame = strand->frame;
    const Op *op = strand->op;
    const void *a = row_of(frame, op->a);
    bool wide = op->wide & WIDE_A;
    Lanes undefined = state_of(frame, op->a)->undefined & strand->lanes;
    meeting->lanes |= strand->lanes;
    meeting->undefined |= undefined;
    Lanes tagged = state_of(frame, op->a)->tagged & strand->lanes;
    meeting->tagged |= tagged;
    EACH_LANE(lane, tagged) origin_group(frame, op->a, lane_bit(lane), &meeting->origins[lane]);
    EACH_LANE(lane, strand->lanes) meeting->a[lane] = lane_get(a, lane, wide);
    EACH_LANE(lane, undefined) meeting->shadows[lane] = shadow_get(frame, op->a, lane, wide);
    lanes_blend(meeting->b, row_of(frame, op->b), strand->lanes, false);
    lanes_blend(meeting->c, row_of(frame, op->c), strand->lanes, false);
    lanes_blend(meeting->masks, row_of(frame, op->values[2]), strand->lanes, false);
}

/* The lane that `lane` reads, which is its own if that is out of range. */
static unsigned shuffle_source(Exchange mode, unsigned lane, uint32_t b, uint32_t c, bool *in_range) {
    int self = (int)lane, by = (int)(b & 31), segment = (int)(c >> 8 & 31);
    int first = self & segment, limit = first | ((int)(c & 31) & ~segment), source;
    switch (mode) {
    case EXCHANGE_UP: source = self - by; break;
    case EXCHANGE_DOWN: source = self + by; break;
    case EXCHANGE_BUTTERFLY: source = self ^ by; break;
    default: source = first | (by & ~segment);
    }
    *in_range = mode == EXCHANGE_UP ? source >= limit : source <= limit;
    return *in_range ? (unsigned)source : lane;
}

/* What is read from a lane that takes no part counts as never written. */
static void shuffle(Worker *worker, Meeting *meeting, const Strand *strand) {
    const Op *op = strand->op;
    Lanes doubtful =
        (state_of(strand->frame, op->b)->undefined | state_of(strand->frame, op->c)->undefined) & strand->lanes;
    Lanes unanswered = 0;
    EACH_LANE(lane, strand->lanes) {
        bool in_range;
        unsigned source = shuffle_source(op->detail, lane, meeting->b[lane], meeting->c[lane], &in_range);
        bool is_there = has_lane(meeting->lanes, source);
        meeting->results[lane] = is_there ? (uint32_t)meeting->a[source] : 0;
        meeting->flags[lane] = -(uint32_t)in_range;
        if (has_lane(meeting->undefined, source))
            shadow_put(strand->frame, op->values[0], lane, false, meeting->shadows[source]);
        if (has_lane(meeting->tagged, source))
            origin_set(strand->frame, op->values[0], lane_bit(lane), meeting->origins[source]);
        if (!is_there && worker->grid->starts_unwritten) unanswered |= lane_bit(lane);
    }
    if (unanswered)
        values_spoil(strand->frame, op->values[0], unanswered,
                     values_new_source(worker, SOURCE_UNWRITTEN, site_of(strand->frame, op), region_of(NULL, 0, 0),
                                       meeting->a, unanswered));
    if (doubtful) values_spoil(strand->frame, op->values[0], doubtful, state_of(strand->frame, op->b)->source);
}

static Lanes lanes_holding(const Meeting *meeting, Lanes members, uint64_t value) {
    Lanes lanes = 0;
    EACH_LANE(lane, members) lanes |= meeting->a[lane] == value ? lane_bit(lane) : 0;
    return lanes;
}

static uint32_t reduce(const Meeting *meeting, const Op *op, Lanes members) {
    uint64_t total = meeting->a[first_lane(members)];
    EACH_LANE(lane, members & (members - 1))
    total = combine(op->detail - EXCHANGE_REDUCE, op->type, total, meeting->a[lane], 0);
    return (uint32_t)total;
}

static uint32_t poll_members(const Meeting *meeting, const Op *op, unsigned lane, Lanes members) {
    if (op->detail >= EXCHANGE_REDUCE) return reduce(meeting, op, members);
    Lanes alike = lanes_holding(meeting, members, op->detail >= EXCHANGE_MATCH_ANY ? meeting->a[lane] : UINT32_MAX);
    switch (op->detail) {
    case EXCHANGE_ALL: return -(uint32_t)(alike == members);
    case EXCHANGE_ANY: return -(uint32_t)(alike != 0);
    case EXCHANGE_UNIFORM: return -(uint32_t)(alike == 0 || alike == members);
    case EXCHANGE_MATCH_ALL: return alike == members ? members : 0;
    default: return alike;
    }
}

/* A ballot's bit is undefined only where its own lane's vote is. */
static void vote(Meeting *meeting, const Strand *strand) {
    const Op *op = strand->op;
    Lanes polled = 0;
    uint32_t result = 0;
    EACH_LANE(lane, strand->lanes) {
        Lanes members = (meeting->masks[lane] & meeting->lanes) | lane_bit(lane),
              undefined = members & meeting->undefined;
        if (members != polled || op->detail == EXCHANGE_MATCH_ANY)
            result = poll_members(meeting, op, lane, polled = members);
        meeting->results[lane] = result;
        meeting->flags[lane] = -(uint32_t)(result != 0);
        if (!undefined) continue;
        Shadow shadow = {op->detail == EXCHANGE_BALLOT ? undefined : UINT32_MAX, true,
                         meeting->shadows[first_lane(undefined)].source};
        shadow_put(strand->frame, op->values[0], lane, false, shadow);
    }
}

static void deliver(Worker *worker, Meeting *meeting, const Strand *strand) {
    Frame *frame = strand->frame;
    const Op *op = strand->op;
    state_clear(state_of(frame, op->values[0]), strand->lanes);
    state_clear(state_of(frame, op->values[1]), strand->lanes);
    if (op->detail <= EXCHANGE_INDEX)
        shuffle(worker, meeting, strand);
    else
        vote(meeting, strand);
    lanes_blend(frame->rows + op->values[0], meeting->results, strand->lanes, false);
    lanes_blend(frame->rows + op->values[1], meeting->flags, strand->lanes, false);
}

static void meet(Worker *worker, const Strand *strands, int count) {
    for (int i = 0; i < count; i++)
        if (strands[i].op->detail == EXCHANGE_MATRIX) {
            matrices_meet(worker, strands + i, count - i);
            return;
        }
    Meeting meeting;
    meeting.lanes = meeting.undefined = meeting.tagged = 0;
    for (int i = 0; i < count; i++) gather(&meeting, &strands[i]);
    for (int i = 0; i < count; i++)
        if (strands[i].op->detail != EXCHANGE_SYNC) deliver(worker, &meeting, &strands[i]);
    for (Lanes left = AUDIENCE(worker, exchanged) ? meeting.lanes : 0; left;) {
        Lanes members = (meeting.masks[first_lane(left)] & meeting.lanes) | (left & -left);
        NOTIFY(worker, exchanged, strands->op, members);
        left &= ~members;
    }
}

/* The lanes that wait with the same mask, at the same kind of instruction. */
static Lanes waiting_alike(const Warp *warp, uint32_t exchange, Lanes mask) {
    Lanes lanes = 0;
    for (const Strand *strand = warp->strands; strand < warp->strands + warp->strand_count; strand++)
        if (strand->wait == WAIT_WARP && strand->op->detail == exchange)
            lanes |= strand->lanes & lanes_equal(narrow_row(strand->frame, strand->op->values[2]), mask);
    return lanes;
}

static void release_lanes(Worker *worker, Lanes lanes) {
    Warp *warp = worker->warp;
    Strand leaving[WARP_SIZE] = {0};
    int count = 0;
    for (int i = warp->strand_count - 1; i >= 0; i--) {
        Strand *strand = &warp->strands[i];
        if (!(strand->lanes & lanes)) continue;
        leaving[count++] = (Strand){strand->op, strand->frame, strand->lanes & lanes, WAIT_NONE};
        strand->lanes &= ~lanes;
        if (!strand->lanes) *strand = warp->strands[--warp->strand_count];
    }
    meet(worker, leaving, count);
    for (int i = 0; i < count; i++) {
        leaving[i].op++;
        warp->strands[warp->strand_count++] = leaving[i];
    }
}

bool exchanges_release(Worker *worker, bool force) {
    const Warp *warp = worker->warp;
    Lanes seen = 0, ready = 0;
    for (const Strand *strand = warp->strands; strand < warp->strands + warp->strand_count; strand++)
        while (strand->wait == WAIT_WARP && strand->lanes & ~seen) {
            Lanes mask = narrow_row(strand->frame, strand->op->values[2])[first_lane(strand->lanes & ~seen)];
            Lanes alike = waiting_alike(warp, strand->op->detail, mask);
            seen |= alike;
            if (force || !(mask & warp->live & ~alike)) ready |= alike;
        }
    if (ready) release_lanes(worker, ready);
    return ready != 0;
}

const Op *step_exchange(Worker *worker, const Op *op) {
    const uint32_t *masks = narrow_row(worker->frame, op->values[2]);
    Lanes named = 0;
    for (Lanes left = worker->lanes; left;) {
        Lanes mask = masks[first_lane(left)], alike = lanes_equal(masks, mask) & left;
        NOTIFY(worker, exchanging, op, alike, mask);
        if (worker->halted) return NULL;
        named |= mask;
        left &= ~alike;
    }
    if (named & worker->warp->live & ~worker->lanes) {
        warp_park(worker, op, WAIT_WARP);
        exchanges_release(worker, false);
        return NULL;
    }
    meet(worker, &(Strand){op, worker->frame, worker->lanes, WAIT_NONE}, 1);
    return op_after(worker, op);
}
