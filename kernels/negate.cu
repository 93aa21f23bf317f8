// The negative of an image.

// The rule for one sample. cuda.negate applies it to every element type.
template <class T> __device__ T negated(T value, T max) {
    return max - value;
}

// Launch it with {threads = {width, height}}. The pitches are in bytes, and the width counts samples: three for each
// RGB pixel.
__global__ void negate(const unsigned char *in, size_t in_pitch, unsigned char *out, size_t out_pitch, int width,
                       int height) {
    long long x = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    long long y = (long long)blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) out[y * out_pitch + x] = negated<unsigned char>(in[y * in_pitch + x], 255);
}
