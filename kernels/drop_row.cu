// Copies a column-order matrix without one of its rows.

// Launch it with {threads = {rows - 1, columns}}: x is the row of the result, so that neighbouring threads touch
// neighbouring elements. `rows` counts those of the input, and `row` is counted from 0.
__global__ void drop_row(const double *in, double *out, int rows, int columns, int row) {
    long long x = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    long long y = (long long)blockIdx.y * blockDim.y + threadIdx.y;
    if (x < rows - 1 && y < columns) out[y * (rows - 1) + x] = in[y * rows + x + (x >= row)];
}
