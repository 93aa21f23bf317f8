// Integer addition that stops at the ends of the type.
#pragma once

// The amount is given by its size and sign, since it may be negative for an unsigned type.
template <class T> __device__ __forceinline__ T added_saturating(T value, uint64 size, bool negative) {
    if (sizeof(T) < 4) {
        int sum = value + (negative ? -int(size) : int(size));
        return T(min(max(sum, int(Limits<T>::least)), int(Limits<T>::most)));
    }
    uint64 room = negative ? uint64(value) - uint64(Limits<T>::least) : uint64(Limits<T>::most) - uint64(value);
    uint64 step = size < room ? size : room;
    return T(negative ? uint64(value) - step : uint64(value) + step);
}
