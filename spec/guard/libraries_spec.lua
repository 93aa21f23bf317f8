local cuda = require "cudalua"
local guarded = require "spec.support.guarded"

if not guarded.is_active then return it("the guard passes library code on the cpu", guarded.rerun()) end

local kernels = guarded.kernels "libraries"

describe("the guard raises no false alarm and changes no result", function()
  for _, name in ipairs { "sort_and_scan", "in_groups", "random_numbers", "narrow_atomics", "slow_paths" } do
    it("in " .. name, function()
      local checked, unchecked = cuda.range(256, 1, -1), cuda.range(256, 1, -1)
      kernels[name] { grid = 1, block = 64 }(checked)
      kernels[name] { grid = 1, block = 64, checked = false }(unchecked)
      assert.same(unchecked:totable(), checked:totable())
      assert.are_not.same(cuda.range(256, 1, -1):totable(), checked:totable())
      guarded.raises({ "bounds error", "values[" }, kernels[name] { grid = 1, block = 64 }, cuda.range(1, 60))
    end)
  end
end)
