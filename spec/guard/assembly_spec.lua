local cases = require "spec.support.cases"
local scratch = require "spec.support.scratch"

-- The kernels that are refused.
local function assemble(path)
  local output, succeeded = scratch.shell(scratch.tool "guard" .. " assemble " .. scratch.quote(path))
  assert.is_true(succeeded, output)
  assert.matches(" checked\n", output)
  local refused = {}
  for name in output:gmatch("(%S+) refused") do refused[#refused + 1] = name end
  table.sort(refused)
  return refused
end

-- One source, since most of a compile's time is the same whatever its size.
local function all_cases()
  local includes, bodies = {}, {}
  for _, group in ipairs { "mistakes", "correct" } do
    for _, case in ipairs(cases.list(group)) do
      for line in case.source:gmatch "#include[^\n]*" do includes[#includes + 1] = line end
      local body = case.source:gsub("#include[^\n]*", "")
      if case.name then body = body .. ("\n__device__ void use() { (void)&%s; }"):format(case.name) end
      bodies[#bodies + 1] = ("namespace %s {\n%s\n}"):format(case.title, body)
    end
  end
  return table.concat(includes, "\n") .. "\n" .. table.concat(bodies, "\n")
end

-- On a GPU, the other specs have run all of this.
describe("guarded code assembles #cpu", function()
  it("for every case", function()
    local folder <close> = scratch.folder()
    assert.same({}, assemble(folder:write("cases.cu", all_cases())))
  end)

  for _, name in ipairs { "origins", "rounding", "matrices", "control", "destructors", "long_loops" } do
    it("for " .. name .. ".cu", function() assert.same({}, assemble("spec/guard/" .. name .. ".cu")) end)
  end

  it("for a tile of two warps, whose scratch is in the shared memory that CUDA reserves", function()
    local folder <close> = scratch.folder()
    assert.same({}, assemble(folder:write("tile.cu", [[
      #include <cooperative_groups.h>
      namespace cg = cooperative_groups;
      __global__ void two_warps() { cg::tiled_partition<64>(cg::this_thread_block()).sync(); }]])))
  end)

  it("for textures and surfaces", function() assert.same({}, assemble "spec/binding/kernel/textures.cu") end)

  it("for barriers.cu", function() assert.same({ "no_room" }, assemble "spec/guard/barriers.cu") end)

  it("for refusals.cu", function()
    assert.same({ "clustered", "on_the_stack" }, assemble "spec/guard/refusals.cu")
  end)
end)
