/* Fourier transforms: lays one out for the device's library, and launches the steps of kernels/lib/fourier.cuh. */
#include "binding/ops/libraries.h"

#include "lib/fourier.cuh"
#include "lib/fourier_join.cuh"
#include "runtime/ops/walk.h"

/* ---- By the library ---- */

enum { SHORTEST_JOINED = 2048, LONGEST_JOINED = 6144, FEWEST_JOINED = 1 << 22 }; /* rows, and elements */

/* Whether each of the last `rank` dimensions lies at a multiple of the next one's stride, and beyond its end. */
static bool describe_side(const Layout *layout, int rank, TransformSide *side) {
    const int64_t *extents = layout->shape.extents + layout->shape.rank - rank;
    int64_t strides[MOST_TRANSFORMED], reach = 1; /* in elements */
    for (int d = rank - 1; d >= 0; d--) {
        /* The stride of a length of 1 means nothing. */
        strides[d] = extents[d] == 1 ? reach : layout->strides[layout->shape.rank - rank + d] / layout_itemsize(layout);
        if (strides[d] < reach || (d < rank - 1 && strides[d] % strides[d + 1] != 0)) return false;
        if (d < rank - 1) side->room[d + 1] = strides[d] / strides[d + 1];
        if (d == rank - 1) side->stride = strides[d];
        reach = strides[d] * extents[d];
    }
    side->room[0] = extents[0];
    side->step = reach;
    return true;
}

/* Whether the other dimensions make one loop, forwards. */
static bool describe_batch(const Layout *in, const Layout *out, TransformPlan *plan) {
    Layout batches[] = {*out, *in};
    for (int i = 0; i < 2; i++) batches[i].shape.rank -= (int)plan->rank;
    plan->count = shape_size(&batches[0].shape);
    if (plan->count == 1) return true;
    Walk walk;
    walk_plan(&walk, (const Layout *[]){&batches[0], &batches[1]}, 2);
    plan->out.step = walk.strides[0][0] / layout_itemsize(out);
    plan->in.step = walk.strides[1][0] / layout_itemsize(in);
    return walk.rank == 1 && plan->out.step > 0 && plan->in.step > 0;
}

static bool describe(const Array *in, const Array *out, int rank, TransformPlan *plan) {
    bool from_real = dtypes[in->layout.dtype].kind == KIND_FLOAT,
         to_real = dtypes[out->layout.dtype].kind == KIND_FLOAT;
    plan->kind = from_real ? TRANSFORM_FROM_REAL : to_real ? TRANSFORM_TO_REAL : TRANSFORM_COMPLEX;
    plan->is_double = dtype_part(in->layout.dtype) == DTYPE_FLOAT64;
    plan->rank = rank;
    const Shape *whole = &(to_real ? out : in)->layout.shape;
    for (int d = 0; d < rank; d++) plan->lengths[d] = whole->extents[whole->rank - rank + d];
    uintptr_t alignment = plan->is_double ? 16 : 8;
    return ((uintptr_t)array_address(in) | (uintptr_t)array_address(out)) % alignment == 0 &&
           describe_side(&in->layout, rank, &plan->in) && describe_side(&out->layout, rank, &plan->out) &&
           describe_batch(&in->layout, &out->layout, plan);
}

/* has_transforms(a) tells whether `transform` may be called for arrays on that device. */
static int has_transforms(lua_State *L) {
    lua_pushboolean(L, has_library(L, check_array(L, 1), LIBRARY_TRANSFORMS));
    return 1;
}

/* transform(a, out, rank, is_inverse) works on the last 1 to 3 dimensions, as Transform says. One side may be real.
 * They have any layouts, and it gives false for those that the library cannot take; it takes all that are dense. */
static int transform(lua_State *L) {
    const Array *in = check_array(L, 1), *out = check_array(L, 2);
    Transform work = {.is_inverse = lua_toboolean(L, 4)};
    if (!describe(in, out, (int)luaL_checkinteger(L, 3), &work.plan)) return 0;
    const LibraryOps *libraries = array_device(in)->libraries;
    size_t bytes;
    Error error;
    if (!libraries->plan(array_device(in), &work.plan, &bytes, &error)) raise_error(L, &error);
    Array *scratch = push_scratch(L, in, DTYPE_BYTE, (int64_t)bytes);
    work.in = live_address(L, in), work.out = live_address(L, out), work.scratch = live_address(L, scratch);
    queue_library_call(L, (LibraryCall){libraries->transform, &work, sizeof work}, (const Array *[]){out, scratch, in},
                       3, work.plan.kind == TRANSFORM_TO_REAL ? 3 : 2);
    array_free(scratch);
    lua_pushboolean(L, true);
    return 1;
}

/* suits_join(out) tells whether the spectrum of a real matrix is quicker by way of fourier_join. The library goes down
 * columns of these lengths in one pass, but only a few at a time, and a halved row misaligns each piece. Two passes
 * that move whole cache lines win where memory is as fast as an H100's. */
static int suits_join(lua_State *L) {
    const Array *out = check_array(L, 1);
    int64_t rows = out->layout.shape.extents[0], size = array_size(out);
    bool is_slow = rows >= SHORTEST_JOINED && rows <= LONGEST_JOINED && size >= FEWEST_JOINED && size <= INT32_MAX;
    lua_pushboolean(L, is_slow && rows % JOIN_RADIX == 0 && out->layout.dtype == DTYPE_COMPLEX64 &&
                           layout_is_dense(&out->layout, ORDER_ROW) && array_device(out)->architecture == 90);
    return 1;
}

/* fourier_join(a, out) takes two dense matrices in row order. */
static int fourier_join(lua_State *L) {
    const Array *in = check_array(L, 1), *out = check_array(L, 2);
    const int64_t *extents = out->layout.shape.extents;
    FourierJoinParams params = {.frequencies = extents[0] / JOIN_RADIX, .columns = extents[1]};
    Error error;
    RUN_OR_RAISE(L, builtin_specialize(out, "lib/fourier_join.cuh", &error, "%s", ""),
                 covering(params.frequencies * params.columns, JOIN_THREADS), JOIN_THREADS, params, &error,
                 BIND(params.in, in), BIND(params.out, out));
    return 0;
}

/* ---- By kernels, along the middle of three dimensions ---- */

static DeviceKernel *kernel_for(const Array *array, const char *name, Error *error) {
    return builtin_named(array, "lib/fourier.cuh", name, error, "typedef %s Element;", array_type_name(array));
}

/* fourier_pass(a, out, sign, done, radix) */
static int fourier_pass(lua_State *L) {
    const Array *in = check_array(L, 1), *out = check_array(L, 2);
    const int64_t *extents = out->layout.shape.extents;
    FourierPassParams params = {.size = array_size(out), .length = extents[1], .inner = extents[2]};
    params.sign = luaL_checknumber(L, 3);
    params.done = luaL_checkinteger(L, 4);
    params.radix = luaL_checkinteger(L, 5);
    Error error;
    RUN_OR_RAISE(L, kernel_for(out, NULL, &error), covering(params.size, FOURIER_THREADS), FOURIER_THREADS, params,
                 &error, BIND(params.in, in), BIND(params.out, out));
    return 0;
}

/* fourier_chirp(a, out, sign, period, scale) gives the filter if `a` is nil. */
static int fourier_chirp(lua_State *L) {
    const Array *out = check_array(L, 2), *in = lua_isnil(L, 1) ? out : check_array(L, 1);
    const int64_t *extents = out->layout.shape.extents;
    FourierChirpParams params = {.size = array_size(out), .length = extents[1], .inner = extents[2]};
    params.in_length = in->layout.shape.extents[1];
    params.is_filter = lua_isnil(L, 1);
    params.sign = luaL_checknumber(L, 3);
    params.period = luaL_checkinteger(L, 4);
    params.scale = luaL_checknumber(L, 5);
    Error error;
    RUN_OR_RAISE(L, kernel_for(out, "chirp", &error), covering(params.size, FOURIER_THREADS), FOURIER_THREADS, params,
                 &error, BIND(params.in, in), BIND(params.out, out));
    return 0;
}

OPEN_OPERATIONS(fourier) {
    static const char *const names[] = {"fft", "ifft", "rfft", "irfft"};
    static const luaL_Reg functions[] = {{"has_transforms", has_transforms},
                                         {"transform", transform},
                                         {"suits_join", suits_join},
                                         {"fourier_join", fourier_join},
                                         {"fourier_pass", fourier_pass},
                                         {"fourier_chirp", fourier_chirp},
                                         {0}};
    add_functions(L, INTERNAL_TABLE, functions);
    for (size_t i = 0; i < COUNT_OF(names); i++) add_lua_operation(L, "algorithms.fourier", names[i]);
}
