// The last step of a forward Fourier transform down the columns of a dense complex64 matrix. Each column has been dealt
// into 32 subsequences: s has its elements s, s + 32, s + 64, and so on. The library has transformed those where they
// lie, so row 32 f + s holds frequency f of subsequence s. A thread takes one frequency of all 32, turns each by
// e^(-2 pi i f s / rows), and transforms them. That gives the column's frequencies f, f + rows / 32, and so on.
#pragma once

#include "lib/params.cuh"

enum { JOIN_THREADS = 64, JOIN_RADIX = 32 };

typedef struct FourierJoinParams {
    ArrayIn in;
    ArrayOut out;
    int64 frequencies, columns; // the first is the rows over JOIN_RADIX; their product is under 2^31
} FourierJoinParams;

#ifdef __CUDACC__

// e^(-i pi x)
__device__ __forceinline__ complex64 turn(float x) {
    complex64 z;
    sincospif(-x, &z.im, &z.re);
    return z;
}

// turn(k / 16), which is a constant if k is. That is from 0 to 15.
__device__ __forceinline__ complex64 root(int k) {
    constexpr float SINES[] = {0,           0.19509032f, 0.38268343f, 0.55557023f, 0.70710678f,
                               0.83146961f, 0.92387953f, 0.98078528f, 1};
    return k <= 8 ? complex64(SINES[8 - k], -SINES[k]) : complex64(-SINES[k - 8], -SINES[16 - k]);
}

// Of N values in registers, from the transforms of the even and of the odd ones.
template <int N> __device__ __forceinline__ void transform(complex64 *values) {
    if constexpr (N > 1) {
        complex64 even[N / 2], odd[N / 2];
#pragma unroll
        for (int k = 0; k < N / 2; k++) even[k] = values[2 * k], odd[k] = values[2 * k + 1];
        transform<N / 2>(even);
        transform<N / 2>(odd);
#pragma unroll
        for (int k = 0; k < N / 2; k++) {
            complex64 turned = k == 0 ? odd[k] : odd[k] * root(k * (JOIN_RADIX / N));
            values[k] = even[k] + turned, values[k + N / 2] = even[k] - turned;
        }
    }
}

// Its loads and stores are marked as streaming, so that they do not evict what the library has left in the cache.
extern "C" __global__ void __launch_bounds__(JOIN_THREADS) run(const FourierJoinParams p) {
    uint32 at = blockIdx.x * JOIN_THREADS + threadIdx.x, columns = p.columns, apart = p.frequencies * columns;
    if (at >= apart) return;
    uint32 frequency = at / columns;
    const float2 *in = p.in.at<float2>() + (at + int64(frequency * columns) * (JOIN_RADIX - 1));
    complex64 values[JOIN_RADIX];
#pragma unroll
    for (int s = 0; s < JOIN_RADIX; s++) {
        float2 value = __ldcs(in + int64(s) * columns);
        values[s] = complex64(value.x, value.y);
    }
    // The turn for s is that for s % 8 times that for the rest, which saves two thirds of the sines.
    complex64 low[8], high;
    float step = float(frequency) / float(p.frequencies * JOIN_RADIX / 2);
#pragma unroll
    for (int s = 1; s < JOIN_RADIX; s++) {
        if (s < 8) low[s] = turn(s * step);
        if (s % 8 == 0) high = turn(s * step);
        values[s] = values[s] * (s < 8 ? low[s] : s % 8 == 0 ? high : low[s % 8] * high);
    }
    transform<JOIN_RADIX>(values);
#pragma unroll
    for (int k = 0; k < JOIN_RADIX; k++)
        __stcs(p.out.at<float2>() + at + int64(k) * apart, make_float2(values[k].re, values[k].im));
}

#endif
