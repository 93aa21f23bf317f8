// What makes several formulas in one kernel give the same bits as each in a kernel of its own.
#pragma once

#include "lib/prelude.cuh"

#include "lib/arithmetic.cuh"

// Both the compiler and the assembler would contract a product and a later sum into an fma, which rounds once where
// the two operators round twice. Neither may do that across a multiplication with an explicit rounding mode, so the
// product is multiplied by 1. The assembler deletes a multiplication by a 1 that it can see, and then contracts after
// all. So the 1 is the grid's depth, which is that in every launch of map.cuh and fused.cuh.
template <class T> __device__ __forceinline__ T rounded(T value) {
    return value;
}

__device__ __forceinline__ float rounded(float value) {
    return __fmul_rn(value, gridDim.z);
}

__device__ __forceinline__ double rounded(double value) {
    return __dmul_rn(value, gridDim.z);
}

template <class T> __device__ __forceinline__ Complex<T> rounded(Complex<T> value) {
    return {rounded(value.re), rounded(value.im)};
}

// A division takes ten instructions and a branch. But with the divisor's reciprocal, which is found once for a row, a
// product and one correction by its remainder are also correctly rounded (Brisebarre, Muller and Raina, 2004). That
// holds if nothing on the way underflows or overflows. An overflow gives NaN.
template <class T> __device__ __forceinline__ T quotient_by(T dividend, T divisor, T reciprocal) {
    T rough = dividend * reciprocal;
    return fma(fma(-divisor, rough, dividend), reciprocal, rough);
}

// A plain `/` would be computed whether it is needed or not.
__device__ __forceinline__ float general_quotient(float dividend, float divisor) {
    asm volatile("div.rn.f32 %0, %0, %1;" : "+f"(dividend) : "f"(divisor));
    return dividend;
}

// Within these limits, a dividend is at least 2^-100, and so its remainder does not underflow. A NaN fails them too.
template <int N> __device__ __forceinline__ void divide_all(float (&values)[N], float divisor) {
    float quotients[N], reciprocal = __frcp_rn(divisor);
    bool are_right = fabsf(divisor) >= 0x1p-40f && fabsf(divisor) <= 0x1p40f;
#pragma unroll
    for (int k = 0; k < N; k++) {
        quotients[k] = quotient_by(values[k], divisor, reciprocal);
        are_right &= fabsf(quotients[k]) >= 0x1p-60f;
    }
    if (!are_right)
#pragma unroll
        for (int k = 0; k < N; k++) quotients[k] = general_quotient(values[k], divisor);
    memcpy(values, quotients, sizeof values);
}

// Most powers are squares. A copy of pow for each of a thread's elements would double the time to compile them.
template <class T> __device__ __noinline__ T general_power(T a, T b) {
    return pow(a, b);
}

template <> __device__ __forceinline__ float power(float a, float b) {
    return b == 2 ? a * a : general_power(a, b);
}

template <> __device__ __forceinline__ double power(double a, double b) {
    return b == 2 ? a * a : general_power(a, b);
}
