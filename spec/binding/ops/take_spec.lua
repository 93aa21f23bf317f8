local cuda = require "cudalua"
local model = require "spec.support.model"

describe("a:take", function()
  it("agrees with Lua in any shape and layout", function()
    math.randomseed(6)
    for round = 1, 60 do
      local subject = model.new(model.pick { "uint8", "float32", "int64" }, model.random_shape(3, { 1, 2, 3, 8, 16 }))
      local dimension = math.random(#subject.shape)
      local extent = subject.shape[dimension]
      local picks = model.new("int32", extent > 0 and model.random_shape(2, { 1, 2, 5 }) or { 0 }, function()
        return math.random(extent)
      end)
      local shape, added = { table.unpack(subject.shape) }, #picks.shape
      table.remove(shape, dimension)
      for d, size in ipairs(picks.shape) do table.insert(shape, dimension + d - 1, size) end
      local wanted = model.new(subject.dtype, shape, function(_, position)
        local indices, own = model.indices(shape, position), {}
        for d = 1, added do own[d] = table.remove(indices, dimension) end
        table.insert(indices, dimension, model.at(picks, own) - 1)
        return model.at(subject, indices)
      end)
      model.check(model.scattered(subject):take(model.scattered(picks), dimension), wanted, "round " .. round)
    end
  end)

  it("takes rows by a table", function()
    local a = cuda.array { { 1, 2 }, { 3, 4 } }
    assert.same({ { 3, 4 }, { 3, 4 }, { 1, 2 } }, a:take { 2, 2, 1 }:totable())
    assert.same({ 0, 2 }, a:take {}.shape)
  end)

  it("names the first index that is out of range", function()
    local a = cuda.ones { 3, 2 }
    assert.error_matches(function() a:take { 1, 0, 9 } end,
      "index error: indices%[2%] is 0, but dimension 1 of a 3 x 2 float32 array has 3 entries")
    assert.error_matches(function() a:take({ 3 }, 2) end, "index error: indices%[1%] is 3")
    assert.error_matches(function() a:take { math.mininteger } end, "index error")
    assert.error_matches(function() cuda.ones { 3, 0 }:take { 4 } end, "index error")
  end)

  it("checks a few indices ahead of taking 32 MiB by them", function()
    local a = cuda.range(1, 3 << 13, "int32"):reshape { 3, 1 << 13 }
    local picks = cuda.range(1, 1 << 10) % 3 + 1
    local taken <close> = cuda.stream():run(a.take, a, picks)
    for _, row in ipairs { 1, 2, 3, 1 << 10 } do assert.same(a[picks[row]]:tobytes(), taken[row]:tobytes()) end
    picks[700] = 1 << 30
    assert.error_matches(function() a:take(picks) end, "index error: indices%[700%] is 1073741824")
  end)

  it("refuses indices that are not integers", function()
    local a = cuda.ones(3)
    for _, indices in ipairs { 1, { 1.5 }, a, a:mask(">", 0) } do
      assert.error_matches(function() a:take(indices) end, "type error")
    end
  end)
end)

describe("cuda.concat", function()
  local a = cuda.array({ { 1, 2 }, { 3, 4 } }, { order = "column" })

  it("joins along any dimension, in the first array's layout", function()
    assert.same({ { 1, 2 }, { 3, 4 }, { 5, 6 } }, cuda.concat { a, cuda.array { { 5, 6 } } }:totable())
    local wide = cuda.concat({ a, cuda.zeros({ 2, 0 }, "int32"), a:transpose() }, 2)
    assert.same({ "column", { { 1, 2, 1, 3 }, { 3, 4, 2, 4 } } }, { wide.order, wide:totable() })
  end)

  it("promotes types", function()
    local joined = cuda.concat { cuda.array({ 255 }, "uint8"), cuda.array({ -1 }, "int8") }
    assert.same({ "int16", { 255, -1 } }, { joined.dtype, joined:totable() })
  end)

  it("refuses what it cannot join", function()
    assert.error_matches(function() cuda.concat { a, cuda.ones { 2, 3 } } end,
      "shape error: .* cannot join a 2 x 2 int32 array and a 2 x 3 float32 array %(entry 2%)")
    assert.error_matches(function() cuda.concat({ a, cuda.ones(2) }, 2) end, "shape error")
    assert.error_matches(function() cuda.concat({ a }, 3) end, "index error: cuda.concat got dimension 3")
    assert.error_matches(function() cuda.concat { a, nil, a } end, "type error: entry 2 of the list .* is nil")
    assert.error_matches(function() cuda.concat(a, a) end, "type error: cuda.concat takes a list")
    assert.error_matches(function() cuda.concat {} end, "argument error")
  end)
end)
