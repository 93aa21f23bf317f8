-- What the checks cost on a GPU: each kernel's time as a multiple of its time with checked = false, once it is warm and
-- at the first launch of a geometry. A launch with a timeout is never proved, so it keeps every check, and its blocks
-- watch the clock. An argument from 256 replaces the size, to try the script on cpu with CUDALUA_TEST_GUARD=1.
local cuda = require "cudalua"
local internal = require("cudalua.core").internal
local harness = require "spec.bench.support.harness"
local scratch = require "spec.support.scratch"
local WORK = require "spec.bench.support.guard_work"

local TITLE = "Checked kernels, as multiples of their time with checked = false"
local trial, sanitized = math.tointeger(tonumber(arg[1])), arg[1] == "--sanitized"
if not trial then harness.need_gpu(TITLE) end

local SIDE, FIRST_TURNS = trial or 8192, 3
local PLAN = { clock = "device", calls = trial and 1 or 15, turns = trial and 1 or 5 }
local REPEATS = 20 -- often enough for a launch to be proved, if it can be
local WAYS = { unchecked = { checked = false }, checked = {}, timeout = { timeout = 60 } }
local stream = cuda.stream()

local function make_case(workload, side)
  local name, geometry, arguments, out, is_right, initial = workload[3](side)
  return { name = name, geometry = geometry, arguments = arguments, out = out, is_right = is_right, initial = initial }
end

---A function that queues one launch.
local function launcher(module, case, way)
  local options = { stream = stream }
  for key, value in pairs(case.geometry) do options[key] = value end
  for key, value in pairs(WAYS[way]) do options[key] = value end
  local launch = module:kernel(case.name)(options)
  return function() launch(table.unpack(case.arguments)) end
end

local function verify(case, run)
  if case.initial then cuda.memcpy(case.out, case.initial) else case.out:fill(0) end
  run()
  assert(case.is_right(), case.name .. " gave a wrong result")
end

---Gives the seconds until the call returns and until the kernel ends, on the host's clock, and whether it was proved.
local function time_launch(run)
  cuda.sync()
  local before, start = internal.proved_launches(), harness.now()
  run()
  local queued = harness.now()
  cuda.sync()
  local ended = harness.now()
  return { call = queued:since(start), wall = ended:since(start), is_proved = internal.proved_launches() > before }
end

local function median_of(launches, field)
  local values = {}
  for i, launch in ipairs(launches) do values[i] = launch[field] end
  return harness.median(values)
end

-- A kernel remembers its proofs, so each turn has a module of its own. Launches of another size load the code first.
local function time_first_launches(modules, case, smaller)
  local firsts = { unchecked = {}, checked = {} }
  for turn, module in ipairs(modules) do
    for _, way in ipairs { "unchecked", "timeout", "checked" } do launcher(module, smaller, way)() end
    for _, way in ipairs(turn % 2 == 1 and { "unchecked", "checked" } or { "checked", "unchecked" }) do
      firsts[way][turn] = time_launch(launcher(module, case, way))
    end
  end
  return firsts
end

local function time_later_launches(module, case)
  local run, launches = launcher(module, case, "checked"), {}
  for i = 1, REPEATS do launches[i] = time_launch(run) end
  return launches
end

local function time_warm_launches(module, case)
  local sides = {}
  for i, way in ipairs { "unchecked", "checked", "timeout" } do
    local run = launcher(module, case, way)
    verify(case, run)
    sides[i] = harness.side(way, PLAN, run)
  end
  return stream:run(harness.take_turns, sides, PLAN.turns)
end

local function verdict(first, later)
  if first.is_proved then return "at once" end
  for i, launch in ipairs(later) do
    if launch.is_proved then return ("at launch %d, in %.0f us"):format(i + 1, launch.call * 1e6) end
  end
  return "no"
end

if sanitized then
  for _, group in ipairs { WORK.familiar, WORK.unfamiliar } do
    local module = cuda.compile(group.source)
    for _, workload in ipairs(group) do
      local run = launcher(module, make_case(workload, SIDE), "unchecked")
      run()
      print("seconds", (stream:run(cuda.time, run)))
    end
  end
  return
end

-- The times of the unchecked kernels under compute-sanitizer's memcheck; none if it is not installed.
local function sanitizer_seconds()
  local seconds = {}
  local command = "compute-sanitizer --target-processes all %s %s --sanitized"
  local output = scratch.shell(command:format(scratch.lua, scratch.quote(arg[0])))
  for number in output:gmatch "seconds\t(%S+)" do seconds[#seconds + 1] = tonumber(number) end
  return seconds
end

local under_sanitizer, warm_rows, first_rows = trial and {} or sanitizer_seconds(), {}, {}

local function add_rows(modules, workload, mark)
  local title, target, case = workload[1] .. mark, workload[2], make_case(workload, SIDE)
  local firsts = time_first_launches(modules, case, make_case(workload, SIDE // 2))
  local later, warm = time_later_launches(modules[1], case), time_warm_launches(modules[1], case)
  local row, plain_first = #warm_rows + 1, median_of(firsts.unchecked, "wall")
  warm_rows[row] = {
    title, harness.ratio(warm.unchecked, 1e-3, "%.3f ms"), harness.ratio(warm.checked, warm.unchecked),
    target and ("%.2f"):format(target) or "", harness.ratio(warm.timeout, warm.unchecked),
    harness.ratio(under_sanitizer[row], warm.unchecked, "%.0f"),
  }
  first_rows[row] = {
    title, harness.ratio(plain_first, 1e-3, "%.3f ms"), harness.ratio(median_of(firsts.checked, "wall"), plain_first),
    harness.ratio(median_of(firsts.checked, "call"), 1e-6, "%.0f us"),
    harness.ratio(median_of(later, "call"), 1e-6, "%.0f us"), verdict(firsts.checked[1], later),
  }
end

for _, group in ipairs { WORK.familiar, WORK.unfamiliar } do
  local modules = {}
  for turn = 1, FIRST_TURNS do modules[turn] = cuda.compile(group.source) end
  for _, workload in ipairs(group) do
    add_rows(modules, workload, group == WORK.unfamiliar and " *" or "")
    collectgarbage()
  end
end
harness.print_table(TITLE,
  { "Kernel", "`checked = false`", "Checked", "Target", "With a timeout", "compute-sanitizer" }, warm_rows)
print()
harness.print_table("The first launch of a geometry, with its proof, on the host's clock",
  { "Kernel", "`checked = false`", "Checked", "The first call returns in", "A later one", "Proved" }, first_rows)
print "\nThe prover was not built on the kernels with a *."
