-- Built-in kernels run unchecked for users, so their specs run again here with every check on.
local scratch = require "spec.support.scratch"

local CHECKED = "CUDALUA_DEVICE=cpu CUDALUA_TEST_BUILTINS=1"

describe("built-in kernels under the cpu's checks #cpu", function()
  it("are really checked", function()
    local script = 'local cuda = require "cudalua" print(pcall(function() return cuda.empty(4) + 1 end))'
    assert.matches("uninitialized error: a built-in operation", scratch.output_of(script, CHECKED), 1, true)
  end)

  it("raise nothing in a transposed copy with partial tiles", function()
    local script = [[
      local cuda = require "cudalua"
      for _, dtype in ipairs { "uint8", "float32", "float64" } do
        local turned = (cuda.range(1, 70 * 131) % 251):astype(dtype):reshape { 70, 131 }:transpose()
        assert(turned:copy { order = "row" }:equals(turned))
      end]]
    scratch.output_of(script, CHECKED)
  end)

  for _, path in ipairs { "ops/astype", "array/copies", "ops/folds", "ops/map", "ops/operators",
    "ops/reductions", "ops/take", "ops/three_kernels", "../runtime/ops/engine", "../runtime/fuse/kernels" } do
    it("raise nothing in the specs of " .. path:match("[^/]*$"):gsub("_", " "), function()
      -- The specs of marks compute with never-written values on purpose.
      local command = "%s %s spec/support/run.lua --filter-out=never%%-written spec/binding/%s_spec.lua"
      local output, succeeded = scratch.shell(command:format(CHECKED, scratch.lua, path))
      assert.is_true(succeeded, output)
    end)
  end
end)
