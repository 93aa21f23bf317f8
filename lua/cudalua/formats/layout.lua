-- What the array formats share: the element types, and the check of a shape that a header claims.
local dimensions = require "cudalua.dimensions"
local refuse = require "cudalua.formats.refuse"

local layout = {}

local LETTERS = { bool = "b", signed = "i", unsigned = "u", floating = "f", complex = "c" }

---@type table<string, cudalua.ElementType>
layout.TYPES = require("cudalua.core").internal.dtypes()

---@param dtype string
---@return string letter of its kind, as NumPy has it
---@return integer itemsize
function layout.kind_and_size(dtype)
  local element = layout.TYPES[dtype]
  return LETTERS[element.kind], element.bits // 8
end

---The other dimensions of an empty array must be addressable too.
---@param shape integer[]
---@param itemsize integer
---@return integer
function layout.byte_count(shape, itemsize)
  if #shape > dimensions.MOST then
    refuse(("it has %d dimensions, over the limit of %d"):format(#shape, dimensions.MOST))
  end
  local extent, count = itemsize, itemsize
  for _, length in ipairs(shape) do
    if length > math.maxinteger // extent then
      refuse(("its header claims %s elements, which no file can hold"):format(table.concat(shape, " x ")))
    end
    extent, count = extent * math.max(length, 1), count * length
  end
  return count
end

return layout
