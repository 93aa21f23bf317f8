-- Run by host.c, with that program's own device memory and stream: `make embed`.
local cuda = require "cudalua"

local pointer, rows, columns, pitch, handle = ...
cuda.use "cuda:0"
local field = cuda.wrap(pointer, { rows, columns }, { dtype = "float32", pitch = pitch })
local stream = cuda.stream(handle)

local square = cuda.kernel [[
__global__ void square(float *field, size_t pitch, int rows, int columns) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float *row = (float *)((char *)field + y * pitch);
    if (x < columns && y < rows) row[x] *= row[x];
}]]

stream:run(function()
  print("The script was lent values that add up to " .. field:sum())
  square { threads = { columns, rows } }(field, field.pitch, rows, columns)
  cuda.add_constant(field, 100, { out = field })
end)
