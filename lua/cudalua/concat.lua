-- cuda.concat and cuda.stack: arrays joined end to end along a dimension, or side by side along a new one.
local check = require "cudalua.check"
local cuda = require "cudalua"
local promotion = require "cudalua.promotion"

local function check_list(name, list)
  if type(list) ~= "table" then
    check.raise("type", name .. " takes a list of arrays, not " .. check.describe(list), "as in " .. name .. "{a, b}")
  end
  local count = 0
  for _ in next, list do count = count + 1 end
  if count == 0 then check.raise("argument", name .. " needs at least one array") end
  for i = 1, count do
    if not check.is_array(list[i]) then
      check.raise("type", ("entry %d of the list for %s is %s"):format(i, name, check.describe(list[i])),
        "it takes a list of arrays, with no holes and no other keys")
    end
  end
end

---Takes (arrays [, dim] [, opts]).
local function check_arguments(name, check_dimension, ...)
  check.arity(name, 3, ...)
  local list, dimension, options = ...
  if type(dimension) == "table" and options == nil then dimension, options = nil, dimension end
  check_list(name, list)
  options = check.result_options(name, options, { "dim" })
  if dimension == nil then dimension = options.dim end
  return list, dimension == nil and 1 or check_dimension(name, dimension, list[1]), options
end

local function common_dtype(name, list)
  local elements, is_mixed = {}, false
  for _, part in ipairs(list) do is_mixed = is_mixed or part.dtype ~= list[1].dtype end
  if not is_mixed then return list[1].dtype end
  for i, part in ipairs(list) do elements[i] = promotion.of_operand(name, part) end
  return promotion.common(name, elements).name
end

local MOST_CHANNELS, SMALLEST_INTERLEAVED = 8, 1 << 16

---Copies of single channels would each pass over all of the result's memory.
local function are_channels(list, dimension, result)
  if dimension ~= result.ndim or result.order ~= "row" or result.dtype == "byte" then return false end
  for _, part in ipairs(list) do
    if part.shape[dimension] ~= 1 or part.dtype ~= result.dtype then return false end
  end
  return #list <= MOST_CHANNELS and result.size >= SMALLEST_INTERLEAVED
end

---What `wanted ? a : b` gives. The assembler would make that two loads into one register, of which the second waits
---for the first.
local PICK = [[
template <class T> __device__ T pick(bool wanted, T a, T b) {
  unsigned words[2][(sizeof(T) + 3) / 4] = {};
  memcpy(words[0], &a, sizeof a);
  memcpy(words[1], &b, sizeof b);
  for (int i = 0; i < (sizeof(T) + 3) / 4; i++)
    words[0][i] = __byte_perm(words[0][i], words[1][i], wanted ? 0x3210 : 0x7654);
  memcpy(&a, words[0], sizeof a);
  return a;
}]]

---Works on transposed views, in which the channel is the first index. Naming the others would keep the engine from
---merging their dimensions.
local function interleave(list, result)
  local inputs, choice = {}, "x1"
  for i, part in ipairs(list) do
    inputs["x" .. i] = part:transpose()
    if i > 1 then choice = ("pick(int(channel) == %d, x%d, %s)"):format(i - 1, i, choice) end
  end
  cuda.map(choice, inputs, { out = result:transpose(), indices = { "channel" }, preamble = PICK })
  return result
end

---The shapes have been checked.
local function join(name, list, dimension, options)
  local first = list[1]
  local shape, ranges, filled = first.shape, {}, 0
  shape[dimension] = 0
  for i, part in ipairs(list) do
    if part.device.id ~= first.device.id then
      check.raise("device", ("%s got arrays on %s and on %s"):format(name, first.device.id, part.device.id),
        ('move entry %d with :to("%s")'):format(i, first.device.id))
    end
    shape[dimension] = shape[dimension] + part.shape[dimension]
  end
  local result = cuda.empty(shape, { like = first, dtype = common_dtype(name, list) })
  if are_channels(list, dimension, result) then return check.output(name, options, interleave(list, result)) end
  for d = 1, #shape do ranges[d] = {} end
  for _, part in ipairs(list) do
    ranges[dimension] = { filled + 1, filled + part.shape[dimension] }
    filled = ranges[dimension][2]
    if part.size > 0 then
      cuda.memcpy(result[ranges], part.dtype == result.dtype and part or part:astype(result.dtype))
    end
  end
  return check.output(name, options, result)
end

local function concat(...)
  local list, dimension, options = check_arguments("cuda.concat", check.dimension, ...)
  local wanted = list[1].shape
  for i, part in ipairs(list) do
    local shape = part.shape
    shape[dimension] = wanted[dimension]
    if part.ndim ~= #wanted or shape ~= wanted then
      check.raise("shape", ("cuda.concat cannot join %s and %s (entry %d) along dimension %d"):format(
        check.describe(list[1]), check.describe(part), i, dimension), "their other dimensions must agree")
    end
  end
  return join("cuda.concat", list, dimension, options)
end

local function stack(...)
  local list, dimension, options = check_arguments("cuda.stack", check.new_dimension, ...)
  local slices = {}
  for i, part in ipairs(list) do
    if part.shape ~= list[1].shape then
      check.raise("shape", ("cuda.stack cannot join %s and %s (entry %d)"):format(check.describe(list[1]),
        check.describe(part), i), "they must have one shape; cuda.concat joins arrays that differ in one length")
    end
    slices[i] = part:unsqueeze(dimension)
  end
  return join("cuda.stack", slices, dimension, options)
end

return { concat = concat, stack = stack }
