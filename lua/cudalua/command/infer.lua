-- What an expression is, without running it. Variables and plain tables are read raw, so that no metamethod is called.
-- Past those, the annotations give the type: `cuda.zeros(3):reshape(1, 3).device` is known to be a device.
local annotations = require "cudalua.annotations"
local cuda = require "cudalua"
local internal = require("cudalua.core").internal
local lexer = require "cudalua.command.lexer"

local infer = {}

---What is known of an expression. Any part may be missing.
---@class cudalua.Known
---@field value? any
---@field class? string a key of infer.classes
---@field entry? cudalua.Entry if it is one of cudalua's functions

local MOST_ANCESTORS = 16
local ENDS_CALLEE = lexer.set "name ) ] } string"

---The members of each kind of object, such as "array", and the keys of each record, such as "SaveOptions". Any
---other key gives an empty table.
---@type table<string, table<string, cudalua.Entry|cudalua.Slot>>
local classes = setmetatable({}, { __index = function() return {} end })
infer.classes = classes

local function add_member(class, name, member)
  classes[class] = rawget(classes, class) or {}
  classes[class][name] = member
end

local records, entry_of_function = {}, {}
for _, section in ipairs(annotations.read()) do
  for _, entry in ipairs(section.entries) do
    if entry.member then add_member(entry.owner, entry.member, entry) end
    if entry.method then add_member("array", entry.member, entry) end
    if entry.kind == "record" then records[entry.name] = entry end
    if entry.owner == "cuda" and entry.kind == "function" then entry_of_function[cuda[entry.member]] = entry end
  end
end
for name, record in pairs(records) do
  repeat
    for _, slot in ipairs(record.slots) do add_member(name, slot.name, slot) end
    record = records[record.parent]
  until not record
end

---@param type_name? string as the annotations write it
---@return cudalua.Known?
local function of_type(type_name)
  for word in (type_name or ""):gmatch "[%w[]+" do
    local class = records[word] and word or word:lower()
    if rawget(classes, class) then return { class = class } end
  end
end

---@return cudalua.Known?
local function of_value(value)
  if value == nil then return nil end
  local class = rawequal(value, cuda) and "cuda" or internal.kind(value)
  return { value = value, class = class and class:match "%a+$", entry = entry_of_function[value] }
end

---The value itself if it is a table, and then each table that its `__index` leads to.
---@return table[]
function infer.tables_of(value)
  local tables = {}
  for _ = 1, MOST_ANCESTORS do
    if type(value) == "table" then tables[#tables + 1] = value end
    local metatable = value ~= nil and debug.getmetatable(value)
    value = metatable and rawget(metatable, "__index")
    if type(value) ~= "table" then break end
  end
  return tables
end

---@param owner? cudalua.Known
---@return cudalua.Known?
local function member_of(owner, key)
  if not owner or key == nil then return nil end
  local member, known = classes[owner.class][key], nil
  for _, holder in ipairs(infer.tables_of(owner.value)) do known = known or of_value(rawget(holder, key)) end
  if not member or known and known.class then return known end
  if member.kind == "function" then return { entry = member } end
  local typed = of_type(member.type or member.results[1])
  return { value = known and known.value, class = typed and typed.class }
end

---@param callee? cudalua.Known
local function result_of(callee)
  if callee and callee.class == "kernel" then return { class = "launcher" } end
  return callee and callee.entry and of_type(callee.entry.results[1])
end

---@class cudalua.Phrase tokens, and the locals that their names may mean
---@field tokens cudalua.Token[]
---@field locals cudalua.Locals
local Phrase = {}
Phrase.__index = Phrase

---@param tokens cudalua.Token[]
---@param locals cudalua.Locals
---@return cudalua.Phrase
function infer.phrase(tokens, locals)
  return setmetatable({ tokens = tokens, locals = locals }, Phrase)
end

---@return string
function Phrase:kind(at)
  return self.tokens[at] and self.tokens[at].kind or ""
end

function Phrase:name_at(at)
  local name, before = self.tokens[at].text, self:kind(at - 1)
  if before == "." or before == ":" then return member_of(self:ending_at(at - 2), name) end
  local get = self.locals[name]
  if get then return of_value(get()) end
  return member_of({ value = package.loaded._G }, name)
end

function Phrase:element_at(opener, last)
  local owner, key = self:ending_at(opener - 1), self.tokens[opener + 1]
  if owner and owner.class == "array" then return { class = "array" } end
  if last ~= opener + 2 then return nil end
  return member_of(owner, key.kind == "number" and tonumber(key.text) or key.text:match "^[\"'](.*).$")
end

---Arithmetic on an array gives an array, so `(a * 2)` is taken to be like its last operand that is an object.
function Phrase:in_parentheses(opener, last)
  for at = last - 1, opener + 1, -1 do
    local token, following = self.tokens[at], self:kind(at + 1)
    local ends_operand = (self.tokens[token.opener] or token).parent == opener and not following:find "^[.:([{]$"
    local known = ends_operand and self:ending_at(at)
    if known and known.class then return { class = known.class } end
  end
end

---The expression whose last token is at that index.
---@return cudalua.Known?
function Phrase:ending_at(at)
  local kind = self:kind(at)
  if not ENDS_CALLEE[kind] then return nil end
  if kind == "name" then return self:name_at(at) end
  local opener = self.tokens[at].opener or at
  if kind == "]" then return self:element_at(opener, at) end
  if ENDS_CALLEE[self:kind(opener - 1)] then return result_of(self:ending_at(opener - 1)) end
  return kind == ")" and self:in_parentheses(opener, at) or nil
end

---For the argument that starts at that index, what is called and the number of the argument, without any `self`.
---@return cudalua.Known? callee
---@return integer position
function Phrase:call_around(at)
  local opener, position = self.tokens[at].parent, 1
  if ENDS_CALLEE[self:kind(at - 1)] then
    opener = at
  elseif self:kind(opener) ~= "(" or self:kind(at - 1) ~= "," and at - 1 ~= opener then
    return nil, position
  end
  for i = opener + 1, at - 1 do
    if self:kind(i) == "," and self.tokens[i].parent == opener then position = position + 1 end
  end
  local callee = self:ending_at(opener - 1)
  local is_function_as_method = callee and callee.entry and callee.entry.method and self:kind(opener - 2) == ":"
  return callee, position + (is_function_as_method and 1 or 0)
end

---The type of the argument, or of the option's value, that starts at that index. An optional parameter may have been
---left out, so the types of those after it are joined on.
---@return string
function Phrase:wanted_at(at)
  local parent = self.tokens[at].parent
  if self:kind(at - 1) == "=" and self:kind(parent) == "{" then
    local slot = self:options_at(parent)[self.tokens[at - 2].text]
    return slot and slot.type or ""
  end
  local is_in_list = self:kind(parent) == "{" and self:kind(parent - 1) == "="
  if is_in_list then return self:wanted_at(parent):match "^(.*)%[%]$" or "" end
  local callee, position = self:call_around(at)
  if callee and callee.class == "kernel" then return "Geometry" end
  local slots, types = callee and callee.entry and callee.entry.slots or {}, {}
  for i = position, #slots do
    types[#types + 1] = slots[i].type
    if not slots[i].optional then break end
  end
  for _, overload in ipairs(callee and callee.entry and callee.entry.overload_types or {}) do
    types[#types + 1] = overload[position]
  end
  return table.concat(types, "|")
end

---The keys that the table which opens at that index may have.
---@return table<string, cudalua.Slot>
function Phrase:options_at(at)
  local options = {}
  for word in self:wanted_at(at):gmatch "%w+" do
    for name, slot in pairs(records[word] and classes[word] or {}) do options[name] = slot end
  end
  return options
end

return infer
