-- Everyday operations over awkward types, layouts and shapes, beside CuPy, PyTorch and a plain copy of as many bytes.
-- spec/runtime/ops/engine_spec.lua and the reductions' specs check the results of the same kernels.
local cuda = require "cudalua"
local harness = require "spec.bench.support.harness"

local TITLE = "Awkward shapes"
harness.need_gpu(TITLE)

local ON_DEVICE, ON_HOST = { clock = "device", calls = 5, turns = 3 }, { clock = "host", calls = 1, turns = 3 }

local function make(description)
  local dtype, extents, most = description:match "^(%w+) ([%dx]+) ?(%d*)$"
  local shape = {}
  for extent in extents:gmatch "%d+" do shape[#shape + 1] = math.tointeger(tonumber(extent)) end
  if dtype:find "int" then return cuda.randint(shape, 0, tonumber(most) or 100, { dtype = dtype, seed = 1 }) end
  local wide <close> = cuda.random(shape, { seed = 1 })
  return wide:astype(dtype)
end

-- Each line of the table has a name, the arrays a and b, how much of `a` is read, and the work in Lua and in Python.
local cases = {}
for line in io.lines "spec/bench/support/shapes.txt" do
  local cells = {}
  for cell in line:gmatch "[^|]+" do cells[#cells + 1] = cell:match "^%s*(.-)%s*$" end
  if #cells > 1 and not line:find "^#" then cases[#cases + 1] = cells end
end

local peers <close> = harness.peers "shapes"

local function measure(case)
  local a <close> = make(case[2])
  local b <close> = case[3] ~= "-" and make(case[3]) or nil
  local values = case[5]:find "values" and a:totable()
  local make_work = assert(load("local cuda, a, b, values = ... return function() return " .. case[5] .. " end"))
  local work, share = make_work(cuda, a, b, values), tonumber(case[4])
  if not share then return peers:compare(case[1], ON_HOST, work) end
  local bytes = math.floor(share * a.nbytes) + (b and b.nbytes or 0) + work().nbytes
  local from <close> = cuda.zeros(bytes // 2, "uint8") -- its copy reads and writes as many bytes in all
  return peers:compare(case[1], ON_DEVICE, work, harness.side("copy", ON_DEVICE, function() return from:copy() end))
end

local rows, logarithms = {}, 0
for i, case in ipairs(cases) do
  local times = measure(case)
  local ours, theirs = times.cudalua, harness.fastest_peer(times)
  local function microseconds(seconds) return harness.ratio(seconds, 1e-6, "%.0f") end
  rows[i] = {
    case[1], case[2], microseconds(ours), microseconds(times.CuPy), microseconds(times.PyTorch),
    harness.ratio(theirs, ours), harness.ratio(times.copy, ours),
  }
  logarithms = logarithms + math.log((theirs or 0 / 0) / ours)
end
harness.print_table(TITLE,
  { "Work", "Array", "cudalua, us", "CuPy, us", "PyTorch, us", "Speed over the faster peer", "Over a copy" }, rows)
print(("\nThe geometric mean over the faster peer is %.2f."):format(math.exp(logarithms / #cases)))
