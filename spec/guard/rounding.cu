// Pointers that pass through arithmetic which is no sum, and integers that only look like them.
typedef unsigned long long Word;

// Each gives p itself, for an aligned p and a = 16.
#define ROUNDINGS(X)                                                         \
    X(by_mask, (p + a - 1) & ~(a - 1))                                       \
    X(by_negative, -a & p)                                                   \
    X(by_division, (p + a - 1) / a * a)                                      \
    X(by_constant_division, p / 12 * 12 + p % 12)                      \
    X(by_remainder, p - p % a)                                               \
    X(by_low_bits, p - (p & (a - 1)))                                        \
    X(by_padding, p + (-p & (a - 1)))                                        \
    X(by_shifts, p >> (a / 4) << (a / 4))                                    \
    X(by_tag, (p | a << 56) & 0xffffffffffffffULL)                           \
    X(by_flipping, p ^ (a - 16))                                             \
    X(by_clamping, max(min(p, p + a), a))                                    \
    X(by_halves, halves(p))                                                  \
    X(by_shuffle, __shfl_sync(1, p, 0))

__device__ Word halves(Word p) {
    unsigned low, high;
    asm volatile("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "l"(p));
    asm volatile("mov.b64 %0, {%1, %2};" : "=l"(p) : "r"(low), "r"(high));
    return p;
}

#define KERNEL(name, rounded)                                 \
    __global__ void name(int *values, Word a, long long at) { \
        Word p = (Word)values;                                \
        ((int *)(rounded))[at] = -1;                          \
    }
ROUNDINGS(KERNEL)

__device__ __noinline__ int *rounded_up(int *pointer, Word a) {
    return (int *)(((Word)pointer + a - 1) & ~(a - 1));
}

__global__ void in_a_call(int *values, Word a, long long at) {
    rounded_up(values, a)[at] = -1;
}

__global__ void from_list(int **list, const Word *a, long long at) {
    ((int *)(((Word)list[0] + *a - 1) & ~(*a - 1)))[at] = -1;
}

__global__ void loaded_offset(char **list, const long long *offset) {
    list[0][*offset] = -1;
}

__global__ void swizzled(unsigned flip, int *out) {
    __shared__ __align__(64) int tile[8], next[8];
    for (int i = 0; i < 8; i++) tile[i] = i, next[i] = -i;
    unsigned address = (unsigned)__cvta_generic_to_shared(tile) ^ flip;
    asm volatile("ld.shared.u32 %0, [%1];" : "=r"(*out) : "r"(address) : "memory");
    *out += next[flip & 1];
}

// In these, the bits of one array's address lead into another.
__global__ void low_bits_as_index(const int *key, char *table, char **list, Word address, Word mask) {
    Word index = (Word)key & mask;
    table[index] = 1;
    list[0][index] = 2;
    *(char *)(address + index) = 3;
}

__global__ void toggled(int *front, int *back, int steps) {
    Word at = (Word)front, flip = (Word)front ^ (Word)back;
#pragma unroll 1
    for (int i = 0; i < steps; i++, at ^= flip) *(int *)at += 1;
}

__global__ void hashed(const int *key, int *counts) {
    counts[((Word)key >> 4) * 0x9e3779b97f4a7c15ULL >> 61] += 1;
    *(int *)((char *)counts + (Word)key / 4 % 8 * 4) += 1;
}

__global__ void moved_by_quotients(int *from, int *to) {
    Word steps = (Word)to / 4 - (Word)from / 4;
    to[1] = 3;
    ((int *)(((Word)from / 4 + steps) * 4))[1] += 4;
}

__global__ void toggled_ends(int *front, int *back, int steps) {
    int near[2] = {}, far[2] = {};
    Word end = (Word)(front + 1), own = (Word)near;
#pragma unroll 1
    for (int i = 0; i < steps; i++, end ^= (Word)(front + 1) ^ (Word)(back + 1), own ^= (Word)near ^ (Word)far)
        ((int *)end)[-1] += ++*(int *)own;
}

__global__ void in_address_order(int *given) {
    int *made = (int *)malloc(sizeof(int));
    *(int *)min((Word)given, (Word)made) = 1;
    *(int *)max((Word)given, (Word)made) = 1;
    *given += *made;
    free(made);
}

__global__ void at_the_same_place(char *from, char *to) {
    __shared__ char *volatile starts[2];
    starts[0] = from, starts[1] = to;
    starts[1][from + 2 - starts[0]] = 1;
}

__global__ void traded(int *even, int *odd) {
    int *own = threadIdx.x % 2 ? odd : even;
    ((int *)__shfl_xor_sync(~0u, (Word)own, 1))[threadIdx.x] = threadIdx.x;
}

__global__ void lower_of_two(int *a, int *b, int at) {
    ((int *)min((Word)a, (Word)b))[at] = -1;
}

__device__ int *remembered;

__global__ void remember(int *values) {
    remembered = values;
}

__global__ void count_and_recall(int *part, int at) {
    atomicAdd(part, remembered[at]);
}

__global__ void exchange_and_write(int *part, long long at) {
    __shared__ Word slot;
    atomicExch(&slot, (Word)part);
    __syncthreads();
    ((int *)*(volatile Word *)&slot)[at] = -1;
}
