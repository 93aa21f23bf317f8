/* Chooses which kernel of kernels/lib/map.cuh suits the way that a formula's arrays lie in memory. */
#include "runtime/ops/formula.h"

#include <stdlib.h>

enum {
    SMALLEST_TUNED = 1 << 13, /* elements; fewer take no longer than a launch, in any kernel */
    WIDEST_ACCESS = 16,
    BYTES_IN_FLIGHT = 32, /* for each thread and array, which is what keeps the memory busy */
    MOST_DEPTH = 16,
    MOST_GATHERED = 4, /* elements of a pack that are loaded singly; with more, a warp's loads spread too far */
    MOST_CHANNELS = 8,
    FEWEST_ROW_PACKS = 8, /* for the row kernel; in shorter rows, too much is left over */
    NARROWEST_TILED = 16,
    TILE_SIDE = 64,
    TILE_BYTES = 16 << 10,
    SMALLEST_BYTE_MATRIX = 512, /* of its sides, for larger tiles; in a smaller one, too many would be partial */
};

static bool is_counted(const FormulaRun *run, int i) {
    return run->formula->kinds[i] == INPUT_POSITION || run->formula->kinds[i] == INPUT_INDEX;
}

/* From one element to the next, if they are side by side. */
static int64_t unit_step(const FormulaRun *run, int i) {
    return is_counted(run, i) ? 1 : dtypes[run->formula->dtypes[i]].size;
}

/* ---- Packs ---- */

/* Whether each pack, taken from dimension `first` on, has its elements `step` apart and starts at a multiple of its own
 * size. A pack may run from one row into the next where the rows follow each other without a gap, except in the row
 * kernel, which also sees to what a row has left over. */
static bool lies_in_packs(const FormulaRun *run, int i, int first, int64_t step, int64_t pack) {
    const Walk *walk = &run->walk;
    int64_t length = 1;
    int d = first;
    bool is_by_rows = run->variant.loop == LOOP_ROWS;
    for (; d < (is_by_rows ? 1 : walk->rank) && walk->strides[i][d] == length * step; d++) length *= walk->extents[d];
    if (d == first) return false;
    bool is_one_run = is_by_rows || (first == 0 && d == walk->rank);
    uint64_t starts = run->arrays[i] ? (uintptr_t)array_address(run->arrays[i]) : 0;
    for (int other = 0; other < walk->rank; other++)
        if (other < first || other >= d) starts |= (uint64_t)walk->strides[i][other];
    return (is_one_run || length % pack == 0) && (step == 0 || (starts & (uint64_t)(pack * step - 1)) == 0);
}

/* With channels, a row is dimension 1. A pack may run past the end of the last dimension, which nothing divides by. */
static bool has_whole_packs(const FormulaRun *run, int64_t pack) {
    const Walk *walk = &run->walk;
    if (run->variant.channels) return walk->rank == 2 || walk->extents[0] * walk->extents[1] % pack == 0;
    return walk->rank == 1 || walk->extents[0] % pack == 0;
}

static uint8_t general_source(const FormulaRun *run, int i) {
    return run->arrays[i] ? SOURCE_STEPPED : is_counted(run, i) ? SOURCE_POSITION : SOURCE_NUMBER;
}

static uint8_t choose_source(const FormulaRun *run, int i, int64_t pack) {
    InputKind kind = run->formula->kinds[i];
    if (kind == INPUT_NUMBER) return SOURCE_NUMBER;
    if (kind != INPUT_ADDRESS && lies_in_packs(run, i, 0, unit_step(run, i), pack))
        return run->arrays[i] ? SOURCE_PACKED : SOURCE_COUNTER;
    if (!run->arrays[i]) return general_source(run, i);
    if (lies_in_packs(run, i, 0, 0, pack)) return SOURCE_REPEATED;
    return run->variant.channels && run->walk.strides[i][1] == 0 && has_whole_packs(run, pack) ? SOURCE_CHANNELS
                                                                                               : SOURCE_STEPPED;
}

/* Gives whether any array is stepped. */
static bool choose_sources(FormulaRun *run, int64_t pack) {
    bool is_stepped = false;
    run->variant.pack = (uint8_t)pack;
    for (int i = 0; i < run->formula->operand_count; i++)
        is_stepped |= (run->variant.sources[i] = choose_source(run, i, pack)) == SOURCE_STEPPED;
    return is_stepped;
}

/* A never-written mark covers a whole register, so elements that may carry one are moved singly. */
static bool may_pack(const FormulaRun *run) {
    for (int i = 1; i < run->formula->operand_count; i++)
        if (run->arrays[i] && array_may_be_unwritten(run->arrays[i])) return false;
    return true;
}

/* ---- The flat kernel ---- */

/* Of the arrays that move along a row. */
static int64_t largest_element(const FormulaRun *run) {
    int64_t largest = 1;
    for (int i = 0; i < run->formula->operand_count; i++)
        if (run->arrays[i] && (i == 0 || run->walk.strides[i][0] != 0)) largest = MAX(largest, unit_step(run, i));
    return largest;
}

/* A dimension 0 that is short, and no whole number of packs, would cost a division for each element. So its length is
 * compiled in, and a block has a number of warps that makes it a whole number of such pixels wide. */
static void choose_channels(FormulaRun *run, int64_t pack) {
    FormulaVariant *variant = &run->variant;
    int64_t channels = run->walk.extents[0];
    if (run->walk.rank == 1 || channels > MOST_CHANNELS || channels % pack == 0) return;
    int64_t threads = WARP_LANES;
    while (threads < FLAT_THREADS || threads % channels != 0) threads += WARP_LANES;
    variant->channels = (uint8_t)channels;
    variant->threads = (uint8_t)threads;
}

/* Gives whether no array is stepped. */
static bool choose_flat(FormulaRun *run) {
    FormulaVariant *variant = &run->variant;
    int64_t size = largest_element(run), pack = may_pack(run) ? WIDEST_ACCESS / size : 1;
    choose_channels(run, pack);
    bool is_stepped = choose_sources(run, pack);
    if (is_stepped && pack > MOST_GATHERED) choose_sources(run, MOST_GATHERED);
    if (variant->sources[0] != SOURCE_PACKED) choose_sources(run, 1);
    variant->depth = (uint8_t)MIN(BYTES_IN_FLIGHT / (variant->pack * size), MOST_DEPTH);
    variant->has_whole_packs = has_whole_packs(run, variant->pack);
    return !is_stepped;
}

/* One kernel for every layout of about this rank, so that few are compiled. */
static void choose_general(FormulaRun *run) {
    FormulaVariant *variant = &run->variant;
    variant->rank = run->walk.rank <= 2 ? 2 : LARGEST_RANK;
    variant->pack = variant->depth = variant->has_whole_packs = 1;
    for (int i = 0; i < run->formula->operand_count; i++) variant->sources[i] = general_source(run, i);
}

/* ---- The row kernel ---- */

/* It replaces the flat one if the rows end in part of a pack, and nothing else keeps an array from being packed or
 * repeated. */
static void choose_rows(FormulaRun *run) {
    FormulaVariant flat = run->variant;
    int64_t columns = run->walk.extents[0];
    run->variant.loop = LOOP_ROWS;
    bool suits = choose_flat(run) && !run->variant.has_whole_packs && columns / run->variant.pack >= FEWEST_ROW_PACKS;
    if (!suits) run->variant = flat;
}

/* ---- The tiled kernel ---- */

static void swap_dimensions(Walk *walk, int a, int b) {
    for (int w = 0; w <= walk->walker_count; w++) {
        int64_t *values = w < walk->walker_count ? walk->strides[w] : walk->extents, kept = values[a];
        values[a] = values[b];
        values[b] = kept;
    }
}

/* Gives an input whose elements are side by side in another dimension than the result's are, and makes that dimension 1
 * of the walk; or gives 0. */
static int find_transposed(FormulaRun *run) {
    Walk *walk = &run->walk;
    for (int i = 1; i < run->formula->operand_count && walk->extents[0] >= NARROWEST_TILED; i++) {
        if (run->formula->kinds[i] != INPUT_ARRAY || llabs(walk->strides[i][0]) <= unit_step(run, i)) continue;
        for (int d = 1; d < walk->rank; d++) {
            if (walk->strides[i][d] != unit_step(run, i)) continue;
            swap_dimensions(walk, 1, d);
            return i;
        }
    }
    return 0;
}

/* Elements below a word's size move a word at a time, if every tile's edges allow it. A low tile is then one run. */
static int64_t pack_of_tiles(const FormulaRun *run, int i) {
    const Walk *walk = &run->walk;
    int64_t size = unit_step(run, i), pack = MAX(4 / size, 1);
    uint64_t starts = (uintptr_t)array_address(run->arrays[i]);
    for (int d = 2; d < walk->rank; d++) starts |= (uint64_t)walk->strides[i][d];
    bool is_one_run = walk->strides[i][0] == walk->extents[1] * size && starts % 4 == 0;
    bool fits = run->variant.down < TILE_SIDE / 2
                    ? is_one_run
                    : lies_in_packs(run, i, 1, size, pack) && walk->extents[1] % pack == 0;
    return fits && walk->extents[0] % pack == 0 && lies_in_packs(run, 0, 0, unit_step(run, 0), pack) && may_pack(run)
               ? pack
               : 1;
}

/* An ordinary tile of bytes is only 4 KiB, which leaves too few loads in flight. So a large matrix has larger tiles,
 * unless another input needs the registers. */
static void enlarge_byte_tiles(FormulaRun *run) {
    FormulaVariant *variant = &run->variant;
    int inputs = 0;
    for (int i = 1; i < run->formula->operand_count; i++) inputs += run->arrays[i] != NULL;
    if (inputs > 1 || largest_element(run) > 1 ||
        MIN(run->walk.extents[0], run->walk.extents[1]) < SMALLEST_BYTE_MATRIX)
        return;
    variant->across *= 2;
    if (variant->pack > 1) variant->down *= 2;
}

static void choose_tiles(FormulaRun *run, int transposed) {
    FormulaVariant *variant = &run->variant;
    int64_t area = MIN(TILE_BYTES / unit_step(run, transposed), TILE_SIDE * TILE_SIDE), rows = run->walk.extents[1];
    int64_t across = NARROWEST_TILED;
    bool is_low = rows < TILE_SIDE / 2;
    while (across < run->walk.extents[0] &&
           2 * across * (is_low ? rows : MIN(TILE_SIDE, area / (TILE_SIDE / 2))) <= area)
        across *= 2;
    variant->loop = LOOP_TILES;
    variant->has_whole_packs = true;
    variant->across = (uint16_t)across;
    variant->down = (uint16_t)(is_low ? rows : area / across);
    choose_sources(run, pack_of_tiles(run, transposed));
    variant->sources[transposed] = SOURCE_TRANSPOSED;
    enlarge_byte_tiles(run);
}

/* ---- The choice ---- */

/* With room for the threads of a last block that lie past the end. */
static bool fits_32_bits(const FormulaRun *run, int64_t count) {
    for (int i = 0; i < run->formula->operand_count; i++) {
        int64_t reach = 0;
        for (int d = 0; d < run->walk.rank; d++) reach += llabs(run->walk.strides[i][d]) * run->walk.extents[d];
        count = MAX(count, reach);
    }
    return count < INT32_MAX - (1 << 16);
}

void choose_variant(FormulaRun *run, int64_t count) {
    FormulaVariant *variant = &run->variant;
    *variant = (FormulaVariant){.device = (uint8_t)array_device(run->arrays[0])->index,
                                .rank = (uint8_t)run->walk.rank,
                                .threads = FLAT_THREADS};
    /* Dense arrays, the commonest case, have one kernel at any size. */
    if (run->walk.rank == 1 && choose_flat(run)) return;
    if (count < SMALLEST_TUNED) {
        choose_general(run);
        return;
    }
    int transposed = find_transposed(run);
    if (transposed)
        choose_tiles(run, transposed);
    else if (!choose_flat(run) && !variant->channels)
        choose_rows(run);
    variant->is_narrow = fits_32_bits(run, count);
}
