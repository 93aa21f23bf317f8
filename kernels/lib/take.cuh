// Gathers entries by their offsets. The text that includes this defines Unit, the type that a thread moves one of.
#pragma once

constexpr int RANK = 8;

// Strides are in bytes. runtime/take.c has the same two structs.
struct Loop {
    int64 extent, out, in, offsets;
};

struct Params {
    char *out;
    const char *in, *offsets;
    int64 in_start, units, rank;
    Loop loops[RANK];
};

extern "C" __global__ void __launch_bounds__(256) run(const Params p) {
    uint64 rest = uint64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (rest >= p.units) return;
    int64 out = 0, in = p.in_start, offsets = 0;
#pragma unroll
    for (int d = 0; d < RANK; d++) {
        bool is_last = d + 1 == p.rank;
        int64 index = rest;
        if (!is_last) {
            rest /= uint64(p.loops[d].extent);
            index -= rest * p.loops[d].extent;
        }
        out += index * p.loops[d].out;
        in += index * p.loops[d].in;
        offsets += index * p.loops[d].offsets;
        if (is_last) break;
    }
    in += *(const int64 *)(p.offsets + offsets);
    *(Unit *)(p.out + out) = *(const Unit *)(p.in + in);
}
