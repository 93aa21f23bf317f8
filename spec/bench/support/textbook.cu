// Ordinary kernels that the prover was not built on. Keep them as they are, whatever its verdict.

constexpr int BLOCK = 256, RADIUS = 8;

// The pass along the rows of a separable convolution, with zeros beyond the edges.
__global__ void convolve_rows(const float *in, const float *weights, float *out, int width) {
    __shared__ float tile[BLOCK + 2 * RADIUS];
    const float *row = in + blockIdx.y * width;
    int t = threadIdx.x, x = blockIdx.x * BLOCK + t;
    tile[t + RADIUS] = x < width ? row[x] : 0;
    if (t < RADIUS) {
        tile[t] = x >= RADIUS ? row[x - RADIUS] : 0;
        tile[t + RADIUS + BLOCK] = x + BLOCK < width ? row[x + BLOCK] : 0;
    }
    __syncthreads();
    float sum = 0;
    for (int k = -RADIUS; k <= RADIUS; k++) sum += weights[k + RADIUS] * tile[t + RADIUS + k];
    if (x < width) out[blockIdx.y * width + x] = sum;
}

// A body is x, y, z and its mass. Their number is a multiple of the block's size.
__global__ void accelerations(const float4 *bodies, float4 *out, int n, float softening) {
    extern __shared__ float4 others[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 me = bodies[i], pull = {0, 0, 0, 0};
    for (int start = 0; start < n; start += blockDim.x) {
        others[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < blockDim.x; j++) {
            float4 other = others[j];
            float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
            float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + softening);
            float scale = other.w * inverse * inverse * inverse;
            pull.x += dx * scale, pull.y += dy * scale, pull.z += dz * scale;
        }
        __syncthreads();
    }
    out[i] = pull;
}

// Orders the pairs that are `stride` apart, upwards and downwards in alternate runs of `size`.
__global__ void bitonic_step(float *keys, unsigned stride, unsigned size) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, partner = i ^ stride;
    if (partner < i) return;
    float low = fminf(keys[i], keys[partner]), high = fmaxf(keys[i], keys[partner]);
    bool upwards = (i & size) == 0;
    keys[i] = upwards ? low : high;
    keys[partner] = upwards ? high : low;
}

// The assignment step of k-means.
__global__ void nearest_centre(const float *points, const float *centres, int *labels, int n, int k, int dimensions) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int best = 0;
    float least = 3.4e38f;
    for (int c = 0; c < k; c++) {
        float distance = 0;
        for (int d = 0; d < dimensions; d++) {
            float difference = points[i * dimensions + d] - centres[c * dimensions + d];
            distance += difference * difference;
        }
        if (distance < least) least = distance, best = c;
    }
    labels[i] = best;
}

__global__ void mandelbrot(int *counts, int width, int height, int limit) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= width || row >= height) return;
    float re = 3.0f * column / width - 2, im = 3.0f * row / height - 1.5f, x = 0, y = 0;
    int count = 0;
    while (count < limit && x * x + y * y <= 4) {
        float next = x * x - y * y + re;
        y = 2 * x * y + im;
        x = next;
        count++;
    }
    counts[row * width + column] = count;
}

// Blelloch's exclusive scan, of each run of 2 * BLOCK numbers.
__global__ void block_scan(const int *in, int *out) {
    __shared__ int tree[2 * BLOCK];
    int t = threadIdx.x, first = blockIdx.x * 2 * BLOCK, offset = 1;
    tree[t] = in[first + t];
    tree[t + BLOCK] = in[first + t + BLOCK];
    for (int active = BLOCK; active > 0; active /= 2, offset *= 2) {
        __syncthreads();
        if (t < active) tree[offset * (2 * t + 2) - 1] += tree[offset * (2 * t + 1) - 1];
    }
    if (t == 0) tree[2 * BLOCK - 1] = 0;
    for (int active = 1; active <= BLOCK; active *= 2) {
        offset /= 2;
        __syncthreads();
        if (t < active) {
            int left = offset * (2 * t + 1) - 1, right = left + offset, carried = tree[left];
            tree[left] = tree[right];
            tree[right] += carried;
        }
    }
    __syncthreads();
    out[first + t] = tree[t];
    out[first + t + BLOCK] = tree[t + BLOCK];
}
