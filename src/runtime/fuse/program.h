/* What one kernel does: steps that each give a value at every place of one domain. The domain is the kernel's
 * iteration space: the result's shape, and any dimensions that a fold (a reduction) removes on the way to it. The
 * places that a fold combines are a row.
 *
 * A node of the tape becomes a step for each way in which it is seen. In
 *
 *     local square = x * x
 *     return square[{{2, -1}}] - square[{{1, -2}}]
 *
 * the views move from `square` down to x: the program loads x[2..] and x[1..], squares each, and subtracts. */
#pragma once

#include "runtime/fuse/tape.h"

enum { MOST_STEPS = 96, MOST_PROGRAM_ARRAYS = 16, MOST_FOLDS = 6, NO_STEP = -1 };

typedef enum ProgramStepKind { STEP_NUMBER, STEP_LOAD, STEP_FORMULA, STEP_FOLD } ProgramStepKind;

typedef struct ProgramStep {
    ProgramStepKind kind;
    Dtype dtype;
    int node;                     /* of a formula or a fold */
    int inputs[MOST_NODE_INPUTS]; /* earlier steps */
    int input_count;
    const void *number;
    /* A borrowed view of what is loaded, or of the node's result, with a stride for each dimension of the domain. */
    Array seen;
    /* program_finish sets these. */
    bool is_per_row; /* it has one value for all the elements that are folded together */
    int stage;       /* the pass over a row in which it is computed; for a fold, in which its input is */
    int last_stage;  /* the last that uses it */
} ProgramStep;

typedef struct ProgramOutput {
    int step;
    Array to; /* borrowed, and laid over the domain like `seen` */
    bool is_per_row;
} ProgramOutput;

/* Adding to a program changes only this, and the lists past these counts. So restoring a copy undoes an addition. */
typedef struct ProgramOutline {
    Shape domain;    /* with no dimension of length 1, unless that is the only one */
    unsigned folded; /* a bit for each dimension of the domain that the folds run along */
    Dtype folded_dtype;
    int step_count, load_count, fold_count, output_count;
} ProgramOutline;

typedef struct Program {
    const Tape *tape;
    Shape shape; /* of the result that it was begun for */
    ProgramOutline outline;
    int obstacle; /* after a failure, a node that has to be computed by an earlier kernel */
    int stages;   /* set by program_finish, as is the next */
    const Formula *fallible;
    ProgramOutput outputs[MOST_PROGRAM_ARRAYS];
    ProgramStep steps[MOST_STEPS];
} Program;

static inline const NodeOperation *step_operation(const Program *program, const ProgramStep *step) {
    return &program->tape->nodes[step->node].operation;
}

/* ---- program.c ---- */

/* A program whose one output is the node's result. If that takes an earlier kernel, it gives false and an obstacle. */
bool program_begin(Program *program, const Tape *tape, int node);
/* Makes another node's result an output too, if that fits. */
bool program_add_result(Program *program, int node);
/* Has the last output go to `to`, which has its shape, unless that would overwrite what is yet to be read. */
bool program_redirect(Program *program, const Array *to);
/* Gives each step its stage. Nothing can be added afterwards. */
void program_finish(Program *program);

/* ---- source.c ---- */

/* What a kernel of fused.cuh is compiled for, beside its program. That file explains the fields. */
typedef struct FusedVariant {
    int rank, column_rank, pack, cells, threads;
    int registers, tuned_registers;
    bool is_across, is_narrow;
    unsigned repeated; /* a bit for each load, in their order */
} FusedVariant;

/* What a tuned kernel is compiled for as well. Many lengths share each, so a program has few of them. */
typedef struct FusedTuning {
    int lane_bits, threads;
    int cells, sure_cells;
    bool has_one_chunk, has_one_part, is_aligned, is_all_packed;
    unsigned dense; /* a bit for each load and then each output, if its elements lie side by side along a row */
} FusedTuning;

/* The general kernel. Its operands are the numbers, loads and folds in the order of their steps, and then the outputs.
 */
DeviceKernel *program_kernel(const Program *program, const FusedVariant *variant, Error *error);
/* Replaces *kernel by the tuned one if there is one. That is compiled when two calls in a row for this tuning have
 * the same row length, or `at_once`. So lengths that keep changing compile nothing. launch.c asks only for large work.
 */
bool program_tune(const Program *program, const FusedVariant *variant, const FusedTuning *tuning, int64_t columns,
                  bool at_once, DeviceKernel **kernel, Error *error);
/* For a program with one output and no fold. Its inputs are the numbers and loads, in order. */
Formula *program_formula(const Program *program, Error *error);

/* ---- rows.c ---- */

/* Whether its rows are too few to keep a GPU busy, and so long that blocks should share them. Blocks cannot wait for
 * each other, so the folds then need kernels of their own. */
bool program_wants_splitting(const Program *program);

/* ---- launch.c ---- */

/* Launches fused.cuh. The outputs have their memory, and `status` is a zeroed uint32 if the program is fallible. */
bool program_launch(const Program *program, const Array *status, Error *error);
