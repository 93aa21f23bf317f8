-- Which element type comes of putting arrays and Lua values together.
local check = require "cudalua.check"
local internal = require("cudalua.core").internal

local promotion = {}

---@class cudalua.ElementType
---@field name cudalua.Dtype
---@field kind "bool"|"signed"|"unsigned"|"floating"|"complex"
---@field bits integer
---@field working cudalua.Dtype what a kernel computes in
---@field part cudalua.Dtype of a complex type, that of its two parts; any other is its own
---@field precision integer of a floating type, the bits of the significand
---@field shown integer of a floating type, the significant digits that are printed
---@field largest number of a floating type, the largest finite value

---From DTYPES, in src/base/dtype.h.
---@type table<string, cudalua.ElementType>
local TYPES = internal.dtypes()
promotion.TYPES = TYPES

local RANKS = { bool = 1, signed = 2, unsigned = 2, floating = 3, complex = 4 }

---@param element cudalua.ElementType
function promotion.is_integer(element)
  return RANKS[element.kind] == RANKS.signed
end

---The type that holds both, or nil for uint64 with a signed type.
---@return cudalua.ElementType?
function promotion.join(a, b)
  if a.kind == "complex" or b.kind == "complex" then
    return math.max(a.precision, b.precision) > TYPES.complex64.precision and TYPES.complex128 or TYPES.complex64
  end
  if RANKS[a.kind] ~= RANKS[b.kind] then return RANKS[a.kind] > RANKS[b.kind] and a or b end
  if a.kind ~= b.kind then
    if a.kind == "unsigned" then a, b = b, a end
    return TYPES["int" .. math.max(a.bits, 2 * b.bits)]
  end
  if a.kind == "floating" and a.bits == b.bits and a ~= b then return TYPES.float32 end
  return b.bits > a.bits and b or a
end

---The type that holds all of a list, or nil for an empty one. A floating type settles what integers alone could not.
---@param name string the operation, for the error
---@param elements cudalua.ElementType[]
---@return cudalua.ElementType?
function promotion.common(name, elements)
  local common = elements[1]
  for _, element in ipairs(elements) do
    if RANKS[element.kind] >= RANKS.floating then common = element end
  end
  for _, element in ipairs(elements) do
    common = promotion.join(common, element) or check.raise("type",
      ("%s cannot combine %s and %s, since no integer type holds both"):format(name, common.name, element.name),
      'convert one of them, as in :astype("int64")')
  end
  return common
end

---@return string? kind "boolean", "integer", "float" or "complex"
function promotion.scalar_kind(value)
  if type(value) == "boolean" then return "boolean" end
  return math.type(value) or internal.kind(value) == "complex" and "complex" or nil
end

---The type of an array's elements; nil for a number or a boolean, and an error for anything else.
---@param name string the operation, for the error
---@return cudalua.ElementType?
function promotion.of_operand(name, value)
  if promotion.scalar_kind(value) then return nil end
  if not check.is_array(value) then
    check.raise("type", ("%s works on arrays and numbers, not %s"):format(name, check.describe(value)),
      type(value) == "table" and "make an array of it with cuda.array" or nil)
  end
  if value.dtype == "byte" then
    check.raise("type", name .. " cannot work on untyped bytes", 'say what they hold, as in :view("uint8")')
  end
  return TYPES[value.dtype]
end

---The type that a kernel computes in: the 16-bit floating types are only stored.
---@return cudalua.ElementType
function promotion.working(element)
  return TYPES[element.working]
end

return promotion
