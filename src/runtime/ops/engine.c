/* Launches a formula: lines its operands up, and gives them to the kernel of kernels/lib/map.cuh that suits them. */
#include "runtime/ops/builtin.h"
#include "runtime/ops/formula.h"

#include <string.h>

static int64_t itemsize(const FormulaRun *run, int i) {
    return dtypes[run->formula->dtypes[i]].size;
}

/* A position or an index is walked like an array, whose offsets are the values. */
static Layout counter_layout(const FormulaRun *run, int i) {
    Layout layout = {.dtype = DTYPE_BYTE, .shape = run->arrays[0]->layout.shape};
    Error never;
    if (run->formula->kinds[i] == INPUT_POSITION)
        layout_arrange(&layout, &never);
    else
        layout.strides[run->inputs[i - 1].dimension] = 1;
    return layout;
}

static void plan_walk(FormulaRun *run) {
    const Layout *layouts[MOST_WALKERS] = {&run->arrays[0]->layout};
    Layout counters[MOST_WALKERS];
    for (int i = 1; i < run->formula->operand_count; i++) {
        switch (run->formula->kinds[i]) {
        case INPUT_ARRAY: layouts[i] = &run->arrays[i]->layout; break;
        case INPUT_ADDRESS: layouts[i] = run->inputs[i - 1].address.layout; break;
        case INPUT_NUMBER: break;
        default: counters[i] = counter_layout(run, i); layouts[i] = &counters[i];
        }
    }
    walk_plan(&run->walk, layouts, run->formula->operand_count);
}

/* An input may be the result itself, element for element. Any other overlap would be read after it was written. */
static int find_hazard(const FormulaRun *run) {
    const Array *out = run->arrays[0];
    for (int i = 1; i < run->formula->operand_count; i++) {
        const Array *array = run->arrays[i];
        if (run->formula->kinds[i] != INPUT_ARRAY || !arrays_overlap(out, array)) continue;
        bool same = array_address(array) == array_address(out) && itemsize(run, i) == itemsize(run, 0) &&
                    memcmp(run->walk.strides[i], run->walk.strides[0], (size_t)run->walk.rank * sizeof(int64_t)) == 0;
        if (!same) return i - 1;
    }
    return NO_HAZARD;
}

/* ---- Parameters ---- */

MapDivisor divisor_for(uint64_t extent, bool is_narrow) {
    if (extent == 1) return (MapDivisor){.extent = 1};
    int shift = 64 - __builtin_clzll(extent - 1);
    unsigned __int128 excess = (unsigned __int128)((UINT64_C(1) << shift) - extent) << (is_narrow ? 32 : 64);
    return (MapDivisor){(int64)extent, (uint64)(excess / extent) + 1, (uint64)shift};
}

/* In the row kernel, short rows share a block, but a warp is not split over rows while one row can fill it. */
static Dim3 choose_block(const FormulaRun *run, int64_t count) {
    const FormulaVariant *variant = &run->variant;
    if (variant->loop == LOOP_TILES) return (Dim3){TILE_THREADS, 1, 1};
    if (variant->loop == LOOP_FLAT) return (Dim3){(uint32_t)MIN(count, variant->threads), 1, 1};
    uint64_t packs = (uint64_t)run->walk.extents[0] / variant->pack;
    uint64_t wanted = MAX(divide_up(packs, variant->depth), MIN(packs, 32));
    uint32_t width = (uint32_t)power_of_two_for((int64_t)wanted, FLAT_THREADS);
    return (Dim3){width, FLAT_THREADS / width, 1};
}

/* How far a block reaches in dimension 0 or 1; in the flat kernel, how many elements it has. */
static uint64_t block_side(const FormulaVariant *variant, Dim3 block, int d) {
    if (variant->loop == LOOP_TILES) return d == 0 ? variant->across : variant->down;
    return d == 0 ? (uint64_t)block.x * variant->pack * variant->depth : block.y;
}

/* Also sets the launch's grid and block. The last dimension takes what is left, and so needs no divisor. */
static void describe_loops(const FormulaRun *run, int64_t count, MapLoops *loops, BuiltinLaunch *launch) {
    const FormulaVariant *variant = &run->variant;
    bool is_flat = variant->loop == LOOP_FLAT;
    uint64_t blocks = 1;
    launch->block = choose_block(run, count);
    for (int d = 0; d < variant->rank; d++) {
        uint64_t extent = d < run->walk.rank ? (uint64_t)run->walk.extents[d] : 1;
        if (!is_flat && d < 2) extent = divide_up(extent, block_side(variant, launch->block, d));
        loops->divisors[d] = divisor_for(d + 1 < variant->rank ? extent : 1, variant->is_narrow);
        blocks *= extent;
    }
    loops->status = (ArrayOut){0};
    loops->columns = is_flat ? count : run->walk.extents[0];
    loops->rows = is_flat ? 1 : run->walk.extents[1];
    if (is_flat) blocks = divide_up((uint64_t)count, block_side(variant, launch->block, 0));
    launch->grid = (Dim3){(uint32_t)blocks, 1, 1};
}

static void describe_operand(const FormulaRun *run, int i, MapOperand *operand) {
    operand->out = (ArrayOut){0};
    if (run->formula->kinds[i] == INPUT_NUMBER)
        memcpy(operand->number, run->inputs[i - 1].number, (size_t)itemsize(run, i));
    for (int d = 0; d < run->variant.rank; d++) operand->strides[d] = d < run->walk.rank ? run->walk.strides[i][d] : 0;
}

static bool launch_kernel(const FormulaRun *run, int64_t count, DeviceKernel *kernel, const Array *status,
                          Error *error) {
    struct {
        MapLoops loops;
        MapOperand room[MOST_WALKERS];
    } params;
    BuiltinArray arrays[MOST_BUILTIN_ARRAYS];
    BuiltinLaunch launch = {.kernel = kernel, .params = &params, .arrays = arrays};
    size_t rank = run->variant.rank, size = offsetof(MapLoops, divisors) + rank * sizeof(MapDivisor);
    describe_loops(run, count, &params.loops, &launch);
    if (status) arrays[launch.array_count++] = (BuiltinArray)BIND(params.loops.status, status);
    for (int i = 0; i < run->formula->operand_count; i++) {
        MapOperand *operand = (MapOperand *)((char *)&params + size);
        describe_operand(run, i, operand);
        if (run->arrays[i]) arrays[launch.array_count++] = (BuiltinArray){run->arrays[i], &operand->out, i == 0};
        size += offsetof(MapOperand, strides) + rank * sizeof *operand->strides;
    }
    launch.params_size = (uint32_t)size;
    return builtin_launch(&launch, error);
}

bool engine_launch(Formula *formula, const Array *out, const Operand *operands, const Array *status, int *hazard,
                   Error *error) {
    int64_t count = shape_size(&out->layout.shape);
    if (count == 0) return true;
    FormulaRun run;
    run.formula = formula;
    run.inputs = operands;
    run.arrays[0] = out;
    if (!storage_check_live(out->storage, error)) return false;
    for (int i = 1; i < formula->operand_count; i++) {
        run.arrays[i] = NULL;
        if (formula->kinds[i] != INPUT_ARRAY && formula->kinds[i] != INPUT_ADDRESS) continue;
        run.arrays[i] = formula->kinds[i] == INPUT_ARRAY ? operands[i - 1].array : operands[i - 1].address.array;
        if (!storage_check_live(run.arrays[i]->storage, error)) return false;
    }
    plan_walk(&run);
    if (hazard && (*hazard = find_hazard(&run)) != NO_HAZARD) return false;
    choose_variant(&run, count);
    DeviceKernel *kernel = formula_kernel(formula, array_device(out), &run.variant, error);
    return kernel && launch_kernel(&run, count, kernel, status, error);
}
