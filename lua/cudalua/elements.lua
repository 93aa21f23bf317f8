-- Reads an array for display. Unlike a:totable(), this does not raise on elements that were never written.
local internal = require("cudalua.core").internal

local elements = {}

---Stands for an element that was never written.
elements.UNWRITTEN = "?"

local function half_to_number(bits)
  local exponent, fraction = bits >> 10 & 31, bits & 1023
  local magnitude
  if exponent == 31 then
    magnitude = fraction == 0 and math.huge or 0 / 0
  else
    magnitude = exponent == 0 and fraction * 2.0 ^ -24 or (1024 + fraction) * 2.0 ^ (exponent - 25)
  end
  return bits >> 15 == 1 and -magnitude or magnitude
end

-- For each element type, its format for string.unpack and what is left to do then.
local READERS = {
  bool = { "B", function(byte) return byte ~= 0 end },
  int8 = { "i1" }, int16 = { "i2" }, int32 = { "i4" }, int64 = { "i8" },
  uint8 = { "I1" }, uint16 = { "I2" }, uint32 = { "I4" }, uint64 = { "I8" },
  float16 = { "I2", half_to_number },
  bfloat16 = { "I2", function(bits) return (string.unpack("f", string.pack("I4", bits << 16))) end },
  float32 = { "f" }, float64 = { "d" },
  byte = { "B" },
}

---@param a cudalua.Array
---@return (number|boolean|string)[] values in row order
function elements.list(a)
  local bytes, unwritten = internal.peek(a)
  local format, convert = READERS[a.dtype][1], READERS[a.dtype][2]
  local values, itemsize = {}, a.itemsize
  for i = 1, a.size do
    local value = string.unpack(format, bytes, (i - 1) * itemsize + 1)
    if convert then value = convert(value) end
    if unwritten and unwritten:byte(i) ~= 0 then value = elements.UNWRITTEN end
    values[i] = value
  end
  return values
end

---@param value any
---@return boolean
function elements.is_finite(value)
  return type(value) == "number" and value - value == 0
end

return elements
