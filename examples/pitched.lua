-- Fills a pitched array from a kernel, and copies it back to the host.
local cuda = require "cudalua"

-- Rows are padded so that each starts on an aligned address. The pitch is in bytes, hence the step through char *.
local number_cells = cuda.kernel [[
__global__ void number_cells(float *grid, size_t pitch, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float *row = (float *)((char *)grid + y * pitch);
    row[x] = 100 * y + x;
}]]

local height, width = 5, 7
local grid = cuda.pitched({ height, width }, "float32")
number_cells { threads = { width, height } } (grid, grid.pitch, width, height)
print(grid)

-- The arrays know their own pitches, so a copy needs only the two of them.
local host = cuda.memcpy(cuda.empty({ height, width }, { device = "cpu" }), grid)
print(host.pitch, host[5][7]) --> 28  406.0

-- A rectangle is counted in elements, never in bytes.
local corner = cuda.zeros({ 2, 3 }, { device = "cpu" })
cuda.memcpy2d { dst = corner, src = grid, rows = 2, columns = 3, src_at = { 4, 5 } }
print(table.concat(corner:totable()[1], " ")) --> 304.0 305.0 306.0
