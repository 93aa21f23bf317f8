// Barriers that the hardware would not release when a thread faults.
__device__ void meet(int number, int count) {
    asm volatile("bar.sync %0, %1;" ::"r"(number), "r"(count) : "memory");
}

__device__ void pass(int number, int count) {
    asm volatile("bar.arrive %0, %1;" ::"r"(number), "r"(count) : "memory");
}

// One warp hands rows to another through one buffer.
__global__ void handed_over(const int *values, int rows, int *sums) {
    __shared__ int buffer[32];
    int lane = threadIdx.x % 32, sum = 0;
    for (int row = 0; row < rows; row++) {
        if (threadIdx.x < 32) {
            if (row > 0) meet(2, 64);
            buffer[lane] = values[row * 32 + lane];
            pass(1, 64);
        } else {
            meet(1, 64);
            sum += buffer[31 - lane];
            if (row + 1 < rows) pass(2, 64);
        }
    }
    if (threadIdx.x >= 32) sums[blockIdx.x * 32 + lane] = sum;
}

__device__ __noinline__ void meet_elsewhere(int number, int count) {
    meet(number, count);
}

// The threads from `leaving` on return, and those from `apart` on go to another barrier.
__global__ void gathered(int number, int count, int leaving, int apart, int *out) {
    if (threadIdx.x >= leaving) return;
    if (threadIdx.x >= apart)
        __syncthreads();
    else
        meet_elsewhere(number, count);
    atomicAdd(out, 1);
}

__global__ void numbered(int number, int *out) {
    asm volatile("bar.sync %0;" ::"r"(number) : "memory");
    *out = 1;
}

__global__ void voted(int yes_below, int *out) {
    if (threadIdx.x >= 64) return;
    asm volatile("{.reg .pred yes, result; setp.lt.s32 yes, %4, %5; bar.red.popc.u32 %0, 1, 64, yes;"
                 "bar.red.popc.u32 %1, 1, 64, !yes; bar.red.and.pred result, 1, 64, yes; selp.b32 %2, 1, 0, result;"
                 "bar.red.or.pred result, 1, 64, yes; selp.b32 %3, 1, 0, result;}"
                 : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3])
                 : "r"(threadIdx.x), "r"(yes_below));
}

__global__ void never_coming(volatile int *flag) {
    while (threadIdx.x < 32 && !*flag) {}
    meet(1, 64);
}

__global__ void no_room(int *out) {
    __shared__ volatile int staged[12288];
    staged[threadIdx.x] = 4;
    meet(1, 32);
    *out = staged[0];
}

__global__ void roomy(int *out) {
    extern __shared__ volatile int room[];
    room[threadIdx.x] = 4;
    meet(1, 32);
    *out = room[0];
}

#if __CUDA_ARCH__ >= 800
// Each round, all threads add to a total and then read it. The last thread drops out after the first round.
__global__ void phases(const int *count, int which, const int *values, int rounds, int *out) {
    __shared__ unsigned long long gates[2];
    __shared__ int totals[8];
    unsigned gate = __cvta_generic_to_shared(gates + which), over;
    unsigned long long state;
    if (threadIdx.x < 8) totals[threadIdx.x] = gates[threadIdx.x % 2] = 0;
    __syncthreads();
    if (threadIdx.x == 0 && *count >= 0) asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(gate), "r"(*count) : "memory");
    __syncthreads();
    for (int round = 0; round < rounds; round++) {
        atomicAdd(totals + round, values[threadIdx.x]);
        if (threadIdx.x == blockDim.x - 1) {
            asm volatile("mbarrier.arrive_drop.shared.b64 _, [%0];" ::"r"(gate) : "memory");
            return;
        }
        asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(state) : "r"(gate) : "memory");
        do {
            if (round % 2)
                asm volatile("{.reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p;}"
                             : "=r"(over) : "r"(gate), "r"(round % 2) : "memory");
            else
                asm volatile("{.reg .pred p; mbarrier.test_wait.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p;}"
                             : "=r"(over) : "r"(gate), "l"(state) : "memory");
        } while (!over);
        if (threadIdx.x == 0) out[round] = totals[round];
    }
}

__global__ void arrivals(int expected, int count, int *out) {
    __shared__ unsigned long long gate;
    unsigned long long state;
    asm volatile("mbarrier.init.b64 [%2], %3; mbarrier.arrive.noComplete.b64 %0, [%2], %4; mbarrier.pending_count.b64 %1, %0;"
                 : "=l"(state), "=r"(*out) : "l"(&gate), "r"(expected), "r"(count) : "memory");
}

// Each thread notes the pending count that its arrival found. Thread t arrives at gate t % gate_count, 1 + t % most times.
__global__ void tickets(int expected, int gate_count, int most, int *found) {
    __shared__ unsigned long long gates[2];
    unsigned long long state;
    if (threadIdx.x < 2) asm volatile("mbarrier.init.b64 [%0], %1;" ::"l"(gates + threadIdx.x), "r"(expected) : "memory");
    __syncthreads();
    asm volatile("mbarrier.arrive.noComplete.b64 %0, [%2], %3; mbarrier.pending_count.b64 %1, %0;"
                 : "=l"(state), "=r"(found[threadIdx.x])
                 : "l"(gates + threadIdx.x % gate_count), "r"(1 + threadIdx.x % most) : "memory");
}

// Waits at a gate where nobody arrives. It lies in global memory, or has been invalidated, if the arguments say so.
__global__ void forsaken(bool is_global, bool is_invalidated, unsigned long long *global) {
    __shared__ unsigned long long shared;
    unsigned long long *gate = is_global ? global : &shared;
    asm volatile("mbarrier.init.b64 [%0], 1;" ::"l"(gate) : "memory");
    if (is_invalidated) asm volatile("mbarrier.inval.b64 [%0];" ::"l"(gate) : "memory");
#if __CUDA_ARCH__ >= 900
#define WAIT "try_wait"
#else
#define WAIT "test_wait"
#endif
    for (unsigned over = 0; !over;)
        asm volatile("{.reg .pred p; mbarrier." WAIT ".parity.b64 p, [%1], 0; selp.b32 %0, 1, 0, p;}"
                     : "=r"(over) : "l"(gate) : "memory");
}
#endif
