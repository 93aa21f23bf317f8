-- raises(kind, action, text...) checks that the action fails with that kind of error, at a line of the calling spec,
-- and that the message holds each plain text. It gives the message.
local assert = require "luassert"

return function(kind, action, ...)
  local ran, message = pcall(action)
  assert.is_false(ran, "expected a " .. kind .. " error")
  assert.matches("^[^\n]-_spec%.lua:%d+: " .. kind .. " error: ", message)
  for _, text in ipairs { ... } do assert.matches(text, message, 1, true) end
  return message
end
