-- A busted helper that ends the output with the totals.
local busted = require "busted"

local passed, failed, skipped = 0, 0, 0

busted.subscribe({ "test", "end" }, function(_, _, status)
  if status == "success" then passed = passed + 1 end
  if status == "pending" then skipped = skipped + 1 end
  return nil, true
end)

for _, outcome in ipairs { "failure", "error" } do
  busted.subscribe({ outcome }, function()
    failed = failed + 1
    return nil, true
  end)
end

busted.subscribe({ "exit" }, function()
  print(("%d passed, %d failed%s"):format(passed, failed, skipped > 0 and (", %d skipped"):format(skipped) or ""))
  return nil, true
end)
