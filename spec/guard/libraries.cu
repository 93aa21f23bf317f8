// Correct kernels whose code comes mostly from the toolkit's headers.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/atomic>
#include <curand_kernel.h>

__global__ void sort_and_scan(int *values) {
    using Load = cub::BlockLoad<int, 64, 4, cub::BLOCK_LOAD_TRANSPOSE>;
    using Sort = cub::BlockRadixSort<int, 64, 4>;
    using Scan = cub::BlockScan<int, 64>;
    __shared__ union {
        Load::TempStorage load;
        Sort::TempStorage sort;
        Scan::TempStorage scan;
    } storage;
    int items[4];
    Load(storage.load).Load(values, items);
    __syncthreads();
    Sort(storage.sort).Sort(items, 0, 12);
    __syncthreads();
    Scan(storage.scan).InclusiveSum(items, items);
    for (int i = 0; i < 4; i++) values[4 * threadIdx.x + i] = items[i];
}

__global__ void in_groups(int *values) {
    namespace cg = cooperative_groups;
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    int sum = cg::reduce(tile, values[threadIdx.x], cg::plus<int>());
    cg::this_thread_block().sync();
    values[threadIdx.x] = sum + tile.shfl(tile.thread_rank(), 3);
}

__global__ void random_numbers(int *values) {
    curandStatePhilox4_32_10_t state;
    curand_init(1234, threadIdx.x, 5, &state);
    values[threadIdx.x] = curand(&state) % 1000 + (int)(100 * curand_normal(&state));
}

__global__ void narrow_atomics(int *values) {
    unsigned char *bytes = (unsigned char *)values;
    cuda::atomic_ref<unsigned char, cuda::thread_scope_device>(bytes[1023 - threadIdx.x % 7]).fetch_add(1);
}

__global__ void slow_paths(int *values) {
    double x = values[threadIdx.x] * 1e18, sine, cosine;
    sincos(x, &sine, &cosine);
    values[threadIdx.x] = (int)(1e4 * (sine + cosine + tanf((float)x) / 1e3 + pow(1.5, sine) + fmod(x, 7.0)));
}
