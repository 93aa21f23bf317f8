// Adds one amount to every element.

// The rule for one element. cuda.add_constant applies it to every element type.
// Integers are added as unsigned ones, which wrap; a signed overflow would be undefined.
template <class T> __device__ T added(T value, T amount) {
    bool is_integer = T(0.5) == T(0);
    return is_integer ? T((unsigned long long)value + (unsigned long long)amount) : T(value + amount);
}

// Launch it with {threads = n}.
__global__ void add_constant(int *values, size_t n, int amount) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) values[i] = added(values[i], amount);
}
