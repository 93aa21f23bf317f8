local cuda = require "cudalua"
local guarded = require "spec.support.guarded"

if not guarded.is_active then return it("the guard checks spans on the cpu", guarded.rerun()) end

local kernels, raises, ints = guarded.kernels "spans", guarded.raises, guarded.ints
local one = { grid = 1, block = 1 }

describe("the guard, on an array,", function()
  it("admits the first and last element, and neither neighbour", function()
    local values = ints(4)
    kernels.put(one)(values, 0)
    kernels.put(one)(values, 3)
    raises({ "bounds error", "writes values[4]", "values[at] = 7;" }, kernels.put(one), values, 4)
    raises({ "bounds error", "writes values[-1]" }, kernels.put(one), values, -1)
    assert.same({ 7, 0, 0, 7 }, values:totable())
  end)

  it("stops an access that is far away, through null, or to an empty array", function()
    raises({ "bounds error", "values[1099511627776]" }, kernels.put(one), ints(4), 1 << 40)
    raises({ "bounds error", "null" }, kernels.put(one), cuda.null, 0)
    raises({ "bounds error", "values[0]" }, kernels.put(one), ints(0), 0)
  end)

  it("holds a view to its own extent, and the access does not happen", function()
    local whole = ints(8)
    raises({ "bounds error", "values[3]" }, kernels.put(one), whole[{ { 3, 5 } }], 3)
    raises({ "bounds error", "values[-1]" }, kernels.put(one), whole[{ { 3, 5 } }], -1)
    assert.same({ 0, 0, 0, 0, 0, 0, 0, 0 }, whole:totable())
  end)

  it("admits every element of a pitched array, and none of its padding", function()
    local image = cuda.pitched({ 3, 5 }, "int32")
    local step = image.pitch // 4
    for row = 0, 2 do
      for column = 0, 4 do kernels.put(one)(image, row * step + column) end
      raises({ "bounds error", ("values[%d][5]"):format(row) }, kernels.put(one), image, row * step + 5)
      raises({ "bounds error" }, kernels.put(one), image, row * step - 1)
    end
    assert.same({ 7, 7, 7, 7, 7 }, image[3]:totable())
  end)

  it("takes the columns beside a view as padding", function()
    local matrix = ints { 3, 7 }
    local middle = matrix[{ {}, { 3, 5 } }]
    kernels.put(one)(middle, 2 * 7 + 2)
    raises({ "bounds error", "values[1][3]" }, kernels.put(one), middle, 7 + 3)
    assert.same({ { 0, 0, 0, 0, 0, 0, 0 }, { 0, 0, 0, 0, 7, 0, 0 } }, matrix[{ { 2, 3 } }]:totable())
  end)

  it("names the very access that fails among several from one address", function()
    local values, out = cuda.range(1, 3), ints(1)
    kernels.neighbours(one)(values, 1, out)
    assert.equal(6, out[1])
    raises({ "reads values[3]" }, kernels.neighbours(one), values, 2, out)
    raises({ "reads values[-1]" }, kernels.neighbours(one), values, 0, out)
  end)

  it("checks the whole of a wide access, and its alignment", function()
    local bytes = cuda.buffer(40)
    kernels.put_wide(one)(bytes, 16)
    raises({ "bounds error", "16 bytes at bytes[32]" }, kernels.put_wide(one), bytes, 32)
    raises({ "alignment error", "bytes[4]" }, kernels.put_wide(one), bytes, 4)
  end)

  it("checks atomics", function()
    raises({ "bounds error", "atomically updates values[2]" }, kernels.count(one), ints(2), 2)
  end)

  it("checks a predicated access only where it runs", function()
    kernels.put_if(one)(ints(2), 9, 0)
    raises({ "bounds error", "values[9]" }, kernels.put_if(one), ints(2), 9, 1)
  end)

  it("reports the lowest of many faulting threads", function()
    local launch = kernels.put_each { grid = { 4, 8 }, block = 128 }
    raises({ "values[700]", "thread (60,0,0) of block (1,1,0)" }, launch, ints(700))
  end)
end)

describe("the guard, where the compiler reaches past an array,", function()
  it("checks only the bytes that a widened load uses", function()
    for _, name in ipairs { "widened", "marked_load" } do
      local out = ints(1)
      kernels[name](one)(cuda.range(1, 3), out)
      assert.equal(6, out[1])
      raises({ "bounds error" }, kernels[name](one), cuda.range(1, 2), out)
    end
  end)

  it("admits the word around a one-byte atomic", function()
    local bytes = cuda.zeros(5, "uint8")
    kernels.count_byte { grid = 1, block = 3 }(bytes, 4)
    kernels.count_byte(one)(bytes[{ { 2, 3 } }], 0)
    assert.same({ 0, 1, 0, 0, 3 }, bytes:totable())
    raises({ "bounds error" }, kernels.count_byte(one), bytes, 8)
    raises({ "bounds error" }, kernels.count_byte(one), bytes, -1)
  end)

  it("admits an atomic on the last of an odd number of halves", function()
    local values = cuda.zeros(3, "float16")
    kernels.count_half { grid = 1, block = 4 }(values, 2)
    assert.same({ 0, 0, 4 }, values:totable())
    raises({ "bounds error", "values[3]" }, kernels.count_half(one), values, 3)
  end)
end)

describe("the guard, on a variable,", function()
  local function result(launch, ...)
    local out, arguments = ints(1), table.pack(...)
    arguments[arguments.n + 1] = out
    launch(table.unpack(arguments, 1, arguments.n + 1))
    return out[1]
  end

  it("checks an index into constant memory", function()
    assert.equal(40, result(kernels.from_constant(one), 3))
    raises({ "bounds error", "weights[4]", "4 elements" }, result, kernels.from_constant(one), 4)
  end)

  it("checks an index into a struct parameter", function()
    local table = { cells = { 1, 2, 3, 4, 5, 6 } }
    assert.equal(6, result(kernels.from_parameter(one), table, 5))
    raises({ "bounds error" }, result, kernels.from_parameter(one), table, 6)
  end)

  it("checks a global variable, which is the same memory with and without checks", function()
    kernels.to_global(one)(4)
    kernels.to_global { grid = 1, block = 1, checked = false }(4)
    raises({ "bounds error", "counters[5]" }, kernels.to_global(one), 5)
    assert.same({ 0, 0, 0, 0, 2 }, kernels.module:global("counters"):totable())
  end)

  it("keeps one shared array out of the next", function()
    local launch = kernels.from_shared { grid = 1, block = 32 }
    assert.equal(3, result(launch, 31))
    raises({ "bounds error", "first[32]" }, result, launch, 32)
    raises({ "bounds error", "first[-1]" }, result, launch, -1)
  end)

  it("sizes dynamic shared memory by the launch", function()
    local launch = kernels.from_dynamic { grid = 1, block = 1, shared = 40 }
    assert.equal(5, result(launch, 9))
    raises({ "bounds error", "staged[10]" }, result, launch, 10)
  end)

  it("checks a local array", function()
    assert.equal(49, result(kernels.from_local(one), 0, 7))
    raises({ "bounds error", "writes squares[8]" }, result, kernels.from_local(one), 8, 0)
    raises({ "bounds error", "reads squares[-1]" }, result, kernels.from_local(one), 0, -1)
  end)
end)
