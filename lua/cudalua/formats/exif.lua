-- Finds the orientation in an EXIF block, which is laid out as a TIFF file.
local exif = {}

local BYTE_ORDERS = { ["II*\0"] = "<", ["MM\0*"] = ">" }
local ORIENTATION_TAG = 0x0112
local ENTRY_SIZE = 12
local VALUE_FORMATS = { [3] = "I2", [4] = "I4" } -- SHORT is the standard's; some writers use LONG

---Editors often leave a damaged block in a sound picture. Viewers then show it as stored, and so this gives 1.
---@param block string
---@return integer orientation from 1 to 8
function exif.orientation(block)
  local order = BYTE_ORDERS[block:sub(1, 4)]
  if not order or #block < 8 then return 1 end
  local directory = string.unpack(order .. "I4", block, 5)
  if directory + 2 > #block then return 1 end
  local count, first = string.unpack(order .. "I2", block, directory + 1)
  for entry = 0, math.min(count, (#block - first + 1) // ENTRY_SIZE) - 1 do
    local tag, value_type, _, value_at = string.unpack(order .. "I2I2I4", block, first + entry * ENTRY_SIZE)
    if tag == ORIENTATION_TAG and VALUE_FORMATS[value_type] then
      local value = string.unpack(order .. VALUE_FORMATS[value_type], block, value_at)
      return value >= 1 and value <= 8 and value or 1
    end
  end
  return 1
end

return exif
