-- A tour of classic CUDA mistakes, and cudalua's answer to each. In C, most of them fail without a word.
local cuda = require "cudalua"

local module = cuda.compile [[
__global__ void halve(float *values, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) values[i] /= 2;
}

__global__ void bump(float *values) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] += 5;
}

__global__ void clear(float *grid, int width) {
    grid[threadIdx.y * width + threadIdx.x] = 0;
}]]
local halve, bump, clear = module:kernel "halve", module:kernel "bump", module:kernel "clear"

local function try(title, mistake)
  local passed, message = pcall(mistake)
  assert(not passed, "this mistake went unnoticed: " .. title)
  print(("== %s\n%s\n"):format(title, message))
end

local values = cuda.ones(128 * 128)

try("A whole 128 x 128 image in one block", function()
  halve { grid = 1, block = { 128, 128 } } (values, values.size)
end)

try("Grid and block swapped", function()
  local many = cuda.ones(1000000)
  halve { grid = 256, block = (many.size + 255) // 256 } (many, many.size)
end)

try("A 2-D copy with its width in bytes", function()
  local src, dst = cuda.pitched { 4, 10 }, cuda.zeros { 4, 10 }
  cuda.memcpy2d { dst = dst, src = src, rows = 4, columns = 10 * src.itemsize }
end)

try("Doubles passed to float *", function()
  halve { threads = 100 } (cuda.ones(100, "float64"), 100)
end)

try("More threads than elements, and no `if (i < n)`", function()
  bump { grid = 2, block = 64 } (cuda.zeros(100))
end)

try("A pitched array indexed as if it were dense", function()
  clear { grid = 1, block = { 10, 4 } } (cuda.pitched { 4, 10 }, 10)
end)

-- None of that was fatal: the array is intact, and the next launch works.
halve { threads = values.size } (values, values.size)
print("still running:", values:equals(0.5)) --> still running:  true
