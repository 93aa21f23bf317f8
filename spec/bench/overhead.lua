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

local ours = {}

local function time_launches(work, stream)
  local a, add = cuda.zeros(100, "int32"), cuda.kernel(SOURCE) { grid = 1, block = 128, stream = stream }
  ours[work] = harness.wall(function() for _ = 1, CALLS do add(a, a, 100, 10) end end, ROUNDS) / CALLS
  assert(a[100] == 10 * CALLS * (ROUNDS + 1))
end

local function time_small_arrays()
  local a = cuda.range(1, 100)
  assert((a + 10)[100] == 110)
  ours["a + 10"] = harness.wall(function()
    for _ = 1, CALLS do local _ = a + 10 end
    collectgarbage()
  end, ROUNDS) / CALLS
end

local function time_elements()
  local a = cuda.range(1, 1000000)
  ours.element = harness.wall(function()
    cuda.add_constant(a, 0, { out = a })
    local sum = 0
    for i = 1, #a do sum = sum + a[i] end
    assert(sum == 500000500000)
  end, ROUNDS) / #a
end

local function time_copies()
  local large <close>, text = cuda.empty(harness.GIB, "uint8"), ("0123456789abcdef"):rep(harness.GIB // 16)
  local pinned <close> = cuda.zeros(harness.GIB, { dtype = "uint8", pinned = true })
  assert(cuda.memcpy(pinned, cuda.memcpy(large, text)):tobytes() == text)
  ours["pinned upload"] = harness.wall(function() cuda.memcpy(large, pinned) end, ROUNDS)
  ours["pinned download"] = harness.wall(function() cuda.memcpy(pinned, large) end, ROUNDS)
  ours["pageable upload"] = harness.wall(function() cuda.memcpy(large, text) end, ROUNDS)
end

local function time_command(command)
  return harness.wall(function() assert(os.execute(command)) end, 1)
end

local function time_starts(peers)
  local script = folder:write("first.lua", ([[
    local cuda = require "cudalua"
    local a = cuda.zeros(100, "int32")
    cuda.kernel(%q){ grid = 1, block = 128 }(a, a, 100, 10)
    assert(a[1] == 10)]]):format(SOURCE))
  local mine, theirs = {}, {}
  for turn = 1, 7 do
    mine[turn] = time_command(("%s %s"):format(scratch.lua, scratch.quote(script)))
    theirs[turn] = time_command(floor:format "first")
  end
  ours.start, peers.start = harness.median(mine), { C = harness.median(theirs) }
  local python = "python3 -c 'import cupy; assert int((cupy.zeros(100, cupy.int32) + 10)[0]) == 10'"
  if peers.element.CuPy then peers.start.CuPy = time_command(python) end
  local timed = [[-e 'local start = os.clock() require "cudalua" print(os.clock() - start)']]
  local pipe <close> = assert(io.popen(scratch.lua .. " " .. timed))
  ours.require = pipe:read "n"
end

-- The cost of a launch drifts by a third within seconds, so the script and C take turns, and each gets its median.
local function time_calls(peers)
  local mine, theirs = {}, {}
  for turn = 1, TURNS do
    time_launches("queued launch", cuda.stream())
    time_launches("launch and wait")
    time_small_arrays()
    for work, times in pairs(harness.collect(floor:format "calls")) do
      mine[work], theirs[work] = mine[work] or {}, theirs[work] or {}
      mine[work][turn], theirs[work][turn] = ours[work], times.C
    end
  end
  for work in pairs(mine) do
    ours[work], peers[work] = harness.median(mine[work]), { C = harness.median(theirs[work]) }
  end
end

time_elements()
time_copies()
local peers = harness.collect(floor:format "copies")
time_calls(peers)
if arg[1] ~= "alone" then harness.peers("overhead", peers) end
time_starts(peers)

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
  local show, theirs = units[unit], peers[work]
  local ratio = unit == "rate" and harness.ratio(theirs[rival], ours[work]) or harness.ratio(ours[work], theirs[rival])
  table.insert(rows, {
    label, show(ours[work]), show(theirs.C), show(theirs.CuPy), show(theirs.PyTorch), show(theirs["cuda.core"]),
    rival and ("%s x %s"):format(ratio, rival) or "", target,
  })
end
harness.print_table("From a script to the GPU",
  { "Work", "cudalua", "C", "CuPy", "PyTorch", "cuda.core", "Ratio", "Target" }, rows)
