-- Finds the fastest tile for a matrix product: compiles one kernel for each size, checks it, and then times it.
--   lua5.4 examples/tune_matmul.lua [rows]
local cuda = require "cudalua"

local n = math.tointeger(tonumber(arg[1] or cuda.device().kind == "gpu" and 2000 or 60))
assert(n and n >= 1, "the matrices need a whole number of rows, 1 or more")

local source = [[
__global__ void matmul(const float *a, const float *b, float *c, int n) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int row = blockIdx.y * TILE + ty, column = blockIdx.x * TILE + tx;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        a_tile[ty][tx] = row < n && start + tx < n ? a[(size_t)row * n + start + tx] : 0;
        b_tile[ty][tx] = column < n && start + ty < n ? b[(size_t)(start + ty) * n + column] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += a_tile[ty][k] * b_tile[k][tx];
        __syncthreads();
    }
    if (row < n && column < n) c[(size_t)row * n + column] = sum;
}]]

local a, b, c = cuda.random({ n, n }, { seed = 1 }), cuda.random({ n, n }, { seed = 2 }), cuda.empty { n, n }

-- Freivalds' test: if c is the product, then c v equals a (b v) for any vector v, and that takes only n^2 steps.
local function times(matrix, vector)
  return (matrix * vector):sum(2):reshape(n)
end
local v = cuda.random(n, { seed = 3, dtype = "float64" })
local expected = times(a, times(b, v))

print(("%d x %d float32 on %s"):format(n, n, cuda.device().name))
print("tile        ms   GFLOP/s")
local best
for _, tile in ipairs { 4, 8, 16, 32 } do
  local matmul = cuda.kernel(source, { defines = { TILE = tile } })

  -- Run it once with the checks on. Only a kernel that has passed them is timed without.
  c:fill(0)
  matmul { threads = { n, n }, block = { tile, tile } } (a, b, c, n)
  assert(times(c, v):allclose(expected, { rtol = 1e-4 }), "the product is wrong")

  local unchecked = matmul { threads = { n, n }, block = { tile, tile }, checked = false }
  local seconds = cuda.bench(function() unchecked(a, b, c, n) end).median
  print(("%4d %9.3f %9.2f"):format(tile, seconds * 1e3, 2 * n ^ 3 / seconds / 1e9))
  if not best or seconds < best.seconds then best = { tile = tile, seconds = seconds } end
end
print(("the fastest tile is %d x %d"):format(best.tile, best.tile))
