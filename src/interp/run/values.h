/* Two facts follow each value through registers and local memory.
 *
 * Its shadow says which of its bits are undefined, because they come from memory that was never written. Copying or
 * computing with such bits is no mistake yet, as with the padding of a struct, so they only spread to the result.
 * Observers are told when they decide a branch or an address, or when something computed from them is stored.
 *
 * Its origin, if it is a pointer, is the array that it came from. `a + i` has the origin of a, so an index that runs
 * off a into the array next to it is still out of bounds. */
#pragma once

#include "interp/run/worker.h"

/* The never-written bits of one lane's value. */
typedef struct Shadow {
    uint64_t bits;
    bool computed;
    uint32_t source;
} Shadow;

static inline Shadow shadow_get(const Frame *frame, Slot slot, unsigned lane, bool wide) {
    const SlotState *state = state_of(frame, slot);
    if (!has_lane(state->undefined, lane)) return (Shadow){0};
    uint64_t bits = has_lane(state->partial, lane) ? lane_get(frame->shadows + slot, lane, wide)
                    : wide                         ? UINT64_MAX
                                                   : UINT32_MAX;
    return (Shadow){bits, has_lane(state->computed, lane), state->source};
}

void shadow_put(const Frame *frame, Slot slot, unsigned lane, bool wide, Shadow shadow);

/* Sets the state of a computation's result. It looks at the operands, so it comes before the computation. */
void values_track(const Worker *worker, const Op *op, Lanes lanes);
/* For a narrow slot. */
void values_copy(const Frame *to, Slot to_slot, const Frame *from, Slot from_slot, Lanes lanes);
/* These lanes were computed from something undefined. */
void values_spoil(const Frame *frame, Slot slot, Lanes lanes, uint32_t source);

/* Why a value is undefined. The interpreter makes the first kind, for a load of never-written bytes or a shuffle from
 * an absent lane. Observers make the others, to learn whether such a value is ever used. */
typedef enum SourceKind { SOURCE_UNWRITTEN, SOURCE_DIVISION, SOURCE_OVERREAD, SOURCE_KINDS = 4 } SourceKind;

static inline SourceKind source_kind(uint32_t id) {
    return id % SOURCE_KINDS;
}

/* A slot that was never set has no load behind it. Its id holds its function and number instead, under the top bit. */
#define UNSET_SOURCE (UINT32_C(1) << 31)
enum { UNSET_SLOTS = 1 << 18, UNSET_FUNCTIONS = UNSET_SOURCE / SOURCE_KINDS / UNSET_SLOTS };

/* 0 in a library's function, and in one that does not fit. */
static inline uint32_t source_of_unset(const DecodedRoutine *routine, Slot slot) {
    int function = routine->function->id;
    if (!routine->is_users || function >= UNSET_FUNCTIONS || routine->slot_count > UNSET_SLOTS) return 0;
    return UNSET_SOURCE | ((uint32_t)function * UNSET_SLOTS + (uint32_t)slot) * SOURCE_KINDS;
}

/* The C++ variable behind such an id, as "sum" or "at.x". "" for any other id, or if the compiler does not say. */
Phrase unset_variable_name(const CodeImage *image, uint32_t id);

/* Where a warp's undefined values came from. */
typedef struct ValueSource {
    uint32_t id, first_thread;
    SiteId site;
    uint64_t block;
    Lanes lanes;
    Region region;
    uint64_t offsets[WARP_SIZE]; /* of a load; or the dividends */
} ValueSource;

/* Gives the id, for SlotState.source. */
uint32_t values_new_source(Worker *worker, SourceKind kind, SiteId site, Region region, const uint64_t *offsets,
                           Lanes lanes);
/* NULL if it is not known any more. */
const ValueSource *values_source(const Worker *worker, uint32_t id);

/* Each tells the observers if the op depends on an undefined value, and is false if one halts the launch for it. */
bool values_allow_branch(Worker *worker, const Op *op);
bool values_allow_address(Worker *worker, const Op *op);
bool values_allow_store(Worker *worker, const Op *op, Lanes lanes);
bool values_allow_use(Worker *worker, const Op *op, unsigned lane, uint32_t source, ValueUse use);

/* An origin is an area's index under a hash of it. Origins add and subtract along with their pointers, so that
 * `a + (b - a)` comes from b, and a sum that is no single pointer is almost never a valid origin. 0 is none. */
enum { MOST_ORIGINS = 0xffff };

static inline uint32_t origin_of_area(uint32_t index) {
    uint32_t hash = index * 0x9e3779b1;
    return index < MOST_ORIGINS ? ((hash ^ hash >> 15) * 0x85ebca6b & ~(uint32_t)MOST_ORIGINS) | index : 0;
}

void origin_set_mixed(const Frame *frame, Slot slot, Lanes lanes, uint32_t origin);

static inline void origin_set(const Frame *frame, Slot slot, Lanes lanes, uint32_t origin) {
    SlotState *state = &frame->states[slot];
    Lanes others = state->tagged & frame->lanes & ~lanes;
    state->tagged = others | (origin ? lanes : 0);
    if (!others)
        state->origin = origin == MIXED_ORIGINS ? 1 : origin;
    else if (origin && (origin != state->origin || origin == MIXED_ORIGINS))
        origin_set_mixed(frame, slot, lanes, origin);
}

/* Those of `lanes` that have the same origin as the first of them. */
static inline Lanes origin_group(const Frame *frame, Slot slot, Lanes lanes, uint32_t *origin) {
    const SlotState *state = state_of(frame, slot);
    *origin = 0;
    if (!(state->tagged & lanes & -lanes)) return lanes & ~state->tagged;
    *origin = state->origin;
    if (*origin != MIXED_ORIGINS) return lanes & state->tagged;
    *origin = frame->origins[slot].lanes[first_lane(lanes)];
    return lanes & state->tagged & lanes_equal(frame->origins[slot].lanes, *origin);
}

void origin_copy(const Frame *to, Slot to_slot, const Frame *from, Slot from_slot, Lanes lanes);
void origins_track(const Worker *worker, const Op *op, Lanes lanes);
