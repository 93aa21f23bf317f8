local cuda = require "cudalua"
local guarded = require "spec.support.guarded"
local scratch = require "spec.support.scratch"

-- The cpu's own checks must agree with the guard, so the specs run both ways.
if not guarded.is_active then it("the guard follows rounded pointers on the cpu", guarded.rerun()) end

local kernels, raises, ints = guarded.kernels "rounding", guarded.raises, guarded.ints
local one = { grid = 1, block = 1 }

local function address(array) return tonumber(("%p"):format(array.pointer)) end

-- `write(view, at)` stores -1 at a kernel's index, and must reach neither past the view nor into another array.
local function holds_to_view(write)
  local all, other = ints(16), ints(8)
  local view = all[{ { 1, 8 } }]
  write(view, 7)
  raises({ "bounds error", "[8]" }, write, view, 8)
  raises({ "bounds error" }, write, view, (address(other) - address(view)) // 4)
  assert.same({ -1, 0, 0 }, { all[8], all[9], other[1] })
end

describe("a pointer is held to its array", function()
  for name in scratch.read("spec/guard/rounding.cu"):gmatch "X%((by_[%w_]+)" do
    it("when it is rebuilt " .. name:gsub("_", " "), function()
      holds_to_view(function(view, at) kernels[name](one)(view, 16, at) end)
    end)
  end

  it("when a function rounds it", function()
    holds_to_view(function(view, at) kernels.in_a_call(one)(view, 16, at) end)
  end)

  it("when it and its mask come from memory", function()
    holds_to_view(function(view, at) kernels.from_list(one)({ view }, cuda.array({ 16 }, "uint64"), at) end)
  end)

  it("when it and its offset come from memory", function()
    local bytes, other = cuda.zeros(8, "int8"), cuda.zeros(8, "int8")
    local function write(at) kernels.loaded_offset(one)({ bytes }, cuda.array({ at }, "int64")) end
    write(7)
    raises({ "bounds error" }, write, address(other) - address(bytes))
    assert.same({ -1, 0 }, { bytes[8], other[1] })
  end)

  it("when it is a shared address with bits flipped", function()
    assert.equal(5, guarded.result(kernels.swizzled, 20))
    raises({ "bounds error", "tile[" }, guarded.result, kernels.swizzled, 32)
  end)

  it("when it is the lower of two", function()
    local all = ints(16)
    local low, high = all[{ { 1, 4 } }], all[{ { 5, 16 } }]
    kernels.lower_of_two(one)(high, low, 3)
    raises({ "bounds error", "b[4]" }, kernels.lower_of_two(one), high, low, 4)
    raises({ "bounds error", "a[4]" }, kernels.lower_of_two(one), low, high, 4)
  end)

  if guarded.is_active then -- the cpu's own checks do not follow a pointer through shared memory
    it("when an atomic stores it", function()
      holds_to_view(function(view, at) kernels.exchange_and_write(one)(view, at) end)
    end)
  end
end)

describe("there is no false alarm", function()
  it("for an index that is made of a pointer's low bits", function()
    local a, b, c = cuda.zeros(16, "int8"), cuda.zeros(16, "int8"), cuda.zeros(16, "int8")
    kernels.low_bits_as_index(one)(ints(4)[{ { 2, 4 } }], a, { b }, address(c), 15)
    assert.same({ 1, 2, 3 }, { a[5], b[5], c[5] })
  end)

  it("for a pointer that is flipped between two arrays", function()
    local front, back = ints(1), ints(1)
    kernels.toggled(one)(front, back, 5)
    assert.same({ 3, 2 }, { front[1], back[1] })
  end)

  it("for a hash of a pointer, and for the distance between two in elements", function()
    local all, counts = ints(16), ints(8)
    kernels.hashed(one)(all, counts)
    kernels.moved_by_quotients(one)(all[{ { 1, 4 } }], all[{ { 9, 12 } }])
    assert.same({ 2, 7 }, { counts:sum(), all[10] })
  end)

  it("for flipped pointers to the ends of arrays, or to local ones", function()
    local front, back = ints(1), ints(1)
    kernels.toggled_ends(one)(front, back, 4)
    assert.same({ 3, 3 }, { front[1], back[1] })
  end)

  it("for the lower and the higher of an argument and a block from malloc", function()
    assert.equal(2, guarded.result(kernels.in_address_order))
  end)

  it("for a distance from a pointer that was kept in memory", function()
    local to = cuda.zeros(4, "int8")
    kernels.at_the_same_place(one)(cuda.zeros(4, "int8"), to)
    assert.equal(1, to[3])
  end)

  it("for pointers into two arrays that lanes exchange", function()
    local even, odd = ints(32), ints(32)
    kernels.traded { grid = 1, block = 32 }(even, odd)
    assert.same({ 16 * 16, 15 * 16 }, { even:sum(), odd:sum() })
  end)

  it("for an older pointer to the whole of an array that an atomic updates a part of", function()
    local values = cuda.range(1, 6)
    kernels.remember(one)(values)
    kernels.count_and_recall(one)(values[{ { 1, 2 } }], 5)
    assert.equal(7, values[1])
  end)
end)
