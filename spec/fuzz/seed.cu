// Many kinds of declaration in little code: its PTX and DWARF are where the fuzzers start.
typedef unsigned char byte;
enum class Mode : short { Off = -1, On };
union Either { int whole; float real; };
struct Bits { int low : 3, high : 5; };
struct Base { int id; };
struct Node : Base { float cells[2][3]; const Node *next; struct { short tag; }; };
struct __attribute__((packed)) Packed { char mark; int *cell; };

__device__ int table[4] = {1, 2, 3};
__device__ Packed packed = {1, table + 1};
__constant__ double weights[2] = {0.5, 2};
__managed__ int total;

__device__ __noinline__ int twice(int x) { return 2 * x; }
__device__ int (*handlers[2])(int) = {twice, twice};
__device__ __forceinline__ int pick(int i) { int choices[3] = {4, 5, 6}; return choices[i]; }

namespace outer {
template <class T> __global__ void __launch_bounds__(64) mix(T *out, Node node, Mode, Either, Bits, float (*rows)[4]) {
    __shared__ T tile[8];
    tile[node.id] = handlers[node.id](pick(node.tag)) + weights[1];
    asm("{ .reg .pred p; .reg .v2 .b32 v; setp.ne.s32 p, %0, (1 << 4) - 1; @!p bra L; mov.b32 v.x, -1; L: }" ::"r"(node.id));
    *out = __shfl_sync(~0u, tile[1], 0);
}
template __global__ void mix(float *, Node, Mode, Either, Bits, float (*)[4]);
}

extern "C" __global__ void plain(const byte *volatile *bytes, cudaTextureObject_t texture) {
    printf("%f", tex1Dfetch<float>(texture, **bytes));
}
