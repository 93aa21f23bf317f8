-- What the specs of cuda.fuse share: comparing a fused function with itself unfused, and counting its launches.
local assert = require "luassert"
local cuda = require "cudalua"
local internal = require("cudalua.core").internal

local fusing = {}

local FORMATS = { float32 = "f", float64 = "d", int32 = "i4", int16 = "i2", uint8 = "B" }

---Values from -4 to 4, or integers below 100. They are made on the host, so as to compile nothing.
function fusing.sample(shape, dtype, seed)
  local format, parts, state = FORMATS[dtype or "float32"], {}, seed or 1
  for i = 1, cuda.empty(shape, "byte").size do
    state = state * 6364136223846793005 + 1442695040888963407
    local bits = state >> 40
    parts[i] = format:pack(format:find "[fd]" and bits / 2 ^ 21 - 4 or bits % 100)
  end
  return cuda.frombytes(table.concat(parts), shape, dtype or "float32")
end

---How many launches and copies a call makes. It is recorded, and not run.
function fusing.launches(f, ...)
  local graph <close> = cuda.graph(f, ...)
  return tonumber(tostring(graph):match "%d+")
end

local function is_near(a, b, tolerance)
  if a == b or a ~= a and b ~= b then return true end
  return type(a) == "number" and math.abs(a - b) <= tolerance * math.max(1, math.abs(b))
end

local function find_difference(got, want, tolerance)
  if type(want) ~= "table" then return not is_near(got, want, tolerance) and (" is %s, not %s"):format(got, want) end
  for i = 1, #want do
    local difference = find_difference(got[i], want[i], tolerance)
    if difference then return ("[%d]%s"):format(i, difference) end
  end
end

---Arrays must have one type and layout too. All NaNs count as equal.
function fusing.assert_same(got, want, tolerance, what)
  if cuda.isarray(want) then
    assert.same({ want.dtype, want.shape, want.strides }, { got.dtype, got.shape, got.strides }, what)
    if got:tobytes() == want:tobytes() then return end
    got, want = got:totable(), want:totable()
  end
  local difference = find_difference(got, want, tolerance or 0)
  assert(not difference, (what or "the result") .. tostring(difference))
end

---Calls f with a tuned kernel for every launch, however small.
function fusing.tuned(f, ...)
  internal.tune_at_once(true)
  local _ <close> = setmetatable({}, { __close = function() internal.tune_at_once(false) end })
  return f(...)
end

---Calls f fused and unfused, and compares the results. `expected` has the `launches` that the fused call must make, and
---a `tolerance` if the results may differ. If it `writes`, each call gets copies, which are then compared too.
---Tuned kernels must give just what the general ones do.
function fusing.agrees(expected, f, ...)
  local fused, sides = cuda.fuse(f), {}
  for i, call in ipairs { f, fused, function(...) return fusing.tuned(fused, ...) end } do
    local arguments = { ... }
    for at, value in ipairs(expected.writes and arguments or {}) do arguments[at] = value:copy() end
    sides[i] = { arguments = arguments, results = table.pack(call(table.unpack(arguments))) }
  end
  assert.equal(sides[1].results.n, sides[2].results.n)
  for _, list in ipairs { "results", expected.writes and "arguments" or nil } do
    for i, want in ipairs(sides[1][list]) do
      fusing.assert_same(sides[2][list][i], want, expected.tolerance, ("%s[%d]"):format(list, i))
      fusing.assert_same(sides[3][list][i], sides[2][list][i], 0, ("tuned %s[%d]"):format(list, i))
    end
  end
  if expected.launches then assert.equal(expected.launches, fusing.launches(fused, ...), "launches") end
end

return fusing
