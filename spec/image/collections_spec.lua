local cuda = require "cudalua"
local fixtures = require "spec.support.fixtures"
local image = require "cudalua.image"
local loading = require "spec.support.loading"
local raises = require "spec.support.raises"
local scratch = require "spec.support.scratch"

if not (image.open_zip and image.parse_json) then return pending(".npz and .safetensors, which this build lacks") end

local folder
setup(function() folder = scratch.folder() end)
teardown(function() folder:remove() end)

local function load(content, opts)
  local arrays, metadata = cuda.load(folder:write("model.npz", content), opts)
  return arrays, metadata
end

local refuses, refuses_every_prefix = loading.refusals(load)

local function values(content, opts)
  local tables = {}
  for name, a in pairs((load(content, opts))) do tables[name] = a:totable() end
  return tables
end

for _, extension in ipairs { "npz", "safetensors" } do
  describe("a table of arrays in ." .. extension, function()
    local name = "a." .. extension
    local function saved(arrays)
      cuda.save(folder:path(name), arrays)
      return folder:read(name)
    end

    it("keeps every type, shape and name", function()
      local arrays = { [""] = loading.noise({ 1 }, "int8"), ['../é "\\\n.npy'] = loading.noise({ 2, 0 }, "int16") }
      for dtype in pairs(require("cudalua.core").internal.dtypes()) do
        local lacking = dtype == "byte" or dtype == (extension == "npz" and "bfloat16" or "complex128")
        arrays[dtype] = not lacking and loading.noise({ 3, 1, 5 }, dtype) or nil
      end
      local loaded = load(saved(arrays))
      for key, a in pairs(arrays) do loading.assert_same_array(a, loaded[key]) end
      for key in pairs(loaded) do assert.truthy(arrays[key]) end
      assert.same({}, values(saved {}))
    end)

    it("saves any layout, and loads with the array options", function()
      local rows = { { 1, 2 }, { 3, 4 } }
      local content = saved { a = cuda.array(rows, { pitched = true }), b = cuda.array(rows):transpose() }
      assert.same({ a = rows, b = { { 1, 3 }, { 2, 4 } } }, values(content))
      local a = load(content, { dtype = "float32", device = "cpu", only = { "a" } }).a
      assert.same({ "float32", "cpu", rows }, { a.dtype, a.device.id, a:totable() })
    end)

    it("loads only the named arrays, from a file or a pipe", function()
      local content = saved { first = cuda.zeros(99), second = cuda.array { 2 }, third = cuda.array { 3 } }
      assert.same({ second = { 2 } }, values(content, { only = { "second" } }))
      refuses(content, 'did you mean "second"', { only = { "secnd" } })
      refuses(content, 'it has "first", "second", "third"', { only = { "x" } })
      local script = 'print(require("cudalua").load("/dev/stdin", {device = "cpu", only = {"third"}}).third[1])'
      assert.matches("^3\n$", (folder:shell(("cat model.npz | %s -e %s"):format(scratch.lua, scratch.quote(script)))))
    end)

    it("refuses a truncated file", function()
      refuses_every_prefix(saved { a = cuda.array { 1 } })
    end)

    it("says what cannot be saved, and keeps the old file", function()
      local a, freed = cuda.array { 1 }, cuda.array { 1 }
      local old = saved { a = a }
      freed:free()
      raises("type", function() saved(a) end, "a table of arrays", "{weights = a}")
      raises("type", function() saved { a, a } end, "must be UTF-8 text")
      raises("type", function() saved { ["\255"] = a } end, '"\\xFF"')
      raises("type", function() saved { a = a, step = 3 } end, '"step"', "cuda.array{x}")
      raises("type", function() saved { layer = { w = a } } end, "do not nest")
      raises("freed", function() saved { a = a, z = freed } end)
      raises("type", function() cuda.save(folder:path("a.npy"), { a = a }) end, ".npz or .safetensors")
      assert.equal(old, folder:read(name))
    end)

    it("leaves the old file whole, and nothing else, when the disk fills", function()
      local disk <close> = scratch.folder()
      disk:write(name, "old")
      local script = 'local cuda = require "cudalua" cuda.save(%q, {a = cuda.frombytes(("x"):rep(1e5), 1e5, "uint8")})'
      local output = disk:shell(("trap '' XFSZ; ulimit -f 8; CUDALUA_DEVICE=cpu %s -e %s"):format(scratch.lua,
        scratch.quote(script:format(name))))
      assert.matches("file error: cannot save .*File too large", output)
      assert.same({ "old", name .. "\n" }, { disk:read(name), (disk:shell("ls -A")) })
    end)
  end)
end

describe(".npz", function()
  local zip, seven = fixtures.zip, fixtures.npy("|u1", "(1,)", "\7")

  it("compresses when asked to", function()
    cuda.save(folder:path("a.npz"), { a = cuda.frombytes(("\0"):rep(1e6), 1e6, "uint8") }, { compress = true })
    assert.is_true(#folder:read("a.npz") < 2000)
    assert.equal(("\0"):rep(1e6), cuda.load(folder:path("a.npz")).a:tobytes())
  end)

  it("passes over what an archiver adds", function()
    assert.same({ ["d/a"] = { 7 } }, values(zip { { "d/", "" }, { "d/a.npy", seven }, { "__MACOSX/d/._a.npy", "x" } }))
  end)

  it("never unpickles, and says how to get the other arrays", function()
    local content = zip { { "a.npy", seven }, { "notes.npy", fixtures.npy("|O", "()", "\128\4N.") } }
    refuses(content, 'array "notes": it holds Python objects')
    refuses(content, "{only = {...}}")
    assert.same({ a = { 7 } }, values(content, { only = { "a" } }))
    refuses(zip { { "archive/data.pkl", "\128\4N." } }, "a pickled PyTorch checkpoint")
  end)

  it("checks each claimed size against the bytes that are there", function()
    local huge = fixtures.npy("|u1", "(4000000000,)", "x")
    refuses(zip { { "a.npy", huge } }, "needs 4000000000 bytes, but 1 are left")
    refuses(zip { { "a.npy", huge, size = 4000000100 } }, "stored bytes cannot hold")
    refuses(zip { { "a.npy", huge, size = 4000000100, method = 8 } }, "stored bytes cannot hold")
    refuses(zip { { "a.npy", huge, size = 4000000100, stored_size = 4000000100 } }, "claim more than")
  end)

  it("names what is wrong", function()
    for _, length in ipairs { 1, 500 } do
      local content = zip { { "a.npy", fixtures.npy("|u1", ("(%d,)"):format(length), ("~"):rep(length)) } }
      refuses(content:gsub("\n~", "\n!"), "CRC")
    end
    refuses(zip { { "a.npy", seven }, { "a", seven } }, 'two arrays named "a"')
    refuses(zip { { "a.npy", seven, method = 12 } }, "other than deflate")
    refuses(zip { { "a.npy", "text" } }, "not in the .npy format")
    refuses(zip { { "xl/workbook.xml", "" } }, "save the sheet as CSV")
    refuses(zip { { "photo.png", "" } }, '"photo.png"')
    raises("file", function() cuda.save(folder:path("a.npz"), { w = cuda.zeros(1, "bfloat16") }) end, '"w"', "float32")
  end)
end)

describe(".safetensors", function()
  local function file(dtype, shape, data, offsets)
    local json = '{"a":{"dtype":"%s","shape":%s,"data_offsets":%s}}'
    return fixtures.safetensors(json:format(dtype, shape, offsets or ("[0,%d]"):format(#data)), data)
  end

  it("reads bfloat16 as it is, and a scalar as one element", function()
    local a = load(file("BF16", "[]", "\192\63")).a
    assert.same({ "bfloat16", { 1.5 } }, { a.dtype, a:totable() })
  end)

  it("widens 8-bit floats exactly", function()
    for dtype, expected in pairs { -- the bytes are the least above 0, then 1, the most negative, and NaN
      F8_E4M3 = { "\1\56\254\127", 2 ^ -9, 1, -448 },
      F8_E5M2 = { "\1\60\251\127", 2 ^ -16, 1, -57344 },
      F8_E4M3FNUZ = { "\1\64\255\128", 2 ^ -10, 1, -240 },
      F8_E5M2FNUZ = { "\1\64\255\128", 2 ^ -17, 1, -57344 },
      F8_E8M0 = { "\0\127\254\255", 2 ^ -127, 1, 2 ^ 127 }, -- it has no sign, so the largest
    } do
      local got = values(file(dtype, "[4]", expected[1])).a
      assert.same({ table.unpack(expected, 2) }, { table.unpack(got, 1, 3) }, dtype)
      assert.is_true(got[4] ~= got[4], dtype)
    end
    refuses(file("F4", "[2]", "x"), 'array "a": it holds "F4" elements')
  end)

  it("aligns each array, and keeps metadata", function()
    local arrays = { a = cuda.array({ 1 }, "uint8"), b = cuda.array({ 2 }, "int32") }
    cuda.save(folder:path("a.safetensors"), arrays, { metadata = { format = "pt" } })
    local content = folder:read("a.safetensors")
    assert.same({ 0, "\2\0\0\0\1" }, { (#content - 5) % 8, content:sub(-5) })
    assert.same({ format = "pt" }, select(2, load(content, { metadata = true })))
    assert.equal(1, select("#", cuda.load(folder:path("a.safetensors"))))
    raises("type", function() cuda.save(folder:path("a.safetensors"), arrays, { metadata = { step = 3 } }) end, "text")
    raises("file", function() cuda.save(folder:path("a.safetensors"), { __metadata__ = arrays.a }) end, "that name")
  end)

  it("checks the header before it reads any elements", function()
    refuses(file("F32", "[1000000,1000000]", "abcd"), "need 4000000000000 bytes, and it has 4")
    refuses(file("U8", "[4000000000000]", "x", "[0,4000000000000]"), "truncated")
    refuses(file("F64", "[4294967296,4294967296]", ""), "no file can hold")
    refuses(file("U8", "[1]", "xy", "[0,1]"), "left over")
    refuses(file("U8", "[1]", "xy", "[1,2]"), "starts at byte 1")
    for _, shape in ipairs { "[-1]", "[1.5]", "{}", "[null]", "1" } do refuses(file("U8", shape, "x"), '"shape"') end
    refuses(fixtures.safetensors('{"a":1,"a":2}'), "duplicate")
    refuses(fixtures.safetensors('{"a":' .. ("["):rep(1e5)), "not valid JSON")
    refuses("\255\255\255\255\0\0\0\0{}", "over the limit")
    refuses("\0\0\0\1\0\0\0\0{}", "truncated")
  end)
end)
