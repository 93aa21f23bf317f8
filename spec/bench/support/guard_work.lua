-- The kernels of guard.lua. A workload is a title, a target or false, and a function of a size: the side of a square
-- of elements, which is a power of two from 128. That gives the kernel's name, its geometry and arguments, its output,
-- a test of that after one launch, and what the output must hold before that launch, if not zeros.
local cuda = require "cudalua"
local scratch = require "spec.support.scratch"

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
  return function(side)
    local n = side // 4
    local a, b, c = numbers({ n, n }, 1), numbers({ n, n }, 2), cuda.zeros { n, n }
    local function is_right()
      for _, row in ipairs { 1, math.min(1000, n // 2), n } do
        if not (a[row]:reshape { n, 1 } * b):sum(1)[1]:equals(c[row]) then return false end
      end
      return true
    end
    return name, { threads = { n, n }, block = { tile, tile } }, { a, b, c, n }, c, is_right
  end
end

local familiar = {
  source = scratch.read "spec/guard/proofs.cu":match "(.*)// Each of the rest"
    .. scratch.read "spec/bench/support/data_dependent.cu",
  { "saxpy", 1.10, function(side)
    local count = side * side
    local x, y = numbers(count, 1), cuda.zeros(count)
    return "saxpy", { threads = count, block = 256 }, { 2, x, y, count }, y, function() return y:equals(x * 2) end
  end },
  { "negate, pitched", 1.10, function(side)
    local width, height = 2 * side - 7, 2 * side
    local image = cuda.memcpy(cuda.pitched({ height, width }, "uint8"), numbers({ height, width }, 1):astype "uint8")
    local out = cuda.pitched({ height, width }, "uint8")
    return "negate", { threads = { width, height }, block = { 32, 8 } },
      { image, image.pitch, out, out.pitch, width, height }, out, function() return out:equals(255 - image) end
  end },
  { "5-point stencil", 1.10, function(side)
    local field, out = numbers({ side, side }, 1), cuda.zeros { side, side }
    local function moved(array, y, x) return array[{ { 2 + y, side - 1 + y }, { 2 + x, side - 1 + x } }] end
    return "stencil", { threads = { side, side }, block = { 32, 8 } }, { field, out, side, side }, out, function()
      local around = moved(field, 0, -1) + moved(field, 0, 1) + moved(field, -1, 0) + moved(field, 1, 0)
      return moved(out, 0, 0):equals(around - 4 * moved(field, 0, 0))
    end
  end },
  { "tiled transpose", 1.10, function(side)
    local matrix, out = numbers({ side, side }, 1), cuda.zeros { side, side }
    return "transpose", { grid = { side // 32, side // 32 }, block = { 32, 8 } }, { matrix, out, side, side }, out,
      function() return out:equals(matrix:transpose()) end
  end },
  { "reduction", 1.10, function(side)
    local values, total = numbers(side * side, 1):astype "int32", cuda.zeros(1, "int32")
    return "reduce", { grid = side // 2, block = 256 }, { values, #values, total }, total,
      function() return total[1] == values:sum() end
  end },
  { "tiled matmul", 1.3, matmul("tiled_matmul", 32) },
  { "naive matmul", 2, matmul("naive_matmul", 16) },
  { "gather", false, function(side)
    local count = side * side
    local values, indices, out = numbers(count, 1), nearby(count, count), cuda.zeros(count)
    return "gather", { threads = count, block = 256 }, { values, indices, out, count }, out,
      function() return out:equals(values:take(indices + 1)) end
  end },
  { "histogram", false, function(side)
    local pixels, bins = (cuda.random(side * side, { seed = 1 }) * 255):astype "uint8", cuda.zeros(256, "int32")
    return "histogram", { grid = side // 2, block = 256 }, { pixels, #pixels, bins }, bins,
      function() return (bins * cuda.range(0, 255):astype "int64"):sum() == pixels:sum() end
  end },
  { "sparse matrix times vector", false, function(side)
    local count, rows = side * side, side * side // 8
    local columns, values, x, y = nearby(count, rows), numbers(count, 1), numbers(rows, 2), cuda.zeros(rows)
    return "sparse_product", { threads = rows, block = 256 }, { cuda.range(0, count, 8), columns, values, x, y, rows },
      y, function() return y:equals((values * x:take(columns + 1)):reshape { rows, 8 }:sum(2):reshape { rows }) end
  end },
}

local function convolution(side)
  local image, weights, out = numbers({ side, side }, 1), numbers(17, 2), cuda.zeros { side, side }
  local function is_right()
    local padded, wanted = image:pad { 0, 8 }, cuda.zeros { side, side }
    for k = 1, 17 do wanted = wanted + padded[{ {}, { k, k + side - 1 } }] * weights[k] end
    return out:equals(wanted)
  end
  return "convolve_rows", { threads = { side, side }, block = 256 }, { image, weights, out, side }, out, is_right
end

local function n_body(side)
  local n, softening, place = 4 * side, 0.01, { {}, { 1, 3 } }
  local bodies, out = cuda.random({ n, 4 }, { seed = 1 }), cuda.zeros { n, 4 }
  local function is_right()
    for _, i in ipairs { 1, n // 3, n } do
      local apart = bodies[place]:astype "float64" - bodies[place][i]
      local pull = (apart * bodies[{ {}, { 4, 4 } }] / ((apart * apart):sum(2) + softening) ^ 1.5):sum(1)[1]
      local is_near = (out[place][i] - pull):norm() <= 1e-3 * pull:norm()
      if not is_near then return false end
    end
    return true
  end
  return "accelerations", { threads = n, block = 256, shared = 256 * 16 }, { bodies, out, n, softening }, out, is_right
end

local function bitonic_step(side)
  local count, stride = side * side, 1024
  local before, keys = cuda.random(count, { seed = 1 }), cuda.zeros(count)
  local function is_right()
    local old, new = before:reshape { -1, 4, stride }, keys:reshape { -1, 4, stride }
    local function is_ordered(low, high)
      local a, b = old[{ {}, low }], old[{ {}, high }]
      return new[{ {}, low }]:equals(a:minimum(b)) and new[{ {}, high }]:equals(a:maximum(b))
    end
    return is_ordered(1, 2) and is_ordered(4, 3)
  end
  return "bitonic_step", { threads = count, block = 256 }, { keys, stride, 2 * stride }, keys, is_right, before
end

local function k_means(side)
  local n, k, dimensions = side * side // 32, 16, 8
  local points, centres, labels = numbers({ n, dimensions }, 1), numbers({ k, dimensions }, 2), cuda.zeros(n, "int32")
  local function is_right()
    local distances = {}
    for c = 1, k do
      local apart = points - centres[c]
      distances[c] = (apart * apart):sum(2)
    end
    return (labels + 1):equals(cuda.stack(distances):argmin(1):reshape { n })
  end
  return "nearest_centre", { threads = n, block = 256 }, { points, centres, labels, n, k, dimensions }, labels, is_right
end

local function escape_count(re, im, limit)
  local x, y, count = 0, 0, 0
  while count < limit and x * x + y * y <= 4 do x, y, count = x * x - y * y + re, 2 * x * y + im, count + 1 end
  return count
end

local function mandelbrot(side)
  local n, limit = side // 2, 256
  local counts = cuda.zeros({ n, n }, "int32")
  -- Of 32 x 32 points, a few on the set's edge may differ, since floats round otherwise than Lua's numbers.
  local function is_right()
    local wrong = 0
    for row = 1, n, n // 32 do
      for column = 1, n, n // 32 do
        local wanted = escape_count(3 * column / n - 2, 3 * row / n - 1.5, limit)
        if counts[{ row + 1, column + 1 }] ~= wanted then wrong = wrong + 1 end
      end
    end
    return wrong <= 10
  end
  return "mandelbrot", { threads = { n, n }, block = { 16, 16 } }, { counts, n, n, limit }, counts, is_right
end

local function block_scan(side)
  local runs = side * side // 512
  local values, out = numbers({ runs, 512 }, 1):astype "int32", cuda.zeros({ runs, 512 }, "int32")
  -- It starts from 0 and rises by each value. Checking that spares compiling cumsum.
  local function is_right()
    local rises = out[{ {}, { 2, -1 } }] - out[{ {}, { 1, -2 } }]
    return out[{ {}, 1 }]:mask("==", 0):all() and rises:equals(values[{ {}, { 1, -2 } }])
  end
  return "block_scan", { grid = runs, block = 256 }, { values, out }, out, is_right
end

local unfamiliar = {
  source = scratch.read "spec/bench/support/textbook.cu",
  { "convolution with a halo", false, convolution },
  { "n-body, in tiles", false, n_body },
  { "bitonic merge step", false, bitonic_step },
  { "k-means assignment", false, k_means },
  { "Mandelbrot", false, mandelbrot },
  { "block scan", false, block_scan },
}

return { familiar = familiar, unfamiliar = unfamiliar }
