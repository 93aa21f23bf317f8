-- Reads the LuaCATS files in types/ into the entries that cuda.help and docs/reference are made from.
local check = require "cudalua.check"

local FILES = {
  "conventions", "warnings", "devices", "arrays", "shapes", "operations", "functions", "complex", "reductions",
  "algorithms", "products", "files", "kernels", "textures", "debugging", "streams", "speed",
  "mpi", "topics",
}

---A parameter, a result or a field.
---@class cudalua.Slot
---@field name string
---@field type string
---@field optional boolean
---@field text string

---@class cudalua.Entry
---@field kind "section"|"function"|"field"|"object"|"record"|"error" an object has members; a record is a plain table
---@field name string such as "Files", "cuda.load", "array:sum", "array.shape", "array" or "SaveOptions"
---@field text string[] lines of Markdown
---@field slots cudalua.Slot[] a function's parameters, or a record's fields
---@field results string[] types
---@field overloads string[] further signatures, each from its opening bracket
---@field overload_types? string[][] for each of those, the types of its parameters
---@field entries cudalua.Entry[] a section's
---@field owner? string "cuda", or the name of an object
---@field member? string the name within the owner
---@field method? boolean a function of `cuda` that is a method of arrays too
---@field parent? string the record that this one extends

---@return cudalua.Entry
local function new_entry(kind, name, text)
  return { kind = kind, name = name, text = text, slots = {}, results = {}, overloads = {}, entries = {} }
end

local function plain(type_name)
  return (type_name:gsub("cudalua%.", ""))
end

local function hide_blanks(part)
  return (part:gsub(" ", "_"))
end

-- type = { word | "<" ... ">" | "{" ... "}" | "(" ... ")" }, up to the first blank outside brackets
local function split_type(text)
  local length = #text:gsub("%b<>", hide_blanks):gsub("%b{}", hide_blanks):gsub("%b()", hide_blanks):match("^%S*")
  return plain(text:sub(1, length)), text:sub(length + 2)
end

-- slot = name [ "?" ] type [ text ]
---@return cudalua.Slot
local function read_slot(line)
  local name, mark, rest = line:match("^(%S-)(%??) (.*)")
  local type_name, text = split_type(rest)
  return { name = name, optional = mark == "?", type = type_name, text = text }
end

---Splits the lines of a comment into its text and, for each tag, the list of what follows it.
local function split_tags(lines)
  local text, tags = {}, { param = {}, field = {}, overload = {}, ["return"] = {} }
  for _, line in ipairs(lines) do
    local tag, rest = line:match("^@(%a+) ?(.*)")
    if tag then
      tags[tag] = tags[tag] or {}
      table.insert(tags[tag], rest)
    else
      text[#text + 1] = line
    end
  end
  return text, tags
end

local function read_function(text, tags, code)
  local name, owner, member = code:match("^function ((%w+)[.:]([%w_]+))")
  local entry = new_entry("function", name, text)
  entry.owner, entry.member, entry.method = owner, member, code:find("\narray%.") ~= nil
  for i, line in ipairs(tags.param) do entry.slots[i] = read_slot(line) end
  for i, line in ipairs(tags["return"]) do
    local type_name, rest = split_type(line)
    entry.results[i] = rest:find("^%.%.%.") and "..." or type_name
  end
  entry.overload_types = {}
  for i, line in ipairs(tags.overload) do
    local parameters, result = plain(line):match("^fun(%b())(.*)")
    entry.overload_types[i] = {}
    for type_name in parameters:gmatch(": ([^,)]*)") do table.insert(entry.overload_types[i], type_name) end
    entry.overloads[i] = parameters:gsub(": [^,)]*", ""):gsub("^%(self, ", "(") .. result:gsub("^:", " ->")
  end
  return { entry }
end

local function read_record(text, tags, name, parent)
  local entry = new_entry("record", name, text)
  entry.parent = parent
  for i, line in ipairs(tags.field) do entry.slots[i] = read_slot(line) end
  return { entry }
end

---A class with no text only reopens one that is described elsewhere.
local function read_object(text, tags, owner)
  local entries = { #text > 0 and new_entry("object", owner, text) or nil }
  for _, line in ipairs(tags.field) do
    if not line:find("^%[") then
      local slot = read_slot(line)
      local entry = new_entry("field", owner .. "." .. slot.name, { slot.text })
      entry.owner, entry.member, entry.results = owner, slot.name, { slot.type }
      entries[#entries + 1] = entry
    end
  end
  return entries
end

---@param paragraph string a comment and the code under it
---@return cudalua.Entry[]
local function read_paragraph(paragraph)
  local lines, code = {}, {}
  for line in paragraph:gmatch("[^\n]+") do
    table.insert(line:find("^%-%-%-") and lines or code, (line:gsub("^%-%-%-", "")))
  end
  local text, tags = split_tags(lines)
  local title = text[1] and text[1]:match("^# (.*)")
  if title then return { new_entry("section", title, { table.unpack(text, 2) }) } end
  if code[1] and code[1]:find("^function ") then return read_function(text, tags, table.concat(code, "\n")) end
  if not tags.class then return {} end
  local owner = tags.class[1] == "cudalua" and "cuda" or code[1] and code[1]:match("^local (%w+)")
  if owner then return read_object(text, tags, owner) end
  return read_record(text, tags, plain(tags.class[1]):match("^(%w+)"), plain(tags.class[1]):match(": (%w+)"))
end

local function read_file(name)
  local path = package.searchpath("cudalua.types." .. name, package.path)
  local file <close> = path and io.open(path)
  if not file then
    check.raise("file", ("cuda.help cannot find cudalua/types/%s.lua on package.path"):format(name),
      "install the folder types with the other Lua files of cudalua")
  end
  ---@cast file -nil
  return file:read("a")
end

---@return cudalua.Entry[] sections
local function read_sections()
  local sections = {}
  for _, name in ipairs(FILES) do
    for paragraph in (read_file(name) .. "\n"):gmatch("(.-)\n\n") do
      for _, entry in ipairs(read_paragraph(paragraph)) do
        table.insert(entry.kind == "section" and sections or sections[#sections].entries, entry)
      end
    end
  end
  return sections
end

---The ways to call a function, such as "cuda.range(first, last [, step] [, opts]) -> Array", or a field with its type.
---@param entry cudalua.Entry
---@return string[]
local function signatures(entry)
  if entry.kind == "field" then return { entry.name .. ": " .. entry.results[1] } end
  local parameters = ""
  for i, slot in ipairs(entry.slots) do
    local item = (i > 1 and ", " or "") .. slot.name
    parameters = parameters .. (slot.optional and (i > 1 and " [" or "[") .. item .. "]" or item)
  end
  local results = #entry.results > 0 and " -> " .. table.concat(entry.results, ", ") or ""
  local list = { ("%s(%s)%s"):format(entry.name, parameters, results) }
  for i, overload in ipairs(entry.overloads) do list[i + 1] = entry.name .. overload end
  return list
end

return { read = read_sections, signatures = signatures }
