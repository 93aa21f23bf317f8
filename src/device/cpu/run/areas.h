/* From a warp's addresses to the memory that they may touch. Every access to host memory passes through here. */
#pragma once

#include "device/cpu/run/machine.h"

/* The lanes of an access that fall in one area. */
typedef struct Part {
    const Area *area;
    Lanes lanes;
    bool in_a_row; /* all 32, each right after the one before */
    Store *store;  /* NULL in local memory */
    Frame *frame;  /* in local memory */
    size_t base;   /* where the area starts in the store, or among the frame's words */
    Area made;     /* an area that exists only for this access */
} Part;

typedef struct Plan {
    _Alignas(64) uint64_t offsets[WARP_SIZE]; /* from the start of each lane's area */
    int count;
    Part parts[WARP_SIZE];
} Plan;

bool areas_prepare(Machine *machine);
/* False, with the launch halted, unless the access is sound in every running lane. */
bool areas_plan(Machine *machine, const Op *op, Plan *plan);
/* One lane's byte at a generic address, for the services that read strings and lists. */
bool areas_read_byte(Machine *machine, const Op *op, unsigned lane, uint64_t address, uint8_t *byte);
Store *areas_store_of(Machine *machine, CpuBlock *block);
/* The origin of a pointer that was loaded from a `T **` list; 0 for any other value. */
uint32_t areas_listed_origin(const Machine *machine, uint64_t pointer);

/* In the store, or among the frame's words. */
static inline size_t place_of(const Plan *plan, const Part *part, unsigned lane) {
    return part->base + plan->offsets[lane];
}

static inline unsigned access_size(const Op *op) {
    return (unsigned)op->size * op->count;
}

/* Of local.c. */
void local_load(Machine *machine, const Op *op, const Plan *plan, const Part *part);
void local_store(Machine *machine, const Op *op, const Plan *plan, const Part *part);
