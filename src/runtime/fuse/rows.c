/* Plans a launch of kernels/lib/fused.cuh: makes loops of a program's domain, and shares the rows among threads. */
#include "runtime/fuse/rows.h"

#include <stdlib.h>

enum {
    WIDEST_ACCESS = 16,
    MOST_CELLS = 16,
    FEWEST_CELLS = 4,
    MOST_LOADED = 128,      /* bytes for a thread's cells: half the registers that a block of 1024 threads leaves it */
    MOST_CARRIED = 64,      /* the same between stages; with more, the assembler spills registers */
    STREAMED_BYTES = 32,    /* in flight for each array without folds, as in the element-wise engine */
    MOST_UNROLLED = 160,    /* steps times cells; a longer program is limited by arithmetic, and slow to compile */
    HOLDING_THREADS = 1024, /* in a block that passes over its rows several times */
    STREAMING_THREADS = 256,
    USUAL_THREADS = 128,
    MANY_ROWS = 512,               /* enough to fill a GPU with smaller blocks */
    CHUNKS_OF_LONG_ROWS = 3,       /* at most, in those */
    SECTOR_LANES = 2,              /* their packs fill the 32 bytes that memory moves at once */
    LINE_LANES = 8,                /* their packs fill a cache line */
    CHUNKS_PER_PART = 4,           /* at least, where blocks share a row that is folded */
    BLOCKS_PER_MULTIPROCESSOR = 8, /* to aim for then */
    LONGEST_UNSHARED = 1 << 16,    /* elements for one block, where there are too few blocks */
};

enum { LIGHT_REGISTERS = 48, USUAL_REGISTERS = 64, ALL_REGISTERS = 256, MOST_LIGHT_STEPS = 12, MOST_USUAL_FOLDS = 2 };

/* ---- Loops ---- */

static void list_arrays(const Program *program, RowLoops *loops) {
    int count = 0;
    for (int i = 0; i < program->outline.step_count; i++) {
        if (program->steps[i].kind != STEP_LOAD) continue;
        loops->is_per_row[count] = program->steps[i].is_per_row;
        loops->arrays[count++] = &program->steps[i].seen;
    }
    for (int i = 0; i < program->outline.output_count; i++) {
        loops->is_per_row[count] = program->outputs[i].is_per_row;
        loops->arrays[count++] = &program->outputs[i].to;
    }
    loops->array_count = count;
}

/* The array whose order in memory the loops follow: of those that move along the most dimensions, the last. */
static const Layout *choose_guide(const RowLoops *loops) {
    const Layout *guide = NULL;
    for (int i = 0, most = 0; i < loops->array_count; i++) {
        const Layout *layout = &loops->arrays[i]->layout;
        int moving = 0;
        for (int d = 0; d < layout->shape.rank; d++) moving += layout->strides[d] != 0;
        if (moving >= most) guide = layout;
        most = MAX(most, moving);
    }
    return guide;
}

/* argmin and argmax count positions in row order, so a row must be walked in that order, whatever its layout. */
static bool counts_positions(const Program *program) {
    for (int i = 0; i < program->outline.step_count; i++)
        if (program->steps[i].kind == STEP_FOLD &&
            reduction_finds_position(step_operation(program, &program->steps[i])->fold.reduction))
            return true;
    return false;
}

/* Walks some dimensions of the domain, and gives how many places that is. */
static int64_t walk_dimensions(Walk *walk, const RowLoops *loops, Layout guide, unsigned dimensions,
                               bool in_row_order) {
    const Layout *layouts[MOST_WALKERS] = {&guide};
    for (int i = 0; i < loops->array_count; i++) layouts[i + 1] = &loops->arrays[i]->layout;
    int64_t count = 1;
    for (int d = guide.shape.rank - 1; d >= 0; d--) {
        if (!(dimensions >> d & 1)) guide.shape.extents[d] = 1;
        if (in_row_order) guide.strides[d] = count;
        count *= guide.shape.extents[d];
    }
    walk_plan(walk, layouts, loops->array_count + 1);
    return count;
}

static void plan_loops(const Program *program, RowLoops *loops) {
    list_arrays(program, loops);
    Layout guide = *choose_guide(loops);
    guide.shape = program->outline.domain;
    unsigned folded = program->outline.folded;
    loops->columns = walk_dimensions(&loops->along, loops, guide, folded, counts_positions(program));
    loops->rows = walk_dimensions(&loops->among, loops, guide, ~folded, false);
}

/* ---- The variant ---- */

static int register_bytes(const ProgramStep *step) {
    return MAX(dtypes[step->dtype].size, 4);
}

/* What a cell loads for the first stage, all of which is in flight together. */
static int loaded_bytes(const Program *program) {
    int bytes = 0;
    for (int i = 0; i < program->outline.step_count; i++) {
        const ProgramStep *step = &program->steps[i];
        if (!step->is_per_row && step->kind == STEP_LOAD && step->stage == 0) bytes += register_bytes(step);
    }
    return bytes;
}

/* The most that a cell carries from one stage to the next. */
static int carried_bytes(const Program *program) {
    int most = 0;
    for (int stage = 0; stage + 1 < program->stages; stage++) {
        int bytes = 0;
        for (int i = 0; i < program->outline.step_count; i++) {
            const ProgramStep *step = &program->steps[i];
            if (!step->is_per_row && step->stage <= stage && stage < step->last_stage) bytes += register_bytes(step);
        }
        most = MAX(most, bytes);
    }
    return most;
}

/* Sets `cells` and `pack`. They follow from the program alone, so that other lengths find the same kernel. */
static void choose_cells(const Program *program, const RowLoops *loops, FusedVariant *variant) {
    int largest = 1, loaded = loaded_bytes(program), carried = carried_bytes(program), work = 0;
    for (int i = 0; i < loops->array_count; i++)
        if (!loops->is_per_row[i]) largest = MAX(largest, (int)layout_itemsize(&loops->arrays[i]->layout));
    for (int i = 0; i < program->outline.step_count; i++)
        work += program->steps[i].kind == STEP_FORMULA && !program->steps[i].is_per_row;
    int cells = program->outline.fold_count > 0 ? MOST_CELLS : MIN(STREAMED_BYTES / largest, MOST_CELLS);
    while (cells > FEWEST_CELLS &&
           (cells * loaded > MOST_LOADED || cells * carried > MOST_CARRIED || cells * work > MOST_UNROLLED))
        cells /= 2;
    variant->cells = cells;
    variant->pack = variant->is_across ? 1 : MIN(WIDEST_ACCESS / largest, cells);
}

/* With fewer registers for a thread, a multiprocessor holds more threads, and has more loads in flight. But a heavy
 * program would only spill, so it gets all that its block leaves it. */
static void choose_registers(const Program *program, FusedVariant *variant) {
    const ProgramOutline *outline = &program->outline;
    bool is_heavy = variant->cells == FEWEST_CELLS || outline->fold_count > MOST_USUAL_FOLDS;
    for (int i = 0; i < outline->step_count; i++) is_heavy |= register_bytes(&program->steps[i]) > 4;
    bool is_light = !is_heavy && outline->fold_count == 0 && outline->step_count <= MOST_LIGHT_STEPS;
    variant->registers = is_heavy && variant->threads <= STREAMING_THREADS ? ALL_REGISTERS : USUAL_REGISTERS;
    variant->tuned_registers = is_light ? LIGHT_REGISTERS : variant->registers;
}

/* With room for the lanes of a last chunk that lie past the end. */
static bool fits_32_bits(const RowLoops *loops) {
    int64_t largest = loops->rows * loops->columns;
    for (int i = 0; i < loops->array_count; i++) {
        Reach reach = layout_reach(&loops->arrays[i]->layout);
        largest = MAX(largest, reach.high - reach.low);
        for (int d = 1; d < loops->along.rank; d++) largest = MAX(largest, llabs(jump_of(&loops->along, i, d)));
        for (int d = 1; d < loops->among.rank; d++) largest = MAX(largest, llabs(jump_of(&loops->among, i, d)));
    }
    return largest < INT32_MAX - (1 << 20);
}

/* Whether the guide's neighbours in memory are in different rows, as when the columns of a matrix are summed. */
static bool lies_across(const RowLoops *loops) {
    const Layout *guide = choose_guide(loops);
    int walker = 1;
    while (&loops->arrays[walker - 1]->layout != guide) walker++;
    int64_t between = llabs(loops->among.strides[walker][0]);
    return loops->rows > 1 && between != 0 && between < llabs(loops->along.strides[walker][0]);
}

static FusedVariant choose_variant_for(const Program *program, const RowLoops *loops) {
    FusedVariant variant = {.column_rank = loops->along.rank, .is_narrow = fits_32_bits(loops)};
    variant.rank = program->outline.fold_count == 0 ? variant.column_rank
                                                    : MIN(variant.column_rank + loops->among.rank, LARGEST_RANK);
    variant.is_across = lies_across(loops);
    variant.threads = program->outline.fold_count == 0            ? USUAL_THREADS
                      : program->stages > 1 && !variant.is_across ? HOLDING_THREADS
                                                                  : STREAMING_THREADS;
    for (int i = 0; i < program->outline.load_count; i++)
        if (loops->along.strides[i + 1][0] == 0) variant.repeated |= 1U << i;
    choose_cells(program, loops, &variant);
    choose_registers(program, &variant);
    return variant;
}

/* Whether each array's packs lie side by side, start at multiples of their size, and stay within the first loop. */
static bool is_aligned(const RowLoops *loops, const FusedVariant *variant) {
    const Walk *along = &loops->along, *among = &loops->among;
    if (along->rank > 1 && along->extents[0] % variant->pack != 0) return false;
    for (int i = 0; i < loops->array_count; i++) {
        if (loops->is_per_row[i] || (variant->repeated >> i & 1)) continue;
        int64_t size = layout_itemsize(&loops->arrays[i]->layout);
        uint64_t starts = (uintptr_t)array_address(loops->arrays[i]);
        for (int d = 1; d < along->rank; d++) starts |= (uint64_t)along->strides[i + 1][d];
        for (int d = 0; d < among->rank && loops->rows > 1; d++) starts |= (uint64_t)among->strides[i + 1][d];
        if (along->strides[i + 1][0] != size || (starts & (uint64_t)(size * variant->pack - 1)) != 0) return false;
    }
    return true;
}

/* ---- Geometry ---- */

/* The fewest lanes that hold a row, since they have the most loads in flight and the least to join. But a short row
 * gets enough of them to use whole sectors and cache lines at once. And a multiprocessor with only one block stands
 * idle at each barrier, so long rows that are many get smaller blocks, and go in a few chunks. */
static int64_t choose_lanes(const FusedVariant *variant, int64_t rows, int64_t columns) {
    int64_t wanted = covering(columns, variant->cells);
    if (variant->is_across) return power_of_two_for(wanted, variant->threads / power_of_two_for(rows, WARP_LANES));
    if (wanted > HOLDING_THREADS / 2 && rows >= MANY_ROWS) wanted = covering(wanted, CHUNKS_OF_LONG_ROWS);
    int64_t least = MIN(covering(columns, 2 * (int64_t)variant->pack), LINE_LANES);
    if (columns > variant->pack) least = MAX(least, SECTOR_LANES);
    return power_of_two_for(MAX(wanted, least), variant->threads);
}

static RowGeometry share_rows(const FusedVariant *variant, int64_t rows, int64_t lanes) {
    RowGeometry geometry = {.lanes = lanes, .parts = 1};
    int64_t threads = variant->is_across ? variant->threads : USUAL_THREADS;
    /* Shuffles need whole warps. */
    geometry.block_rows = MAX(power_of_two_for(rows, threads / geometry.lanes), WARP_LANES / geometry.lanes);
    geometry.groups = covering(rows, geometry.block_rows);
    return geometry;
}

static int64_t count_multiprocessors(const RowLoops *loops) {
    return array_device(loops->arrays[0])->limits.multiprocessors;
}

/* Without folds, each block has one chunk of the one row. With one stage, blocks share rows that are long and few. */
static RowGeometry choose_geometry(const Program *program, const RowLoops *loops, const FusedVariant *variant) {
    RowGeometry geometry = share_rows(variant, loops->rows, choose_lanes(variant, loops->rows, loops->columns));
    int64_t chunks = covering(loops->columns, geometry.lanes * variant->cells);
    if (program->outline.fold_count == 0) {
        geometry.block_rows = geometry.groups = 1;
        geometry.parts = chunks;
    } else if (program->stages == 1 && chunks >= 2 * (int64_t)CHUNKS_PER_PART) {
        int64_t wanted = count_multiprocessors(loops) * BLOCKS_PER_MULTIPROCESSOR / geometry.groups;
        geometry.parts = MAX(MIN(wanted, chunks / CHUNKS_PER_PART), 1);
    }
    return geometry;
}

bool program_wants_splitting(const Program *program) {
    if (program->stages == 1 || shape_size(&program->outline.domain) <= LONGEST_UNSHARED) return false;
    RowLoops loops = {0};
    plan_loops(program, &loops);
    FusedVariant variant = choose_variant_for(program, &loops);
    RowGeometry geometry = share_rows(&variant, loops.rows, choose_lanes(&variant, loops.rows, loops.columns));
    return geometry.groups < count_multiprocessors(&loops) / 2 &&
           geometry.block_rows * loops.columns > LONGEST_UNSHARED;
}

void plan_rows(const Program *program, RowPlan *plan) {
    plan_loops(program, &plan->loops);
    plan->variant = choose_variant_for(program, &plan->loops);
    plan->geometry = choose_geometry(program, &plan->loops, &plan->variant);
    plan->is_aligned = is_aligned(&plan->loops, &plan->variant);
}

/* The totals lie side by side whichever way the elements did, so a row gets as many lanes as it would alone. */
RowGeometry plan_joining(const RowPlan *plan) {
    return share_rows(&plan->variant, plan->loops.rows, choose_lanes(&plan->variant, 1, plan->geometry.parts));
}

FusedTuning plan_tuning(const RowPlan *plan) {
    const RowLoops *loops = &plan->loops;
    const FusedVariant *variant = &plan->variant;
    const RowGeometry *geometry = &plan->geometry;
    int64_t columns = loops->columns, stretch = geometry->lanes * variant->pack; /* a pack for each lane */
    FusedTuning tuning = {.lane_bits = __builtin_ctzll((uint64_t)geometry->lanes),
                          .threads = (int)(geometry->lanes * geometry->block_rows),
                          .cells = variant->cells,
                          .has_one_chunk = columns <= geometry->lanes * variant->cells,
                          .has_one_part = geometry->parts == 1,
                          .is_aligned = plan->is_aligned};
    tuning.is_all_packed = tuning.is_aligned && columns % variant->pack == 0;
    if (tuning.has_one_chunk) {
        tuning.cells = (int)covering(columns, stretch) * variant->pack;
        tuning.sure_cells = (int)(columns / stretch) * variant->pack;
        tuning.is_aligned = tuning.is_all_packed;
    }
    for (int i = 0; i < loops->array_count; i++)
        if (loops->along.strides[i + 1][0] == layout_itemsize(&loops->arrays[i]->layout)) tuning.dense |= 1U << i;
    return tuning;
}
