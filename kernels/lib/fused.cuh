// The kernel of cuda.fuse: element-wise steps and reductions over one domain of rows, with any number of results.
//
// A fold is a reduction, and a row is the elements that it combines; without any, the whole domain is one row. The
// threads that share a row are its lanes, from 1 to a whole block of them. They go through it in chunks, of which each
// thread holds CELLS elements in registers. A cell is all the values that belong to one element.
//
// A step that needs a fold's result belongs to the next stage, which is another pass over the row. Softmax has three:
// the maximum; the exponentials and their sum; the quotients. Each stage starts on the chunk that the last one ended
// on, which is still in registers, and runs the other way. So a row of one chunk is read once. The other chunks of a
// longer row are read again, the latest first since the cache is likeliest to have those, and go through the earlier
// stages' steps again.
//
// In the general kernel, lengths, strides, alignment and the number of lanes are all parameters, so that it serves rows
// of 8 (two threads each) and of 50,000 (a block each). It spends many instructions on finding its way. A tuned kernel
// is this same text with some of those as constants, and with only the cells and threads that its rows need. Each
// thread has the same elements in both, so they give the same bits.
//
// The text that includes this defines Offset, RANK, Element and PAIRS, and:
//   COLUMN_RANK   how many of the loops run along a row; the others count rows
//   OPERANDS      the number of arrays and numbers among the parameters
//   STAGES        passes over a row; only with 1 can several blocks share a row
//   PACK, CELLS   elements in one access, and of a chunk for one thread
//   THREADS       the most in a block
//   REGISTERS     the most for a thread
//   ACROSS        whether neighbours in memory belong to different rows
//   TUNED         whether this is a tuned kernel. In the general one, the next three are 0 or empty
//   SURE_CELLS    that every lane of a row has, in every chunk
//   ALL_PACKED    whether every chunk moves in packs
//   CONSTANTS     assignments to the fields of `p` that are the same in all of this kernel's launches
// and these lists, in which `v` names a value and T is the type that it is stored in:
//   NUMBERS, ROW_LOADS(X)    X(v, T, operand)
//   LOADS(X)                 X(v, T, operand, stage, is_repeated); a repeated array stands still along the first loop
//   ROW_STEPS(X)             X(v, T, stage, expression), which sees `row`
//   STEPS(X, QUOTIENT)       the same with `cell` too, or QUOTIENT(v, T, stage, a cell's float, the row's float)
//   FOLDS(X)                 X(v, T, stage, Rule, input, operand of its ddof, slot among the partial totals)
//   LIVES(X)                 X(v, first, last): the stages that make and last use a cell's value
//   STORES, ROW_STORES(X)    X(value, T, operand)
#pragma once

#include "lib/loops.cuh"

enum { FUSED_TOTAL_BYTES = 32 }; // room for the Total of any rule

// The parameters are these, as far as RANK, and then each MapOperand.
typedef struct FusedLoops {
    ArrayOut status;
    ArrayOut partials;   // totals by slot, row and part, where several blocks share a row that is folded
    int64 partial_count; // of a row; not 0 in the second launch, which joins those instead of reading elements
    int64 rows, columns, chunks;
    double length, reciprocal; // `columns`, and 1 over that
    int64 lane_bits; // a row has 2 ^ lane_bits lanes
    int64 is_aligned; // every array can be moved in packs
    MapDivisor parts; // blocks that share a row, each taking every `parts`th chunk
    MapDivisor divisors[MAP_RANK];
} FusedLoops;

#ifdef __CUDACC__

// A fused kernel has few instructions to spare. Where doubles are fast, a float is added to a double in two of them,
// and to a pair of floats in seven.
#if __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
#undef PAIRS
#define PAIRS 0
#endif

#include "lib/reduce_rules.cuh"

struct Params : FusedLoops {
    MapOperand operands[OPERANDS];
};

template <class T> using Widened = decltype(widen(T()));

// The values that a whole row shares, and those of one element. The compiler keeps only what is still needed.
#define X(v, T, ...) Widened<T> v;
struct Row {
    NUMBERS(X) ROW_LOADS(X) ROW_STEPS(X) FOLDS(X)
};
struct Cell {
    LOADS(X) STEPS(X, X)
};
#undef X

#include "lib/fused_access.cuh"

// ---- Steps ----

template <int STAGE, int N> __device__ __forceinline__ void step_cells(const Row &row, Cell *cells, unsigned *status) {
#define X(v, T, stage, ...)                             \
    if constexpr (stage == STAGE)                       \
        _Pragma("unroll") for (int k = 0; k < N; k++) { \
            Cell &cell = cells[k];                      \
            cell.v = __VA_ARGS__;                       \
        }
#define QUOTIENT(v, T, stage, dividend, divisor)                                                \
    if constexpr (stage == STAGE) {                                                             \
        float values[N];                                                                        \
        _Pragma("unroll") for (int k = 0; k < N; k++) values[k] = cells[k].dividend;            \
        divide_all(values, row.divisor);                                                        \
        _Pragma("unroll") for (int k = 0; k < N; k++) cells[k].v = widen(narrow<T>(values[k])); \
    }
    STEPS(X, QUOTIENT)
#undef QUOTIENT
#undef X
}

template <int STAGE> __device__ __forceinline__ void step_row(Row &row, unsigned *status) {
#define X(v, T, stage, ...) \
    if constexpr (stage == STAGE) row.v = __VA_ARGS__;
    ROW_STEPS(X)
#undef X
}

// ---- Between stages ----
// The compiler cannot see in which order the stages come, and would give each value that outlasts its stage registers
// of its own for the whole kernel. So all stages hand their values on through the same few words.

template <class T> constexpr int WORDS_OF = (sizeof(T) + 3) / 4;

// The most words that a cell carries out of stage `from` or a later one; at least 1, since no array can be empty.
__device__ constexpr int most_carried(int from) {
#define X(v, first, last) +(first <= from && from < last ? WORDS_OF<decltype(Cell::v)> : 0)
    int words = 0 LIVES(X), later = from + 1 < STAGES ? most_carried(from + 1) : 1;
#undef X
    return words > later ? words : later;
}

struct Carried {
    uint32 words[CELLS][most_carried(0)];
};

// Moves the values that outlast stage FROM into the words, or back out of them. Zeroing the other words frees them.
template <int FROM, bool INTO_WORDS> __device__ __forceinline__ void carry(Cell *cells, Carried &carried) {
    if constexpr (INTO_WORDS) carried = {};
#pragma unroll
    for (int j = 0; j < CELLS; j++) {
        uint32 *word = carried.words[j];
#define X(v, first, last)                               \
    if constexpr (first <= FROM && FROM < last) {       \
        if constexpr (INTO_WORDS)                       \
            memcpy(word, &cells[j].v, sizeof(Cell::v)); \
        else                                            \
            memcpy(&cells[j].v, word, sizeof(Cell::v)); \
        word += WORDS_OF<decltype(Cell::v)>;            \
    }
        LIVES(X)
#undef X
    }
}

// Takes a thread's packs through a stage. Arrays that only later stages read, such as a norm's weights, are loaded a
// pack at a time, which saves registers. All results are stored in the last stage.
template <int STAGE>
__device__ __forceinline__ void advance(const Params &p, const Seat &seat, const Share &share, const Row &row,
                                        Cell *cells) {
#pragma unroll
    for (int first = 0; first < CELLS; first += PACK) {
        if (first > 0 && !share.has(first)) continue;
        if constexpr (STAGE > 0) load<STAGE, PACK>(p, seat, share, first, cells);
        step_cells<STAGE, PACK>(row, cells + first, p.status.at<unsigned>());
#define X(value, T, operand)                               \
    if constexpr (STAGE == STAGES - 1) {                   \
        Pack<T, PACK> pack;                                \
        _Pragma("unroll") for (int k = 0; k < PACK; k++) { \
            const Cell &cell = cells[first + k];           \
            pack.at[k] = narrow<T>(value);                 \
        }                                                  \
        store(p, operand, seat, share, first, pack);       \
    }
        STORES(X)
#undef X
    }
}

// The row's first element, from which a variance measures the others.
template <int STAGE> __device__ __forceinline__ Cell first_cell(const Params &p, const Seat &seat, const Row &row) {
    Cell cell = {};
    if constexpr (STAGE > 0) cell = first_cell<STAGE - 1>(p, seat, row);
    load_by<STAGE, 1, 1>(p, seat, Share{}, 0, &cell);
    step_cells<STAGE, 1>(row, &cell, p.status.at<unsigned>());
    return cell;
}

#include "lib/fused_folds.cuh"

// ---- The kernel ----
// In the general kernel the stage is a variable, so that there is one copy of each stage's code, both for its own pass
// and for a later pass that has had to load a chunk again. Compiling takes half as long.

// Takes a chunk through the stages up to `stage`: all of them if it `is_fresh` from memory, or else only that one.
template <int STAGE = 0>
__device__ __forceinline__ void work_on_chunk(const Params &p, const Seat &seat, const Share &share, const Row &row,
                                              Carried &carried, Totals &totals, int stage, bool is_fresh) {
    if (is_fresh || stage == STAGE) {
        Cell cells[CELLS] = {};
        if constexpr (STAGE == 0)
            load<0, CELLS>(p, seat, share, 0, cells);
        else
            carry<STAGE - 1, false>(cells, carried);
        advance<STAGE>(p, seat, share, row, cells);
        carry<STAGE, true>(cells, carried);
        if (stage == STAGE) return absorb<STAGE>(totals, p, seat, share, row, cells);
    }
    if constexpr (STAGE + 1 < STAGES) work_on_chunk<STAGE + 1>(p, seat, share, row, carried, totals, stage, is_fresh);
}

// Odd stages go backwards, so the first turn of a later stage finds its chunk `carried`. Without folds, a block has one
// chunk. Threads past the end of the row skip a chunk, so there can be no barrier here.
__device__ __forceinline__ void pass_over_row(const Params &p, const Seat &seat, const Row &row, Carried &carried,
                                              Totals &totals, int stage) {
    Offset chunks = p.chunks, turn = seat.part;
#pragma unroll 1
    do {
        Share share = share_of(p, seat, stage % 2 ? chunks - 1 - turn : turn);
        if (SURE_CELLS == 0 && share.count <= 0) continue;
        if (TUNED && STAGES == 1 && SURE_CELLS == 0 && share.count == CELLS) {
            share.sure = CELLS; // most chunks are whole, and they have a copy of the code without the tests
            work_on_chunk(p, seat, share, row, carried, totals, stage, true);
        } else {
            work_on_chunk(p, seat, share, row, carried, totals, stage, stage == 0 || turn > 0);
        }
    } while (FOLD_COUNT > 0 && (turn += STAGES > 1 ? 1 : Offset(p.parts.extent)) < chunks);
}

// Joins a stage's totals, and computes what the row has from then on.
template <int STAGE = 0>
__device__ __forceinline__ void end_stage(const Params &p, const Seat &seat, Row &row, Totals &totals, int stage) {
    if (stage == STAGE) {
        join_totals<STAGE>(totals, seat);
        if (STAGES == 1 && p.parts.extent > 1) return write_partials(p, seat, totals);
        finish_folds<STAGE>(p, totals, row);
        step_row<STAGE + 1>(row, p.status.at<unsigned>());
    } else if constexpr (STAGE + 1 < STAGES) {
        end_stage<STAGE + 1>(p, seat, row, totals, stage);
    }
}

// On one multiprocessor, which has 65,536 registers. That of compute capability 7.5 has room for only 1024 threads.
constexpr int BLOCKS = (__CUDA_ARCH__ == 750 ? 1024 : 65536 / REGISTERS) / THREADS;

// threadIdx.x runs along memory: it is the lane, or with ACROSS the row. A group is the rows that share a block.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) run(Params p) {
    CONSTANTS;
    __builtin_assume(threadIdx.x < THREADS);
    Offset group = STAGES == 1 ? quotient(blockIdx.x, p.parts) : blockIdx.x;
    Seat seat;
    seat.part = STAGES == 1 ? blockIdx.x - group * Offset(p.parts.extent) : 0;
    seat.row = FOLD_COUNT == 0 ? 0 : ACROSS ? group * blockDim.x + threadIdx.x : group * blockDim.y + threadIdx.y;
    seat.lane = ACROSS ? threadIdx.y : threadIdx.x;
    seat.lane_bits = int(p.lane_bits);
    seat.has_row = FOLD_COUNT == 0 || seat.row < Offset(p.rows);
    if (!seat.has_row) seat.row = p.rows - 1;
    Row row = {};
    Carried carried = {};
#define X(v, T, operand) row.v = widen(number<T>(p, operand));
    NUMBERS(X)
#undef X
#define X(v, T, operand) row.v = widen(Cursor(p, operand, seat.row).at<T>());
    ROW_LOADS(X)
#undef X
    step_row<0>(row, p.status.at<unsigned>());
#pragma unroll(TUNED ? STAGES : 1)
    for (int stage = 0; stage < STAGES; stage++) {
        Totals totals = no_totals();
        if (STAGES == 1 && FOLD_COUNT > 0 && p.partial_count > 0)
            read_partials(p, seat, totals);
        else
            pass_over_row(p, seat, row, carried, totals, stage);
        end_stage(p, seat, row, totals, stage);
    }
    if (seat.lane > 0 || !seat.has_row || p.parts.extent > 1) return;
#define X(value, T, operand) Cursor(p, operand, seat.row).at<T>() = narrow<T>(value);
    ROW_STORES(X)
#undef X
}

#endif
