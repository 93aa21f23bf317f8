// How a thread of fused.cuh, which includes this, finds its elements, and loads and stores them.
#pragma once

// ---- Finding elements ----

// A thread's place in the launch.
struct Seat {
    Offset row, part; // `part` counts the blocks that share the row
    int lane, lane_bits;
    bool has_row; // the others repeat the last row, which needs no branch, and store nothing
};

// A thread's elements of a chunk. In packs, it has PACK neighbours at a time. Otherwise neighbouring lanes have
// neighbouring elements, which keeps single accesses coalesced in rows of any length and alignment.
struct Share {
    Offset first; // its first column
    int last;     // how far after that its last access is
    int lanes;
    int count; // of its cells, from the first, that are within the row
    bool is_packed;
    int sure; // at most `count`, and a constant, so that so many cells need no test

    __device__ __forceinline__ bool has(int j) const {
        return j < sure || (ALL_PACKED ? j / PACK * PACK : j) < count;
    }
    // How far the column of cell j is after `first`.
    __device__ __forceinline__ int ahead(unsigned j, bool in_packs) const {
        return in_packs ? j / PACK * PACK * lanes + j % PACK : j * lanes;
    }
};

__device__ __forceinline__ Share share_of(const Params &p, const Seat &seat, Offset chunk) {
    int lanes = 1 << seat.lane_bits, length = lanes * CELLS;
    Offset start = chunk * length;
    int left = int(min(Offset(p.columns) - start, Offset(length)));
    bool is_packed = PACK > 1 && int(p.is_aligned) && (ALL_PACKED || left % PACK == 0);
    int step = is_packed ? PACK : 1;
    int accesses = (is_packed ? unsigned(left) / PACK : left) - seat.lane + lanes - 1 >> seat.lane_bits;
    return {start + seat.lane * step, (accesses - 1) * lanes * step, lanes, accesses * step, is_packed, SURE_CELLS};
}

// Left to itself, the compiler multiplies in 64 bits and adds the array's own address last, and an access takes six
// instructions instead of one.
__device__ __forceinline__ char *moved(char *from, int32 count, int32 stride) {
    asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(from) : "r"(count), "r"(stride));
    return from;
}

__device__ __forceinline__ char *moved(char *from, int64 count, int64 stride) {
    return from + uint64(count) * stride;
}

// To the nth place in the loops from FIRST to before END, but for what loop 0 adds. Past loop FIRST, the host gives a
// jump in place of a stride: what a turn of that loop adds to where the loop within it would have gone on. So no
// remainder is needed. In rows of 5 floats that start 32 bytes apart, the jump is 12, and place 7 is at
// 7 * 4 + 7 / 5 * 12.
template <int FIRST, int END>
__device__ __forceinline__ char *walked(char *from, const Params &p, int operand, Offset n) {
#pragma unroll
    for (int d = FIRST; d < END; d++) {
        if (d > FIRST) n = quotient(n, p.divisors[d - 1]);
        if (d > 0) from = moved(from, n, Offset(p.operands[operand].strides[d]));
    }
    return from;
}

// Where a thread is in one array: its row and its first column.
struct Cursor {
    const Params &p;
    int operand;
    Offset first;
    char *start;

    __device__ __forceinline__ Cursor(const Params &p, int operand, Offset row, Offset first = 0)
        : p(p), operand(operand), first(first) {
        start = moved(walked<COLUMN_RANK, RANK>(p.operands[operand].out.at(), p, operand, row), first, stride());
    }
    __device__ __forceinline__ Offset stride() const {
        return p.operands[operand].strides[0];
    }
    // The element `ahead` columns on. Where a tuned kernel knows both that and the stride, their product goes into the
    // access itself, so it is added last.
    template <class T> __device__ __forceinline__ T &at(Offset ahead = 0) const {
        char *address = walked<0, COLUMN_RANK>(start, p, operand, first + ahead);
        address = TUNED ? address + int64(ahead) * stride() : moved(address, ahead, stride());
        __builtin_assume(__isGlobal(address));
        return *(T *)address;
    }
};

template <class T> __device__ __forceinline__ T number(const Params &p, int operand) {
    T value;
    memcpy(&value, p.operands[operand].number, sizeof value);
    return value;
}

// ---- Moving them ----

// Loads N cells from `first` on, for the arrays of one stage. Every load is issued before any is unpacked, so that they
// overlap. Past the end of the row a thread repeats its last access, which needs no branch, and gives steps real data.
template <int STAGE, int N, int STEP>
__device__ __forceinline__ void load_by(const Params &p, const Seat &seat, const Share &share, int first, Cell *cells) {
#define X(v, T, operand, stage, is_repeated)      \
    Words<T, is_repeated ? 1 : STEP> v[N / STEP]; \
    Cursor in_##v(p, operand, seat.row, share.first);
    LOADS(X)
#undef X
#pragma unroll
    for (int j = 0; j < N; j += STEP) {
        int ahead = share.ahead(first + j, STEP > 1);
        if (first + j > 0 && first + j >= share.sure) ahead = min(ahead, share.last);
#define X(v, T, operand, stage, is_repeated) \
    if constexpr (stage == STAGE) v[j / STEP] = in_##v.at<Words<T, is_repeated ? 1 : STEP>>(ahead);
        LOADS(X)
#undef X
    }
#pragma unroll
    for (int j = 0; j < N; j++) {
#define X(v, T, operand, stage, is_repeated) \
    if constexpr (stage == STAGE) cells[first + j].v = v[j / STEP][is_repeated ? 0 : j % STEP];
        LOADS(X)
#undef X
    }
}

#define X(v, T, operand, stage, is_repeated) || stage == STAGE
template <int STAGE> constexpr bool HAS_LOADS = false LOADS(X);
#undef X

template <int STAGE, int N>
__device__ __forceinline__ void load(const Params &p, const Seat &seat, const Share &share, int first, Cell *cells) {
    if constexpr (HAS_LOADS<STAGE>) {
        if (PACK > 1 && share.is_packed)
            load_by<STAGE, N, PACK>(p, seat, share, first, cells);
        else
            load_by<STAGE, N, 1>(p, seat, share, first, cells);
    }
}

template <class T>
__device__ __forceinline__ void store(const Params &p, int operand, const Seat &seat, const Share &share, int first,
                                      const Pack<T, PACK> &pack) {
    if (!seat.has_row) return;
    Cursor out(p, operand, seat.row, share.first);
    if (share.is_packed) {
        out.at<Pack<T, PACK>>(share.ahead(first, true)) = pack;
        return;
    }
#pragma unroll
    for (int k = 0; k < PACK; k++)
        if (k == 0 || share.has(first + k)) out.at<T>(share.ahead(first + k, false)) = pack.at[k];
}
