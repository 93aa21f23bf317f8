/* Launches a program as kernels/lib/fused.cuh: chooses between its general and its tuned kernel, and fills in the
 * parameters. */
#include "runtime/fuse/rows.h"

#include "lib/fused.cuh"
#include "runtime/ops/builtin.h"

enum { FEWEST_TUNED = 1 << 21 }; /* elements; with fewer, a tuned kernel saves less than a launch takes */

typedef struct FusedLaunch {
    BuiltinLaunch launch;
    BuiltinArray arrays[MOST_BUILTIN_ARRAYS];
    FusedLoops loops;
    MapOperand room[MOST_STEPS + MOST_PROGRAM_ARRAYS]; /* the operands start where the kernel's RANK ends the loops */
} FusedLaunch;

static MapOperand *next_operand(FusedLaunch *fused, int rank) {
    MapOperand *operand = (MapOperand *)((char *)&fused->loops + fused->launch.params_size);
    size_t size = offsetof(MapOperand, strides) + (size_t)rank * sizeof *operand->strides;
    fused->launch.params_size += (uint32_t)size;
    return memset(operand, 0, size);
}

static void add_array(FusedLaunch *fused, const RowLoops *loops, int rank, bool writes) {
    int i = fused->launch.array_count++, along = loops->along.rank;
    MapOperand *operand = next_operand(fused, rank);
    for (int d = 0; d < rank; d++)
        operand->strides[d] = d < along ? jump_of(&loops->along, i, d) : jump_of(&loops->among, i, d - along);
    fused->arrays[i] = (BuiltinArray){loops->arrays[i], &operand->out, writes};
}

static void add_operands(FusedLaunch *fused, const Program *program, const RowLoops *loops, int rank) {
    for (int i = 0; i < program->outline.step_count; i++) {
        const ProgramStep *step = &program->steps[i];
        if (step->kind == STEP_LOAD) add_array(fused, loops, rank, false);
        if (step->kind == STEP_NUMBER)
            memcpy(next_operand(fused, rank)->number, step->number, (size_t)dtypes[step->dtype].size);
        if (step->kind == STEP_FOLD)
            memcpy(next_operand(fused, rank)->number, &step_operation(program, step)->fold.ddof, sizeof(double));
    }
    for (int i = 0; i < program->outline.output_count; i++) add_array(fused, loops, rank, true);
}

static void describe_loops(FusedLaunch *fused, const RowPlan *plan) {
    const RowLoops *loops = &plan->loops;
    const FusedVariant *variant = &plan->variant;
    FusedLoops *given = &fused->loops;
    memset(given, 0, offsetof(FusedLoops, divisors));
    given->rows = loops->rows;
    given->columns = loops->columns;
    given->length = (double)loops->columns;
    given->reciprocal = 1 / given->length;
    given->is_aligned = plan->is_aligned;
    for (int d = 0, along = loops->along.rank; d < variant->rank; d++) {
        bool is_last = d + 1 == along || d + 1 == variant->rank;
        int64_t extent = is_last ? 1 : d < along ? loops->along.extents[d] : loops->among.extents[d - along];
        given->divisors[d] = divisor_for((uint64_t)extent, variant->is_narrow);
    }
    fused->launch.params_size = (uint32_t)(offsetof(FusedLoops, divisors) + (size_t)variant->rank * sizeof(MapDivisor));
}

static bool launch_with(FusedLaunch *fused, const FusedVariant *variant, const RowGeometry *geometry, Error *error) {
    fused->loops.chunks = covering(fused->loops.columns, geometry->lanes * variant->cells);
    fused->loops.lane_bits = __builtin_ctzll((uint64_t)geometry->lanes);
    fused->loops.parts = divisor_for((uint64_t)geometry->parts, variant->is_narrow);
    uint32_t lanes = (uint32_t)geometry->lanes, rows = (uint32_t)geometry->block_rows;
    fused->launch.grid = (Dim3){(uint32_t)(geometry->groups * geometry->parts), 1, 1};
    fused->launch.block = variant->is_across ? (Dim3){rows, lanes, 1} : (Dim3){lanes, rows, 1};
    return builtin_launch(&fused->launch, error);
}

/* Blocks that share a row each leave a total. Joining those takes other lanes, and so the general kernel. */
static bool launch_in_two(FusedLaunch *fused, const RowPlan *plan, int folds, DeviceKernel *general, Error *error) {
    const Array *beside = fused->arrays[0].array;
    Array partials = {0};
    Shape shape = {1, {folds * fused->loops.rows * plan->geometry.parts * FUSED_TOTAL_BYTES}};
    if (!array_allocate_beside(&partials, beside, DTYPE_BYTE, &shape, error)) return false;
    fused->arrays[fused->launch.array_count++] = (BuiltinArray)BIND(fused->loops.partials, &partials);
    bool ok = launch_with(fused, &plan->variant, &plan->geometry, error);
    fused->launch.kernel = general;
    fused->loops.partial_count = plan->geometry.parts;
    RowGeometry joining = plan_joining(plan);
    ok = ok && launch_with(fused, &plan->variant, &joining, error);
    array_release(&partials);
    return ok;
}

static atomic_bool tunes_at_once;

void fusion_tune_at_once(bool at_once) {
    tunes_at_once = at_once;
}

/* A graph's launches are sure to come again. */
static bool tune(const Program *program, const RowPlan *plan, DeviceKernel **kernel, Error *error) {
    if (plan->loops.rows * plan->loops.columns < FEWEST_TUNED && !tunes_at_once) return true;
    FusedTuning tuning = plan_tuning(plan);
    bool at_once = tunes_at_once || array_session(plan->loops.arrays[0])->recorder;
    return program_tune(program, &plan->variant, &tuning, plan->loops.columns, at_once, kernel, error);
}

bool program_launch(const Program *program, const Array *status, Error *error) {
    RowPlan plan = {0};
    plan_rows(program, &plan);
    DeviceKernel *general = program_kernel(program, &plan.variant, error);
    FusedLaunch fused;
    fused.launch = (BuiltinLaunch){.kernel = general, .params = &fused.loops, .arrays = fused.arrays};
    if (!general || !tune(program, &plan, &fused.launch.kernel, error)) return false;
    describe_loops(&fused, &plan);
    add_operands(&fused, program, &plan.loops, plan.variant.rank);
    if (status) fused.arrays[fused.launch.array_count++] = (BuiltinArray)BIND(fused.loops.status, status);
    int folds = program->outline.fold_count;
    if (folds > 0 && plan.geometry.parts > 1) return launch_in_two(&fused, &plan, folds, general, error);
    return launch_with(&fused, &plan.variant, &plan.geometry, error);
}
