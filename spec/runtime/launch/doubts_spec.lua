-- The warnings before a launch. Each comes with launches that look like it, and with its advice followed.
local cuda = require "cudalua"
local raises = require "spec.support.raises"
local warns = require "spec.support.warns"

local module = cuda.compile_file "spec/runtime/launch/doubts.cu"
local k = setmetatable({}, { __index = function(_, name) return module:kernel(name) end })

local function ints(shape, order) return cuda.zeros(shape, { dtype = "int32", order = order }) end

describe("a launch's axes", function()
  it("are doubted when a shape is given as threads", function()
    local a = ints { 40, 500 }
    warns("shape", function() k.fill { threads = a.shape }(a, 500, 40) end, "w = 500", "{threads = {500, 40}}", "over")
    warns("shape", function() k.fill { grid = { 3, 32 }, block = { 16, 16 } }(a, 500, 40) end, "exchanged")
    warns("shape", function() k.fill_rows_on_x { over = a }(a, 40, 500) end, "{threads = {40, 500}}")
    for _, launch in ipairs { { threads = { 500, 40 } }, { over = a } } do
      warns.never(function() k.fill(launch)(a:fill(0), 500, 40) end)
      assert.equal(a.size, a:sum())
    end
  end)

  it("are not when x is the row, or a thread does several elements", function()
    warns.never(function()
      local a = ints { 4, 16 }
      k.fill_rows_on_x { threads = a.shape, block = { 4, 4 } }(a, 4, 16)
      k.fill_in_strides { grid = 1, block = { 4, 16 } }(a, 16, 4)
      k.fill_by_fours { grid = 1, block = { 4, 16 } }(a, 16, 4)
      k.fill { grid = 1, block = { 4, 2 } }(a, 16, 4)
    end)
  end)
end)

describe("over", function()
  local function threads(a)
    return k.fill { over = a, block = 1 }.grid
  end

  it("puts x on the dimension that is contiguous, and gives channels no threads", function()
    assert.same({ 7, 1, 1 }, threads(ints(7)))
    assert.same({ 3, 5, 1 }, threads(ints { 5, 3 }))
    assert.same({ 5, 3, 1 }, threads(ints({ 5, 3 }, "column")))
    assert.same({ 6, 5, 1 }, threads(ints { 5, 6, 4 }))
    assert.same({ 7, 6, 5 }, threads(ints { 5, 6, 7 }))
    assert.same({ 7, 6, 5 }, threads(ints { 5, 6, 7, 3 }))
  end)

  it("runs nothing over an empty array", function()
    k.fill { over = ints { 0, 3 } }(cuda.null, 3, 3)
    assert.equal(0, threads(ints { 0, 3 })[1])
  end)

  it("stands alone, and takes only an array that fits three axes", function()
    raises("argument", function() k.fill { over = ints(1), threads = 1 } end, "over", "not both")
    raises("argument", function() k.fill { over = ints(1), grid = 1, block = 1 } end, "over", "not both")
    raises("type", function() k.fill { over = { 2, 3 } } end, "an array")
    raises("shape", function() k.fill { over = ints { 2, 2, 2, 5 } } end, "threads = a.size")
  end)
end)

describe("column order", function()
  local function turned() return cuda.array({ { 1, 2, 3 }, { 4, 5, 6 } }, "float32"):transpose() end
  local sums = cuda.zeros(3)
  local row_sums = k.row_sums { grid = 1, block = 3 }

  it("is doubted if it came from a transposition, through copies and arithmetic too", function()
    for _, a in ipairs { turned(), turned():copy(), turned() * 1, turned():astype("float64"):astype("float32") } do
      warns("shape", function() row_sums(a, sums, 2) end, "a in column order", ':copy{order = "row"}')
      warns.never(function() row_sums(a:copy { order = "row" }, sums, 2) end)
      assert.same({ 5, 7, 9 }, sums:totable())
    end
  end)

  it("is not if the file speaks of it anywhere", function()
    local file = cuda.compile [=[
      // All matrices are column-major.
      __global__ void first(const float *a, float *out) { *out = a[0]; }
      __global__ void second(const float *a, float *out) { *out = a[1]; }]=]
    warns.never(function() file:kernel "second" { threads = 1 }(turned(), sums) end)
  end)

  it("is not if it was asked for, or the kernel can take it", function()
    warns.never(function()
      row_sums(turned():copy { order = "column" }, sums, 2)
      row_sums(cuda.ones({ 3, 2 }, { order = "column" }):transpose():transpose(), sums, 2)
      k.halve { threads = 6 }(turned(), 6)
      k.blas_first_row { grid = 1, block = 2 }(turned(), 3, sums)
      cuda.kernels.drop_row { threads = { 2, 2 } }(turned():astype "float64",
        cuda.zeros({ 2, 2 }, { dtype = "float64", order = "column" }), 3, 2, 0)
      k.row_sums { grid = 1, block = 3, allow = { "shape" } }(turned(), sums, 2)
    end)
  end)

  it("beside row order is an error whose advice gives the right product", function()
    local given = { A = cuda.array({ { 1, 2 }, { 3, 4 } }, "float32"):transpose(), C = cuda.zeros { 2, 2 },
      B = cuda.array({ { 5, 6 }, { 7, 8 } }, "float32") }
    local function multiply() k.product { grid = 1, block = { 2, 2 } }(given.A, given.B, given.C, 2) end
    local name, options = raises("shape", multiply):match "pass (%u):copy(%b{})"
    given[name] = given[name]:copy(load("return " .. options)())
    warns.never(multiply)
    assert.same({ { 26, 30 }, { 38, 44 } }, given.C:totable())
  end)
end)

describe("a negative number", function()
  it("is doubted as a size, but not as bits", function()
    warns("argument", function() k.halve { grid = 1, block = 4 }(cuda.ones(4), -1) end, "-1 for size_t n",
      "18446744073709551615", 'allow = {"argument"}')
    warns.never(function() k.mix { threads = 1 }(cuda.zeros(1, "uint64"), -1, -2) end)
  end)

  it("is doubted inside a struct too", function()
    local take = cuda.kernel [[
      struct Range { int step; size_t length; };
      struct Job { size_t seed; Range range; };
      __global__ void take(char flag, Job job) {}]] { threads = 1 }
    warns("argument", function() take(0, { 1, { 1, -3 } }) end, "-3 for size_t job.range.length")
    warns.never(function() take(0, { -1, { -1, 3 } }) end)
  end)
end)

describe("an array for a pointer to a vector", function()
  it("is doubted if its last dimension or its order does not fit", function()
    local launch = { grid = 1, block = 3 }
    warns("shape", function() k.threes(launch)(cuda.zeros { 3, 4 }) end, "float3 *v", "by 3 elements and not by 4")
    warns("shape", function() k.twos { threads = 4 }(cuda.zeros { 4, 3 }, 4) end, "by 2 elements and not by 3")
    local a = cuda.zeros({ 3, 4 }, { order = "column" })
    warns("shape", function() k.fours(launch)(a) end, "not next to each other", 'order = "row"')
    a = a:copy { order = "row" }
    warns.never(function() k.fours(launch)(a) end)
    assert.same({ 1, 2, 3, 4 }, a[3]:totable())
  end)

  it("is not if the vector only moves more at once, or the array is a list", function()
    warns.never(function()
      k.fours { grid = 1, block = 3 }(cuda.zeros { 4, 3 })
      k.twos { threads = 6 }(cuda.zeros { 4, 3 }, 6)
      k.fours { grid = 1, block = 3 }(cuda.zeros({ 4, 3 }, { order = "column" }))
      k.threes { grid = 1, block = 4 }(cuda.zeros { 2, 6 })
      k.threes { grid = 1, block = 4 }(cuda.zeros(12))
    end)
  end)
end)

describe("__restrict__", function()
  local add = k.add { threads = 1 }

  it("is printed in the signature, and does not change a type's name", function()
    assert.matches("add(int *__restrict__ a, int *__restrict__ b, int *sum)", tostring(k.add), 1, true)
    assert.equal("int *", k.add.params[1].type)
  end)

  it("is doubted for overlapping arrays of which one is written", function()
    local a = cuda.range(1, 8)
    warns("argument", function() add(ints(1), a[{ { 1, 5 } }], a[{ { 5, 8 } }]) end, "b and sum", ":copy() for b")
    warns("argument", function() k.copy_first { threads = 1 } { a, a } end, "pair.in and pair.out")
    warns.never(function() add(ints(1), a:copy(), a) end)
  end)

  it("is not for arrays that are only read", function()
    local a, sum = cuda.range(3, 8), ints(1)
    warns.never(function() add(a, a, sum) end)
    assert.equal(6, sum[1])
  end)

  it("tells rectangles of one matrix apart", function()
    math.randomseed(5)
    local matrix = ints { 6, 6 }
    local function range()
      local first = math.random(6)
      return { first, math.random(first, 6), 1 }
    end
    local function meet(a, b) return a[1] <= b[2] and b[1] <= a[2] end
    for _ = 1, 200 do
      local p, q = { range(), range() }, { range(), range() }
      local texts = warns.list(function() k.copy_first { threads = 1 } { matrix[p], matrix[q] } end)
      assert.equal(meet(p[1], q[1]) and meet(p[2], q[2]), #texts == 1)
    end
  end)
end)

describe("sizes that are named", function()
  local turn = k.turn { grid = 1, block = { 8, 8 } }

  it("are doubted if they fit the arrays only the other way round", function()
    warns("shape", function() k.fill { grid = 1, block = { 8, 8 } }(ints { 3, 5 }, 3, 5) end, "pass w = 5 and h = 3")
    warns("shape", function() turn(ints { 3, 5 }, ints(15), 5, 3) end, "numCols = 5 and numRows = 3")
  end)

  it("are not if they fit some array, or are a tile's", function()
    warns.never(function()
      turn(ints { 3, 5 }, ints { 5, 3 }, 3, 5)
      turn(ints(15), ints { 5, 3 }, 3, 5)
      k.tiled { threads = 1 }(ints { 3, 5 }, 3, 5)
    end)
  end)
end)

describe("a doubted launch", function()
  it("does not run when warnings are errors", function()
    local before, a = cuda.warnings "error", cuda.ones(4)
    finally(function() cuda.warnings(before) end)
    raises("argument", function() k.halve { grid = 1, block = 4 }(a, -1) end, "size_t n")
    assert.equal(4, a:sum())
  end)
end)
