-- Sends data through a kernel and back in pieces, on three streams, so that one piece is uploaded while another is
-- computed and a third is downloaded. It prints the gain over doing the three steps one after the other.
--   lua5.4 examples/overlap.lua
local cuda = require "cudalua"

local on_gpu = cuda.device().kind == "gpu"
local PIECES, PIECE = 16, on_gpu and 1 << 22 or 256
local ROUNDS = on_gpu and 600 or 10 -- about as long as a copy takes

local orbit = cuda.kernel [[
__global__ void orbit(float *values, int n, int rounds) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float x = values[i];
    for (int round = 0; round < rounds; round++) x = 3.7f * x * (1 - x);
    values[i] = x;
}]]

-- Only a copy from or to pinned memory can run behind the script's back.
local shape = { PIECES, PIECE }
local input, output = cuda.empty(shape, { pinned = true }), cuda.empty(shape, { pinned = true })
local work = cuda.empty(shape)
cuda.memcpy(input, cuda.random(shape, { seed = 1 }))

local function process(from, through, to)
  cuda.memcpy(through, from)
  orbit { threads = through.size }(through, through.size, ROUNDS)
  cuda.memcpy(to, through)
end

local function in_turn()
  process(input, work, output)
end

-- cudalua keeps program order wherever two streams touch the same elements. These rows are separate, so they overlap.
local streams = { cuda.stream(), cuda.stream(), cuda.stream() }
local function overlapped()
  for i = 1, PIECES do streams[i % #streams + 1]:run(process, input[i], work[i], output[i]) end
end

local function measure(pipeline)
  local best = math.huge
  for _ = 1, 5 do best = math.min(best, (cuda.time(pipeline))) end
  local result = output:to(work.device)
  cuda.memcpy(output, work:fill(0))
  return best, result
end

local slow, expected = measure(in_turn)
local fast, result = measure(overlapped)
print(("in turn %.2f ms, overlapped %.2f ms: %.2f times as fast"):format(slow * 1e3, fast * 1e3, slow / fast))
if not on_gpu then print "the cpu device does one thing at a time, so expect no gain there" end
print("the same result:", result:equals(expected)) --> the same result:  true
