-- How a format says that it cannot read a file or hold an array. files.lua adds the path and raises the error.

---@class cudalua.Refusal
---@field cause string
---@field hint? string

---@param cause string
---@param hint? string
local function refuse(cause, hint)
  error({ cause = cause, hint = hint })
end

return refuse
