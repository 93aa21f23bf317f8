/* A formula's source text, and its kernels: one for each way of walking memory that it has met. */
#pragma once

#include "lib/map.cuh"
#include "runtime/ops/engine.h"
#include "runtime/ops/walk.h"

/* It has no padding, so that two can be compared with memcmp. map.cuh explains the fields. */
typedef struct FormulaVariant {
    uint16_t across, down;
    uint8_t device, loop, is_narrow, rank, pack, has_whole_packs, depth, channels, threads;
    uint8_t sources[1 + MOST_INPUTS]; /* operand 0 is the result */
} FormulaVariant;

enum { RECENT_VARIANTS = 4 };

struct Formula {
    Session *session;
    int operand_count;
    InputKind kinds[1 + MOST_INPUTS];
    Dtype dtypes[1 + MOST_INPUTS];
    bool fallible;
    ErrorKind failure;
    struct {
        FormulaVariant variant;
        DeviceKernel *kernel;
    } recent[RECENT_VARIANTS];
    unsigned next_recent;
    char head[]; /* the source that every variant starts with */
};

DeviceKernel *formula_kernel(Formula *formula, Device *device, const FormulaVariant *variant, Error *error);

/* A formula with its operands, of which 0 is the result. */
typedef struct FormulaRun {
    Formula *formula;
    const Array *arrays[MOST_WALKERS]; /* NULL for what is no array */
    const Operand *inputs;
    Walk walk;
    FormulaVariant variant;
} FormulaRun;

/* variant.c: fills in `variant`, for a result of `count` elements. It may reorder the walk's outer loops. */
void choose_variant(FormulaRun *run, int64_t count);

/* engine.c: for a kernel's `quotient`, whose Offset has 32 bits if `is_narrow`. */
MapDivisor divisor_for(uint64_t extent, bool is_narrow);

/* formula_run.c: the zeroed word that a fallible kernel reports to, and the wait for what it has reported. */
bool status_allocate(Array *reported, const Array *beside, Error *error);
bool status_fetch(const Array *reported, ErrorKind failure, unsigned *status, Error *error);

enum { NO_HAZARD = -1 };

/* engine.c: one launch, which formula_run and copies are built on. If the result would overwrite an input before it
 * is read, it fails with no error, and sets `hazard` to that input. `hazard` is NULL where nothing overlaps. */
bool engine_launch(Formula *formula, const Array *out, const Operand *operands, const Array *status, int *hazard,
                   Error *error);
