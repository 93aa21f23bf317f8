-- Reductions over several dimensions, and with options.
local cuda = require "cudalua"
local numpy = require "spec.support.numpy"
local raises = require "spec.support.raises"

local PYTHON = {
  sum = "wide(a).sum(axes, keepdims=keep)",
  mean = "wide(a).mean(axes, keepdims=keep)",
  max = "a.max(axes, keepdims=keep)",
  var = "wide(a).var(axes, keepdims=keep, ddof=ddof)",
  std = "wide(a).std(axes, keepdims=keep, ddof=ddof)",
  argmin = [[(np.moveaxis(a, axes, range(-len(axes), 0)).reshape(*np.delete(a.shape, axes), -1).argmin(-1) + 1)
    .reshape(a.sum(axes, keepdims=keep).shape)]],
}

local function check(agrees, name, a, chosen)
  local dims, axes, count = {}, {}, 1
  for _, d in ipairs(chosen) do
    table.insert(dims, math.random(#dims + 1), numpy.pick { d, d - a.ndim - 1 })
    axes[#axes + 1], count = d - 1, count * a.shape[d]
  end
  local keep, ddof = math.random(2) == 1, (name == "var" or name == "std") and math.min(count - 1, math.random(0, 1))
  if name ~= "sum" and (count == 0 or name == "argmin" and a.size == 0) then return end
  agrees(cuda[name](a, dims, { keep = keep, ddof = ddof or nil }), PYTHON[name],
    { a = a, axes = axes, keep = keep, ddof = ddof })
end

describe("reductions over a list of dimensions", function()
  for name, dtype in pairs { sum = "float32", var = "float64", std = "int16", argmin = "float16", max = "int8" } do
    it(("agree with NumPy in %s of %s"):format(name, dtype), numpy.compare(function(agrees)
      for round = 1, 20 do
        local a, chosen = numpy.array(dtype, numpy.shape(4, { 1, 2, 3, 5 }), { special = round % 3 == 0 }), {}
        for d = 1, a.ndim do
          if math.random(2) == 1 or d == a.ndim and #chosen == 0 then chosen[#chosen + 1] = d end
        end
        check(agrees, name, a, chosen)
      end
    end))
  end

  it("agree with NumPy where blocks share the work, on dimensions that lie apart", numpy.compare(function(agrees)
    local planes = cuda.randn({ 3, 2, 20001 }, { seed = 1 })
    for _, name in ipairs { "mean", "var", "argmin" } do check(agrees, name, planes, { 1, 3 }) end
    check(agrees, "var", planes:reshape { -1, 2 }, { 1 })
    check(agrees, "sum", cuda.randint({ 200, 150, 3 }, 0, 255, { dtype = "uint8", seed = 1 }), { 1, 2 })
  end))

  it("agree with NumPy on the channels of long runs of pixels", numpy.compare(function(agrees)
    for channels = 2, 7 do
      local image = cuda.randint({ 3, 701, channels }, -128, 127, { dtype = "int8", seed = channels })
      check(agrees, "sum", image, { 1, 2 })
    end
    local images = cuda.randint({ 2, 30016, 3 }, 0, 255, { dtype = "uint8", seed = 1 })
    for _, name in ipairs { "mean", "var", "argmin" } do check(agrees, name, images, { 2 }) end
    check(agrees, "mean", images[{ {}, { 1, 2051 } }], { 1, 2 })
    check(agrees, "mean", images[{ {}, { 2, 2051 } }], { 1, 2 }) -- not aligned
    check(agrees, "max", images:flip(1), { 1, 2, 3 })
    check(agrees, "sum", cuda.randn({ 2051, 3 }, { seed = 1 }), { 1 })
  end))

  it("agree with NumPy on bytes, which are added a word at a time", numpy.compare(function(agrees)
    for _, dtype in ipairs { "int8", "uint8" } do
      local a = cuda.randint({ 2052, 7 }, 0, 255, { dtype = "uint8", seed = 1 }):view(dtype)
      check(agrees, "sum", a, { 2 })
      check(agrees, "sum", a:reshape { 7, -1 }, { 1 })
      check(agrees, "mean", a:reshape { 12, -1 }, { 2 })
    end
  end))

  it("add up so many long rows that fewer threads share each", function()
    local column = cuda.range(1, cuda.device().limits.multiprocessors * 64, "int32"):unsqueeze(2)
    local rows <close> = column + cuda.range(1, 1032, "int32")
    assert.is_true(rows:sum(2):equals((column * 1032 + 1032 * 1033 // 2):astype "int64"))
  end)

  it("agree with NumPy on many short rows", numpy.compare(function(agrees)
    check(agrees, "sum", cuda.randn({ 2051, 3 }, { seed = 1 }), { 2 })
    check(agrees, "var", cuda.randn({ 2051, 10 }, { seed = 1 }), { 2 })
    check(agrees, "argmin", cuda.randint({ 50, 43, 3 }, 0, 9, { dtype = "uint8", seed = 1 }), { 3 })
  end))
end)

describe("a reduction", function()
  local a = cuda.array { { 1, 2 }, { 3, 6 } }

  it("takes options in the place of its dimensions", function()
    assert.near(14 / 3, a:var { ddof = 1 }, 1e-15)
    assert.same({ { 12 } }, a:sum { keep = true }:totable())
    assert.equal(12, a:sum({ 1, 2 }, { keep = false }))
  end)

  it("writes to out, or keeps more digits in a wider type", function()
    local out = cuda.zeros(2, "int64")
    assert.equal(out, a:sum(1, { keep = false, out = out }))
    assert.same({ 4, 8 }, out:totable())
    assert.equal(2 ^ 30 + 1, cuda.array { 2 ^ 30, 1 }:sum(1, { dtype = "float64" })[1])
  end)

  it("finds a small variance of large values", function()
    assert.equal(1.25, (cuda.range(1, 4, "float64") + 1e15):var())
    assert.equal(0, cuda.full(1000, 0.1):std())
  end)

  it("adds floats whose partial sums leave float32's range, or whose squares do", function()
    local huge = cuda.full(64, 2 ^ 127)
    assert.same({ 2 ^ 133, 2 ^ 130, 2 ^ -97 }, { huge:sum(), huge:norm(), cuda.full(64, 2 ^ -100):norm() })
    assert.equal(1, cuda.array { 2 ^ 30, 1, -2 ^ 30 }:sum())
  end)

  it("refuses what has no answer", function()
    raises("shape", function() a:var(1, { ddof = 2 }) end, "ddof = 2", "has 2")
    raises("shape", function() cuda.zeros(0):std() end, "at least one element")
    raises("argument", function() a:sum { ddof = 1 } end, '"ddof" is not an option')
    raises("argument", function() a:sum(1, 2) end, "a:sum{1, 2}")
    raises("argument", function() a:sum { 1, keep = false } end, "keep")
    raises("argument", function() a:sum { out = cuda.zeros(1) } end, "{keep = true}")
  end)
end)
