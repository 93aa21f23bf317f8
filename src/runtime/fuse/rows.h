/* How one launch of kernels/lib/fused.cuh goes over a program's domain. That file explains rows, lanes and chunks. */
#pragma once

#include "runtime/fuse/program.h"
#include "runtime/ops/formula.h"

/* The program's arrays, its loads first, and the loops that walk them. Array i is walker i + 1. */
typedef struct RowLoops {
    const Array *arrays[MOST_PROGRAM_ARRAYS];
    bool is_per_row[MOST_PROGRAM_ARRAYS];
    int array_count;
    Walk along, among; /* the loops along a row, and those from row to row */
    int64_t columns, rows;
} RowLoops;

typedef struct RowGeometry {
    int64_t lanes, block_rows; /* threads of a row, and rows of a block; powers of two */
    int64_t groups, parts;     /* of rows that share a block, and blocks that share a row */
} RowGeometry;

typedef struct RowPlan {
    RowLoops loops;
    FusedVariant variant;
    RowGeometry geometry;
    bool is_aligned; /* every array can be moved in packs */
} RowPlan;

/* What `walked`, in fused_access.cuh, takes for a stride. */
static inline int64_t jump_of(const Walk *walk, int array, int loop) {
    const int64_t *strides = walk->strides[array + 1];
    return strides[loop] - (loop > 0 ? strides[loop - 1] * walk->extents[loop - 1] : 0);
}

/* The plan starts zeroed. */
void plan_rows(const Program *program, RowPlan *plan);
/* For the second launch where blocks share a row, in which each row is its parts' totals. */
RowGeometry plan_joining(const RowPlan *plan);
FusedTuning plan_tuning(const RowPlan *plan);
