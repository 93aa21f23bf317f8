-- Products, transforms, sorts, scans, selection and filters, beside CuPy, PyTorch and CUB. Results are checked first.
local cuda = require "cudalua"
local harness = require "spec.bench.support.harness"

local TITLE = "Algorithms on float32"
harness.need_gpu(TITLE)

local K, M, SIDE = 1 << 10, 1 << 20, 8192
local x, image, small = cuda.random(64 * M, { seed = 1 }), cuda.random({ SIDE, SIDE }, { seed = 2 }),
  cuda.random({ 64, 64 }, { seed = 3 })
local rows, square = x[{ { 1, 16 * M } }]:reshape { 16 * K, K }, x[{ { 1, 16 * M } }]:reshape { 4 * K, 4 * K }
local half, mask = image:astype "float16", x:mask("<", 0.5)
local data = (cuda.random(256 * M, { seed = 4 }) * 256):astype "uint8"
local photo, weights = data[{ { 1, 3 * SIDE * SIDE } }]:reshape { SIDE, SIDE, 3 }, cuda.full({ 5, 5 }, 0.04)

local function near(got, wanted, tolerance)
  return math.abs(got - wanted) <= tolerance * math.abs(wanted)
end

local function is_square_of(a, tolerance)
  return function(got) return near(got[#a][7], a[#a]:dot(a[{ {}, 7 }]), tolerance) end
end

local function is_sorted(from)
  return function(got)
    local lines = got:reshape { -1, got.shape[got.ndim] }
    return lines[{ {}, { 2, -1 } }]:mask(">=", lines[{ {}, { 1, -2 } }]):all() and near(got:norm(), from:norm(), 1e-12)
  end
end

local function has_wave(got)
  local angles = cuda.range(0, 4 * K - 1, "float64") * (2 * math.pi * 5 / (4 * K))
  return near(got[1][6].re, (square * angles:cos()):sum(), 1e-2) and near(got[1][1].re, square:sum(), 1e-5)
end

---Compares the last corner with what the cpu device makes of that part.
local function is_filtered(a, filter)
  return function(got)
    local part, corner = { { -40, -1 }, { -40, -1 } }, { { -30, -1 }, { -30, -1 } }
    return got[corner]:to "cpu":allclose(filter(a[part]:to "cpu")[corner])
  end
end

local function box(a) return a:filter(a.device.kind == "gpu" and weights or weights:to "cpu") end
local function blur(a) return a:gaussian(2) end

-- The name, the target over the faster of CuPy and PyTorch, the work, and its check.
local WORK = {
  { "matmul 8K, float32", 0.98, function() return image:matmul(image) end, is_square_of(image, 1e-5) },
  { "matmul 8K, float16", 0.98, function() return half:matmul(half) end, is_square_of(half, 1e-3) },
  { "matmul 64 x 64, in a loop", 1.5, function() return small:matmul(small) end, is_square_of(small, 1e-5) },
  { "real FFT 4K x 4K", 0.98, function() return square:rfft { dims = { 1, 2 } } end, has_wave },
  { "real FFT to column order", 0.98, function() return square:rfft { dims = { 1, 2 }, order = "column" } end,
    has_wave },
  { "sort 64M", 1, function() return x:sort() end, is_sorted(x) },
  { "argsort 64M", 1, function() return x:argsort() end, function(got) return is_sorted(x)(x:take(got)) end },
  { "sort rows 16K x 1K", 1, function() return rows:sort() end, is_sorted(rows) },
  { "cumsum 64M", 1, function() return x:cumsum() end,
    function(got) return near(got[#x], x:sum(), 1e-7) and near(got[M], x[{ { 1, M } }]:sum(), 1e-7) end },
  { "a[mask], half of 64M", 1, function() return x[mask] end,
    function(got) return #got == mask:sum() and near(got:sum(), x:dot(mask), 1e-12) end },
  { "histogram of 256M bytes", 1, function() return (data:histogram(256, { range = { 0, 256 } })) end,
    function(got) return got:sum() == #data and got:dot(cuda.range(0, 255)) == data:sum() end },
  { "5 x 5 filter, 8K x 8K", 3, function() return box(image) end, is_filtered(image, box) },
  { "Gaussian of sigma 2, 8K x 8K", 3, function() return blur(image) end, is_filtered(image, blur) },
  { "5 x 5 filter, RGB uint8", 3, function() return box(photo) end, is_filtered(photo, box) },
  { "Gaussian of sigma 2, RGB uint8", 3, function() return blur(photo) end, is_filtered(photo, blur) },
}

local ON_DEVICE, IN_A_LOOP = { clock = "device", calls = 9, turns = 3 }, { clock = "host", calls = 2000, turns = 7 }
local RESTED = { clock = "device", calls = 9, turns = 3, rest = 0.3 }

local function measure()
  local peers <close> = harness.peers "algorithms"
  local stream, times = cuda.stream(), {}
  for _, work in ipairs(WORK) do
    local name, _, run, check = table.unpack(work)
    assert(check(run()), name .. " gave a wrong result")
    if name:find "loop" then
      times[name] = peers:compare(name, IN_A_LOOP, function() run() end) -- the results are left to the collector
    else
      times[name] = stream:run(peers.compare, peers, name, name:find "matmul" and RESTED or ON_DEVICE, run)
    end
  end
  return times
end

-- CUB's device-wide calls are host code, so they need nvcc. The program is built once.
local CUB = [[
  command -v nvcc > /dev/null || exit 0
  program="$CUDALUA_BUILD/spec/algorithms" source=spec/bench/support/algorithms.cu
  { [ "$program" -nt $source ] || nvcc -O2 -arch=native $source -o "$program"; } && "$program"]]

local times, cub, table_rows = measure(), harness.collect(CUB), {}
for i, work in ipairs(WORK) do
  local name, ours = work[1], times[work[1]].cudalua
  local function microseconds(time) return harness.ratio(time, 1e-6, ours < 1e-4 and "%.1f" or "%.0f") end
  table_rows[i] = {
    name, microseconds(ours), microseconds(times[name].CuPy), microseconds(times[name].PyTorch),
    microseconds(cub[name].CUB), harness.ratio(harness.fastest_peer(times[name]), ours), work[2],
    harness.ratio(cub[name].CUB, ours),
  }
end
harness.print_table(TITLE, { "Work", "cudalua, us", "CuPy, us", "PyTorch, us", "CUB, us", "x faster peer", "Target",
  "x CUB (target 0.8)" }, table_rows)
