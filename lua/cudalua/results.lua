-- The metamethods of the plain tables that cudalua gives, such as a shape or cuda.memory().
local LINE_WIDTH = 100

local function spell(value)
  return type(value) == "string" and ("%q"):format(value) or tostring(value)
end

---@param result table a list, or a table of named fields
---@return string[]
local function items_of(result)
  local items = {}
  for i, value in ipairs(result) do items[i] = spell(value) end
  if #items > 0 then return items end
  for key, value in pairs(result) do items[#items + 1] = ("%s = %s"):format(key, spell(value)) end
  table.sort(items)
  return items
end

---@param result table
---@return string
local function text(result)
  local items = items_of(result)
  local line = "{" .. table.concat(items, ", ") .. "}"
  return #line <= LINE_WIDTH and line or "{\n  " .. table.concat(items, ",\n  ") .. "\n}"
end

local function is_within(part, whole)
  for key, value in next, part do
    if rawget(whole, key) ~= value then return false end
  end
  return true
end

---@param a table
---@param b table
---@return boolean
local function equal(a, b)
  return is_within(a, b) and is_within(b, a)
end

return { text = text, equal = equal }
