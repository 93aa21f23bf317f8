/* A reduction is a chain of passes, each a launch of kernels/lib/reduce.cuh. A pass folds one dimension, and keeps the
 * others. Blocks cannot add up each other's work, so where several share one result, each leaves a partial total in
 * scratch memory, and the next pass folds those.
 *
 * The sums of the columns of a 1,000,000 x 4 matrix, say: the first pass cuts the rows into some hundred parts, and
 * leaves 4 totals for each part; the second folds the parts, and rounds the 4 results to their type. */
#include "runtime/ops/reduce.h"

#include "lib/reduce_rules.cuh"
#include "runtime/ops/builtin.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/walk.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    ACCESS_BYTES = 16,
    DEPTH = 8,              /* accesses that a thread has in flight */
    SHALLOW = 4,            /* the same, where it has no more to make */
    LEAST_ACCESSES = 16,    /* of a thread, before a dimension is split among blocks */
    BLOCKS_ALONG = 128,     /* to aim for on each multiprocessor, where a block leaves one total */
    BLOCKS_ACROSS = 8,      /* and where it leaves many, which the next pass must read */
    SLOTS_ACROSS = 32,      /* neighbours in memory that a block reads together, where they are different outputs */
    MOST_PACKED_ACROSS = 4, /* each has a total of its own, in registers and in shared memory */
    MOST_CHANNELS = 8,      /* likewise */
    MOST_PARTS = 65535,
    RESIDENT_THREADS = 2048, /* the most that a multiprocessor holds */
    SMALLEST_TUNED = 2048,   /* elements; fewer take no longer than a launch, and so share one kernel */
    MOST_ROW_BYTES = 256,    /* for a thread of reduce_rows.cuh */
};

static const struct {
    const char *name, *rule;
    int empty_result;
} reductions[] = {
#define X(id, name, rule, empty_result) {name, rule, empty_result},
    REDUCTIONS(X)
#undef X
};

typedef struct Pass {
    Reduction reduction;
    Dtype dtype;         /* of the array that the chain began with */
    const Array *in;     /* that array, or if `is_partial` some totals */
    const Array *result; /* a new array */
    bool is_partial;
    unsigned pending; /* a bit for each of the kept loops that a later pass is to fold */
    ReduceParams params;
} Pass;

/* How a pass is shared among threads. */
typedef struct PassGeometry {
    bool is_across;             /* neighbours in memory belong to different results, as in the sums of columns */
    int64_t channels;           /* otherwise, results whose elements take turns, and which a thread takes together */
    int64_t pack;               /* elements in one access, for each channel */
    int64_t depth;              /* accesses that a thread has in flight */
    int64_t lanes;              /* threads of a block that share a result; together they are a slot */
    int64_t slots, block_slots; /* in all, and in one block */
    int64_t parts;              /* blocks that share a result */
} PassGeometry;

const char *reduction_name(Reduction reduction) {
    return reductions[reduction].name;
}

const char *reduction_rule(Reduction reduction) {
    return reductions[reduction].rule;
}

bool reduction_finds_position(Reduction reduction) {
    return reduction == REDUCE_ARGMIN || reduction == REDUCE_ARGMAX;
}

Dtype reduction_dtype(Reduction reduction, Dtype dtype) {
    DtypeKind kind = dtypes[dtype].kind;
    bool is_inexact = kind == KIND_FLOAT || kind == KIND_COMPLEX;
    switch (reduction) {
    case REDUCE_SUM:
    case REDUCE_PROD: return is_inexact ? dtype : kind == KIND_UNSIGNED ? DTYPE_UINT64 : DTYPE_INT64;
    case REDUCE_MEAN: return is_inexact ? dtype : DTYPE_FLOAT32;
    case REDUCE_NORM:
    case REDUCE_VAR:
    case REDUCE_STD: return is_inexact ? dtype_part(dtype) : DTYPE_FLOAT32;
    case REDUCE_MIN:
    case REDUCE_MAX: return dtype;
    default: return reduction_finds_position(reduction) ? DTYPE_INT64 : DTYPE_BOOL;
    }
}

Dtype reduction_scalar_dtype(Reduction reduction, Dtype dtype) {
    Dtype natural = reduction_dtype(reduction, dtype);
    DtypeKind kind = dtypes[natural].kind;
    return kind == KIND_FLOAT ? DTYPE_FLOAT64 : kind == KIND_COMPLEX ? DTYPE_COMPLEX128 : natural;
}

/* The size of the rule's Total. */
static int64_t total_size(const Pass *pass) {
    int64_t wide = dtypes[pass->dtype].kind == KIND_COMPLEX ? 16 : 8;
    switch (pass->reduction) {
    case REDUCE_NORM: return 8;
    case REDUCE_VAR:
    case REDUCE_STD: return 2 * wide;
    case REDUCE_MIN:
    case REDUCE_MAX: return dtypes[dtype_working(pass->dtype)].size;
    case REDUCE_ANY:
    case REDUCE_ALL: return 4;
    default: return reduction_finds_position(pass->reduction) ? 16 : wide;
    }
}

static int64_t count_outputs(const ReduceParams *params) {
    int64_t outputs = 1;
    for (int d = 0; d < params->kept_rank; d++) outputs *= params->kept[d].extent;
    return outputs;
}

/* ---- Geometry ---- */

/* How many pieces of this size fill whole accesses. */
static int64_t fewest_for_accesses(int64_t bytes) {
    int64_t count = 1;
    while (count * bytes % ACCESS_BYTES != 0) count *= 2;
    return count;
}

static int64_t pack_along(const Pass *pass, int64_t size) {
    const ReduceLoop *folded = &pass->params.folded;
    return folded->in == size && folded->extent * size >= (int64_t)DEPTH * ACCESS_BYTES ? MAX(ACCESS_BYTES / size, 1)
                                                                                        : 1;
}

static int64_t pack_across(const Pass *pass, int64_t size) {
    const ReduceParams *params = &pass->params;
    if (pass->is_partial) return 1;
    int64_t pack = MIN(ACCESS_BYTES / size, MOST_PACKED_ACROSS);
    if (params->kept[0].in != size || params->kept[0].extent % pack != 0) return 1;
    /* A never-written mark covers a whole register, and would spread to the neighbours in a pack. */
    if (array_may_be_unwritten(pass->in)) return 1;
    uint64_t offsets = (uintptr_t)array_address(pass->in) | (uint64_t)params->folded.in;
    for (int d = 1; d < params->kept_rank; d++) offsets |= (uint64_t)params->kept[d].in;
    return offsets % (uint64_t)(pack * size) == 0 ? pack : 1;
}

/* The last bits of a sum of doubles show in which order it was added, so they keep to the plain geometry. Narrower
 * elements have totals with digits to spare. */
static bool may_regroup(const Pass *pass) {
    return !pass->is_partial && dtypes[pass->dtype].size < 8;
}

/* How many channels the folded dimension has, if it is a long, aligned run of pixels; or else 1. Across, each thread
 * would load only one channel of a pixel, or one small pixel. */
static int64_t count_channels(const Pass *pass, int64_t size) {
    const ReduceParams *params = &pass->params;
    const ReduceLoop *pixel = &params->kept[0];
    if (!may_regroup(pass) || params->kept_rank == 0 || params->folded.extent < SMALLEST_TUNED) return 1;
    if (pixel->in != size || pixel->position != 0 || params->folded.in != pixel->extent * size) return 1;
    uint64_t starts = (uintptr_t)array_address(pass->in);
    for (int d = 1; d < params->kept_rank; d++) starts |= (uint64_t)params->kept[d].in;
    bool suits = pixel->extent <= MOST_CHANNELS && params->folded.in % ACCESS_BYTES != 0 && starts % ACCESS_BYTES == 0;
    return suits && !array_may_be_unwritten(pass->in) ? pixel->extent : 1;
}

/* Fills in how a thread reads, and gives the accesses that it takes to read a slot's elements. */
static int64_t choose_accesses(const Pass *pass, PassGeometry *geometry) {
    const ReduceParams *params = &pass->params;
    int64_t size = pass->is_partial ? total_size(pass) : dtypes[pass->dtype].size;
    geometry->channels = count_channels(pass, size);
    if (geometry->channels > 1) {
        geometry->pack = fewest_for_accesses(params->folded.in);
        geometry->depth = MAX((int64_t)DEPTH * ACCESS_BYTES / (geometry->pack * params->folded.in), 1);
        return params->folded.extent * params->folded.in / ACCESS_BYTES;
    }
    bool is_small = count_outputs(params) * params->folded.extent < SMALLEST_TUNED;
    geometry->is_across = params->kept_rank > 0 && llabs(params->kept[0].in) < llabs(params->folded.in);
    geometry->pack = is_small ? 1 : geometry->is_across ? pack_across(pass, size) : pack_along(pass, size);
    int64_t accesses = params->folded.extent / (geometry->is_across ? 1 : geometry->pack);
    geometry->depth = is_small || accesses <= SHALLOW ? SHALLOW : DEPTH;
    return accesses;
}

/* A thread loads nothing while it starts, or while its slot joins totals. So where each would have only one
 * batch, and there are rows enough to fill the device, fewer lanes each take several. */
static void lengthen_shares(const Pass *pass, PassGeometry *geometry, int64_t accesses) {
    int64_t filling = (int64_t)array_device(pass->in)->limits.multiprocessors * RESIDENT_THREADS;
    if (geometry->is_across || accesses > geometry->lanes * geometry->depth || !may_regroup(pass)) return;
    while (geometry->lanes > WARP_LANES && geometry->slots * geometry->lanes / 2 >= filling) geometry->lanes /= 2;
    geometry->block_slots = MIN(geometry->slots, REDUCE_THREADS / geometry->lanes);
}

static PassGeometry choose_geometry(const Pass *pass) {
    const ReduceParams *params = &pass->params;
    PassGeometry geometry = {0};
    int64_t accesses = choose_accesses(pass, &geometry);
    geometry.slots = count_outputs(params) / (geometry.is_across ? geometry.pack : geometry.channels);
    int64_t least_slots = geometry.is_across ? MIN(geometry.slots, SLOTS_ACROSS) : 1;
    geometry.lanes = power_of_two_for(accesses / DEPTH, REDUCE_THREADS / least_slots);
    geometry.block_slots = MIN(geometry.slots, REDUCE_THREADS / geometry.lanes);
    int64_t wanted =
        (int64_t)array_device(pass->in)->limits.multiprocessors * (geometry.is_across ? BLOCKS_ACROSS : BLOCKS_ALONG);
    int64_t parts = wanted / (int64_t)divide_up((uint64_t)geometry.slots, (uint64_t)geometry.block_slots);
    parts = MIN(parts, accesses / (geometry.lanes * LEAST_ACCESSES));
    /* A few thousand totals are quicker for one block than for yet another pass. */
    geometry.parts = pass->is_partial && params->folded.extent <= MOST_PARTS ? 1 : MAX(1, MIN(parts, MOST_PARTS));
    lengthen_shares(pass, &geometry, accesses);
    return geometry;
}

/* ---- Passes ---- */

/* Only a GPU gains by them. The specs have the cpu device check that code too. */
static bool wants_float_pairs(const Array *array) {
    return array_device(array) != registry_cpu() || builtins_are_checked(array_session(array));
}

Phrase reduction_definitions(const Array *beside, Dtype element) {
    return phrase("typedef %s Element;\n#define PAIRS %d\n", dtypes[element == DTYPE_BOOL ? DTYPE_UINT8 : element].name,
                  wants_float_pairs(beside));
}

/* `more` has the definitions that only this file needs. */
static DeviceKernel *find_kernel(const Pass *pass, const char *file, Phrase more, Error *error) {
    return builtin_specialize(pass->in, file, error, "%stypedef %s Out;\n#define RULE %s\n%s",
                              reduction_definitions(pass->in, pass->dtype).text,
                              dtypes[pass->result->layout.dtype].name, reduction_rule(pass->reduction), more.text);
}

/* How many rows a thread of reduce_rows.cuh would take, or 0 if the pass is not one for that kernel. */
static int64_t count_short_rows(const Pass *pass) {
    const ReduceLoop *row = &pass->params.folded, *rows = &pass->params.kept[0];
    int64_t size = dtypes[pass->dtype].size, bytes = row->extent * size;
    bool is_dense = pass->params.kept_rank == 1 && !pass->pending && row->in == size && rows->in == bytes &&
                    rows->out == layout_itemsize(&pass->result->layout);
    if (!is_dense || rows->extent < SMALLEST_TUNED || (uintptr_t)array_address(pass->in) % ACCESS_BYTES != 0) return 0;
    int64_t count = fewest_for_accesses(bytes);
    return count * bytes <= MOST_ROW_BYTES && !array_may_be_unwritten(pass->in) ? count : 0;
}

static bool fold_short_rows(const Pass *pass, int64_t rows, Error *error) {
    ReduceParams params = pass->params;
    Phrase more = phrase("#define LENGTH %d\n#define ROWS %d", (int)params.folded.extent, (int)rows);
    DeviceKernel *kernel = find_kernel(pass, "lib/reduce_rows.cuh", more, error);
    Dim3 grid = {(uint32_t)divide_up((uint64_t)params.kept[0].extent, (uint64_t)rows * REDUCE_THREADS), 1, 1},
         block = {REDUCE_THREADS, 1, 1};
    return BUILTIN_RUN(kernel, grid, block, params, error, BIND(params.in, pass->in), BIND(params.out, pass->result));
}

static bool launch_pass(const Pass *pass, const PassGeometry *geometry, const Array *out, Error *error) {
    Phrase more = phrase(
        "#define PARTIAL %d\n#define ACROSS %d\n#define CHANNELS %d\n#define PACK %d\n#define DEPTH %d",
        pass->is_partial, geometry->is_across, (int)geometry->channels, (int)geometry->pack, (int)geometry->depth);
    DeviceKernel *kernel = find_kernel(pass, "lib/reduce.cuh", more, error);
    ReduceParams params = pass->params;
    params.slots = geometry->slots;
    params.is_last = out == pass->result;
    uint32_t lanes = (uint32_t)geometry->lanes, slots = (uint32_t)geometry->block_slots;
    Dim3 grid = {(uint32_t)divide_up((uint64_t)geometry->slots, slots), (uint32_t)geometry->parts, 1};
    Dim3 block = geometry->is_across ? (Dim3){slots, lanes, 1} : (Dim3){lanes, slots, 1};
    return BUILTIN_RUN(kernel, grid, block, params, error, BIND(params.in, pass->in), BIND(params.out, out));
}

/* Sends the pass's totals to dense scratch memory, and gives the pass that folds them. The results' own dimensions vary
 * fastest there, then the pending ones, then the parts: so the next pass can take all but the first as one. */
static Pass redirect_to_scratch(Pass *pass, int64_t parts, const Array *scratch) {
    Pass next = *pass;
    next.in = scratch;
    next.is_partial = true;
    next.pending = 0;
    next.params.kept_rank = 0;
    ReduceLoop *kept = pass->params.kept;
    int64_t stride = total_size(pass);
    for (int d = 0; d < pass->params.kept_rank; d++) {
        if (pass->pending >> d & 1) continue;
        next.params.kept[next.params.kept_rank++] =
            (ReduceLoop){.extent = kept[d].extent, .in = stride, .out = kept[d].out};
        kept[d].out = stride;
        stride *= kept[d].extent;
    }
    next.params.folded = (ReduceLoop){.extent = parts, .in = stride};
    for (int d = 0; d < pass->params.kept_rank; d++) {
        if (!(pass->pending >> d & 1)) continue;
        next.params.folded.extent *= kept[d].extent;
        kept[d].out = stride;
        stride *= kept[d].extent;
    }
    pass->params.folded.out = stride;
    return next;
}

/* Runs the chain from this pass on. Each leaves at most half as many values as it read. */
static bool run_passes(Pass *pass, Error *error) {
    PassGeometry geometry = choose_geometry(pass);
    if (geometry.parts == 1 && !pass->pending) return launch_pass(pass, &geometry, pass->result, error);
    Array scratch = {0};
    Shape shape = {1, {geometry.parts * count_outputs(&pass->params) * total_size(pass)}};
    if (!array_allocate_beside(&scratch, pass->in, DTYPE_BYTE, &shape, error)) return false;
    Pass next = redirect_to_scratch(pass, geometry.parts, &scratch);
    bool done = launch_pass(pass, &geometry, &scratch, error) && run_passes(&next, error);
    array_release(&scratch);
    return done;
}

/* ---- The first pass ---- */

/* The layout, with length 1 in each dimension that has no bit. */
static Layout only_dimensions(Layout layout, unsigned dimensions) {
    for (int d = 0; d < layout.shape.rank; d++)
        if (!(dimensions >> d & 1)) layout.shape.extents[d] = 1;
    return layout;
}

/* The innermost loop if it is long, since that reads memory best; else the longest, which leaves the fewest totals. */
static int choose_folded(const Walk *walk) {
    int longest = 0;
    for (int d = 1; d < walk->rank; d++)
        if (walk->extents[d] > walk->extents[longest]) longest = d;
    return walk->extents[0] >= (int64_t)REDUCE_THREADS * DEPTH ? 0 : longest;
}

/* Kept loops are in the order of their strides, so that neighbouring threads read neighbouring memory. */
static void keep_loop(Pass *pass, ReduceLoop loop, bool is_pending) {
    if (loop.extent == 1) return;
    ReduceLoop *kept = pass->params.kept;
    int at = (int)pass->params.kept_rank++;
    for (; at > 0 && llabs(kept[at - 1].in) > llabs(loop.in); at--) kept[at] = kept[at - 1];
    kept[at] = loop;
    pass->pending = (pass->pending >> at << 1 | is_pending) << at | (pass->pending & (unsigned)low_bits((unsigned)at));
}

/* Of the loops over the folded dimensions, the first pass folds one, and leaves the others pending. */
bool fold_into(const Array *result, const Array *array, const Fold *fold, Error *error) {
    Layout folded = only_dimensions(array->layout, fold->dimensions),
           kept = only_dimensions(array->layout, ~fold->dimensions);
    Layout positions = {.dtype = DTYPE_BYTE, .shape = folded.shape}; /* its strides count elements in row order */
    if (!layout_arrange(&positions, error)) return false;
    Pass pass = {.reduction = fold->reduction, .dtype = array->layout.dtype, .in = array, .result = result};
    pass.params.count = shape_size(&folded.shape);
    pass.params.ddof = fold->ddof;
    Walk walk;
    walk_plan(&walk, (const Layout *[]){&folded, reduction_finds_position(fold->reduction) ? &positions : NULL}, 2);
    int first = choose_folded(&walk);
    for (int d = 0; d < walk.rank; d++) {
        ReduceLoop loop = {.extent = walk.extents[d], .in = walk.strides[0][d], .position = walk.strides[1][d]};
        if (d == first)
            pass.params.folded = loop;
        else
            keep_loop(&pass, loop, true);
    }
    walk_plan(&walk, (const Layout *[]){&kept, &result->layout}, 2);
    for (int d = 0; d < walk.rank; d++)
        keep_loop(&pass, (ReduceLoop){walk.extents[d], walk.strides[0][d], walk.strides[1][d], 0, walk.strides[0][d]},
                  false);
    if (!storage_check_live(array->storage, error)) return false;
    int64_t rows = count_short_rows(&pass);
    return rows > 0 ? fold_short_rows(&pass, rows, error) : run_passes(&pass, error);
}

/* ---- Entry points ---- */

/* Gives how many elements each result stands for, if the reduction is defined for so many. */
static bool count_folded(const Array *array, const Fold *fold, int64_t *count, Error *error) {
    Layout folded = only_dimensions(array->layout, fold->dimensions);
    const char *name = reduction_name(fold->reduction);
    *count = shape_size(&folded.shape);
    if (*count == 0 && reductions[fold->reduction].empty_result < 0) {
        FAIL(error, ERROR_SHAPE, "a:%s needs at least one element, but a is %s, which is empty", name,
             layout_phrase(&array->layout).text);
        return HINT(error, "test a.size first");
    }
    if (*count == 0 || (double)*count > fold->ddof) return true;
    FAIL(error, ERROR_SHAPE, "a:%s with ddof = %g needs more elements than that for each result, but has %" PRId64,
         name, fold->ddof, *count);
    return HINT(error, "leave ddof out, for the variance of the elements themselves");
}

static bool fill_with_empty_result(const Array *result, Reduction reduction, Error *error) {
    Dtype dtype = result->layout.dtype;
    unsigned char element[LARGEST_ELEMENT];
    scalar_encode(
        (Scalar){dtype == DTYPE_BOOL ? SCALAR_BOOLEAN : SCALAR_INTEGER, .integer = reductions[reduction].empty_result},
        dtype, element);
    return array_fill(result, element, error);
}

bool fold_to_array(Array *result, const Array *array, const Fold *fold, Dtype dtype, Error *error) {
    Placement placement = {.device = array_device(array), .dtype = dtype, .order = array->layout.order};
    Layout kept = only_dimensions(array->layout, ~fold->dimensions);
    int64_t count;
    if (!count_folded(array, fold, &count, error) ||
        !array_allocate(result, array_session(array), &placement, &kept.shape, error))
        return false;
    if (shape_size(&kept.shape) == 0) return true;
    return count == 0 ? fill_with_empty_result(result, fold->reduction, error) : fold_into(result, array, fold, error);
}

bool fold_to_scalar(const Array *array, const Fold *fold, Scalar *result, Error *error) {
    Dtype dtype = reduction_scalar_dtype(fold->reduction, array->layout.dtype);
    unsigned char element[LARGEST_ELEMENT];
    Array single = {0};
    bool done = array_check_written(array, error) && fold_to_array(&single, array, fold, dtype, error) &&
                array_download(&single, element, error);
    array_release(&single);
    if (done) *result = scalar_decode(dtype, element);
    return done;
}
