// The reductions of fused.cuh, which includes this. The rules are those of every reduction, in reduce_rules.cuh.
#pragma once

#define X(...) +1
constexpr int FOLD_COUNT = 0 FOLDS(X);
#undef X

struct Totals {
#define X(v, T, stage, Rule, ...) Rule::Total v;
    FOLDS(X)
#undef X
};

__device__ __forceinline__ Totals no_totals() {
#define X(v, T, stage, Rule, ...) Rule::identity(),
    return {FOLDS(X)};
#undef X
}

// ---- Within a thread ----

template <class Rule> constexpr bool IS_VARIANCE = false;
template <bool ROOT> constexpr bool IS_VARIANCE<Variance<ROOT>> = true;

// A value that leaves a rule's total as it is, for the cells of a pack that are past the end of the row. Those repeat
// an earlier element, which does no harm to an extreme, to its position or to a truth.
__device__ __forceinline__ Value neutral(const void *, Value repeated, Value) {
    return repeated;
}

template <class T> __device__ __forceinline__ Value neutral(const Adding<T> *, Value, Value) {
    return 0;
}

__device__ __forceinline__ Value neutral(const Product *, Value, Value) {
    return 1;
}

template <bool ROOT> __device__ __forceinline__ Value neutral(const Variance<ROOT> *, Value, Value origin) {
    return origin;
}

// What a rule takes as a batch: one value of each of a thread's cells.
struct Held {
    Value values[CELLS], origin;
    Share share;

    __device__ __forceinline__ Value first() const {
        return values[0];
    }
    template <class Visit> __device__ __forceinline__ void each(Visit visit) const {
#pragma unroll
        for (int first = 0; first < CELLS; first += PACK)
            if (first == 0 || share.has(first))
#pragma unroll
                for (int j = first; j < first + PACK; j++) visit(values[j], j);
    }
    __device__ __forceinline__ int64 position_of(unsigned j) const {
        return share.first + share.ahead(j, share.is_packed);
    }
};

// Adds a thread's cells to its totals, for the folds of one stage.
template <int STAGE>
__device__ __forceinline__ void absorb(Totals &totals, const Params &p, const Seat &seat, const Share &share,
                                       const Row &row, const Cell *cells) {
#define X(v, T, stage, Rule, input, ...)                                                             \
    if constexpr (stage == STAGE) {                                                                  \
        auto of = [&](const Cell &cell) { return Value(input); };                                    \
        Held held = {{}, {}, share};                                                                 \
        if constexpr (IS_VARIANCE<Rule>) held.origin = of(first_cell<STAGE>(p, seat, row));          \
        _Pragma("unroll") for (int j = 0; j < CELLS; j++) {                                          \
            bool is_real = j % PACK == 0 || share.has(j);                                            \
            held.values[j] = is_real ? of(cells[j]) : neutral((Rule *)0, of(cells[j]), held.origin); \
        }                                                                                            \
        totals.v = Rule::join(totals.v, Rule::of(held));                                             \
    }
    FOLDS(X)
#undef X
}

// ---- Among a row's lanes ----

// Each group of `lanes` neighbours in a warp, a power of two, ends with the join of its totals in all of them.
template <class Rule, class Total> __device__ __forceinline__ Total join_in_warp(Total total, int lanes) {
#pragma unroll(TUNED ? 5 : 1)
    for (int apart = lanes / 2; apart > 0; apart /= 2) {
        constexpr int WORDS = WORDS_OF<Total>;
        uint32 words[WORDS] = {};
        memcpy(words, &total, sizeof total);
#pragma unroll
        for (int i = 0; i < WORDS; i++) words[i] = __shfl_xor_sync(~0u, words[i], apart);
        Total other;
        memcpy(&other, words, sizeof other);
        total = Rule::join(total, other);
    }
    return total;
}

// Every thread of the block calls it, and gets its row's total. Each SLOT has shared memory of its own, which is
// written once, so one barrier is enough.
template <class Rule, int SLOT, class Total>
__device__ __forceinline__ Total join_lanes(Total total, const Seat &seat) {
    int lanes = 1 << seat.lane_bits, thread = threadIdx.y * blockDim.x + threadIdx.x;
    __shared__ Total shared[ACROSS ? THREADS : THREADS / 32];
    if constexpr (ACROSS) {
        shared[thread] = total;
        __syncthreads();
        total = shared[threadIdx.x];
#pragma unroll 1
        for (int lane = 1; lane < lanes; lane++) total = Rule::join(total, shared[lane * blockDim.x + threadIdx.x]);
        return total;
    } else {
        total = join_in_warp<Rule>(total, min(lanes, 32));
        if (lanes <= 32) return total;
        int warps = lanes / 32;
        if (thread % 32 == 0) shared[thread / 32] = total;
        __syncthreads();
        return join_in_warp<Rule>(shared[threadIdx.y * warps + (seat.lane & warps - 1)], warps);
    }
}

template <int STAGE> __device__ __forceinline__ void join_totals(Totals &totals, const Seat &seat) {
#define X(v, T, stage, Rule, input, operand, slot) \
    if constexpr (stage == STAGE) totals.v = join_lanes<Rule, slot>(totals.v, seat);
    FOLDS(X)
#undef X
}

// ---- Among the blocks that share a row ----

template <class Total>
__device__ __forceinline__ Total *partial(const Params &p, int slot, Offset row, int64 parts, int64 part) {
    static_assert(sizeof(Total) <= FUSED_TOTAL_BYTES);
    return p.partials.at<Total>(slot * p.rows * parts * FUSED_TOTAL_BYTES) + (row * parts + part);
}

__device__ __forceinline__ void write_partials(const Params &p, const Seat &seat, const Totals &totals) {
    if (seat.lane > 0 || !seat.has_row) return;
#define X(v, T, stage, Rule, input, operand, slot) \
    *partial<Rule::Total>(p, slot, seat.row, p.parts.extent, seat.part) = totals.v;
    FOLDS(X)
#undef X
}

__device__ __forceinline__ void read_partials(const Params &p, const Seat &seat, Totals &totals) {
    int count = int(p.partial_count);
#pragma unroll 4
    for (int part = seat.lane; part < count; part += 1 << seat.lane_bits) {
#define X(v, T, stage, Rule, input, operand, slot) \
    totals.v = Rule::join(totals.v, *partial<Rule::Total>(p, slot, seat.row, count, part));
        FOLDS(X)
#undef X
    }
}

// ---- Results ----

template <class Rule> constexpr bool IS_MEAN = false;
template <> constexpr bool IS_MEAN<Mean> = true;

// Every lane computes this, and in short rows a mean's division would be a good part of all the work. Elements narrower
// than a double cannot make the quick one underflow.
template <class Rule, class Total>
__device__ __forceinline__ auto result_of(const Params &p, Total total, const ReduceParams &facts) {
    if constexpr (IS_MEAN<Rule> && sizeof(Value) <= 4)
        return isfinite(total) ? quotient_by(total, p.length, p.reciprocal) : total;
    else
        return Rule::result(total, facts);
}

template <int STAGE> __device__ __forceinline__ void finish_folds(const Params &p, const Totals &totals, Row &row) {
    ReduceParams facts;
    facts.count = p.columns;
#define X(v, T, stage, Rule, input, operand, slot)                     \
    if constexpr (stage == STAGE) {                                    \
        facts.ddof = number<double>(p, operand);                       \
        row.v = widen(narrow<T>(result_of<Rule>(p, totals.v, facts))); \
    }
    FOLDS(X)
#undef X
}
