// Loops whose length the prover can count, and finds to be long. Where data can end one too, a store keeps the compiler
// from joining the two tests into one, except in `capped`.
#define ROLLED _Pragma("unroll 1")

__global__ void sum(const int *values, int count, int *out) {
    for (int i = 0; i < count; i++) out[threadIdx.x] = (i > 0 ? out[threadIdx.x] : 0) + values[i];
}

__global__ void sum_until(const int *values, int count, int enough, volatile int *out) {
    int total = 0;
    ROLLED for (int turn = 0; turn < 1 << 30; turn++) {
        ROLLED for (int i = 0; i < count; i++) total += values[i];
        if (total >= enough) break;
        out[threadIdx.x] = 0;
    }
    out[threadIdx.x] = total;
}

// In each of the rest, one thread writes where `at` says. The others go on for years, or until they lose patience.
constexpr long long TURNS = 1LL << 50;
constexpr unsigned long long PATIENCE = 10000000000;

__device__ __forceinline__ unsigned long long nanoseconds() {
    unsigned long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

__global__ void flat(volatile int *values, const int *at, int *gave_up) {
    if (threadIdx.x == 40) values[*at] = 1;
    unsigned long long start = nanoseconds();
    ROLLED for (long long turn = 0; turn < TURNS; turn++) {
        if (nanoseconds() - start > PATIENCE) break;
        values[1] = 0;
    }
    *gave_up = 1;
}

// Its cap and its test of data share one branch.
__global__ void capped(volatile int *values, const int *at, int *gave_up) {
    if (threadIdx.x == 40) values[*at] = 1;
    unsigned long long start = nanoseconds();
    ROLLED for (long long turn = 0; turn < TURNS & nanoseconds() - start < PATIENCE; turn++) values[1] = 0;
    *gave_up = 1;
}

// It returns at once if `gave_up` is set already.
__global__ void nested(volatile int *values, const int *at, volatile int *gave_up) {
    if (threadIdx.x == 40) values[*at] = 1;
    unsigned long long start = nanoseconds();
    ROLLED for (long long turn = 0; turn < TURNS; turn++) {
        ROLLED for (int i = 0; i < 100; i++) (void)values[i % 2 + 2];
        if (*gave_up || nanoseconds() - start > PATIENCE) break;
        values[1] = 0;
    }
    *gave_up = 1;
}

// The outer loop's only backward jump lies within the inner loop.
__global__ void jumbled(int *values, const int *at, int *gave_up) {
    if (threadIdx.x == 40) values[*at] = 1;
    asm volatile(R"({
        .reg .pred p, late; .reg .b32 i; .reg .b64 turn, time;
        mov.b64 turn, 0; bra OUTER;
        INNER_END: add.s32 i, i, 1; setp.lt.s32 p, i, 100; @p bra INNER;
        add.s64 turn, turn, 1; setp.ge.s64 p, turn, %0; @p bra DONE;
        OUTER: mov.u64 time, %%globaltimer; setp.gt.u64 late, time, %1; @late bra DONE; mov.b32 i, 0;
        INNER: bra INNER_END;
        DONE: })" ::"l"(TURNS),
                 "l"(nanoseconds() + PATIENCE));
    *gave_up = 1;
}
