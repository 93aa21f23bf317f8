-- The kernels that cuda.fuse writes. builtins_spec.lua runs this again under the cpu device's checks.
local cuda = require "cudalua"
local fusing = require "spec.support.fusing"

local agrees, sample = fusing.agrees, fusing.sample
local ONE, ONE_ROUNDED = { launches = 1 }, { launches = 1, tolerance = 1e-6 }

local function softmax(x, dim)
  local e = cuda.exp(x - x:max(dim))
  return e / e:sum(dim)
end

local function layer_norm(x, weight, bias)
  local mean = x:mean(-1)
  return (x - mean) / cuda.sqrt(x:var(-1) + 1e-5) * weight + bias, mean
end

local function stencil(u)
  local inner, before, after = { 2, -2 }, { 1, -3 }, { 3, -1 }
  return (u[{ before, inner }] + u[{ after, inner }] + u[{ inner, before }] + u[{ inner, after }]) * 0.25
end

-- A thread for a row, part of a warp, several warps, and two and four chunks; in packs, and of odd lengths.
local ROWS = { { 37, 8 }, { 9, 13 }, { 5, 100 }, { 3, 1001 }, { 2, 2048 }, { 1, 16388 }, { 1, 50001 } }

describe("a fused kernel", function()
  it("computes a polynomial, and contracts no product with a sum", function()
    local x, y = sample(2051), sample(2051, "float32", 2)
    agrees(ONE, function() return 2 * x + 3 * y * y - x ^ 2 end)
  end)

  it("rounds each step to its own type", function()
    local x, bytes = sample(300):astype("float16", { saturate = true }), sample(300, "uint8")
    agrees(ONE, function() return x * x + x, (bytes * bytes):astype("float32") / 3 end)
  end)

  it("divides by a row's value with the bits of a plain division, at every magnitude", function()
    local function magnitudes(shape, seed) -- from below the least float to above the greatest
      return cuda.map("x * exp2f(floorf(y * 40))", { x = sample(shape, nil, seed), y = sample(shape, nil, seed + 1) })
    end
    local function divide(x, by) return x / by, x:max(2) end
    local x, by = magnitudes({ 400, 1 }, 1) * sample { 400, 24 }, magnitudes({ 400, 1 }, 3)
    for i, special in ipairs { 0, -0.0, 1 / 0, -1 / 0, 0 / 0 } do x[{ {}, i }], by[i] = special, special end
    agrees(ONE, divide, x, by)
    agrees(ONE, divide, sample { 400, 24 }, sample({ 400, 1 }, nil, 5))
  end)

  it("gives a mean that is exact, infinite or NaN where the unfused one is", function()
    local x = cuda.range(1, 5, "float32"):unsqueeze(2):expand({ 5, 49 }):copy()
    x[{ 3, 7 }], x[{ 4, 7 }], x[{ 5, 7 }] = 1 / 0, -1 / 0, 0 / 0
    agrees(ONE, function() return (x * 3):mean(2) end)
  end)

  it("computes softmax at any row length", function()
    for _, shape in ipairs(ROWS) do agrees(ONE_ROUNDED, softmax, sample(shape), 2) end
  end)

  it("computes a layer norm, with its mean as a second result", function()
    for _, shape in ipairs { ROWS[1], ROWS[4], { 2, 16388 } } do
      agrees(ONE_ROUNDED, layer_norm, sample(shape) + 1000, sample(shape[2], "float32", 2), sample(shape[2]))
    end
  end)

  it("computes a stencil from views", function()
    for _, shape in ipairs { { 12, 10 }, { 45, 203 }, { 1500, 8 } } do agrees(ONE, stencil, sample(shape)) end
  end)

  it("walks reversed and stepped views, along rows and among them", function()
    local x = sample { 4, 6, 9, 22 }
    local view = x[{ { 4, 1, -1 }, { 1, 6, 2 }, { 9, 2, -1 }, { 1, 20 } }]
    agrees(ONE, function() return view * 2 - view:max { 3, 4 } end)
    agrees(ONE, function() return view:flip(4) * 2 - view:max(4) end)
  end)

  it("reduces a whole array, in a second launch if it is long", function()
    local function error_of(x, y, options) return ((x - y) ^ 2):mean(options) end
    for length, launches in pairs { [1000] = 1, [40003] = 2 } do
      local x, y = sample(length), sample(length, "float32", 2)
      agrees({ tolerance = 1e-12 }, error_of, x, y)
      agrees({ launches = launches, tolerance = 1e-6 }, error_of, x, y, { keep = true })
    end
  end)

  it("reduces down the columns", function()
    agrees(ONE_ROUNDED, softmax, sample { 150, 37 }, 1)
    agrees({ launches = 2, tolerance = 1e-6 }, function(x) return (x * x):sum(1) end, sample { 9000, 3 })
  end)

  it("reduces dimensions that are not one loop, and counts positions in row order", function()
    local x = sample({ 6, 5, 12 }, "int32"):transpose()
    agrees(ONE, function() return (x * x):argmax { 1, 3 }, (x * x):sum { 1, 3 } end)
  end)

  it("gives the reductions of a few long rows kernels of their own", function()
    agrees({ launches = 3 }, function(x) return x - x:max(1) * 2 end, sample(70000))
  end)

  it("reports what does not fit only for elements that exist", function()
    local x = sample({ 7, 13 }, "int32") + 1
    agrees({}, function() return x:max(2) // x end)
  end)

  it("writes in place, with a second result from the old values", function()
    agrees({ launches = 1, writes = true }, function(x, y)
      local old = x * 2
      x[{}] = x * x + y
      return old
    end, sample { 5, 301 }, sample(301))
  end)
end)
