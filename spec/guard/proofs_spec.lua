local cuda = require "cudalua"
local guarded = require "spec.support.guarded"
local internal = require("cudalua.core").internal
local scratch = require "spec.support.scratch"

if not guarded.is_active then return it("the guard's proofs hold on the cpu", guarded.rerun()) end

local kernels = guarded.kernels "proofs"

-- Whether the prover passes each launch, given in the words of spec/support/tools/guard.c.
local function prove(launches)
  local folder <close> = scratch.folder()
  local path = folder:write("launches", table.concat(launches, "\n") .. "\n")
  local command = scratch.tool "guard" .. " prove spec/guard/proofs.cu < " .. scratch.quote(path)
  local output, succeeded = scratch.shell(command)
  assert.is_true(succeeded, output)
  local verdicts = {}
  for word in output:gmatch "%S+" do verdicts[#verdicts + 1] = word == "proved" end
  return verdicts
end

describe("the prover", function()
  -- Each * stands for an array that is just large enough.
  for launch, bytes in pairs {
    ["saxpy 4 256 0 0 * * 1000"] = 4000,
    ["negate 4,13 32,8 0 *,100,512 512 *,100,1024 1024 100 100"] = 100,
    ["transpose 4,3 32,8 0 * * 70 100"] = 28000,
    ["reduce 40 256 0 * 1000000 4"] = 4000000,
    ["naive_matmul 7,7 16,16 0 * * * 101"] = 40804,
    ["naive_matmul 256,256 16,16 0 * * * 4096"] = 67108864,
    ["tiled_matmul 4,4 32,32 0 * * * 101"] = 40804,
    ["grid_stride 1056 256 0 1000000 * *"] = 4000000,
    ["prefix_sums 128 256 0 * * 32768"] = 131072,
    ["in_chunks 128 256 0 * * 1000000 31"] = 4000000,
    ["box_sums 63,63 16,16 0 * * 1000 1000 3"] = 4000000,
    ["by_maximum 63,63 16,16 0 * 1000"] = 4000000,
    ["stencil 4,13 32,8 0 * 39596 100 100"] = 39996,
  } do
    it("passes " .. launch .. ", but not with any array a byte shorter", function()
      local launches, wanted = { (launch:gsub("%*", bytes)) }, { true }
      for shorter = 1, select(2, launch:gsub("%*", "")) do
        local seen = 0
        launches[#launches + 1] = launch:gsub("%*", function()
          seen = seen + 1
          return seen == shorter and bytes - 1 or bytes
        end)
        wanted[#wanted + 1] = false
      end
      assert.same(wanted, prove(launches))
    end)
  end

  it("passes a grid-stride loop at every size, however many iterations are left over from its unrolling", function()
    math.randomseed(7)
    local launches, wanted = {}, {}
    for i = 1, 400, 2 do
      local grid, block = math.random(2000), 32 * math.random(32)
      local n = math.random(grid * block * math.random(12))
      launches[i], wanted[i] = ("grid_stride %d %d 0 %d %d %d"):format(grid, block, n, 4 * n, 4 * n), true
      launches[i + 1], wanted[i + 1] = ("grid_stride %d %d 0 %d %d %d"):format(grid, block, n, 4 * n - 4, 4 * n), false
    end
    assert.same(wanted, prove(launches))
  end)

  it("does not pass a block too large for its shared array, or a wrong pitch", function()
    assert.same({ false, false }, prove {
      "reduce 40 512 0 4000000 1000000 4",
      "negate 4,13 32,8 0 100,100,512 256 100,100,512 512 100 100",
    })
  end)

  it("passes a very long loop, unless it is an inner one, which would not poll", function()
    assert.same({ true, false, true, false }, prove {
      "counted 1 1 0 4000000000 4 0 1000000000", "counted 1 1 0 3999999996 4 0 1000000000",
      "nested 1 1 0 4000000000 4 1000000 1000", "nested 1 1 0 4000000000 4 10 100000000",
    })
  end)

  it("passes a choice of arrays, but not its use as an address in another state space", function()
    assert.same({ true, false, false, false }, prove {
      "picked 1 32 0 128 128 1", "picked_as_shared 1 32 0 128 128 1", "picked_as_local 1 32 0 128 128 1",
      "picked_and_cut 1 32 0 128 128 1",
    })
  end)

  it("leaves a choice of arrays that data make to the checks, and passes the rest", function()
    assert.same({ true, false }, prove {
      "picked_by_data 1 32 0 128 4 8 400 100", "picked_by_data 1 32 0 128 4 8 396 100",
    })
  end)

  it("passes no launch in which the guard finds a fault", function()
    math.randomseed(4)
    local values, out, launches, faulted = guarded.ints(400), guarded.ints(1), {}, {}
    for name in scratch.read("spec/guard/proofs.cu"):gmatch "\nPROBE%(([%w_]+)" do
      for _ = 1, 120 do
        local grid, block, a, b = math.random(3), math.random(40), math.random(-8, 40), math.random(-8, 40)
        -- A timeout rules the proof out. The shortest array that passes, and the next below it, test it hardest.
        local launch = kernels[name] { grid = grid, block = block, timeout = 60 }
        local function passes(size) return pcall(launch, values[{ { 1, size } }], out, a, b) end
        local low, high = 1, 400
        if not passes(high) then low = high end
        while low < high do
          local middle = (low + high) // 2
          if passes(middle) then high = middle else low = middle + 1 end
        end
        for size = math.max(high - 1, 1), high do
          launches[#launches + 1] = ("%s %d %d 0 %d 4 %d %d"):format(name, grid, block, 4 * size, a, b)
          faulted[#launches] = not passes(size)
        end
      end
    end
    local proved = 0
    for i, verdict in ipairs(prove(launches)) do
      assert.is_false(verdict and faulted[i], launches[i])
      proved = proved + (verdict and 1 or 0)
    end
    assert.is_true(proved > #launches / 5, proved .. " of " .. #launches)
  end)
end)

describe("a launch that is repeated until it is proved", function()
  -- Some code needs the thorough proof, which takes more repeats to earn.
  local function repeated(launch, ...)
    local before = internal.proved_launches()
    for _ = 1, 2000 do
      launch(...)
      if internal.proved_launches() > before + 1 then return end
    end
    error "the launch was never proved"
  end

  it("gives the same result", function()
    local a, product = cuda.ones { 37, 37 }, cuda.zeros { 37, 37 }
    repeated(kernels.tiled_matmul { grid = { 2, 2 }, block = { 32, 32 } }, a, a, product, 37)
    assert.same(cuda.full({ 37, 37 }, 37):totable(), product:totable())
  end)

  it("lends its proof to no other geometry, scalar, size or alignment", function()
    local n = 1 << 15
    local values, out, launch = guarded.ints(n + 1), guarded.ints(1), kernels.wide { grid = 64, block = 256 }
    local first = values[{ { 1, n } }]
    repeated(launch, first, out, n, 0)
    guarded.raises({ "bounds error" }, kernels.wide { grid = 65, block = 256 }, first, out, n, 0)
    guarded.raises({ "bounds error" }, launch, first, out, n, 2)
    guarded.raises({ "bounds error" }, launch, values[{ { 1, n - 1 } }], out, n, 0)
    guarded.raises({ "alignment error" }, launch, values[{ { 2, n + 1 } }], out, n, 0)
  end)

  it("still checks what depends on data", function()
    local gather = cuda.kernel [=[
      __global__ void gather(const int *indices, const int *values, int *out) {
          for (int i = threadIdx.x; i < 4; i += blockDim.x) out[i] = values[indices[i]];
      }]=] { grid = 1, block = 2 }
    local indices, values, out = cuda.range(0, 3), cuda.range(1, 4), guarded.ints(4)
    repeated(gather, indices, values, out)
    indices[2] = 4
    guarded.raises({ "bounds error", "values[4]" }, gather, indices, values, out)
  end)
end)

describe("a launch of few threads that loop", function()
  local long_loops = guarded.kernels "long_loops"

  -- How many proved launches it makes.
  local function count_proved(...)
    local before = internal.proved_launches()
    assert(pcall(...))
    return internal.proved_launches() - before
  end

  it("is proved at once if they run long, but not if they are brief", function()
    local launch, values, out = long_loops.sum { grid = 1, block = 2 }, cuda.ones(20000, "int32"), guarded.ints(2)
    assert.same({ 1, 20000 }, { count_proved(launch, values, 20000, out), out[2] })
    assert.same({ 0, 10 }, { count_proved(launch, values, 10, out), out[2] })
  end)

  it("gives the right result if they run so long that they must poll", function()
    local values, out = cuda.range(1, 100), guarded.ints(2)
    local launch = long_loops.sum_until { grid = 1, block = 2 }
    assert.same({ 1, 5050 * 300 }, { count_proved(launch, values, 100, 5050 * 300, out), out[2] })
    guarded.raises({ "bounds error", "values[100]" }, launch, values, 101, 5050 * 300, out)
  end)

  for _, name in ipairs { "flat", "capped", "nested", "jumbled" } do
    it("ends when another thread faults, in a " .. name .. " loop", function()
      local gave_up, launch = guarded.ints(1), long_loops[name] { grid = 1, block = 64 }
      local texts, at = { "bounds error", "values[7]" }, cuda.full(1, 7, "int32")
      assert.equal(1, count_proved(guarded.raises, texts, launch, guarded.ints(4), at, gave_up))
      assert.equal(0, gave_up[1])
    end)
  end

  it("stops at Ctrl-C", function()
    local output = scratch.output_of [[
      local cuda, internal = require "cudalua", require("cudalua.core").internal
      local launch = cuda.compile_file("spec/guard/long_loops.cu"):kernel "nested" { grid = 1, block = 64 }
      local values, at, gave_up = cuda.zeros(4, "int32"), cuda.zeros(1, "int32"), cuda.ones(1, "int32")
      launch(values, at, gave_up)
      gave_up[1] = 0
      local killer <close> = io.popen "sleep 0.3; kill -INT $PPID"
      pcall(function() pcall(launch, values, at, gave_up) for _ = 1, 1000 do end end)
      print(gave_up[1], internal.proved_launches())
    ]]
    assert.matches("0\t2\n$", output)
  end)
end)
