-- cuda.fuse beside torch.compile and jax.jit: at several row lengths, on 1,000 elements, and on its first call.
-- An argument replaces the number of elements, to try the script without a GPU or the peers.
local cuda = require "cudalua"
local harness = require "spec.bench.support.harness"
local scratch = require "spec.support.scratch"
local WORK = require "spec.bench.support.fused_work"

local trial = tonumber(arg[1])
if not trial then harness.need_gpu "Fusion" end

local ELEMENTS, LENGTHS = trial or 64 << 20, { 8, 100, 1001, 4096, 50000 }

-- JAX has no events, so all are timed on the host's clock, with the calls queued and one wait.
local LARGE = { clock = "host", calls = trial and 1 or 20, turns = trial and 1 or 5 }
local SMALL = { clock = "host", calls = trial and 1 or 2000, turns = trial and 1 or 7 }

local function operands(rows, length)
  return cuda.random({ rows, length }, { seed = 1 }), cuda.random({ rows, length }, { seed = 2 }),
    cuda.random(length, { seed = 3 }), cuda.random(length, { seed = 4 })
end

local large, small = {}, {}
do
  local peers <close> = harness.peers(not trial and "fusion")

  local function measure(cases, size, plan, x, y, weight, bias)
    for _, work in ipairs(WORK) do
      local plain, fused = work[2], cuda.fuse(work[2])
      cuda.assert_close(fused(x, y, weight, bias), plain(x, y, weight, bias))
      local times = peers:compare(work[1] .. " " .. size, plan, function() return fused(x, y, weight, bias) end,
        harness.side("unfused", plan, function() return plain(x, y, weight, bias) end))
      table.insert(cases, { work = work[1], length = x.shape[2], times = times })
    end
  end

  for _, length in ipairs(LENGTHS) do
    measure(large, length, LARGE, operands(math.max(ELEMENTS // length, 3), length))
  end
  measure(small, "small", SMALL, operands(10, 100))
end

local function print_cases(title, cases, format, target)
  local rows = {}
  for i, case in ipairs(cases) do
    local times = case.times
    local function microseconds(seconds) return harness.ratio(seconds, 1e-6, format) end
    rows[i] = {
      case.work, case.length, microseconds(times.cudalua), microseconds(times.unfused),
      microseconds(times["torch.compile"]), microseconds(times["jax.jit"]),
      harness.ratio(harness.fastest_peer(times), times.cudalua),
    }
  end
  harness.print_table(title, { "Work", "Row length", "`cuda.fuse`, us", "Unfused, us", "`torch.compile`, us",
    "`jax.jit`, us", ("Speed over the faster peer (target %s)"):format(target) }, rows)
  print()
end

print_cases(("Fusion on %d float32 elements"):format(ELEMENTS), large, "%.0f", "0.98")
print_cases("Fusion on 1,000 elements, called in a loop", small, "%.1f", "5")

-- In a process of its own, whose device is ready but which has compiled nothing and has yet to load the compiler.
local FIRST_CALL = [[
  local cuda = require "cudalua"
  local fused = cuda.fuse(require("spec.bench.support.fused_work")[%d][2])
  local x, y, weight, bias = cuda.zeros { 10, 100 }, cuda.zeros { 10, 100 }, cuda.zeros(100), cuda.zeros(100)
  print("seconds", (cuda.time(fused, x, y, weight, bias)))]]

local firsts = {}
for i, work in ipairs(WORK) do
  local cache <close> = scratch.folder()
  local output = scratch.output_of(FIRST_CALL:format(i), "CUDALUA_CACHE_DIR=" .. scratch.quote(cache.root))
  firsts[i] = { work[1], ("%.2f"):format(output:match "seconds\t(%S+)") }
end
harness.print_table("The first call, with a cold cache", { "Work", "Seconds (target 0.3)" }, firsts)
