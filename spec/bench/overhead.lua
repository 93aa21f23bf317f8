-- Everything between a script and the GPU, against plain C, CuPy, PyTorch and cuda.core.
local cuda = require "cudalua"
local harness = require "spec.bench.support.harness"
local scratch = require "spec.support.scratch"

harness.need_gpu "From a script to the GPU"

local CALLS, ROUNDS, TURNS = 5000, 3, 15
local SOURCE = [=[
__global__ void add(const int *in, int *out, int n, int amount) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = in[i] + amount;
}]=]

local folder <close> = scratch.folder()
local floor = ("%s %%s %s"):format(scratch.tool "floor", scratch.quote(folder:write("add.cubin", "")))
assert(os.execute(floor:format "compile"))

local results = {} -- seconds, by work and then by side

local function time_launches(stream)
  local a, add = cuda.zeros(100, "int32"), cuda.kernel(SOURCE) { grid = 1, block = 128, stream = stream }
  local seconds = harness.wall(function() for _ = 1, CALLS do add(a, a, 100, 10) end end, ROUNDS) / CALLS
  assert(a[100] == 10 * CALLS * (ROUNDS + 1))
  return seconds
end

local function time_small_arrays()
  local a = cuda.range(1, 100)
  assert((a + 10)[100] == 110)
  return harness.wall(function()
    for _ = 1, CALLS do local _ = a + 10 end
    collectgarbage()
  end, ROUNDS) / CALLS
end

-- A peer waits for the GPU at each element, so it reads only a thousand.
local function time_elements(peers)
  local a = cuda.range(1, 1000000)
  local function add_up()
    cuda.add_constant(a, 0, { out = a })
    local sum = 0
    for i = 1, #a do sum = sum + a[i] end
    assert(sum == 500000500000)
  end
  local sides = peers:sides("element", { clock = "host", calls = 1000 })
  table.insert(sides, { name = "cudalua", turn = function() return harness.wall(add_up, 1) / #a end })
  results.element = harness.take_turns(sides, ROUNDS)
end

local function time_copies(peers)
  local large <close>, text = cuda.empty(harness.GIB, "uint8"), ("0123456789abcdef"):rep(harness.GIB // 16)
  local pinned <close> = cuda.zeros(harness.GIB, { dtype = "uint8", pinned = true })
  assert(cuda.memcpy(pinned, cuda.memcpy(large, text)):tobytes() == text)
  local plan, in_c = { clock = "host", calls = 1, turns = ROUNDS }, harness.collect(floor:format "copies")
  local function time_copy(work, to, from)
    results[work] = peers:compare(work, plan, function() cuda.memcpy(to, from) end)
    results[work].C = in_c[work].C
  end
  time_copy("pinned upload", large, pinned)
  time_copy("pinned download", pinned, large)
  time_copy("pageable upload", large, text)
end

local function time_command(command)
  return harness.wall(function() assert(os.execute(command)) end, 1)
end

local function time_starts()
  local script = folder:write("first.lua", ([[
    local cuda = require "cudalua"
    local a = cuda.zeros(100, "int32")
    cuda.kernel(%q){ grid = 1, block = 128 }(a, a, 100, 10)
    assert(a[1] == 10)]]):format(SOURCE))
  results.start = harness.take_turns({
    { name = "cudalua", turn = function() return time_command(scratch.lua .. " " .. scratch.quote(script)) end },
    { name = "C", turn = function() return time_command(floor:format "first") end },
  }, 7)
  local python = "python3 -c 'import cupy; assert int((cupy.zeros(100, cupy.int32) + 10)[0]) == 10'"
  if results.element.CuPy then results.start.CuPy = time_command(python) end
  local timed = [[-e 'local start = os.clock() require "cudalua" print(os.clock() - start)']]
  local pipe <close> = assert(io.popen(scratch.lua .. " " .. timed))
  results.require = { cudalua = pipe:read "n" }
end

local CALL_WORK = {
  { "queued launch", function() return time_launches(cuda.stream()) end },
  { "launch and wait", time_launches },
  { "a + 10", time_small_arrays },
}

-- The cost of a launch drifts by a third within seconds, so the sides take turns, and each gets its median. One
-- process of C does all three rows. The peers' turns are long, so they join every third.
local function time_calls(peers)
  local samples, plan = {}, { clock = "host", calls = CALLS, batches = ROUNDS }
  local function record(work, times)
    samples[work] = samples[work] or {}
    for name, seconds in pairs(times) do
      samples[work][name] = samples[work][name] or {}
      table.insert(samples[work][name], seconds)
    end
  end
  for turn = 1, TURNS do
    for _, work in ipairs(CALL_WORK) do
      record(work[1], { cudalua = work[2]() })
      if turn % 3 == 2 then record(work[1], harness.take_turns(peers:sides(work[1], plan), 1)) end
    end
    for work, times in pairs(harness.collect(floor:format "calls")) do record(work, times) end
  end
  for work, sides in pairs(samples) do
    results[work] = {}
    for name, seconds in pairs(sides) do results[work][name] = harness.median(seconds) end
  end
end

do
  local peers <close> = harness.peers(arg[1] ~= "alone" and "overhead")
  time_elements(peers)
  time_copies(peers)
  time_calls(peers)
end
time_starts()

local units = {
  us = function(seconds) return harness.ratio(seconds, 1e-6, "%.2f us") end,
  ms = function(seconds) return harness.ratio(seconds, 1e-3, "%.1f ms") end,
  rate = function(seconds) return harness.ratio(harness.GIB / 1e9, seconds, "%.1f GB/s") end,
}

local rows = {}
for _, row in ipairs {
  { "queued launch", "a checked launch, queued", "us", "C", "at most 1.15" },
  { "launch and wait", "a checked launch that waits", "us", "C", "at most 1.10" },
  { "a + 10", "`a + 10` on 100 elements, collected", "us", "C", "at most 1.15" },
  { "start", "a process, to its first result and exit", "ms", "C", "at most 1.2" },
  { "pinned upload", "pinned upload", "rate", "C", "at least 0.97" },
  { "pinned download", "pinned download", "rate", "C", "at least 0.97" },
  { "pageable upload", "upload of a 1 GiB string", "rate", "CuPy", "at least 3" },
  { "element", "`s = s + a[i]`, an element", "us", nil, "at most 0.2 us" },
  { "require", '`require "cudalua"`', "ms", nil, "under 5 ms" },
} do
  local work, label, unit, rival, target = table.unpack(row, 1, 5)
  local show, times = units[unit], results[work]
  local ours, theirs = times.cudalua, times[rival]
  local ratio = unit == "rate" and harness.ratio(theirs, ours) or harness.ratio(ours, theirs)
  table.insert(rows, {
    label, show(ours), show(times.C), show(times.CuPy), show(times.PyTorch), show(times["cuda.core"]),
    rival and ("%s x %s"):format(ratio, rival) or "", target,
  })
end
harness.print_table("From a script to the GPU",
  { "Work", "cudalua", "C", "CuPy", "PyTorch", "cuda.core", "Ratio", "Target" }, rows)
