-- Loads mutated files. Each must give a `file` error that names it, or an array that survives saving and loading.
--   lua5.4 spec/fuzz/files.lua [rounds] [seed]      with no rounds, it runs for $FUZZ_SECONDS
local cuda = require "cudalua"
local fixtures = require "spec.support.fixtures"
local image = require "cudalua.image"
local scratch = require "spec.support.scratch"

local deadline = os.time() + (tonumber(os.getenv("FUZZ_SECONDS")) or 10)
local rounds, seed = tonumber(arg[1]), tonumber(arg[2]) or 1
math.randomseed(seed)
cuda.use("cpu")
local folder <close> = scratch.folder()

local WORDS = {
  "0", "-1", "1", "255", "256", "65535", "65536", "32768", "1073741824", "4294967296", "9223372036854775807",
  "99999999999999999999", "1e3", "0x10", " ", "\n", "\r\n", "\r", "#", "\0", "\255\255\255\255", ",", "(", ")", "()",
  "'", "[", "%", "True", "<", ">", "f2", "b1", "u8", "1, 1, 1, 1, ",
}

local function pick(list)
  return list[math.random(#list)]
end

local function splice(bytes, at, removed, inserted)
  return bytes:sub(1, at - 1) .. inserted .. bytes:sub(at + removed)
end

local MUTATIONS = {
  function(bytes, at) return splice(bytes, at, 1, string.char(math.random(0, 255))) end,
  function(bytes, at) return splice(bytes, at, 1, string.char((bytes:byte(at) or 0) ~ 1 << math.random(0, 7))) end,
  function(bytes, at) return splice(bytes, at, math.random(4), "") end,
  function(bytes, at) return splice(bytes, at, math.random(0, 2), pick(WORDS)) end,
  function(bytes, at) return splice(bytes, at, 0, bytes:sub(at, at + math.random(8)):rep(math.random(20))) end,
  function(bytes, at) return bytes:sub(1, at - 1) end,
  function(bytes, at)
    local first, last = bytes:find("%d+", at)
    return first and splice(bytes, first, last - first + 1, pick(WORDS)) or bytes
  end,
}

local function mutate(bytes)
  for _ = 1, math.random(3) do bytes = pick(MUTATIONS)(bytes, math.random(#bytes + 1)) end
  return bytes
end

local function mutations_of(sample)
  return function() return mutate(sample) end
end

local makers = {
  mutations_of("P2\n# a comment\n3 2\n15\n0 1 2\n13 14 15\n"),
  mutations_of("P3\r\n1 2\r\n1000\r\n0 500 1000\r\n1 2 3\r\n"),
  mutations_of("P5 3 2 255\n\n\r 456"),
  mutations_of("P6\n1 1\n4095\n\0\1\2\3\4\5"),
  mutations_of(fixtures.npy("<i2", "(2, 3)", ("ab"):rep(6))),
  mutations_of(fixtures.npy(">f8", "(2, 1, 2)", ("abcdefgh"):rep(4), { fortran = true, version = 2 })),
  -- These keep the header's length right, so that the mutation reaches the dictionary's parser.
  function() return fixtures.raw_npy(mutate("{'descr':'|b1','fortran_order':True,'shape':(2,3)}"), "\0\1\2\3\4\5") end,
  function() return fixtures.npy("<f4", mutate("(3, 0, 2)"), "", { fortran = math.random(2) == 1 }) end,
}

if image.decode_png then
  makers[#makers + 1] = function()
    local exif = fixtures.chunk("eXIf", mutate(fixtures.exif(math.random(8), pick { "<", ">" })))
    return fixtures.png { width = 3, rows = { "abc", "def" }, before = exif }
  end
  makers[#makers + 1] = function()
    return fixtures.png {
      width = math.random(4), height = math.random(3), depth = 1 << math.random(0, 4), color = pick { 0, 2, 3, 4, 6 },
      interlaced = math.random(2) == 1, rows = { mutate(("\0"):rep(60)) },
      before = fixtures.chunk("PLTE", mutate("abcdef")) .. fixtures.chunk("tRNS", mutate("\0\0")),
    }
  end
end

if image.decode_jpeg then
  cuda.save(folder:path("sample.jpg"), cuda.frombytes(("colours"):rep(9 * 17 * 3):sub(1, 459), { 9, 17, 3 }, "uint8"))
  local jpeg = folder:read("sample.jpg")
  makers[#makers + 1] = mutations_of(jpeg)
  makers[#makers + 1] = function()
    return fixtures.with_app1(jpeg, "Exif\0\0" .. mutate(fixtures.exif(math.random(8), pick { "<", ">" })))
  end
end

---@return boolean loaded
local function try(content)
  local path = folder:write("input", content)
  local loaded, result = pcall(cuda.load, path)
  if not loaded then
    assert(result:find('file error: cannot load "' .. path .. '": ', 1, true), result)
    assert(not result:find("[^\n -~]"), "the message has control characters")
    return false
  end
  cuda.save(folder:path("copy.npy"), result)
  local copy = cuda.load(folder:path("copy.npy"))
  assert(copy:tobytes() == result:tobytes() and tostring(copy) == tostring(result), "the copy differs")
  return true
end

local loaded, round = 0, 0
repeat
  round = round + 1
  local content = pick(makers)()
  local passed, result = pcall(try, content)
  if not passed then error(("round %d of seed %d: %s\n%q"):format(round, seed, result, content), 0) end
  loaded = loaded + (result and 1 or 0)
until round == rounds or not rounds and os.time() >= deadline
print(("%d files loaded, %d refused"):format(loaded, round - loaded))
