-- The cpu device's speed, what its checks cost, and how time and memory grow. Times are of the processor, on one
-- core, but for the table of cores.
local cuda = require "cudalua"
local scratch = require "spec.support.scratch"

cuda.use "cpu"

local SOURCE, BLOCK, COUNT = "spec/interp/speed.cu", 256, 1 << 18
local module = cuda.compile_file(SOURCE)

local function best_of(runs, action)
  local best = math.huge
  for _ = 1, runs do
    local start = os.clock()
    action()
    best = math.min(best, os.clock() - start)
  end
  return best
end

local function launcher(name, count, checked)
  local input, output = cuda.ones(count), cuda.ones(count)
  local launch = module:kernel(name) { threads = count, block = BLOCK, checked = checked }
  return function() launch(input, output, count) end, output
end

local function kibibytes(field)
  local status <close> = assert(io.open "/proc/self/status")
  return tonumber(status:read "a":match(field .. ":%s*(%d+)"))
end

-- In a process of its own, whose peak is that of the one launch.
if arg[1] == "--memory" then
  local name, checked = arg[2], arg[4] == "true"
  launcher(name, BLOCK * 2, checked)()
  local launch = launcher(name, math.tointeger(arg[3]), checked)
  local reset = assert(io.open("/proc/self/clear_refs", "w"))
  assert(reset:write "5" and reset:close())
  local before = kibibytes "VmRSS"
  launch()
  print(kibibytes "VmHWM" - before, kibibytes "VmRSS" - before)
  return
end

-- Likewise, on the cores that it is given, and by the clock on the wall.
local SPREAD = {
  "arithmetic", "saxpy", "stencil", "tiles", "histogram", "a * b + 1", "sum", "cumsum", "sort", "matmul",
}

if arg[1] == "--wall" then
  local a, square = cuda.random(16 * COUNT), cuda.random { 256, 256 }
  local part = cuda.random(COUNT)
  local built_in = {
    ["a * b + 1"] = function() return a * a + 1 end, sum = function() return a:sum() end,
    cumsum = function() return a:cumsum() end, sort = function() return part:sort() end,
    matmul = function() return cuda.matmul(square, square) end,
  }
  for _, name in ipairs(SPREAD) do
    local action, best = built_in[name] or launcher(name, (name == "arithmetic" and 1 or 8) * COUNT, false), math.huge
    for _ = 1, 6 do best = math.min(best, (cuda.time(action))) end
    print(best)
  end
  return
end

local function two_numbers(command)
  local output, succeeded = scratch.shell(command)
  assert(succeeded, output)
  local first, second = output:match "(%S+)%s+(%S+)%s*$"
  return tonumber(first), tonumber(second)
end

local function row(format, ...) print(("| " .. format .. " |"):format(...)) end

local function heading(...)
  print(("\n| %s |\n|%s"):format(table.concat({ ... }, " | "), ("---|"):rep(select("#", ...))))
end

local function on_cores(cores)
  local output, succeeded = scratch.shell(("taskset -c %s %s %s --wall"):format(table.concat(cores, ","), scratch.lua,
    scratch.quote(arg[0])))
  assert(succeeded, output)
  local seconds = {}
  for number in output:gmatch "%f[^\n%z]%d[%d.e-]*" do seconds[#seconds + 1] = tonumber(number) end
  return seconds
end

local cores = {}
for first, last in scratch.shell "grep Cpus_allowed_list /proc/self/status":gmatch "(%d+)%-?(%d*)" do
  for core = tonumber(first), tonumber(last) or tonumber(first) do cores[#cores + 1] = core end
end
local on_one, on_two, on_all = on_cores { cores[1] }, on_cores { cores[1], cores[2] }, on_cores(cores)
heading("Unchecked, on several cores", "One core, ms", "Speed-up on two (target 1.7)", "On all " .. #cores)
for i, name in ipairs(SPREAD) do
  row("%s | %.1f | %.2f | %.2f", name, on_one[i] * 1e3, on_one[i] / on_two[i], on_one[i] / on_all[i])
end
if arg[1] == "--cores" then return end
assert(select(2,
  scratch.shell(("taskset -a -p -c %d %d"):format(cores[1], scratch.read "/proc/self/stat":match "%d+"))))

-- What each thread runs of a kernel in which every thread takes the same path, and a loop goes round `rounds` times.
local function instructions(name, rounds)
  local body = module.ptx:match("%.entry " .. name .. "%b()%s*(%b{})")
  local function count(text) return select(2, text:gsub("\n%s*[@%a][^\n]*;", "")) end
  local loop = rounds and select(2, body:match "(%$L__BB[%d_]+):(.-bra%s+%1;)") or ""
  return count(body) + ((rounds or 1) - 1) * count(loop)
end

heading("Optimised PTX on `cpu`", "Instructions a thread", "G lane-instructions a second (target 1)")
for _, workload in ipairs { { "arithmetic", 64 }, { "saxpy" }, { "stencil" }, { "tiles" } } do
  local each = instructions(table.unpack(workload))
  row("%s | %d | %.2f", workload[1], each, each * COUNT / best_of(5, (launcher(workload[1], COUNT, false))) / 1e9)
end

local function negate_table(values)
  for i = 1, #values do values[i] = 255 - values[i] end
end

local HEIGHT, WIDTH = 3000, 4000
local pixels, image = {}, cuda.full({ HEIGHT, WIDTH }, 55, "uint8")
local pitched = image:copy { pitched = true }
for i = 1, HEIGHT * WIDTH do pixels[i] = 55 end
assert(cuda.negate(image):equals(200) and cuda.negate(pitched):equals(200))
local in_lua = best_of(3, function() negate_table(pixels) end)
heading("Negate, 4000 x 3000 uint8", "ms", "Times a Lua loop (target 2)")
row("Lua loop over a table | %.0f | 1.00", in_lua * 1e3)
for _, case in ipairs { { "`cuda.negate`", image }, { "`cuda.negate`, pitched", pitched } } do
  local seconds = best_of(3, function() cuda.negate(case[2]):free() end)
  row("%s | %.0f | %.2f", case[1], seconds * 1e3, seconds / in_lua)
end

local tool = scratch.tool "check_cost"
heading("`-G` PTX", "Threads", "Unchecked, ms", "Checked, ms", "Ratio (target 3)", "Checked, ns a thread",
  "Over `checked = false`")
for _, name in ipairs { "arithmetic", "saxpy", "stencil", "block_sums", "tiles", "histogram" } do
  local usual = (name == "saxpy" or name == "stencil" or name == "histogram") and COUNT or COUNT // 8
  for _, count in ipairs { usual, 10 * usual } do
    local unchecked, checked = two_numbers(("%s %s %s %d"):format(tool, SOURCE, name, count))
    local in_scripts = best_of(5, (launcher(name, count, true))) / best_of(5, (launcher(name, count, false)))
    row("%s | %d | %.1f | %.1f | %.2f | %.0f | %.1f", name, count, unchecked * 1e3, checked * 1e3,
      checked / unchecked, checked / count * 1e9, in_scripts)
  end
end

heading("Memory for a launch", "Threads", "Arrays, MiB", "Peak above that, MiB", "Bytes a thread", "Kept after it, MiB")
for _, case in ipairs { { "saxpy", false }, { "saxpy", true }, { "stencil", true }, { "block_sums", true } } do
  for _, count in ipairs { COUNT, 10 * COUNT } do
    local command = ("%s %s --memory %s %d %s"):format(scratch.lua, scratch.quote(arg[0]), case[1], count, case[2])
    local peak, kept = two_numbers(command)
    row("%s, %s | %d | %.0f | %.1f | %.1f | %.1f", case[1], case[2] and "checked" or "unchecked", count,
      count * 8 / 2 ^ 20, peak / 1024, peak * 1024 / count, kept / 1024)
  end
end
