local cuda = require "cudalua"
local guarded = require "spec.support.guarded"

if not guarded.is_active then return it("the guard traces pointers on the cpu", guarded.rerun()) end

local kernels, raises, ints = guarded.kernels "origins", guarded.raises, guarded.ints
local one = { grid = 1, block = 1 }

local function result(name, ...) return guarded.result(kernels[name], ...) end

describe("the guard, among several pointer parameters,", function()
  it("takes a difference of two as an index into the third", function()
    for name, dtype in pairs { by_difference = "int32", by_byte_difference = "int8" } do
      local values, other = cuda.range(1, 4, 1, dtype), cuda.zeros(20, dtype)
      assert.equal(4, result(name, values, other, other[{ { 4, 20 } }]))
      raises({ "bounds error", "values[4]" }, result, name, values, other, other[{ { 5, 20 } }])
    end
  end)

  it("follows a range from its beginning to its end", function()
    local values = cuda.range(1, 20)
    assert.equal(91, result("sum_range", values, values[{ { 14, 20 } }]))
    raises({ "bounds error", "begin[5]" }, result, "sum_range", values[{ { 1, 5 } }], values[{ { 14, 20 } }])
  end)

  it("knows which of two was chosen", function()
    local launch, out = kernels.joined { grid = 1, block = 5 }, ints(5)
    launch(cuda.range(1, 2), cuda.range(3, 5), 2, out)
    assert.same({ 1, 2, 3, 4, 5 }, out:totable())
    raises({ "bounds error", "second[2]" }, launch, cuda.range(1, 2), cuda.range(3, 4), 2, out)
    raises({ "bounds error", "first[2]" }, launch, cuda.range(1, 2), cuda.range(3, 5), 3, out)
  end)

  it("follows a pair that is swapped", function()
    local short, long = ints(2), ints(4)
    kernels.swapped(one)(short, long, 1, 3)
    raises({ "bounds error", "front[3]" }, kernels.swapped(one), short, long, 2, 3)
    assert.same({ 0, 0, 0, 2 }, long:totable())
  end)

  it("sees the padding of a swapped pair", function()
    local a, b = cuda.pitched({ 3, 5 }, "int32"), cuda.pitched({ 3, 6 }, "int32")
    local last_row = 2 * a.pitch // 4
    kernels.swapped(one)(a, b, 4, last_row + 4)
    assert.same({ 2, 2 }, { a[3][5], b[3][5] })
    raises({ "bounds error", "front[2][5]" }, kernels.swapped(one), a, b, 2, last_row + 5)
  end)

  it("follows a choice between shared and global memory", function()
    local values = cuda.range(1, 8)
    assert.equal(103, result("shared_or_global", values, true, 3))
    assert.equal(8, result("shared_or_global", values, false, 7))
    raises({ "bounds error", "staged[4]" }, result, "shared_or_global", values, true, 4)
  end)

  it("checks the pointers in a struct", function()
    raises({ "bounds error", "pair.right[2]" }, kernels.from_pair(one), { left = ints(8), right = ints(2) }, 2)
  end)

  it("does not take a loaded integer for a pointer", function()
    local bytes = cuda.range(1, 4, 1, "int8")
    assert.equal(4, result("by_loaded_offset", bytes, cuda.array({ 3 }, "int64")))
    raises({ "bounds error", "bytes[4]" }, result, "by_loaded_offset", bytes, cuda.array({ 4 }, "int64"))
  end)
end)

describe("the guard, for a pointer from memory,", function()
  it("holds each of a list to its own view", function()
    for _, name in ipairs { "from_list", "from_rows" } do
      local matrix = ints { 3, 4 }
      local list = { matrix[1], matrix[2], matrix[3] }
      local rows = name == "from_list" and list or { rows = list }
      kernels[name](one)(rows, 1, 3)
      raises({ "bounds error", "[1][4]" }, kernels[name](one), rows, 1, 4)
      assert.same({ { 0, 0, 0, 0 }, { 0, 0, 0, 7 }, { 0, 0, 0, 0 } }, matrix:totable())
    end
  end)

  it("finds an array that an earlier launch was given, until it is freed", function()
    local values = cuda.range(1, 6)
    kernels.remember(one)(values, 2)
    assert.same({ 1, 6 }, { result("recall", -2), result("recall", 3) })
    raises({ "bounds error" }, result, "recall", 4)
    local out = ints(1)
    values:free()
    raises({ "bounds error" }, kernels.recall(one), 0, out)
  end)

  it("goes back from one past an array's end", function()
    local arrays = { cuda.range(1, 128), cuda.range(1, 128), cuda.range(1, 128) }
    for _, values in ipairs(arrays) do
      kernels.remember(one)(values, 128)
      assert.equal(128, result("recall", -1))
    end
  end)

  it("does not hold it to a view that happens to be an argument", function()
    local values = cuda.range(1, 6)
    kernels.remember(one)(values, 0)
    assert.equal(7, result("recall_beside", values[{ { 1, 2 } }], 5))
  end)

  it("finds a module's variable", function()
    assert.equal(4, result("through_initialiser", 2))
    raises({ "bounds error", "table[4]" }, result, "through_initialiser", 3)
  end)

  it("finds shared and local arrays", function()
    assert.same({ 13, 23 }, { result("through_memory", 0, 3), result("through_memory", 1, 3) })
    raises({ "bounds error", "staged[40]" }, result, "through_memory", 0, 40)
    raises({ "bounds error", "own[400]" }, result, "through_memory", 1, 400)
  end)

  it("stops an address that belongs to nothing", function()
    raises({ "bounds error", "0x123456780" }, result, "from_number", 0x123456780)
    raises({ "bounds error" }, result, "from_number", 0)
  end)

  it("stops an atomic on local memory", function()
    local values = ints(1)
    kernels.count_at(one)(0, values)
    raises({ "unsupported error", "atomic operation on local memory" }, kernels.count_at(one), 1, values)
    assert.equal(1, values[1])
  end)
end)

describe("the guard, for device malloc,", function()
  it("checks what it gives", function()
    local launch, out = kernels.scratch_space { grid = 1, block = 40 }, ints(40)
    launch(10, 9, out)
    assert.same(cuda.range(0, 39):totable(), out:totable())
    raises({ "bounds error", "byte 40" }, launch, 10, 10, out)
  end)

  it("knows it in later launches, until it is freed", function()
    kernels.allocate(one)(50)
    assert.equal(49 * 49, result("recall", 49))
    raises({ "bounds error" }, result, "recall", 50)
    raises({ "bounds error", "frees a pointer" }, kernels.release(one), 4)
    kernels.release(one)(0)
    raises({ "bounds error" }, result, "recall", 0)
    raises({ "bounds error", "frees a pointer" }, kernels.release(one), 0)
  end)
end)
