// Kernels that call, trap, print and wait. Each loop that a spec stops also ends by itself.
#include <assert.h>
#include <stdio.h>

__device__ __noinline__ int element(const int *values, int at) {
    return values[at];
}

__global__ void through_call(const int *values, int at, int *out) {
    *out = element(values, at);
}

__device__ __noinline__ int &place(int *values, int at) {
    return values[at];
}

__global__ void through_result(int *values, int at, int *out) {
    *out = place(values, at);
}

struct View {
    const int *values;
    int at;
};

__device__ __noinline__ int look(View view) {
    return view.values[view.at];
}

__global__ void through_struct(const int *values, int at, int *out) {
    *out = look({values, at});
}

__device__ __noinline__ int descend(int depth, int *trail) {
    int mine[2] = {depth, *trail};
    // A plain sum would let the compiler for sm_100 and later make a loop of it.
    return depth == 0 ? *trail : (descend(depth - 1, mine + depth % 2) + mine[0]) % 1000003;
}

__global__ void recurse(int depth, int *out) {
    *out = descend(depth, out);
}

__device__ int twice(const int *values, int at) {
    return 2 * values[at];
}

__device__ int negated(const int *values, int at) {
    return -values[at];
}

__device__ int (*operations[3])(const int *, int) = {twice, negated, nullptr};

__global__ void through_pointer(int which, const int *values, int at, int *out) {
    *out = operations[which](values, at);
}

struct Shape {
    __device__ virtual int area() const = 0;
};

struct Square : Shape {
    int side;
    __device__ int area() const override { return side * side; }
};

struct Strip : Shape {
    int length;
    __device__ int area() const override { return length; }
};

__global__ void through_virtual(bool is_square, int size, int *out) {
    Square square;
    Strip strip;
    square.side = strip.length = size;
    const Shape *volatile shape = is_square ? (Shape *)&square : &strip;
    *out = shape->area();
}

__global__ void insist(int value) {
    assert(value > 0);
    assert(value % 2 == 0);
}

__global__ void halt(int how) {
    if (how == 1) __trap();
    if (how == 2) __brkpt();
}

__global__ void say(const char *text) {
    printf("%d %5.2f %s|\n", 1, 2.0, text);
}

__global__ void say_some(const char *text, int length) {
    printf(length > 3 ? "%.4s\n" : "%.3s\n", text);
}

__global__ void say_with(const char *format) {
    printf(format, 1);
}

__global__ void chatter() {
    printf("line %d\n", blockIdx.x * blockDim.x + threadIdx.x);
}

__global__ void outside_mask(unsigned mask, int *out) {
    out[threadIdx.x] = __shfl_sync(mask, threadIdx.x, 0);
}

// The thread that faults never writes its index, and never comes to the barrier or the shuffle.
__global__ void fault_before_barrier(const int *indices, int *values) {
    __shared__ int staged[128];
    int t = threadIdx.x;
    staged[t] = 1 << 20;
    __syncthreads();
    staged[t] = indices[t];
    __syncthreads();
    values[staged[127 - t]] = __shfl_xor_sync(~0u, t, 1);
}

__device__ unsigned long long nanoseconds() {
    unsigned long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

constexpr unsigned long long PATIENCE = 10000000000;

__global__ void fault_before_signal(int *values, int at, volatile int *signal, int *gave_up) {
    if (threadIdx.x == 40) {
        values[at] = 1;
        *signal = 1;
    }
    for (unsigned long long start = nanoseconds(); !*signal && !*gave_up;)
        if (nanoseconds() - start > PATIENCE) *gave_up = 1;
}

__global__ void spin(int *gave_up) {
    for (unsigned long long start = nanoseconds(); nanoseconds() - start < PATIENCE;) {}
    *gave_up = 1;
}

__global__ void doze(int *gave_up) {
    for (unsigned long long start = nanoseconds(); nanoseconds() - start < PATIENCE;) {
#if __CUDA_ARCH__ >= 700
        __nanosleep(1000000);
#endif
    }
    *gave_up = 1;
}

__device__ __noinline__ int branch_out(int depth, unsigned long long start) {
    if (depth == 0 || nanoseconds() - start > PATIENCE) return 1;
    return branch_out(depth - 1, start) * 3 ^ branch_out(depth - 1, start + 1) * 5;
}

__global__ void spin_by_recursion(int *gave_up) {
    *gave_up = branch_out(40, nanoseconds()) | 1;
}

__global__ void brief(int *last) {
    if (blockIdx.x == gridDim.x - 1) *last = 1;
}

// A loop of arithmetic alone, whose length its data decide. Thread t takes (t + 1) * distance steps.
__global__ void strides(double distance, long long *steps) {
    long long count = 0;
    for (double at = 0; at < (threadIdx.x + 1) * distance; at++) count++;
    steps[threadIdx.x] = count;
}
