// Lua's arithmetic on element types, and checked conversion between them. None of it overflows a signed integer.
#pragma once

template <class T> constexpr bool is_floating = false;
template <> constexpr bool is_floating<float16> = true;
template <> constexpr bool is_floating<bfloat16> = true;
template <> constexpr bool is_floating<float32> = true;
template <> constexpr bool is_floating<float64> = true;

template <class T> __device__ __forceinline__ bool is_negative(T value) {
    if constexpr (T(-1) < T(1))
        return value < 0;
    else
        return false;
}

template <class T> __device__ __forceinline__ T negated(T value) {
    return T(0 - uint64(value));
}

template <class T> __device__ __forceinline__ auto magnitude(T value) {
    if constexpr (is_complex<T>)
        return abs(value);
    else if constexpr (is_floating<T>)
        return fabs(value);
    else
        return is_negative(value) ? negated(value) : value;
}

// NaN stays NaN, and a complex number keeps its angle.
template <class T> __device__ __forceinline__ T sign_of(T value) {
    if constexpr (is_complex<T>)
        return value == 0 ? T(0) : value / abs(value);
    else
        return value > 0 ? T(1) : is_negative(value) ? T(-1) : value == 0 ? T(0) : value;
}

template <class T> __device__ __forceinline__ T nonzero(T divisor, unsigned *status) {
    if (divisor == 0) fail(status, 1);
    return divisor == 0 ? T(1) : divisor;
}

// An integer divisor is not 0. One of -1 is set apart, since the least integer over it overflows.
template <class T> __device__ __forceinline__ T floor_quotient(T a, T b) {
    if constexpr (is_floating<T>) {
        return floor(a / b);
    } else {
        if (is_negative(b) && b == T(-1)) return negated(a);
        T quotient = a / b;
        return quotient - (quotient * b != a && is_negative(a) != is_negative(b));
    }
}

template <class T> __device__ __forceinline__ T floor_remainder(T a, T b) {
    T remainder;
    if constexpr (is_floating<T>)
        remainder = fmod(a, b);
    else
        remainder = is_negative(b) && b == T(-1) ? 0 : a % b;
    return remainder != 0 && is_negative(remainder) != is_negative(b) ? remainder + b : remainder;
}

template <class T> __device__ __forceinline__ T power(T a, T b) {
    return b == 2 ? a * a : pow(a, b);
}

// The functions of math.h that store through a pointer, with one result each.

template <class T> __device__ __forceinline__ T frexp_fraction(T value) {
    int exponent;
    return frexp(value, &exponent);
}

template <class T> __device__ __forceinline__ int frexp_exponent(T value) {
    int exponent;
    frexp(value, &exponent);
    return exponent;
}

template <class T> __device__ __forceinline__ T modf_fraction(T value) {
    T whole;
    return modf(value, &whole);
}

template <class T> __device__ __forceinline__ int remquo_quotient(T a, T b) {
    int quotient;
    remquo(a, b, &quotient);
    return quotient;
}

// C's nexttoward, which CUDA lacks.
template <class T> __device__ __forceinline__ T next_toward(T from, double to) {
    T infinity = __int_as_float(0x7f800000);
    return from == to || to != to ? T(to) : nextafter(from, to > from ? infinity : -infinity);
}

// Zeros come in at either end, a negative count shifts the other way, and a count of the width or more leaves 0.
template <class T> __device__ __forceinline__ T shifted(T value, T count, bool left) {
    constexpr uint64 ALL = ~0ULL >> (64 - 8 * sizeof(T));
    uint64 bits = uint64(value) & ALL, places = uint64(magnitude(count)) & ALL;
    return places >= 8 * sizeof(T) ? 0 : T(left != is_negative(count) ? bits << places : bits >> places);
}

// Both give NaN if either is NaN.
template <class T> __device__ __forceinline__ T lesser(T a, T b) {
    return b < a || b != b ? b : a;
}

template <class T> __device__ __forceinline__ T greater(T a, T b) {
    return b > a || b != b ? b : a;
}

// The part of a value that a double might lose. The rest of it is exact as a double.
template <class T> __device__ __forceinline__ T low_part(T value) {
    if constexpr (is_floating<T> || sizeof(T) < 8)
        return 0;
    else
        return value % (T(1) << 32);
}

// a - b, with the right sign even where no type holds both.
template <class A, class B> __device__ __forceinline__ double difference(A a, B b) {
    A low_a = low_part(a);
    B low_b = low_part(b);
    return (double(a - low_a) - double(b - low_b)) + (double(low_a) - double(low_b));
}

template <class A, class B> __device__ __forceinline__ bool is_close(A a, B b, double relative, double absolute) {
    complex128 x = a, y = b;
    if (isinf(x) || isinf(y)) return x == y;
    if constexpr (is_complex<A> || is_complex<B>)
        return abs(x - y) <= absolute + relative * abs(y);
    else
        return fabs(difference(a, b)) <= absolute + relative * fabs(y.re);
}

// Whether a conversion keeps the value, but for truncating or rounding it.
template <class To, class From> __device__ __forceinline__ bool fits(From value) {
    if constexpr (is_complex<To>) {
        return fits<typename To::Part>(real(value)) && fits<typename To::Part>(imag(value));
    } else if constexpr (is_floating<To>) {
        if constexpr (is_floating<From>)
            if (isinf(value)) return true;
        return !isinf(widen(narrow<To>(value)));
    } else if constexpr (is_floating<From>) {
        // Both bounds are 0 or powers of two, and so exact.
        return trunc(value) >= From(Limits<To>::least) && value < From(Limits<To>::most / 2 + 1) * 2;
    } else {
        return is_negative(value) ? int64(value) >= int64(Limits<To>::least)
                                  : uint64(value) <= uint64(Limits<To>::most);
    }
}

template <class T> constexpr float largest_finite = 0x1.fffffep127f;
template <> constexpr float largest_finite<float16> = 0x1.ffcp15f;
template <> constexpr float largest_finite<bfloat16> = 0x1.fep127f;

// NaN becomes 0 in an integer type.
template <class To, class From> __device__ __forceinline__ To saturated(From value) {
    if (fits<To>(value)) return narrow<To>(value);
    if constexpr (is_complex<To>)
        return {saturated<typename To::Part>(real(value)), saturated<typename To::Part>(imag(value))};
    else if constexpr (is_floating<To>)
        return narrow<To>(is_negative(value) ? -largest_finite<To> : largest_finite<To>);
    else
        return value != value ? 0 : is_negative(value) ? Limits<To>::least : Limits<To>::most;
}

template <class To, class From> __device__ __forceinline__ To converted(From value, unsigned *status) {
    if (!fits<To>(value)) fail(status, 1);
    return saturated<To>(value);
}

// The next three give `value` back, and report what a warning is due for.

template <class To, class T> __device__ __forceinline__ T watch_range(T value, unsigned *status) {
    if constexpr (!is_complex<T>)
        if (!fits<To>(value)) fail(status, 1);
    return value;
}

// Where C has combined an int with an unsigned, a negative sum comes out as one over 2^31.
template <class T> __device__ __forceinline__ T watch_sign(T value, bool has_negative_input, unsigned *status) {
    if constexpr (sizeof(T) == 4 && !is_floating<T>)
        if (Limits<T>::least == 0 && has_negative_input && int(value) < 0) fail(status, 2);
    return value;
}

template <class T, class Integer>
__device__ __forceinline__ T watch_rounding(T value, Integer input, unsigned input_number, unsigned *status) {
    if (uint64(magnitude(input)) > 1 << 24)
        if (difference(input, float(input)) != 0) fail(status, input_number);
    return value;
}

// For an index that counts from `base`.
template <class T> __device__ __forceinline__ bool is_among(T index, int64 count, int64 base = 1) {
    return uint64(index) - base < uint64(count);
}

template <class T> __device__ __forceinline__ bool check_index(T index, int64 count, int64 base, unsigned *status) {
    if (!is_among(index, count, base)) fail(status, 1);
    return is_among(index, count, base);
}

// The stride is in bytes.
template <class T> __device__ __forceinline__ T entry(const T *first, int64 index, int64 stride) {
    return *(const T *)((const char *)first + index * stride);
}

template <class T, class Index>
__device__ __forceinline__ T checked_entry(const T *first, Index index, int64 count, int64 base, int64 stride,
                                           unsigned *status) {
    return check_index(index, count, base, status) ? entry(first, int64(index) - base, stride) : T();
}

template <class T, class Index>
__device__ __forceinline__ T entry_or_zero(const T *first, Index index, int64 count, int64 base, int64 stride) {
    return is_among(index, count, base) ? entry(first, int64(index) - base, stride) : T();
}

// 1 for an integer, 2 for a floating value, and 3 for a complex one.
template <class T> __device__ __forceinline__ int kind_of(T) {
    return 1 + is_floating<T> + 2 * is_complex<T>;
}

__device__ __forceinline__ int kind_of(bool) {
    return 0;
}
