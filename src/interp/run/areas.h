/* From a warp's addresses to the memory that they may touch. Every access to host memory passes through here, so even
 * an unchecked kernel stays within the device's allocations. */
#pragma once

#include "interp/run/values.h"

/* The lanes of a load, store or atomic that fall in one area. */
struct AreaAccess {
    const Op *op;
    const Area *area;
    const uint64_t *offsets; /* of each lane, from the start of the area */
    Lanes lanes;
    Lanes changed;  /* once it is made: those that altered memory or its marks */
    bool in_a_row;  /* all 32, each right after the one before */
    Memory *memory; /* NULL in local memory */
    Frame *frame;   /* in local memory */
    size_t base;    /* where the area starts in the memory, or among the frame's words */
    Area made;      /* an area that exists only for this access */
};

/* All the lanes of a load, store or atomic. Mostly they fall in one area, and make one part. */
typedef struct Footprint {
    _Alignas(64) uint64_t offsets[WARP_SIZE]; /* from the start of each lane's area */
    int count;
    AreaAccess parts[WARP_SIZE];
} Footprint;

bool areas_prepare(Grid *grid);
bool areas_plan_fully(Worker *worker, const Op *op, Footprint *plan);
/* Whether the vector that the op is a piece of is aligned. */
bool areas_check_whole(Worker *worker, const Op *op, const Footprint *plan);
Lanes lanes_in_padding(const Area *area, const uint64_t *offsets, Lanes lanes, unsigned size);
/* One lane's byte at a generic address, for the services that read strings and lists. */
bool areas_read_byte(Worker *worker, const Op *op, unsigned lane, uint64_t address, uint8_t *byte);
Memory *areas_memory_of(Worker *worker, Block *block);
/* The origin of a pointer that was loaded from a `T **` list; 0 for any other value. */
uint32_t areas_listed_origin(const Worker *worker, uint64_t pointer);
/* Whether a pointer into that area may have been rounded to the address: it is inside, or close by and in no other. */
bool areas_is_near(const Worker *worker, uint32_t index, uint64_t address);

/* In the memory, or among the frame's words. */
static inline size_t place_of(const AreaAccess *part, unsigned lane) {
    return part->base + part->offsets[lane];
}

static inline unsigned access_size(const Op *op) {
    return (unsigned)op->size * op->count;
}

static inline uint32_t source_of_load(Worker *worker, const Op *op, const AreaAccess *part, Lanes lanes) {
    return values_new_source(worker, SOURCE_UNWRITTEN, site_of(worker->frame, op),
                             region_of(part->area, 0, access_size(op)), part->offsets, lanes);
}

static inline Shortcut *shortcut_of(Worker *worker, const Op *op) {
    return &worker->shortcuts[op->number % SHORTCUTS];
}

static inline bool has_one_origin(const Worker *worker, const Op *op, uint32_t origin) {
    const SlotState *state = state_of(worker->frame, op->a);
    Lanes lanes = worker->lanes;
    if (state->undefined & lanes) return false;
    return origin ? !(lanes & ~state->tagged) && state->origin == origin : !(state->tagged & lanes);
}

/* Makes a plan of one part, if the access is sound in the area that the op used last. */
static inline bool areas_plan_again(Worker *worker, const Op *op, Footprint *plan, unsigned size) {
    const Shortcut *shortcut = shortcut_of(worker, op);
    Lanes lanes = worker->lanes;
    if (shortcut->op != op || (worker->grid->checked && !has_one_origin(worker, op, shortcut->origin))) return false;
    Survey survey =
        lanes_survey(plan->offsets, wide_row(worker->frame, op->a), shortcut->bias, shortcut->limit, size, lanes);
    if (survey.bits & (SURVEY_OUTSIDE | (size - 1))) return false;
    if (shortcut->area->pitch && lanes_in_padding(shortcut->area, plan->offsets, lanes, op->used_bytes)) return false;
    AreaAccess *part = plan->parts;
    plan->count = 1;
    part->op = op;
    part->offsets = plan->offsets;
    part->changed = 0;
    part->area = shortcut->area;
    part->lanes = lanes;
    part->in_a_row = survey.in_a_row;
    part->memory = shortcut->memory ? shortcut->memory : &worker->block->shared;
    part->base = shortcut->base;
    return true;
}

/* False, with the launch halted, unless the access is sound in every running lane. */
static inline bool areas_plan(Worker *worker, const Op *op, Footprint *plan) {
    return (areas_plan_again(worker, op, plan, access_size(op)) || areas_plan_fully(worker, op, plan)) &&
           (!op->whole_size || areas_check_whole(worker, op, plan));
}

/* Of accesses.c. It sets `changed`. */
void store_part(Worker *worker, const Op *op, AreaAccess *part);

/* Of local.c. */
void local_load(Worker *worker, const Op *op, const AreaAccess *part);
void local_store(Worker *worker, const Op *op, const AreaAccess *part);
