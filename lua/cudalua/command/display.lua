-- What the command prints: results, errors and notes.
local check = require "cudalua.check"
local console = require "cudalua.console"
local lexer = require "cudalua.command.lexer"

local display = {}

local LINE_WIDTH, MOST_ITEMS, MOST_DEPTH = 100, 100, 4

local function prints_itself(value)
  local metatable = debug.getmetatable(value)
  return type(value) ~= "table" or metatable and rawget(metatable, "__tostring") ~= nil
end

local function is_before(a, b)
  if type(a) ~= type(b) then return type(a) < type(b) end
  if type(a) == "number" or type(a) == "string" then return a < b end
  return ("%p"):format(a) < ("%p"):format(b)
end

---Those of the list in their order, and then the others, sorted.
---@return any[] keys
---@return integer length of the list
local function keys_of(value)
  local keys, others = {}, {}
  while rawget(value, #keys + 1) ~= nil do keys[#keys + 1] = #keys + 1 end
  local length = #keys
  for key in next, value do
    if not keys[key] then others[#others + 1] = key end
  end
  table.sort(others, is_before)
  return table.move(others, 1, #others, length + 1, keys), length
end

---Short items share lines, as long as they are a list.
local function lay_out(items, is_list)
  local line = "{" .. table.concat(items, ", ") .. "}"
  if #line <= LINE_WIDTH and not line:find "\n" then return line end
  local lines = {}
  for _, item in ipairs(items) do
    local joined = is_list and #lines > 0 and lines[#lines] .. ", " .. item
    local fits = joined and #joined <= LINE_WIDTH and not joined:find "\n"
    lines[#lines + (fits and 0 or 1)] = fits and joined or item
  end
  return ("{\n" .. table.concat(lines, ",\n")):gsub("\n", "\n  ") .. "\n}"
end

---@param around table the tables that it is in, as a list and as a set
local function spell(value, around)
  if type(value) == "string" then return (("%q"):format(value):gsub("\\\n", "\\n")) end
  if check.is_array(value) then return "<" .. check.describe(value) .. ">" end
  if prints_itself(value) then return tostring(value) end
  if around[value] or #around == MOST_DEPTH then return "{...}" end
  around[value], around[#around + 1] = true, value
  local items, keys, length = {}, keys_of(value)
  local most = #around == 1 and MOST_ITEMS or MOST_ITEMS // 5
  for i = 1, math.min(#keys, most) do
    local key = keys[i]
    local is_name = type(key) == "string" and key:find "^[%a_][%w_]*$" and not lexer.KEYWORDS[key]
    local label = i <= length and "" or is_name and key .. " = " or ("[%s] = "):format(spell(key, around))
    items[i] = label .. spell(rawget(value, key), around)
  end
  if #keys > most then items[#items + 1] = ("... %d more"):format(#keys - most) end
  around[value], around[#around] = nil, nil
  return lay_out(items, length == #keys)
end

---As `print` gives it, except that a plain table shows what it holds.
---@param value any
---@return string
function display.text(value)
  return prints_itself(value) and tostring(value) or spell(value, {})
end

---Values share a line, unless one of them takes several.
---@param ... any
function display.results(...)
  local texts = table.pack(...)
  for i = 1, texts.n do texts[i] = display.text(texts[i]) end
  io.stdout:write(table.concat(texts, table.concat(texts):find "\n" and "\n" or "\t"), "\n")
end

---@param text string
function display.note(text)
  io.stdout:flush()
  io.stderr:write(text .. "\n")
end

---@param message any
---@return boolean
function display.is_interruption(message)
  if type(message) ~= "string" then return false end
  return message == "interrupted" or message:find "^[^\n]*timeout error: [^\n]*interrupted" ~= nil
end

---On a terminal, what happened is bold and red, and the advice under it is plain.
---@param message any
function display.error(message)
  local text = display.text(message)
  local is_terminal = console.is_terminal(io.stderr)
  if is_terminal and display.is_interruption(message) then display.note "" end -- after the ^C that it echoed
  if is_terminal and (os.getenv "NO_COLOR" or "") == "" and os.getenv "TERM" ~= "dumb" then
    text = text:gsub("^[^\n]*", "\27[1;31m%0\27[0m")
  end
  display.note(text)
end

---@class cudalua.Failure
---@field message any
---@field traceback string down to where the command called the user's code

local function describe_failure(message)
  local traceback = debug.traceback(nil, 2) --[[@as string]]
  traceback = traceback:gsub("\n\t[^\n]*/command/%a+%.lua:.*", ""):gsub("(%d: in) %a+ '%a+'$", "%1 main chunk")
  if type(message) == "string" and message:find "interrupted!$" then message = "interrupted" end -- the lua program's
  return { message = message, traceback = traceback }
end

---Calls `action`, and prints its error if it has one.
---@param action function
---@param ... any
---@return cudalua.Failure?
function display.attempt(action, ...)
  local succeeded, failure = xpcall(action, describe_failure, ...)
  if succeeded then return nil end
  if type(failure) ~= "table" then failure = { message = failure, traceback = "" } end -- out of memory has no handler
  display.error(failure.message)
  return failure
end

return display
