-- What Tab offers. It runs none of the user's code.
local cuda = require "cudalua"
local help = require "cudalua.help"
local infer = require "cudalua.command.infer"
local internal = require("cudalua.core").internal
local lexer = require "cudalua.command.lexer"
local source = require "cudalua.command.source"

---@param word string
---@param ... table whose keys are the names
---@return string[]
local function matching(word, ...)
  local choices = {}
  for _, names in ipairs { ... } do
    for name in next, names do
      local is_hidden = type(name) ~= "string" or name:find "^__" and not word:find "^_"
      if not is_hidden and name:sub(1, #word) == word then choices[#choices + 1] = name end
    end
  end
  return choices
end

---After a colon only functions, and after a dot no method of an object.
---@param owner? cudalua.Known
local function members(owner, is_method)
  local names = {}
  for name, member in pairs(infer.classes[owner and owner.class]) do
    names[name] = (member.kind == "function" and owner and owner.class ~= "cuda") == is_method or nil
  end
  for _, holder in ipairs(infer.tables_of(owner and owner.value)) do
    for name, value in next, holder do
      local is_name = type(name) == "string" and name:find "^[%a_][%w_]*$" and not lexer.KEYWORDS[name]
      if is_name and (type(value) == "function" or not is_method) then names[name] = true end
    end
  end
  return names
end

local function kernel_names(module)
  local names = {}
  for _, name in ipairs(module.names) do names[name] = true end
  for _, name in ipairs(internal.template_names(module)) do names[name] = true end
  return names
end

---What the string at that index may say, or nil if it may be a path.
---@param phrase cudalua.Phrase
local function string_values(phrase, at)
  local callee = phrase:call_around(at)
  local called = callee and callee.entry and callee.entry.name
  if called == "cuda.help" then return help.topics() end
  if called == "module:global" or called == "module:records" then return {} end
  if called == "module:kernel" then
    local owner = phrase:ending_at(at - (phrase:kind(at - 1) == "(" and 4 or 3))
    return owner and owner.value and kernel_names(owner.value) or {}
  end
  local wanted, values = phrase:wanted_at(at), {}
  for value in wanted:gmatch '"([^"]*)"' do values[value] = true end
  for name in pairs(wanted:find "Dtype" and internal.dtypes() or {}) do values[name] = true end
  for _, device in ipairs(wanted:find "Device" and cuda.devices() or {}) do values[device.id] = true end
  return next(values) and values or nil
end

---@param phrase cudalua.Phrase
---@param at integer the index of the token before the word
---@param inside? integer that of the innermost open bracket
local function names(phrase, at, inside, word, commands)
  local before = phrase:kind(at)
  if before == "." or before == ":" then return matching(word, members(phrase:ending_at(at - 1), before == ":")) end
  local is_key = phrase:kind(inside) == "{" and (at == inside or before == "," or before == ";")
  local options = is_key and matching(word, phrase:options_at(inside)) or {}
  if #options > 0 then return options end
  if word == "" then return nil end
  return matching(word, phrase.locals, lexer.KEYWORDS, at == 0 and commands or {},
    table.unpack(infer.tables_of(package.loaded._G)))
end

---Where there is nothing to complete, as in indentation or a kernel's source, it gives nothing, and Tab is a tab.
---@param text string the entry, up to the cursor
---@param locals cudalua.Locals
---@param commands? table<string, any> words that are entries by themselves
---@return string? word
---@return string[]? choices
---@return string? suffix
return function(text, locals, commands)
  local topic = text:match "^%s*%?%s*([%w_.:]*)$"
  if topic and not topic:find "[.:]" then return topic, matching(topic, help.topics()) end
  if source.is_cuda(text) or ("\n" .. text):find "\n%s*$" then return end
  local tokens, inside = lexer.tokens(text)
  local phrase, last = infer.phrase(tokens, locals), tokens[#tokens]
  if not last or last.kind == "comment" or last.is_open and last.text:find "^%[" then return end
  if last.is_open then
    local word, values = last.text:sub(2), string_values(phrase, #tokens)
    return word, values and matching(word, values), last.text:sub(1, 1)
  end
  local word = last.last == #text and last.text:match "^[%a_][%w_]*$" or ""
  if word ~= "" then inside = last.parent end
  local choices = names(phrase, #tokens - (word == "" and 0 or 1), inside, word, commands or {})
  if choices then return word, choices end
end
