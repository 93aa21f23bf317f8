// The element-wise engine's three kernels, of which LOOP picks one. The text that includes this defines:
//   Out, OUT_SOURCE  the result's element type, and how it lies
//   INPUTS(X)        X(number, type, source) for each input, numbered from 1; the sources are below
//   formula          a function of the inputs, then the status word
//   Offset           int32, or int64 where some count or offset needs it
//   RANK             the number of dimensions, of which 0 is the result's fastest: along a row
//   PACK             elements in one access
//   MAP_CHANNELS     the length of dimension 0, if the flat kernel is to treat it as the channels of a pixel; or 0
//   WHOLE_PACKS      whether a row is a whole number of packs; with channels, a row of pixels
//   MAP_THREADS      in a block of the flat kernel
//   DEPTH            packs that a thread has in flight for each array
//   ACROSS, DOWN     the sides of a tile
#pragma once

#include "lib/loops.cuh"

#define LOOP_FLAT 0
#define LOOP_ROWS 1
#define LOOP_TILES 2

// How the elements of a pack lie in an operand.
typedef enum OperandSource {
    SOURCE_PACKED,     // side by side, and aligned
    SOURCE_STEPPED,    // anywhere
    SOURCE_REPEATED,   // all in one place
    SOURCE_CHANNELS,   // the same for each pixel of a row
    SOURCE_TRANSPOSED, // side by side down dimension 1, and so read through a tile
    SOURCE_NUMBER,     // in the parameter itself
    SOURCE_POSITION,   // nowhere: the value is the offset that a stepped one would be read at
    SOURCE_COUNTER,    // a position that goes up by one through each pack, from a multiple of the pack's length
} OperandSource;

enum { FLAT_THREADS = 128, TILE_THREADS = 256 };

// The parameters are a MapLoops, and a MapOperand for the result and each input. The host passes each of them only as
// far as the kernel's RANK.
typedef struct MapLoops {
    ArrayOut status;
    int64 columns, rows;           // the lengths of dimensions 0 and 1; in the flat kernel, `columns` counts all
    MapDivisor divisors[MAP_RANK]; // in the other kernels, the first two count blocks
} MapLoops;

#ifdef __CUDACC__

template <class T, int SOURCE> struct Operand : MapOperand {};

struct Params : MapLoops {
    Operand<Out, OUT_SOURCE> result;
#define X(i, T, source) Operand<T, source> in##i;
    INPUTS(X)
#undef X
};

// ---- Finding elements ----

struct Index {
    Offset at[RANK];
};

// The digits of n from dimension FIRST on, where each dimension has its own base.
template <int FIRST = 0> __device__ __forceinline__ Index locate(const Params &p, Offset n) {
    Index index = {};
#pragma unroll
    for (int d = FIRST; d + 1 < RANK; d++) {
        Offset rest = quotient(n, p.divisors[d]);
        index.at[d] = n - rest * Offset(p.divisors[d].extent);
        n = rest;
    }
    index.at[RANK - 1] = n;
    return index;
}

// The indices of a pack's elements, counted from `origin`. The compiler drops those that no operand asks for.
template <int N> struct Places {
    Index origin, of[N];
};

template <int N> __device__ __forceinline__ Places<N> along_row(Index first) {
    Places<N> places = {};
#pragma unroll
    for (int k = 0; k < N; k++) {
        places.of[k] = first;
        places.of[k].at[0] += k;
    }
    return places;
}

template <class T, int SOURCE>
__device__ __forceinline__ Offset offset_of(const Operand<T, SOURCE> &operand, Index index) {
    Offset step = SOURCE == SOURCE_PACKED     ? sizeof(T)
                  : SOURCE == SOURCE_COUNTER  ? 1
                  : SOURCE == SOURCE_REPEATED ? 0
                                              : operand.strides[0];
    Offset offset = index.at[0] * step;
#pragma unroll
    for (int d = SOURCE == SOURCE_CHANNELS ? 2 : 1; d < RANK; d++) offset += index.at[d] * Offset(operand.strides[d]);
    return offset;
}

// ---- Moving them ----

template <class T> __device__ __forceinline__ void read(T &element, const char *address) {
    element = *(const T *)address;
}

// An input of pointers gives the expression the address itself.
template <class T> __device__ __forceinline__ void read(const T *&element, const char *address) {
    element = (const T *)address;
}

// The mask on a counter changes nothing, but lets the compiler see which channel of a pixel each element is.
template <int N, class T, int SOURCE>
__device__ __forceinline__ Pack<T, N> fetch(const Operand<T, SOURCE> &operand, const Places<N> &places) {
    Offset origin = offset_of(operand, places.origin), first = origin + offset_of(operand, places.of[0]);
    if constexpr (SOURCE == SOURCE_PACKED) {
        return *operand.in.template at<Pack<T, N>>(first);
    } else {
        Pack<T, N> pack;
#pragma unroll
        for (int k = 0; k < N; k++) {
            if constexpr (SOURCE == SOURCE_NUMBER) memcpy(&pack.at[k], operand.number, sizeof(T));
            else if constexpr (SOURCE == SOURCE_COUNTER) pack.at[k] = (first & -N) + k;
            else if constexpr (SOURCE == SOURCE_POSITION) pack.at[k] = origin + offset_of(operand, places.of[k]);
            else if constexpr (SOURCE == SOURCE_REPEATED) read(pack.at[k], operand.in.at() + first);
            else read(pack.at[k], operand.in.at(origin) + offset_of(operand, places.of[k]));
        }
        return pack;
    }
}

template <int N> struct Inputs {
#define X(i, T, source) Pack<T, N> in##i;
    INPUTS(X)
#undef X
};

template <int N> __device__ __forceinline__ Pack<Out, N> apply(const Params &p, const Inputs<N> &inputs) {
    Pack<Out, N> results;
#pragma unroll
    for (int k = 0; k < N; k++) {
#define X(i, T, source) widen(inputs.in##i.at[k]),
        results.at[k] = formula(INPUTS(X) p.status.at<unsigned>());
#undef X
    }
    return results;
}

template <int N> __device__ __forceinline__ void store(const Params &p, Index first, Pack<Out, N> results) {
    *p.result.out.at<Pack<Out, N>>(offset_of(p.result, first)) = results;
}

#if LOOP == LOOP_FLAT

// ---- The flat kernel ----
// It numbers the result's elements as they lie in memory, and gives each thread packs of them, wherever rows end. So in
// an RGB image times three weights, the image moves 16 bytes at a time, and only the weights are looked up singly.

#if MAP_CHANNELS

// The places of a thread's pack number d. A block is a whole number of pixels wide, so all of a thread's packs start at
// the same channel, and their elements lie alike from the pack's first pixel. The compiler works that out only once.
template <int N> __device__ __forceinline__ Places<N> places_of(const Params &p, Offset first_pack, int d) {
    typedef Choice<sizeof(Offset) == 4, uint32, uint64>::Type Count;
    Count n = first_pack * N;
    Offset pixel = n / MAP_CHANNELS + d * (MAP_THREADS * N / MAP_CHANNELS);
    Places<N> places = {};
    if (WHOLE_PACKS) places.origin = locate<1>(p, pixel);
#pragma unroll
    for (int k = 0; k < N; k++) {
        int channel = n % MAP_CHANNELS + k % MAP_CHANNELS;
        bool wraps = k % MAP_CHANNELS > 0 && channel >= MAP_CHANNELS;
        int further = k / MAP_CHANNELS + wraps;
        if (WHOLE_PACKS)
            places.of[k].at[1] = further;
        else
            places.of[k] = locate<1>(p, pixel + further);
        places.of[k].at[0] = wraps ? channel - MAP_CHANNELS : channel;
    }
    return places;
}

#else

template <int N> __device__ __forceinline__ Places<N> places_of(const Params &p, Offset first_pack, int d) {
    Offset n = (first_pack + d * MAP_THREADS) * N;
    Places<N> places = along_row<N>(locate(p, n));
#pragma unroll
    for (int k = 1; k < N && !WHOLE_PACKS; k++) places.of[k] = locate(p, n + k);
    return places;
}

#endif

// Does COUNT packs of N elements, a block's width apart. It loads all before it stores any, so that the loads overlap.
template <int N, int COUNT> __device__ __forceinline__ void process(const Params &p, Offset first_pack) {
    Inputs<N> inputs[COUNT];
    Pack<Out, N> results[COUNT];
    Index firsts[COUNT];
#pragma unroll
    for (int d = 0; d < COUNT; d++) {
        Places<N> places = places_of<N>(p, first_pack, d);
#pragma unroll
        for (int r = 0; r < RANK; r++) firsts[d].at[r] = places.origin.at[r] + places.of[0].at[r];
#define X(i, T, source) inputs[d].in##i = fetch(p.in##i, places);
        INPUTS(X)
#undef X
    }
#pragma unroll
    for (int d = 0; d < COUNT; d++) results[d] = apply(p, inputs[d]);
#pragma unroll
    for (int d = 0; d < COUNT; d++) store(p, firsts[d], results[d]);
}

// Only the last block can be partial, and it goes element by element.
extern "C" __global__ void __launch_bounds__(MAP_THREADS) run(const Params p) {
    constexpr int BLOCK_PACKS = MAP_THREADS * DEPTH;
    Offset first = Offset(blockIdx.x) * BLOCK_PACKS, count = p.columns;
    if (PACK * DEPTH > 1 && count - first * PACK >= BLOCK_PACKS * PACK)
        return process<PACK, DEPTH>(p, first + threadIdx.x);
#pragma unroll 1
    for (Offset n = first * PACK + threadIdx.x; n < min(count, (first + BLOCK_PACKS) * PACK); n += MAP_THREADS)
        process<1, 1>(p, n);
}

#elif LOOP == LOOP_ROWS

// ---- The row kernel ----
// Each row starts aligned, but ends in part of a pack, as in a pitched image of odd width. So packs are counted from
// the start of their row, and its last few elements go singly. A block has a stretch of blockDim.y rows.

template <int N> __device__ __forceinline__ Index index_of_pack(Index row, Offset pack) {
    row.at[0] = pack * N;
    return row;
}

// Does COUNT packs of N elements, a block's width apart. It loads all before it stores any, so that the loads overlap.
template <int N, int COUNT> __device__ __forceinline__ void process(const Params &p, Index row, Offset first_pack) {
    Inputs<N> inputs[COUNT];
#pragma unroll
    for (int d = 0; d < COUNT; d++) {
        Places<N> places = along_row<N>(index_of_pack<N>(row, first_pack + d * blockDim.x));
#define X(i, T, source) inputs[d].in##i = fetch(p.in##i, places);
        INPUTS(X)
#undef X
    }
#pragma unroll
    for (int d = 0; d < COUNT; d++) store(p, index_of_pack<N>(row, first_pack + d * blockDim.x), apply(p, inputs[d]));
}

extern "C" __global__ void __launch_bounds__(FLAT_THREADS) run(const Params p) {
    Index row = locate(p, blockIdx.x);
    row.at[1] = row.at[1] * blockDim.y + threadIdx.y;
    if (row.at[1] >= p.rows) return;
    Offset width = blockDim.x, columns = p.columns, packs = uint64(p.columns) / PACK;
    Offset start = row.at[0] * width * DEPTH, first = start + threadIdx.x;
    if (first + (DEPTH - 1) * width < packs) {
        process<PACK, DEPTH>(p, row, first);
    } else {
#pragma unroll 1
        for (Offset at = first; at < packs; at += width) process<PACK, 1>(p, row, at);
    }
    if (start + DEPTH * width <= packs) return;
    // What is left of the row goes to the block's last threads, which are the likeliest to have had no pack.
#pragma unroll 1
    for (Offset at = packs * PACK + (width - 1 - threadIdx.x); at < columns; at += width) process<1, 1>(p, row, at);
}

#else

// ---- The tiled kernel ----
// One input lies across the result. A block reads a tile of it down its columns into shared memory, and then works
// along the rows, so that both sides see consecutive addresses. A tile may be low and wide: 3 x 1024 parts the channels
// of an image.

struct Window {
    Index corner;
    int columns, rows; // of the tile, as far as it is within the arrays
};

constexpr unsigned TILE_STEP = TILE_THREADS * PACK, TILE_PACKS = (ACROSS * DOWN + TILE_STEP - 1) / TILE_STEP;

// Calls visit(d, x, y) for this thread's packs that are within the window, where d counts them. Neighbouring threads go
// along the rows, or else down the columns.
template <bool ALONG_ROWS, class Visit> __device__ __forceinline__ void each_pack(const Window &window, Visit visit) {
    constexpr unsigned LINE = ALONG_ROWS ? ACROSS : DOWN;
#pragma unroll
    for (unsigned d = 0; d < TILE_PACKS; d++) {
        // The first form lets the compiler see that a thread stays at one place in each line.
        unsigned own = threadIdx.x * PACK, at = d * TILE_STEP + own;
        int line = TILE_STEP % LINE == 0 ? d * TILE_STEP / LINE + own / LINE : at / LINE;
        int place = TILE_STEP % LINE == 0 ? own % LINE : at % LINE;
        int x = ALONG_ROWS ? place : line, y = ALONG_ROWS ? line : place;
        if (x < window.columns && y < window.rows) visit(d, x, y);
    }
}

__device__ __forceinline__ Index index_at(const Window &window, int x, int y) {
    Index index = window.corner;
    index.at[0] += x;
    index.at[1] += y;
    return index;
}

// Multiplying in 64 bits takes fewer instructions, but more registers. That pays where elements move singly.
template <class Byte> __device__ __forceinline__ Byte *lines_on(Byte *first, int lines, Offset stride) {
    return first + Choice<PACK == 1, int64, Offset>::Type(lines) * stride;
}

// A thread's share of one input. All of it is loaded before any is used, so that the loads overlap.
template <class T, int SOURCE> struct Tile {
    Pack<T, PACK> packs[TILE_PACKS] = {};

    __device__ __forceinline__ void load(const Operand<T, SOURCE> &operand, const Window &window) {
        each_pack<true>(window, [&](int d, int x, int y) {
            packs[d] = fetch(operand, along_row<PACK>(index_at(window, x, y)));
        });
    }
    __device__ __forceinline__ void share(const Window &) {}
    __device__ __forceinline__ Pack<T, PACK> get(int d, int, int) {
        return packs[d];
    }
};

template <class T> struct Tile<T, SOURCE_TRANSPOSED> {
    // A gap after every PACK columns spreads a row's packs over the banks. In a low tile, where a pack may run on from
    // one column to the next, it only makes the pitch odd.
    static constexpr int GAP = DOWN >= 32 ? (sizeof(T) < 4 ? 4 / sizeof(T) : 1) : PACK == 1 && DOWN % 2 == 0;
    typedef typename Choice<PACK == 1, T, uint32>::Type Word;
    Word words[TILE_PACKS] = {};

    static __device__ __forceinline__ T *cell(int x, int y) {
        alignas(16) __shared__ T cells[ACROSS * DOWN + ACROSS / PACK * GAP];
        return &cells[x * DOWN + int(unsigned(x) / PACK) * GAP + y];
    }
    __device__ __forceinline__ void load(const Operand<T, SOURCE_TRANSPOSED> &operand, const Window &window) {
        const char *corner = operand.in.at(offset_of(operand, window.corner));
        each_pack<false>(window, [&](int d, int x, int y) {
            words[d] = *(const Word *)lines_on(corner + y * int(sizeof(T)), x, operand.strides[0]);
        });
    }
    __device__ __forceinline__ void share(const Window &window) {
        each_pack<false>(window, [&](int d, int x, int y) { *(Word *)cell(x, y) = words[d]; });
    }
    __device__ __forceinline__ Pack<T, PACK> get(int, int x, int y) {
        Pack<T, PACK> pack;
#pragma unroll
        for (int k = 0; k < PACK; k++) pack.at[k] = cell(x, y)[k * DOWN];
        return pack;
    }
};

__device__ __forceinline__ void process(const Params &p, const Window &window) {
#define X(i, T, source)      \
    Tile<T, source> tile##i; \
    tile##i.load(p.in##i, window);
    INPUTS(X)
#undef X
#define X(i, T, source) tile##i.share(window);
    INPUTS(X)
#undef X
    __syncthreads();
    each_pack<true>(window, [&](int d, int x, int y) {
        char *out = lines_on(p.result.out.at(offset_of(p.result, index_at(window, x, 0))), y, p.result.strides[1]);
#define X(i, T, source) tile##i.get(d, x, y),
        *(Pack<Out, PACK> *)out = apply(p, Inputs<PACK>{INPUTS(X)});
#undef X
    });
}

// The larger tiles of bytes would take so many registers that a multiprocessor held only two blocks.
#if ACROSS * DOWN > 64 * 64
#define TILE_BOUNDS __launch_bounds__(TILE_THREADS, 4)
#else
#define TILE_BOUNDS __launch_bounds__(TILE_THREADS)
#endif

// Most tiles are whole. They have their own copy of the code, in which constant sides leave no element to be tested.
extern "C" __global__ void TILE_BOUNDS run(const Params p) {
    __builtin_assume(threadIdx.x < TILE_THREADS);
    Index corner = locate(p, blockIdx.x);
    int columns = min(p.columns - (corner.at[0] *= ACROSS), int64(ACROSS));
    int rows = min(p.rows - (corner.at[1] *= DOWN), int64(DOWN));
    if (columns == ACROSS && rows == DOWN)
        process(p, {corner, ACROSS, DOWN});
    else
        process(p, {corner, columns, rows});
}

#endif
#endif
