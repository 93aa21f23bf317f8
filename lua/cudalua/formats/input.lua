-- A file being loaded. Its first bytes are read ahead, to tell the format, and so a pipe works as well as a file.
local refuse = require "cudalua.formats.refuse"

local HEAD_SIZE = 64

---@class cudalua.Input
---@field head string the first bytes
---@field private file file*
---@field private size? integer unknown for a pipe
---@field private position integer bytes taken so far
local Input = {}
Input.__index = Input

function Input:__close()
  self.file:close()
end

---@param amount integer|"a"
---@return string
local function read(file, amount)
  local bytes, failure = file:read(amount)
  if failure then refuse(failure) end
  return bytes or ""
end

---@param path string
---@return cudalua.Input
function Input.open(path)
  local file, failure = io.open(path, "rb")
  if not file then
    local hint = path:find("^~") and "only a shell expands ~: write the path out" or nil
    refuse(tostring(failure):sub(#path + #": " + 1), hint)
  end
  ---@cast file -nil
  local size = file:seek("end")
  file:seek("set")
  return setmetatable({ file = file, size = size, position = 0, head = "" }, Input)
end

---Call it once, first. It is apart from `open` so that the file has its owner when a read fails.
function Input:read_head()
  self.head = read(self.file, HEAD_SIZE)
end

---@return string content the whole file, of which nothing has been taken
function Input:all()
  if not self.size then return self.head .. read(self.file, "a") end
  self.file:seek("set")
  return read(self.file, self.size)
end

---The next bytes. If the file is too short, that is known before memory is taken for them.
---@param count integer
---@param what string what they hold, for the message
---@return string
function Input:take(count, what)
  local left = self.size and self.size - self.position or count
  local bytes = self.head:sub(self.position + 1, self.position + math.min(count, HEAD_SIZE))
  if left >= count and #bytes < count then
    local rest = read(self.file, count - #bytes)
    bytes = bytes == "" and rest or bytes .. rest
    left = #bytes
  end
  if left < count then refuse(("it is truncated: %s needs %d bytes, but %d are left"):format(what, count, left)) end
  self.position = self.position + count
  return bytes
end

---@return boolean
function Input:at_end()
  return self.position >= #self.head and not self.file:read(0)
end

return Input
