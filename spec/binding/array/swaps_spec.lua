-- Lua's ways of exchanging values, on views.
local cuda = require "cudalua"
local raises = require "spec.support.raises"
local warns = require "spec.support.warns"

local function pair() return cuda.array { { 1, 2 }, { 3, 4 } }, cuda.array { { 5, 6 }, { 7, 8 } } end

describe("a multiple assignment", function()
  it("swaps and rotates channels", function()
    local image = cuda.array({ { { 10, 20, 30 } } }, "uint8")
    local r, g, b = { {}, {}, 1 }, { {}, {}, 2 }, { {}, {}, 3 }
    image[{ {}, {}, 1 }], image[{ {}, {}, 3 }] = image[{ {}, {}, 3 }], image[{ {}, {}, 1 }]
    assert.same({ 30, 20, 10 }, image[1][1]:totable())
    image[r], image[g], image[b] = image[g], image[b], image[r]
    assert.same({ 20, 10, 30 }, image[1][1]:totable())
  end)

  it("swaps rows of two arrays, wherever they are kept", function()
    local a, b = pair()
    local held = { a = a, b = b }
    a[1], b[1] = b[1], a[1]
    assert.same({ { 5, 6 }, { 3, 4 } }, a:totable())
    held.a[2], held.b[2] = held.b[2],
      held.a[2]
    assert.same({ { 1, 2 }, { 3, 4 } }, b:totable())
    local p, q = a[1], b[1]
    a[1], b[1] = q, p
    assert.same({ { 1, 2 }, { 7, 8 } }, a:totable())
    a[1], b[1] = b[1], p
    assert.same({ { 1, 2 }, { 3, 4 } }, b:totable())
  end)

  it("swaps whole arrays, again and again", function()
    local a, b = pair()
    for _ = 1, 3 do a[{}], b[{}] = b, a end
    assert.same({ { 5, 6 }, { 7, 8 }, { 1, 2 }, { 3, 4 } }, cuda.concat { a, b }:totable())
  end)

  it("moves a row before it fills it", function()
    local a, b = pair()
    b[1], a[1] = a[1], 0
    b[{ 2, {} }], a[{ 2, {} }] = a[2], 9
    assert.same({ { 0, 0 }, { 9, 9 }, { 1, 2 }, { 3, 4 } }, cuda.concat { a, b }:totable())
  end)

  it("stores what any ranges held before it, as with tables", function()
    math.randomseed(11)
    for _ = 1, 60 do
      local a, old, want = cuda.range(1, 12), {}, {}
      for i = 1, 12 do old[i], want[i] = i, i end
      local length, at = math.random(4), {}
      for i = 1, 6 do at[i] = math.random(13 - length) end
      local function part(i) return { { at[i], at[i] + length - 1 } } end
      a[part(1)], a[part(2)], a[part(3)] = a[part(4)], a[part(5)], a[part(6)]
      for i = 3, 1, -1 do table.move(old, at[i + 3], at[i + 3] + length - 1, at[i], want) end
      assert.same(want, a:totable())
    end
  end)
end)

describe("a swap in three steps", function()
  it("works through a local variable", function()
    local a, b = pair()
    local t = a[1]
    a[1] = b[1]
    b[1] = t
    assert.same({ 5, 6, 1, 2 }, cuda.concat { a[1], b[1] }:totable())
  end)

  it("raises through a field, and works with a copy", function()
    local a, b = pair()
    local held = { t = a[1] }
    a[1] = b[1]
    raises("argument", function() b[1] = held.t end, "swap has lost one side", ":copy()")
    held.t = a[2]:copy()
    a[2] = b[2]
    b[2] = held.t
    assert.same({ 7, 8, 3, 4 }, cuda.concat { a[2], b[2] }:totable())
  end)
end)

describe("a swap with other stores inside", function()
  local function plain(view) return view end

  local function reverse_channels(image, keep)
    local r, g, b = keep(image[{ {}, {}, 1 }]), image[{ {}, {}, 2 }], image[{ {}, {}, 3 }]
    image[{ {}, {}, 1 }] = b
    image[{ {}, {}, 2 }] = g
    image[{ {}, {}, 3 }] = r
    return image[1]:totable()
  end

  local function swap_both_rows(a, b, keep)
    local t, u = keep(a[1]), keep(a[2])
    a[1] = b[1]
    a[2] = b[2]
    b[1] = t
    b[2] = u
    return b:totable()
  end

  it("warns, and works with a copy", function()
    local function image() return cuda.array { { { 10, 20, 30 }, { 40, 50, 60 } } } end
    warns("argument", function() reverse_channels(image(), plain) end, "swap has lost one side", ":copy()")
    local before = cuda.warnings "error"
    finally(function() cuda.warnings(before) end)
    local a, b = pair()
    raises("argument", function() swap_both_rows(a, b, plain) end, "an earlier assignment")
    a, b = pair()
    assert.same({ { 1, 2 }, { 3, 4 } }, swap_both_rows(a, b, cuda.copy))
    assert.same({ { 30, 20, 10 }, { 60, 50, 40 } }, reverse_channels(image(), cuda.copy))
  end)

  it("is no swap if one of those changes either side", function()
    warns.never(function()
      local a, b = pair()
      local row = a[1]
      a[1] = b[1]
      a[{ {}, 2 }] = 0
      b[1] = row
      assert.same({ 5, 0 }, b[1]:totable())
      a, b = pair()
      row = a[1]
      a[1] = b[1]
      b[{ 1, { 1, 1 } }] = 0
      b[1] = row
      assert.same({ 5, 6 }, b[1]:totable())
    end)
  end)

  it("is not seen in rows that go round through a spare one", function()
    local a, spare = pair()
    local first, second, kept = a[{ 1, {} }], a[{ 2, {} }], spare[1]
    warns.never(function()
      for _ = 1, 3 do
        spare[1] = first
        a[{ 1, {} }] = second:copy()
        a[{ 2, {} }] = kept
      end
    end)
    assert.same({ { 3, 4 }, { 1, 2 } }, a:totable())
  end)
end)

describe("a view in a variable", function()
  local before
  before_each(function() before = cuda.warnings "error" end)
  after_each(function() cuda.warnings(before) end)

  it("still shows what is stored later", function()
    local a, b = pair()
    local row = a[1]; a[1] = b[1]; b[2] = row
    assert.same({ 5, 6 }, b[2]:totable())
  end)

  it("can be copied to and fro, with work in between", function()
    local a, b = pair()
    local row = a[1]
    a[1] = b[1]
    cuda.add_constant(row, 1, { out = row })
    b[1] = row
    a[1] = b[1]
    b[1] = a[1]
    assert.same({ 6, 7, 6, 7 }, cuda.concat { a[1], b[1] }:totable())
  end)

  it("can be copied in, worked on and copied out in a loop", function()
    for _, logs in ipairs { false, true } do
      local state, work = pair()
      local x, w = state[1], work[1]
      for _ = 1, 3 do
        w[{}] = x
        cuda.add_constant(w, 1, { out = w })
        state[1] = w
        if logs then work[2] = x end
      end
      assert.same({ 4, 5 }, x:totable())
    end
  end)

  it("can restore the checkpoint that was saved last", function()
    local a, best = pair()
    local saved, through = best[1], best[2]
    for _ = 1, 3 do
      cuda.add_constant(a, 1, { out = a })
      best[1] = a[1]
    end
    a[1] = saved
    through[{}] = a[2]
    a[2] = through
    best[{}] = a; a[{}] = best
    assert.same({ { 4, 5 }, { 6, 7 } }, a:totable())
  end)

  it("is not mistaken for a waiting value by a function that is called twice", function()
    local a, b = pair()
    local row = a[1]
    local function litter() local _, _, _, _, _, _, _, _ = row, row, row, row, row, row, row, row end
    local function put(array, value) array[1] = value; return array, value, array, value end
    litter(); put(a, 0)
    litter(); put(b, row)
    assert.same({ 0, 0 }, b[1]:totable())
  end)
end)

describe("a stencil's assignment", function()
  it("copies none of its views", function()
    local a = cuda.ones(1 << 12)
    collectgarbage "stop"
    finally(function() collectgarbage "restart" end)
    local before = cuda.memory().used
    a[{ { 2, -2 } }] = a[{ { 1, -3 } }] + a[{ { 3, -1 } }]
    assert.is_true(cuda.memory().used - before <= a.nbytes)
  end)
end)

describe("the table library", function()
  it("cannot shorten or lengthen an array, and leaves it as it was", function()
    local a = cuda.array { 3, 1, 2 }
    raises("type", function() table.remove(a, 1) end, "cannot shorten", "cuda.concat")
    raises("index", function() table.insert(a, 1, 7) end)
    raises("index", function() table.move(a, 2, 4, 1) end, "past the end")
    raises("index", function() table.move({ 7, 8, 9 }, 1, 3, 2, a) end, "past the end")
    assert.same({ 3, 1, 2 }, a:totable())
    for i, want in ipairs { { 1, 2 }, { 3, 2 }, { 3, 1 } } do
      assert.same(want, cuda.concat { a[{ { 1, i - 1 } }], a[{ { i + 1, #a } }] }:totable())
    end
  end)

  it("sorts and moves within one", function()
    local a = cuda.array { 3, 1, 2 }
    table.sort(a)
    assert.same({ 2, 3, 3 }, table.move(a, 2, 3, 1):totable())
  end)
end)
