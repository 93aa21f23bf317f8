local cases = require "spec.support.cases"
local guarded = require "spec.support.guarded"
local scratch = require "spec.support.scratch"

-- The kernels that are refused.
local function assemble(path, instance)
  local command = guarded.tool .. " assemble " .. scratch.quote(path)
  local output, succeeded = scratch.shell(instance and command .. " " .. scratch.quote(instance) or command)
  assert.is_true(succeeded, output)
  assert.matches(" checked\n", output)
  local refused = {}
  for name in output:gmatch("(%S+) refused") do refused[#refused + 1] = name end
  table.sort(refused)
  return refused
end

-- On a GPU, the other specs have run all of this.
describe("guarded code assembles for sm_90 #cpu", function()
  for _, group in ipairs { "mistakes", "correct" } do
    it("for the cases that are " .. group, function()
      local folder <close> = scratch.folder()
      for _, case in ipairs(cases.list(group)) do
        assert.same({}, assemble(folder:write("case.cu", case.source), case.name and case.name:find "<" and case.name))
      end
    end)
  end

  for _, name in ipairs { "spans", "origins", "control", "libraries", "proofs" } do
    it("for " .. name .. ".cu", function() assert.same({}, assemble("spec/guard/" .. name .. ".cu")) end)
  end

  it("for refusals.cu", function()
    assert.same({ "counted_barrier", "on_the_stack", "textured" }, assemble "spec/guard/refusals.cu")
  end)
end)
