// Kernels in which it is not plain which array a pointer belongs to.
#include <stdlib.h>

struct Pair {
    int *left, *right;
};

struct Rows {
    int *rows[3];
};

__device__ int *remembered;
__device__ int table[4] = {1, 2, 3, 4};
__device__ int *into_table = table + 1;

__global__ void by_difference(const int *values, const int *begin, const int *end, int *out) {
    *out = values[end - begin];
}

__global__ void by_byte_difference(const char *values, const char *begin, const char *end, int *out) {
    *out = values[end - begin];
}

__global__ void sum_range(const int *begin, const int *end, int *out) {
    int sum = 0;
    for (const int *at = begin; at != end; at++) sum += *at;
    *out = sum;
}

__global__ void joined(const int *first, const int *second, int n, int *out) {
    int i = threadIdx.x;
    out[i] = i < n ? first[i] : second[i - n];
}

__global__ void swapped(int *front, int *back, int steps, int at) {
#pragma unroll 1
    for (int i = 0; i < steps; i++) {
        int *old = front;
        front = back;
        back = old;
        front[at] += 1;
    }
}

__global__ void shared_or_global(int *values, bool wants_shared, int at, int *out) {
    __shared__ int staged[4];
    for (int i = 0; i < 4; i++) staged[i] = 100 + i;
    *out = (wants_shared ? staged : values)[at];
}

__global__ void from_pair(Pair pair, int at) {
    pair.left[0] = pair.right[at];
}

__global__ void from_rows(Rows rows, int row, int at) {
    rows.rows[row][at] = 7;
}

__global__ void from_list(int **list, int row, int at) {
    list[row][at] = 7;
}

__global__ void by_loaded_offset(const char *bytes, const long long *offset, int *out) {
    *out = bytes[*offset];
}

__global__ void remember(int *values, int offset) {
    remembered = values + offset;
}

__global__ void recall(int at, int *out) {
    *out = remembered[at];
}

__global__ void recall_beside(const int *part, int at, int *out) {
    *out = part[0] + remembered[at];
}

__global__ void through_initialiser(int at, int *out) {
    *out = into_table[at];
}

__global__ void through_memory(int which, int at, int *out) {
    __shared__ int staged[4];
    __shared__ int *volatile places[2];
    int own[4];
    for (int i = 0; i < 4; i++) staged[i] = 10 + i, own[i] = 20 + i;
    places[0] = staged;
    places[1] = own;
    *out = places[which][at];
}

__global__ void from_number(unsigned long long address, int *out) {
    *out = *(const int *)address;
}

__global__ void count_at(int which, int *values) {
    __shared__ int *volatile places[2];
    int own = 0;
    places[0] = values;
    places[1] = &own;
    atomicAdd(places[which], 1);
}

__global__ void allocate(int count) {
    remembered = (int *)malloc(count * sizeof(int));
    for (int i = 0; i < count; i++) remembered[i] = i * i;
}

__global__ void release(int offset) {
    free(remembered + offset);
}

__global__ void scratch_space(int count, int at, int *out) {
    volatile int *space = (int *)malloc(count * sizeof(int));
    space[at] = threadIdx.x;
    out[threadIdx.x] = space[at];
    free((void *)space);
}
