-- Solves for the steady heat in a square plate whose top edge is hot, by Jacobi's method, until it has converged.
--   lua5.4 examples/heat.lua [points along a side]
local cuda = require "cudalua"

local n = math.tointeger(tonumber(arg[1] or 25))
assert(n and n >= 3, "the plate needs a whole number of points, 3 or more")
local TOLERANCE = 1e-6

local relax = cuda.kernel [[
__global__ void relax(const double *now, double *next, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x + 1;
    int y = blockIdx.y * blockDim.y + threadIdx.y + 1;
    if (x >= n - 1 || y >= n - 1) return;
    int i = y * n + x;
    next[i] = (now[i - 1] + now[i + 1] + now[i - n] + now[i + n]) / 4;
}]]

-- The top edge is half a sine wave and the others are 0. The exact answer to that is known, to compare with.
local x = cuda.range(0, n - 1, "float64") / (n - 1)
local y = x:reshape { n, 1 }
local exact = cuda.map("sin(pi * x) * sinh(pi * (1 - y)) / sinh(pi)", { x = x, y = y, pi = math.pi })

local now = cuda.zeros({ n, n }, "float64")
now[1] = exact[1]
local next = now:copy()

-- A step shrinks the error only by a factor of cos(pi h), so the error is far larger than the last step's change.
local h = 1 / (n - 1)
local error_per_change = 1 / (1 - math.cos(math.pi * h))
local step = relax { threads = { n - 2, n - 2 } }
local steps = 0
repeat
  for _ = 1, 100 do -- reading the change waits for the device, so do it seldom
    step(now, next, n)
    now, next = next, now
  end
  steps = steps + 100
  local change = (now - next):abs():max()
until change * error_per_change < TOLERANCE

cuda.show(now)
local distance = (now - exact):abs():max()
print(("converged in %d steps, to within %.1e of the exact answer"):format(steps, distance))
print("as close as this grid allows:", distance < h * h + TOLERANCE) --> as close as this grid allows:  true
