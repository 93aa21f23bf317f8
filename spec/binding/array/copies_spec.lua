-- memcpy, memcpy2d, copy and to.
local cuda = require "cudalua"
local model = require "spec.support.model"
local raises = require "spec.support.raises"

local function scattered_on(device, subject)
  local current = cuda.device()
  cuda.use(device)
  local array = model.scattered(subject)
  cuda.use(current)
  return array
end

describe("cuda.memcpy", function()
  it("copies between any two layouts and devices", function()
    math.randomseed(5)
    local devices = { cuda.device(), cuda.device "cpu" }
    for round = 1, 200 do
      local dtype, shape = model.pick { "uint8", "float64" }, model.random_shape(4, { 1, 2, 3, 5, 17 })
      local subject = model.new(dtype, shape)
      local target = scattered_on(model.pick(devices), model.new(dtype, shape))
      assert.equal(target, cuda.memcpy(target, scattered_on(model.pick(devices), subject)))
      model.check(target, subject, "round " .. round)
    end
  end)

  it("turns matrices whose sides are no multiple of a tile", function()
    for _, dtype in ipairs { "uint8", "float32", "float64" } do
      local subject = model.new(dtype, { 131, 70 })
      model.check(model.dense(subject):copy { order = "column" }:copy { order = "row", pitched = true }, subject, dtype)
    end
  end)

  it("moves large pitched and stepped arrays to the host and back #gpu", function()
    local text = cuda.range(1, 3001 * 4003):tobytes()
    for _, opts in ipairs { {}, { pitched = true }, { order = "column" } } do
      opts.dtype = "int32"
      local a = cuda.frombytes(text, { 3001, 4003 }, opts)
      assert.equal(3001 * 4003, a[3001][4003])
      assert.is_true(a:to "cpu":to(cuda.device()):copy { pinned = true }:tobytes() == text)
    end
  end)

  it("is safe when the sides overlap", function()
    local a = cuda.range(1, 9)
    cuda.memcpy(a[{ { 2, 9 } }], a[{ { 1, 8 } }])
    assert.same({ 8, 7, 6, 5, 4, 3, 2, 1, 1 }, cuda.memcpy(a, a[{ { -1, 1, -1 } }]):totable())
    local m = a:reshape { 3, 3 }
    assert.same({ 8, 5, 2 }, cuda.memcpy(m, m:transpose())[1]:totable())
  end)

  it("takes tables, strings and untyped memory", function()
    local m = cuda.memcpy(cuda.pitched({ 2, 2 }, { dtype = "int16", order = "column" }), { { 1, 2 }, { 3, 4 } })
    local odd = cuda.buffer(9)[{ { 2, 9 } }]
    assert.equal("\1\0\2\0\3\0\4\0", cuda.memcpy(odd, m):tobytes())
    assert.same({ { 1, 0 }, { 0, 256 } }, cuda.memcpy(m, cuda.memcpy(odd, "\1\0\0\0\0\0\0\1")):totable())
  end)

  it("rounds a table's integers to float32 once, however large they are", function()
    local a = cuda.memcpy(cuda.empty(3, "float32"), { (1 << 24) + 3, (1 << 60) + (1 << 36) + 1, -math.huge })
    assert.same({ 2 ^ 24 + 4, 2 ^ 60 + 2 ^ 37, -math.huge }, a:totable())
  end)

  it("takes a string of several huge pages, which tobytes gives back", function()
    local bytes = ("0123456"):rep(1 << 20)
    assert.is_true(cuda.memcpy(cuda.empty(#bytes, "uint8"), bytes):tobytes() == bytes)
  end)

  it("refuses sides that disagree", function()
    local m = cuda.zeros { 3, 4 }
    raises("shape", function() cuda.memcpy(m, cuda.zeros { 4, 3 }) end, "3 x 4", "4 x 3")
    raises("type", function() cuda.memcpy(m, cuda.zeros({ 3, 4 }, "float64")) end, "astype")
    raises("shape", function() cuda.memcpy(m, cuda.buffer(12)) end, "12 bytes", "48 bytes")
    raises("shape", function() cuda.memcpy(m, "short") end, "48")
    raises("argument", function() cuda.memcpy(m, m, 48) end, "views")
  end)
end)

describe("cuda.memcpy2d", function()
  local source = cuda.range(1, 12):reshape { 3, 4 }

  it("copies a rectangle", function()
    local target = cuda.pitched({ 3, 5 }, "int32")
    cuda.memcpy2d { dst = target, src = source, rows = 2, columns = 2, dst_at = { 2, 4 }, src_at = { 1, 2 } }
    cuda.memcpy2d { dst = target, src = source, src_at = { 3, 3 } }
    assert.same({ { 11, 12, 0, 0, 0 }, { 0, 0, 0, 2, 3 }, { 0, 0, 0, 6, 7 } }, target:totable())
  end)

  it("is checked against both arrays, and knows a width in bytes", function()
    local target = cuda.zeros({ 3, 4 }, "int32")
    raises("shape", function() cuda.memcpy2d { dst = target, src = source, columns = 16 } end,
      "not bytes", "did you mean 4")
    raises("shape", function() cuda.memcpy2d { dst = target, src = source, dst_at = { 2, 1 } } end, "dst", "2 x 4")
    raises("index", function() cuda.memcpy2d { dst = target, src = source, src_at = { 0, 0 } } end)
    raises("argument", function() cuda.memcpy2d { dst = target, src = source, colums = 1 } end, '"columns"')
    assert.equal(("\0"):rep(48), target:tobytes())
  end)
end)

describe("a copy of an array", function()
  it("keeps the order and the pitch, and shares nothing", function()
    local a = cuda.pitched({ 3, 2 }, { order = "column" })
    for _, copy in ipairs { a:copy(), a:to "cpu", a:to(cuda.device()) } do
      copy:fill(1)
      assert.same({ "column", 512, 0 }, { copy.order, copy.pitch, a[1][1] })
    end
  end)

  it("takes another element type as astype does", function()
    local a = cuda.array { { 1, 2 }, { 3, 300 } }
    local copy = a:copy { like = cuda.pitched({ 1, 1 }, { dtype = "float64", order = "column" }) }
    assert.same({ "float64", "column", 512, a:totable() }, { copy.dtype, copy.order, copy.pitch, copy:totable() })
    raises("type", function() a:copy "int8" end, "a[2][2] is 300", "saturate")
  end)

  it("carries the never-written marks #cpu", function()
    local a = cuda.empty({ 4, 5 }, { dtype = "uint8", pitched = true })
    a[{ { 1, 3 } }] = 7
    local turned = a:negate():copy { order = "column" }
    assert.equal(248, turned[3][5])
    raises("uninitialized", function() turned:totable() end, "5 elements", "[4][1] to [4][5]")
    raises("uninitialized", function() return turned[4][2] end)
  end)
end)
