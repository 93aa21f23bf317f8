-- What the checks cost on a GPU: each kernel's time as a multiple of its time with checked = false.
-- A launch with a timeout is never proved, so it keeps every check, and its blocks watch the clock.
local cuda = require "cudalua"
local harness = require "spec.bench.support.harness"
local scratch = require "spec.support.scratch"

local TITLE = "Checked kernels, as multiples of their time with checked = false"
harness.need_gpu(TITLE)

local sanitized = arg[1] == "--sanitized"
local module = cuda.compile(scratch.read "spec/guard/proofs.cu":match "(.*)// Each of the rest"
  .. scratch.read "spec/bench/support/data_dependent.cu")
local SIDE, MATRIX = 8192, 2048
local COUNT = SIDE * SIDE

-- Whole numbers, so that every order of adding gives the same floats.
local function numbers(shape, seed)
  return (cuda.random(shape, { seed = seed }) * 8):floor()
end

-- Each is within 4096 of its own place, as a mesh's neighbours are.
local function nearby(count, limit)
  local values = { at = cuda.range(0, count - 1), noise = cuda.random(count, { seed = 3 }), limit = limit }
  return cuda.map("(at + int(noise * 4096)) % int(limit)", values, { dtype = "int32" })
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
  { "gather", false, function()
    local values, indices, out = numbers(COUNT, 1), nearby(COUNT, COUNT), cuda.zeros(COUNT)
    return "gather", { threads = COUNT, block = 256 }, { values, indices, out, COUNT }, out,
      function() return out:equals(values:take(indices + 1)) end
  end },
  { "histogram", false, function()
    local pixels, bins = (cuda.random(COUNT, { seed = 1 }) * 255):astype "uint8", cuda.zeros(256, "int32")
    return "histogram", { grid = 4096, block = 256 }, { pixels, COUNT, bins }, bins,
      function() return (bins * cuda.range(0, 255):astype "int64"):sum() == pixels:sum() end
  end },
  { "sparse matrix times vector", false, function()
    local rows = COUNT // 8
    local columns, values, x, y = nearby(COUNT, rows), numbers(COUNT, 1), numbers(rows, 2), cuda.zeros(rows)
    return "sparse_product", { threads = rows, block = 256 }, { cuda.range(0, COUNT, 8), columns, values, x, y, rows },
      y, function() return y:equals((values * x:take(columns + 1)):reshape { rows, 8 }:sum(2):reshape { rows }) end
  end },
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
  local seconds = {}
  local command = "compute-sanitizer --target-processes all %s %s --sanitized"
  local output = scratch.shell(command:format(scratch.lua, scratch.quote(arg[0])))
  for number in output:gmatch "seconds\t(%S+)" do seconds[#seconds + 1] = tonumber(number) end
  return seconds
end

local under_sanitizer, rows = sanitizer_seconds(), {}
for i, workload in ipairs(workloads) do
  local title, target, prepare = table.unpack(workload)
  local plain = median_seconds(prepare, { checked = false })
  rows[i] = {
    title, harness.ratio(plain, 1e-3, "%.3f ms"), harness.ratio(median_seconds(prepare, {}), plain),
    target and ("%.2f"):format(target) or "", harness.ratio(median_seconds(prepare, { timeout = 60 }), plain),
    harness.ratio(under_sanitizer[i], plain, "%.0f"),
  }
end
harness.print_table(TITLE,
  { "Kernel", "`checked = false`", "Checked", "Target", "With a timeout", "compute-sanitizer" }, rows)
