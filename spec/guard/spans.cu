// Kernels that reach each kind of memory at an index that the spec chooses.
#include <cuda_fp16.h>

__constant__ int weights[4] = {10, 20, 30, 40};
__device__ int counters[5];

struct Table {
    int cells[6];
};

__global__ void put(int *values, long long at) {
    values[at] = 7;
}

__global__ void put_each(int *values) {
    values[(blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x] = 7;
}

__global__ void neighbours(const int *values, int at, int *out) {
    *out = values[at - 1] + values[at] + values[at + 1];
}

__global__ void put_wide(char *bytes, int at) {
    *(int4 *)(bytes + at) = make_int4(1, 2, 3, 4);
}

__global__ void count(int *values, int at) {
    atomicAdd(values + at, 1);
}

__global__ void from_constant(int at, int *out) {
    *out = weights[at];
}

__global__ void to_global(int at) {
    counters[at]++;
}

__global__ void from_parameter(Table table, int at, int *out) {
    *out = table.cells[at];
}

__global__ void from_shared(int at, int *out) {
    __shared__ int first[32], second[32];
    first[threadIdx.x] = 1;
    second[threadIdx.x] = 2;
    __syncthreads();
    *out = first[at] + second[31 - threadIdx.x];
}

__global__ void from_dynamic(int at, int *out) {
    extern __shared__ int staged[];
    staged[at] = 5;
    __syncthreads();
    *out = staged[at];
}

__global__ void from_local(int write_at, int read_at, int *out) {
    int squares[8];
    for (int i = 0; i < 8; i++) squares[i] = i * i;
    squares[write_at] = -1;
    *out = squares[read_at];
}

// The compiler may read all three with one wider load.
struct __align__(16) Triple {
    int a, b, c;
};

__global__ void widened(const int *values, int *out) {
    const Triple *triple = (const Triple *)values;
    *out = triple->a + triple->b + triple->c;
}

__global__ void marked_load(const int *values, int *out) {
    [[maybe_unused]] int a, b, c, unused;
    asm volatile(".pragma \"used_bytes_mask 4095\";\n\tld.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(unused)
                 : "l"(values));
    *out = a + b + c;
}

// An atomic on one byte, as libraries make it from one on the word around it.
__global__ void count_byte(unsigned char *bytes, int at) {
    unsigned *word = (unsigned *)((size_t)(bytes + at) & ~(size_t)3);
    unsigned shift = 8 * ((size_t)(bytes + at) & 3), seen = *word, before;
    do {
        before = seen;
        seen = atomicCAS(word, before, (before & ~(255u << shift)) | ((before >> shift) + 1 & 255u) << shift);
    } while (seen != before);
}

__global__ void count_half(__half *values, int at) {
    atomicAdd(values + at, __float2half(1));
}

__global__ void put_if(int *values, int at, int wanted) {
    asm volatile("{ .reg .pred p; setp.ne.s32 p, %1, 0; @p st.u32 [%0], 7; }" ::"l"(values + at), "r"(wanted));
}
