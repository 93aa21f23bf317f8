-- Operators, cuda.map, reductions and conversion on 1 GiB, beside CuPy and PyTorch. Each result is checked first.
local cuda = require "cudalua"
local harness = require "spec.bench.support.harness"

local TITLE = "Arithmetic on 1 GiB of float32"
harness.need_gpu(TITLE)

local SIDE, GIB = 16384, harness.GIB
local x, y = cuda.random({ SIDE, SIDE }, { seed = 1 }), cuda.random({ SIDE, SIDE }, { seed = 2 })
local row, bytes = cuda.random(SIDE, { seed = 3 }), (x * 255):astype("uint8")
local flat = x:reshape { SIDE * SIDE }
local PLACES = { 1, 2, 4099, SIDE - 1, SIDE }

local function expect(got, wanted, tolerance)
  assert(math.abs(got - wanted) <= tolerance * math.max(1, math.abs(wanted)), ("got %s, not %s"):format(got, wanted))
end

local function each_element(wanted)
  return function(result)
    for _, i in ipairs(PLACES) do
      for _, j in ipairs(PLACES) do expect(result[{ i, j }], wanted(i, j), 1e-6) end
    end
  end
end

local function each_sum(line)
  return function(result)
    for _, i in ipairs(PLACES) do
      local sum = 0
      for _, value in ipairs(line(i):reshape { SIDE }:totable()) do sum = sum + value end
      expect(result:reshape { SIDE }[i], sum, 1e-7)
    end
  end
end

-- One thread a row, in a plain loop: slow, and with nothing in common with the reductions.
local function plain_totals()
  local sums, largest = cuda.empty(SIDE, "float64"), cuda.empty(SIDE)
  cuda.kernel [[
    __global__ void totals(const float *x, int side, double *sums, float *largest) {
        size_t row = blockIdx.x * blockDim.x + threadIdx.x;
        double sum = 0;
        float most = 0;
        for (int i = 0; i < side; i++) sum += x[row * side + i], most = fmaxf(most, x[row * side + i]);
        sums[row] = sum, largest[row] = most;
    }]] { threads = SIDE } (x, SIDE, sums, largest)
  local sum = 0
  for _, value in ipairs(sums:totable()) do sum = sum + value end
  return sum, math.max(table.unpack(largest:totable()))
end

x[{ 9000, 77 }] = 1.5
local sum, largest = plain_totals()

local function polynomial(i, j)
  return 2 * x[{ i, j }] + 3 * y[{ i, j }] ^ 2 - 1
end

-- The name, the GiB read and written, the work, and its check.
local WORK = {
  { "x + y", 3, function() return x + y end, each_element(function(i, j) return x[{ i, j }] + y[{ i, j }] end) },
  { "map 2*x + 3*y*y - 1", 3, function() return cuda.map("2*x + 3*y*y - 1", { x = x, y = y }) end,
    each_element(polynomial) },
  { "sum, left on the device", 1, function() return flat:sum(1) end, function(got) expect(got[1], sum, 1e-7) end },
  { "sum, read by the script", 1, function() return x:sum() end, function(got) expect(got, sum, 1e-12) end },
  { "max, left on the device", 1, function() return flat:max(1) end, function(got) expect(got[1], largest, 0) end },
  { "max, read by the script", 1, function() return x:max() end, function(got) expect(got, largest, 0) end },
  { "sum down the columns", 1, function() return x:sum(1) end, each_sum(function(j) return x[{ {}, { j, j } }] end) },
  { "sum along the rows", 1, function() return x:sum(2) end, each_sum(function(i) return x[i] end) },
  { "x + a broadcast row", 2, function() return x + row end,
    each_element(function(i, j) return x[{ i, j }] + row[j] end) },
  { "transposed copy", 2, function() return x:transpose():copy { order = "row" } end,
    each_element(function(i, j) return x[{ j, i }] end) },
  { "astype uint8 to float32", 1.25, function() return bytes:astype("float32") end,
    each_element(function(i, j) return bytes[{ i, j }] end) },
}

local PLAN = { clock = "device", calls = 15, turns = 5 }
local peers <close> = harness.peers "arithmetic"
local rows, seconds = {}, {}
for i, work in ipairs(WORK) do
  local name, gibibytes, run, check = table.unpack(work)
  check(run())
  local times = peers:compare(name, PLAN, run)
  local function microseconds(time) return harness.ratio(time, 1e-6, "%.0f") end
  seconds[name] = times.cudalua
  rows[i] = {
    name, harness.ratio(gibibytes * GIB / 1e9, times.cudalua, "%.0f"), microseconds(times.cudalua),
    microseconds(times.CuPy), microseconds(times.PyTorch),
    harness.ratio(harness.fastest_peer(times), times.cudalua, "%.3f"),
  }
end
harness.print_table(TITLE, { "Work", "GB/s", "cudalua, us", "CuPy, us", "PyTorch, us", "Speed over the faster peer" },
  rows)
print(("\nThe map takes %.3f times as long as x + y."):format(seconds["map 2*x + 3*y*y - 1"] / seconds["x + y"]))
