// What each reduction computes; reduce.cuh and reduce_rows.cuh move the data. A rule has a type for its running total,
// and four functions:
//   identity  the total of no elements
//   of        the total of a batch: the few dozen elements that a thread has just loaded
//   join      the total of two totals
//   result    the answer, from the last total
// Totals are wide, for accuracy. A batch is short enough to be added in cheaper arithmetic and lose nothing.
#pragma once

#include "lib/params.cuh"

enum { REDUCE_THREADS = 256, REDUCE_MOST_KEPT = 7 };

// One dimension, with its strides: `in` and `out` in bytes, and `position` in elements counted in row order.
// `origin` leads to the first element of a result: it is `in`, or 0 in a dimension that a later pass folds.
typedef struct ReduceLoop {
    int64 extent, in, out, position, origin;
} ReduceLoop;

typedef struct ReduceParams {
    ArrayIn in;
    ArrayOut out;
    ReduceLoop folded; // `out` is from one part's totals to the next
    ReduceLoop kept[REDUCE_MOST_KEPT];
    int64 kept_rank;
    int64 slots;   // threads that it takes to have all the outputs
    int64 count;   // elements behind a result
    double ddof;   // what a variance takes from that count
    int64 is_last; // it stores results, not totals
} ReduceParams;

#ifdef __CUDACC__

#include "lib/arithmetic.cuh"

typedef decltype(widen(Element())) Value;
typedef Choice<is_complex<Value>, complex128, float64>::Type Wide;

constexpr bool IS_INTEGER = !is_floating<Value> && !is_complex<Value>;
// Most GPUs take 64 times as long over a double as over a float, and so add floats as pairs. A CPU has no need to.
constexpr bool IN_PAIRS = PAIRS && is_floating<Value> && sizeof(Value) == 4;

// N elements as they are loaded: in whole words where they fill some, which are taken apart only when they are used.
// Taking them apart waits for the load, and a thread should have several in flight first.
template <class T, int N> struct Words {
    static constexpr int BYTES = sizeof(T) * N, ALIGNMENT = (BYTES | 16) & -(BYTES | 16);
    typedef typename Choice<BYTES % 4 == 0 && sizeof(T) < 4, uint32, T>::Type Word;
    alignas(ALIGNMENT) Word words[BYTES / sizeof(Word)];

    __device__ __forceinline__ auto operator[](int i) const {
        constexpr int EACH = sizeof(Word) / sizeof(T);
        if constexpr (EACH == 1) {
            return widen(words[i]);
        } else {
            T element;
            Word shifted = words[i / EACH] >> i % EACH * 8 * sizeof(T);
            memcpy(&element, &shifted, sizeof element);
            return widen(element);
        }
    }
};

// What a thread has loaded for one of its results: N elements, SPACING apart from `start` on, in each of the first
// `count` accesses. The other accesses hold zeros. An element's place counts them in that order, which is also the
// order of their positions.
template <class Loaded, int N, int ACCESSES, int SPACING = 1> struct Batch {
    const Loaded (&loaded)[ACCESSES];
    int count, start;
    int64 position, access_positions, element_positions;
    Value origin;

    __device__ __forceinline__ auto first() const {
        return loaded[0][start];
    }
    template <class Visit> __device__ __forceinline__ void each(Visit visit) const {
#pragma unroll
        for (int d = 0; d < ACCESSES; d++)
            if (d == 0 || d < count)
#pragma unroll
                for (int k = 0; k < N; k++) visit(loaded[d][start + k * SPACING], d * N + k);
    }
    // For bytes in words. One instruction multiplies a word's four bytes by four weights and adds them up, so the
    // weights are 1 for the batch's own bytes, and 0 for others.
    __device__ __forceinline__ int32 sum_of_bytes() const {
        typedef typename Choice<Limits<decltype(first())>::is_signed, int32, uint32>::Type Word;
        Word sum = 0;
#pragma unroll
        for (int w = 0; w < (N - 1) * SPACING / 4 + 2; w++) {
            Word weights = 0;
#pragma unroll
            for (int b = 0; b < 4; b++) {
                int at = 4 * w + b - start % 4;
                weights |= (at >= 0 && at < N * SPACING && at % SPACING == 0) << 8 * b;
            }
#pragma unroll
            for (int d = 0; d < ACCESSES; d++)
                if (weights != 0) sum = __dp4a(Word(loaded[d].words[start / 4 + w]), weights, sum);
        }
        return sum;
    }
    __device__ __forceinline__ int64 position_of(unsigned place) const {
        return position + place / N * access_positions + place % N * element_positions;
    }
};

template <class Batch> constexpr bool HAS_BYTES_IN_WORDS = false;
template <class T, int M, int N, int ACCESSES, int SPACING>
constexpr bool HAS_BYTES_IN_WORDS<Batch<Words<T, M>, N, ACCESSES, SPACING>> = sizeof(T) == 1 && M % 4 == 0;

// A sum of floats with about twice their digits: `low` collects what each addition to `high` rounded away, which
// Knuth's two-sum finds exactly. Unlike a double, it can overflow.
struct FloatPair {
    float high = 0, low = 0;

    __device__ __forceinline__ void add(float value) {
        float sum = __fadd_rn(high, value), added = sum - high;
        low += (high - (sum - added)) + (value - added);
        high = sum;
    }
    __device__ __forceinline__ double total() const {
        return double(high) + double(low);
    }
};

template <class Total, class Batch> __device__ __forceinline__ Total sum_of(const Batch &batch) {
    if constexpr (HAS_BYTES_IN_WORDS<Batch>) return batch.sum_of_bytes();
    if constexpr (IN_PAIRS) {
        FloatPair pair;
        batch.each([&](auto value, int) { pair.add(value); });
        if (isfinite(pair.low)) return pair.total();
    }
    typedef Choice<sizeof(Value) < 4, int32, int64>::Type Short;
    typename Choice<IS_INTEGER && sizeof(Value) < 8, Short, Total>::Type sum = 0;
    batch.each([&](Value value, int) { sum = sum + value; });
    return sum;
}

template <class T> __device__ __forceinline__ double squared(T value) {
    if constexpr (is_complex<T>)
        return squared(value.re) + squared(value.im);
    else
        return double(value) * double(value);
}

template <class T> struct Adding {
    typedef T Total;
    static __device__ Total identity() {
        return 0;
    }
    template <class Batch> static __device__ Total of(const Batch &batch) {
        return sum_of<Total>(batch);
    }
    static __device__ Total join(Total a, Total b) {
        return a + b;
    }
    static __device__ Total result(Total total, const ReduceParams &) {
        return total;
    }
};

typedef Adding<Choice<IS_INTEGER, uint64, Wide>::Type> Sum;

struct Product : Sum {
    static __device__ Total identity() {
        return 1;
    }
    template <class Batch> static __device__ Total of(const Batch &batch) {
        Total product = 1;
        batch.each([&](Value value, int) { product = product * Total(value); });
        return product;
    }
    static __device__ Total join(Total a, Total b) {
        return a * b;
    }
};

struct Mean : Adding<Wide> {
    static __device__ Total result(Total total, const ReduceParams &p) {
        return total / double(p.count);
    }
};

struct Norm : Adding<float64> {
    template <class Batch> static __device__ Total of(const Batch &batch) {
        if constexpr (IN_PAIRS) {
            FloatPair pair;
            float largest = 0;
            batch.each([&](auto value, int) {
                float square = __fmul_rn(value, value);
                pair.add(square);
                pair.low += fma(value, value, -square);
                largest = fmax(largest, fabs(value));
            });
            bool squares_fit = largest == 0 || (largest > 0x1p-40f && largest < 0x1p60f);
            if (squares_fit) return pair.total();
        }
        Total squares = 0;
        batch.each([&](Value value, int) { squares += squared(value); });
        return squares;
    }
    static __device__ Total result(Total total, const ReduceParams &) {
        return sqrt(total);
    }
};

// One pass over the data: the variance is the mean of the squares less the square of the mean. That would cancel
// badly for values far from 0, such as 1e9 + noise, so each is first measured from the first element of its result.
template <bool ROOT> struct Variance {
    struct alignas(16) Total {
        Wide sum;
        float64 squares;
    };
    static __device__ Total identity() {
        return {0, 0};
    }
    template <class Batch> static __device__ Total of(const Batch &batch) {
        Total total = identity();
        batch.each([&](Value value, int) {
            Wide distance = Wide(value) - Wide(batch.origin);
            total = join(total, {distance, squared(distance)});
        });
        return total;
    }
    static __device__ Total join(Total a, Total b) {
        return {a.sum + b.sum, a.squares + b.squares};
    }
    static __device__ float64 result(Total total, const ReduceParams &p) {
        float64 variance = greater(total.squares - squared(total.sum) / p.count, 0.0) / (p.count - p.ddof);
        return ROOT ? sqrt(variance) : variance;
    }
};

template <class T> __device__ __forceinline__ T end_of_range(bool upper) {
    if constexpr (is_floating<T>)
        return __uint_as_float(upper ? 0x7f800000 : 0xff800000);
    else
        return upper ? Limits<T>::most : Limits<T>::least;
}

template <bool LEAST, class T = Value> struct Extreme {
    typedef T Total;
    static __device__ Total identity() {
        return end_of_range<T>(LEAST);
    }
    template <class Batch> static __device__ Total of(const Batch &batch) {
        Total total = batch.first();
        batch.each([&](T value, int) { total = join(total, value); });
        return total;
    }
    static __device__ Total join(Total a, Total b) {
        return LEAST ? lesser(a, b) : greater(a, b);
    }
    static __device__ Total result(Total total, const ReduceParams &) {
        return total;
    }
};

// NaN beats every number, and the earlier of two equals wins.
template <bool LEAST, class T = Value> struct ArgExtreme {
    struct alignas(16) Total {
        T value;
        int64 position;
    };
    static __device__ Total identity() {
        return {end_of_range<T>(LEAST), Limits<int64>::most};
    }
    static __device__ bool beats(T a, T b) {
        return !(LEAST ? a >= b : a <= b) & (b == b);
    }
    template <class Batch> static __device__ Total of(const Batch &batch) {
        T best = batch.first();
        int best_place = 0;
        batch.each([&](T value, int place) {
            bool is_better = beats(value, best);
            best = is_better ? value : best;
            best_place = is_better ? place : best_place;
        });
        return {best, batch.position_of(best_place)};
    }
    static __device__ Total join(Total a, Total b) {
        bool is_second = beats(b.value, a.value) | (!beats(a.value, b.value) & (b.position < a.position));
        return {is_second ? b.value : a.value, is_second ? b.position : a.position};
    }
    static __device__ int64 result(Total total, const ReduceParams &) {
        return total.position + 1;
    }
};

template <bool ALL> struct Truth {
    typedef uint32 Total;
    static __device__ Total identity() {
        return ALL;
    }
    template <class Batch> static __device__ Total of(const Batch &batch) {
        Total total = ALL;
        batch.each([&](Value value, int) { total = join(total, value != 0); });
        return total;
    }
    static __device__ Total join(Total a, Total b) {
        return ALL ? a & b : a | b;
    }
    static __device__ Total result(Total total, const ReduceParams &) {
        return total;
    }
};

#endif
