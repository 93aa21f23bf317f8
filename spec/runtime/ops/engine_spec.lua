-- The engine tunes its kernels only for larger arrays than the other specs use. Each case here meets another of them.
local cuda = require "cudalua"
local numpy = require "spec.support.numpy"

local seed = 0

---Dense, and made on the host so as to compile nothing.
local function random(dtype, shape)
  local words, size = {}, cuda.empty(shape, dtype).nbytes
  seed = seed + 1
  math.randomseed(seed)
  for i = 1, size // 8 + 1 do words[i] = string.pack("i8", math.random(0) & 0x3fffffff3fffffff) end
  return cuda.frombytes(table.concat(words):sub(1, size), shape, dtype)
end

---A copy to a new array may be the device's own, but adding always goes through the engine.
local function agrees_in_sum(agrees, a, b)
  agrees(a + b, "a + b", { a = a, b = b })
end

local function agrees_in_permuting(agrees, dtype, shape, axes, part)
  local a = random(dtype, shape)
  local turned = (part and a[part] or a):transpose(axes)
  agrees(turned:copy { order = "row" }, "a", { a = turned }, 0)
end

describe("the element-wise engine", function()
  it("moves packs across the ends of rows", numpy.compare(function(agrees)
    agrees_in_sum(agrees, random("float32", { 61, 47, 3 }), random("float32", { 3 }))
    agrees_in_sum(agrees, random("uint8", { 90, 101 }), random("uint8", { 90, 1 }))
    agrees_in_sum(agrees, random("uint8", { 30, 100, 3 }):copy { pitched = true }, random("uint8", { 3 }))
    agrees_in_sum(agrees, random("int16", { 5, 7, 256 }), random("int16", { 7, 1 }))
    agrees_in_sum(agrees, random("int32", { 3, 5, 7, 9, 11 }), random("int32", { 5, 1, 9, 1 }))
  end))

  it("walks pixels of each small number of channels", numpy.compare(function(agrees)
    for channels = 2, 8 do
      local image = random("uint8", { 45, 112, channels })
      agrees_in_sum(agrees, image, random("uint8", { channels }))
      agrees_in_sum(agrees, image, image:flip(2))
    end
    -- Rows of whole packs, of whole gathered packs only, and of neither.
    for _, width in ipairs { 112, 100, 101 } do
      local image = random("uint8", { 45, width, 3 })
      agrees_in_sum(agrees, image, random("uint8", { 45, 1, 3 }))
      agrees_in_sum(agrees, image, image:flip(2):flip(3))
      agrees(cuda.map("uint8(x + i + 2 * j + 3 * k)", { x = image }, { indices = { "i", "j", "k" } }),
        "(x + np.tensordot([1, 2, 3], np.indices(x.shape), 1)).astype(x.dtype)", { x = image })
    end
    agrees_in_sum(agrees, random("float64", { 3001, 3 }), random("float64", { 3001, 1 }))
  end))

  it("moves packs along aligned rows that end in part of one", numpy.compare(function(agrees)
    local function agrees_in_place(a, b, part)
      local wanted = a:copy()
      cuda.map("x + y + j", { x = a[part], y = b }, { out = a[part], indices = { "h", "i", "j" } })
      local width = a[part].shape[3]
      agrees(a, ("np.concatenate((a[..., :%d] + b + np.arange(%d).astype(a.dtype), a[..., %d:]), 2)")
        :format(width, width, width), { a = wanted, b = b })
    end
    -- What is left over has a block to itself, shares one with packs, and is more than a block's width.
    for _, width in ipairs { 4097, 4095, 1001, 143 } do
      local rows, pitch = 9000 // width + 1, width // 16 * 16 + 16
      agrees_in_place(random("uint8", { 2, rows, pitch }), random("uint8", { rows, 1 }), { {}, {}, { 1, width } })
    end
    local a = random("float32", { 71, 131 }):copy { pitched = true }
    agrees_in_sum(agrees, a, a)
  end))

  it("gathers from reversed, stepped and misaligned views", numpy.compare(function(agrees)
    local a, line = random("uint8", { 100, 200 }), random("int32", { 20001 })
    agrees_in_sum(agrees, a:flip(2), a)
    agrees_in_sum(agrees, line[{ { 2, -1, 2 } }], line[{ { 2, 10001 } }])
    local out = line:copy()
    cuda.map("x + i", { x = line[{ { 1, -2 } }] }, { out = out[{ { 2, -1 } }], indices = { "i" } })
    agrees(out, "np.r_[x[0], x[:-1] + np.arange(20000)]", { x = line })
  end))

  it("transposes through tiles, whole and partial", numpy.compare(function(agrees)
    agrees_in_permuting(agrees, "uint8", { 132, 72 })
    agrees_in_permuting(agrees, "uint8", { 131, 70 })
    agrees_in_permuting(agrees, "uint8", { 516, 520 })
    agrees_in_permuting(agrees, "uint8", { 515, 519 })
    agrees_in_permuting(agrees, "int16", { 132, 72 })
    agrees_in_permuting(agrees, "complex128", { 70, 131 })
    agrees_in_permuting(agrees, "float16", { 3, 20, 150 }, { 1, 3, 2 })
    agrees_in_sum(agrees, random("float32", { 70, 131 }), random("float32", { 131, 70 }):transpose())
  end))

  it("parts and joins the channels of an image", numpy.compare(function(agrees)
    agrees_in_permuting(agrees, "uint8", { 61, 52, 3 }, { 3, 1, 2 })
    agrees_in_permuting(agrees, "uint8", { 61, 52, 4 }, { 3, 1, 2 }, { {}, {}, { 1, 3 } })
    agrees_in_permuting(agrees, "float32", { 2, 33, 31, 5 }, { 1, 4, 2, 3 })
    agrees_in_permuting(agrees, "uint8", { 3, 61, 47 }, { 2, 3, 1 })
    local a = random("uint8", { 3, 150, 147 })
    agrees(cuda.stack({ a[1], a[2], a[3] }, -1), "np.stack(a, -1)", { a = a })
    for _, planes in ipairs { a:mask(">", 99), a:astype "float16", a:astype "int64", a:astype "complex128" } do
      agrees(cuda.stack({ planes[1], planes[2], planes[3] }, -1), "np.stack(a, -1)", { a = planes }, 0)
    end
  end))

  it("takes elements, pixels and rows, and drops a row of short columns", numpy.compare(function(agrees)
    local bytes = random("uint8", { 9001 })
    for _, a in ipairs { random("uint8", { 256 }), random("uint8", { 256, 3 }), random("float32", { 300, 8 }) } do
      agrees(a:take(bytes, { base = 0 }), "a[i]", { a = a, i = bytes }, 0)
    end
    local a, picks = random("int16", { 90, 300 }), cuda.randint(101, 1, 300, { seed = 1 })
    agrees(a:take(picks, 2), "a[:, i - 1]", { a = a, i = picks })
    a = random("float64", { 14001, 5 }):transpose()
    agrees(a:drop_row(3), "np.delete(a, 2, 0)", { a = a }, 0)
  end))
end)
