-- What the checks cost on a GPU: each kernel's time as a multiple of its time with checked = false.
-- "Unproved" is the same launch with a timeout, which keeps every check in the kernel.
local cuda = require "cudalua"

local sanitized = arg[1] == "--sanitized"

if cuda.device().kind ~= "gpu" then
  print("The guard's benchmark needs a GPU.")
  return
end

local module = cuda.compile_file "spec/guard/proofs.cu"
local SIDE, MATRIX = 8192, 2048
local COUNT = SIDE * SIDE

-- Whole numbers, so that every order of adding gives the same floats.
local function numbers(shape, seed)
  return (cuda.random(shape, { seed = seed }) * 8):floor()
end

local function matmul(name, tile)
  return function()
    local a, b, c = numbers({ MATRIX, MATRIX }, 1), numbers({ MATRIX, MATRIX }, 2), cuda.zeros { MATRIX, MATRIX }
    local function is_right()
      for _, row in ipairs { 1, 1000, MATRIX } do
        if not (a[row]:reshape { MATRIX, 1 } * b):sum(1)[1]:equals(c[row]) then return false end
      end
      return true
    end
    return name, { threads = { MATRIX, MATRIX }, block = { tile, tile } }, { a, b, c, MATRIX }, c, is_right
  end
end

-- Each gives the kernel, its geometry and arguments, its output, and a test of that after one launch from zeros.
local workloads = {
  { "saxpy", 1.10, function()
    local x, y = numbers(COUNT, 1), cuda.zeros(COUNT)
    return "saxpy", { threads = COUNT, block = 256 }, { 2, x, y, COUNT }, y, function() return y:equals(x * 2) end
  end },
  { "negate, pitched", 1.10, function()
    local width, height = 2 * SIDE - 7, 2 * SIDE
    local image = cuda.memcpy(cuda.pitched({ height, width }, "uint8"), numbers({ height, width }, 1):astype "uint8")
    local out = cuda.pitched({ height, width }, "uint8")
    return "negate", { threads = { width, height }, block = { 32, 8 } },
      { image, image.pitch, out, out.pitch, width, height }, out, function() return out:equals(255 - image) end
  end },
  { "5-point stencil", 1.10, function()
    local field, out = numbers({ SIDE, SIDE }, 1), cuda.zeros { SIDE, SIDE }
    local function moved(array, y, x) return array[{ { 2 + y, SIDE - 1 + y }, { 2 + x, SIDE - 1 + x } }] end
    return "stencil", { threads = { SIDE, SIDE }, block = { 32, 8 } }, { field, out, SIDE, SIDE }, out, function()
      local around = moved(field, 0, -1) + moved(field, 0, 1) + moved(field, -1, 0) + moved(field, 1, 0)
      return moved(out, 0, 0):equals(around - 4 * moved(field, 0, 0))
    end
  end },
  { "tiled transpose", 1.10, function()
    local matrix, out = numbers({ SIDE, SIDE }, 1), cuda.zeros { SIDE, SIDE }
    return "transpose", { grid = { SIDE // 32, SIDE // 32 }, block = { 32, 8 } }, { matrix, out, SIDE, SIDE }, out,
      function() return out:equals(matrix:transpose()) end
  end },
  { "reduction", 1.10, function()
    local values, total = numbers(COUNT, 1):astype "int32", cuda.zeros(1, "int32")
    return "reduce", { grid = 4096, block = 256 }, { values, COUNT, total }, total,
      function() return total[1] == values:sum() end
  end },
  { "tiled matmul", 1.3, matmul("tiled_matmul", 32) },
  { "naive matmul", 2, matmul("naive_matmul", 16) },
}

local function median_seconds(prepare, extra)
  local name, geometry, arguments, out, is_right = prepare()
  for key, value in pairs(extra) do geometry[key] = value end
  geometry.stream = cuda.stream()
  local launch = module:kernel(name)(geometry)
  local function run() launch(table.unpack(arguments)) end
  if sanitized then
    run()
    return (geometry.stream:run(cuda.time, run))
  end
  -- Often enough for the launch to be proved, if it can be, so that what is timed is what was verified.
  for _ = 1, 20 do run() end
  out:fill(0)
  run()
  assert(is_right(), name .. " gave a wrong result")
  return geometry.stream:run(cuda.bench, run).median
end

if sanitized then
  for _, workload in ipairs(workloads) do print("seconds", median_seconds(workload[3], { checked = false })) end
  return
end

-- The times of the unchecked kernels under compute-sanitizer's memcheck; none if it is not installed.
local function sanitizer_seconds()
  local scratch, seconds = require "spec.support.scratch", {}
  local command = "compute-sanitizer --target-processes all %s %s --sanitized"
  local output = scratch.shell(command:format(scratch.lua, scratch.quote(arg[0])))
  for number in output:gmatch "seconds\t(%S+)" do seconds[#seconds + 1] = tonumber(number) end
  return seconds
end

local under_sanitizer = sanitizer_seconds()
print(("The cost of checks on %s\n"):format(cuda.device().name))
print "| Kernel | checked = false | Checked | Target | Checked, unproved | compute-sanitizer |"
print "|---|---|---|---|---|---|"
for i, workload in ipairs(workloads) do
  local title, target, prepare = table.unpack(workload)
  local plain = median_seconds(prepare, { checked = false })
  local function ratio(seconds) return seconds and ("%.2f x"):format(seconds / plain) or "not run" end
  local checked, unproved = median_seconds(prepare, {}), median_seconds(prepare, { timeout = 60 })
  print(("| %s | %.3f ms | %s | %.2f x | %s | %s |"):format(title, plain * 1e3, ratio(checked), target,
    ratio(unproved), ratio(under_sanitizer[i])))
end
