-- The main job from `require` on, for a state whose allocations may fail. It raises if a result is wrong.
local source = [[
__global__ void scale(int *values, int n, int factor) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) values[i] *= factor;
}]]

local function expect(wanted, array)
  local got = table.concat(array:copy { order = "row" }:reshape(array.size):totable(), " ")
  if got ~= wanted then error(("the job gave %s, not %s"):format(got, wanted)) end
end

---@param input string a picture of {{1, 2}, {3, 4}, {5, 6}}
---@param output string
return function(input, output)
  local cuda = require "cudalua"
  local image = cuda.load(input, { pitched = true })
  cuda.save(output, image:negate():add_constant(-200):drop_row(2))
  expect("54 53 50 49", cuda.load(output))

  local scale, values, stream = cuda.kernel(source), cuda.range(1, 4), cuda.stream()
  scale { threads = 4 }(values, 4, 3)
  stream:run(function() scale { threads = 4 }(values, 2, 10) end)
  stream:record():sync()
  expect("31 61 10 13", values + 1)
  assert(values:sum() == 111 and values[4] == 12)

  local _, message = pcall(scale { grid = 1, block = 5 }, values, 5, 1)
  if not tostring(message):find "bounds error" then error(message or "the mistake was missed", 0) end
end
