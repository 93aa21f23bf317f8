// One pass of a reduction: it folds one dimension into gridDim.y totals for each output. Which thread joins what, and
// in which order, follows from the geometry alone, so a result is the same on every run. The including text defines:
//   Element, Out  the array's type and the result's
//   RULE          one of those in reduce_rules.cuh
//   PARTIAL       whether the pass reads an earlier one's totals instead of elements
//   ACROSS        whether neighbours in memory belong to different outputs
//   CHANNELS      if not ACROSS, outputs whose elements take turns along the folded dimension, as in a row of pixels
//   PACK          elements in one access, for each channel
//   DEPTH         accesses that a thread has in flight
//   PAIRS         whether floats are added as pairs of floats, and not as doubles
#pragma once

#include "lib/reduce_rules.cuh"

typedef RULE Rule;
typedef Rule::Total Total;
typedef Choice<PARTIAL, Total, Element>::Type In;

constexpr int OUTPUTS = ACROSS ? PACK : CHANNELS; // of a thread

__device__ __forceinline__ ReduceLoop locate(const ReduceParams &p, uint64 rest) {
    ReduceLoop at = {};
#pragma unroll
    for (int d = 0; d < REDUCE_MOST_KEPT; d++) {
        if (d == p.kept_rank) break;
        int64 index = rest;
        if (d + 1 < p.kept_rank) {
            rest /= uint64(p.kept[d].extent);
            index -= rest * p.kept[d].extent;
        }
        at.in += index * p.kept[d].in;
        at.out += index * p.kept[d].out;
        at.position += index * p.kept[d].position;
        at.origin += index * p.kept[d].origin;
    }
    return at;
}

// The share of one output's accesses that falls to a thread: every `step`th, from `first`.
struct Share {
    int first, step;
};

// `count` accesses of N elements for each channel, `stride` bytes apart.
struct Run {
    const char *in;
    int64 count, stride;
    int64 position, access_positions, element_positions;
};

// A thread's outputs so far.
struct Progress {
    Total totals[OUTPUTS];
    Value origins[OUTPUTS];
};

template <class Batch> __device__ __forceinline__ void absorb(Total &total, const Batch &batch) {
    if constexpr (PARTIAL)
        batch.each([&](auto other, int) { total = Rule::join(total, other); });
    else
        total = Rule::join(total, Rule::of(batch));
}

template <int N, int AHEAD> __device__ __forceinline__ void fold(Progress &progress, const Run &run, Share share) {
    typedef Words<In, N * CHANNELS> Loaded;
    int64 leap = share.step * run.stride;
    const char *in = run.in + share.first * run.stride;
#pragma unroll 1
    for (int64 at = share.first; at < run.count; at += AHEAD * share.step) {
        Loaded loaded[AHEAD] = {};
        int count = 0, left = min(run.count - at, int64(1 << 30));
#pragma unroll
        for (int d = 0; d < AHEAD; d++, in += leap) {
            if (d * share.step >= left) continue;
            loaded[d] = *(const Loaded *)in;
            count = d + 1;
        }
#pragma unroll
        for (int output = 0; output < OUTPUTS; output++) {
            int64 position = run.position + at * run.access_positions + (ACROSS ? output * run.element_positions : 0);
            Batch<Loaded, ACROSS ? 1 : N, AHEAD, CHANNELS> batch = {
                loaded, count, output, position, share.step * run.access_positions, run.element_positions,
                progress.origins[output]};
            absorb(progress.totals[output], batch);
        }
    }
}

// A row of consecutive elements is single ones up to an aligned address, then packs, then single ones again. A row with
// several channels starts aligned.
template <int N> __device__ __forceinline__ void fold_row(Progress &progress, const Run &row, Share share) {
    constexpr int64 SIZE = sizeof(In) * CHANNELS;
    int64 head = CHANNELS > 1 ? 0 : min(int64((0 - uint64(row.in)) % sizeof(Pack<In, N>) / SIZE), row.count);
    int64 packs = uint64(row.count - head) / N, tail = head + packs * N, next = row.access_positions;
    Run middle = {row.in + head * SIZE, packs, N * SIZE, row.position + head * next, N * next, next};
    fold<N, DEPTH>(progress, middle, share);
    if (packs * N == row.count) return;
    fold<1, 1>(progress, {row.in, head, SIZE, row.position, next}, share);
    fold<1, 1>(progress, {row.in + tail * SIZE, row.count - tail, SIZE, row.position + tail * next, next}, share);
}

// The lanes of a slot, whose number is a power of two, halve their totals until lane 0 has them all.
__device__ __forceinline__ void join_lanes(Total *totals, unsigned lane, unsigned lanes) {
    __shared__ Total shared[OUTPUTS][REDUCE_THREADS];
    unsigned thread = threadIdx.y * blockDim.x + threadIdx.x, apart = ACROSS ? blockDim.x : 1;
#pragma unroll 1
    for (unsigned half = lanes / 2; half > 0; half /= 2) {
        if (lane >= half && lane < 2 * half)
#pragma unroll
            for (int k = 0; k < OUTPUTS; k++) shared[k][thread] = totals[k];
        __syncthreads();
        if (lane < half)
#pragma unroll
            for (int k = 0; k < OUTPUTS; k++) totals[k] = Rule::join(totals[k], shared[k][thread + half * apart]);
    }
}

// A slot is the threads of a block that share outputs, and a lane is one of them. x runs along memory.
// With a small total, three blocks can share a multiprocessor, but the assembler may just miss that. 0 leaves it free.
constexpr int BLOCKS = sizeof(Total) * OUTPUTS <= 4 && sizeof(In) == 4 ? 3 : 0;

extern "C" __global__ void __launch_bounds__(REDUCE_THREADS, BLOCKS) run(const ReduceParams p) {
    unsigned lane = ACROSS ? threadIdx.y : threadIdx.x, lanes = ACROSS ? blockDim.y : blockDim.x;
    int64 slot = int64(blockIdx.x) * (ACROSS ? blockDim.x : blockDim.y) + (ACROSS ? threadIdx.x : threadIdx.y);
    ReduceLoop at = locate(p, slot * OUTPUTS);
    Run line = {p.in.at(at.in),    slot < p.slots ? p.folded.extent : 0, p.folded.in, at.position, p.folded.position,
                p.kept[0].position};
    Share share = {int(blockIdx.y * lanes + lane), int(gridDim.y * lanes)};
    Progress progress = {};
#pragma unroll
    for (int k = 0; k < OUTPUTS; k++) {
        progress.totals[k] = Rule::identity();
        // Only a variance uses it; for the others the compiler drops the load.
        if (!PARTIAL && slot < p.slots)
            progress.origins[k] = widen(*p.in.at<Element>(at.origin + k * p.kept[0].origin));
    }
#if ACROSS || PACK == 1
    fold<PACK, DEPTH>(progress, line, share);
#else
    fold_row<PACK>(progress, line, share);
#endif
    join_lanes(progress.totals, lane, lanes);
    if (lane > 0 || slot >= p.slots) return;
#pragma unroll
    for (int k = 0; k < OUTPUTS; k++) {
        char *out = p.out.at(at.out + k * p.kept[0].out + blockIdx.y * p.folded.out);
        if (p.is_last)
            *(Out *)out = narrow<Out>(Rule::result(progress.totals[k], p));
        else
            *(Total *)out = progress.totals[k];
    }
}
