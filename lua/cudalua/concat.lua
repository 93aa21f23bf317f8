-- cuda.concat: arrays joined end to end along one dimension.
local check = require "cudalua.check"
local cuda = require "cudalua"
local promotion = require "cudalua.promotion"

local function check_list(list)
  if type(list) ~= "table" then
    check.raise("type", "cuda.concat takes a list of arrays, not " .. check.describe(list), "as in cuda.concat{a, b}")
  end
  local count = 0
  for _ in next, list do count = count + 1 end
  if count == 0 then check.raise("argument", "cuda.concat needs at least one array") end
  for i = 1, count do
    if not check.is_array(list[i]) then
      check.raise("type", ("entry %d of the list for cuda.concat is %s"):format(i, check.describe(list[i])),
        "it takes a list of arrays, with no holes and no other keys")
    end
  end
end

local function check_dimension(dimension, first)
  dimension = check.integer("the dimension of cuda.concat", dimension)
  if dimension >= 1 and dimension <= first.ndim then return dimension end
  return check.raise("index", ("cuda.concat got dimension %d, but %s has %d"):format(dimension, check.describe(first),
    first.ndim), "dimensions count from 1")
end

local function check_part(part, position, first, dimension)
  local shape, wanted = part.shape, first.shape
  shape[dimension] = wanted[dimension]
  if part.ndim ~= first.ndim or table.concat(shape, " ") ~= table.concat(wanted, " ") then
    check.raise("shape", ("cuda.concat cannot join %s and %s (entry %d) along dimension %d"):format(
      check.describe(first), check.describe(part), position, dimension), "their other dimensions must agree")
  elseif part.device.id ~= first.device.id then
    check.raise("device", ("cuda.concat got arrays on %s and on %s"):format(first.device.id, part.device.id),
      ('move entry %d with :to("%s")'):format(position, first.device.id))
  end
end

local function common_dtype(list)
  local elements, is_mixed = {}, false
  for _, part in ipairs(list) do is_mixed = is_mixed or part.dtype ~= list[1].dtype end
  if not is_mixed then return list[1].dtype end
  for i, part in ipairs(list) do elements[i] = promotion.of_operand("cuda.concat", part) end
  return promotion.common("cuda.concat", elements).name
end

local function concat(...)
  check.arity("cuda.concat", 2, ...)
  local list, dimension = ...
  check_list(list)
  local first = list[1]
  dimension = dimension == nil and 1 or check_dimension(dimension, first)
  local shape, ranges, filled = first.shape, {}, 0
  shape[dimension] = 0
  for i, part in ipairs(list) do
    check_part(part, i, first, dimension)
    shape[dimension] = shape[dimension] + part.shape[dimension]
  end
  local result = cuda.empty(shape, { like = first, dtype = common_dtype(list) })
  for d = 1, #shape do ranges[d] = {} end
  for _, part in ipairs(list) do
    ranges[dimension] = { filled + 1, filled + part.shape[dimension] }
    filled = ranges[dimension][2]
    if part.size > 0 then
      cuda.memcpy(result[ranges], part.dtype == result.dtype and part or part:astype(result.dtype))
    end
  end
  return result
end

return { concat = concat }
