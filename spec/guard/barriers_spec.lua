local cuda = require "cudalua"
local guarded = require "spec.support.guarded"
local needs = require "spec.support.needs"

if not guarded.is_active then return it("the guard keeps barriers from hanging on the cpu", guarded.rerun()) end

local kernels = guarded.kernels "barriers"
local raises, ints = guarded.raises, guarded.ints

describe("under the guard, a barrier with a thread count", function()
  it("orders a producer and a consumer", function()
    local sums = ints { 3, 32 }
    kernels.handed_over { grid = 3, block = 64 }(cuda.range(0, 32 * 50 - 1), 50, sums)
    for lane = 0, 31 do assert.equal(50 * (31 - lane) + 32 * 49 * 25, sums[3][lane + 1]) end
  end)

  it("does not wait for a warp that has faulted", function()
    raises({ "bounds error", "values[64]" }, kernels.handed_over { grid = 3, block = 64 }, ints(64), 3, ints(96))
  end)

  it("counts a warp of which only some threads are left", function()
    for _, block in ipairs { 40, 64, 128 } do
      local out = ints(1)
      kernels.gathered { grid = 1, block = block }(15, 64, 40, 40, out)
      assert.equal(40, out[1])
    end
  end)

  it("gathers votes", function()
    for yes, wanted in pairs { [0] = { 0, 64, 0, 0 }, [37] = { 37, 27, 0, 1 }, [64] = { 64, 0, 1, 1 } } do
      local out = ints(4)
      kernels.voted { grid = 1, block = 96 }(yes, out)
      assert.same(wanted, out:totable())
    end
  end)

  it("is an error if the threads that it waits for have returned, or wait elsewhere", function()
    local launch = kernels.gathered { grid = 1, block = 64 }
    raises({ "barrier error", "waits for 64 threads", "barriers.cu:3" }, launch, 1, 64, 32, 64, ints(1))
    raises({ "barrier error", "waits for 64 threads" }, launch, 1, 64, 64, 32, ints(1))
  end)

  it("is an error with a count or a number that no barrier can have", function()
    local launch = kernels.gathered { grid = 1, block = 64 }
    raises({ "barrier error", "48 threads", "multiple of 32" }, launch, 1, 48, 64, 64, ints(1))
    raises({ "barrier error", "96 threads" }, launch, 1, 96, 64, 64, ints(1))
    raises({ "barrier error", "0 to 15" }, launch, 16, 64, 64, 64, ints(1))
    assert.equal(1, guarded.result(kernels.numbered, 15))
    raises({ "barrier error", "0 to 15" }, guarded.result, kernels.numbered, 16)
  end)

  it("is left at the timeout", function()
    raises({ "timeout error" }, kernels.never_coming { grid = 1, block = 64, timeout = 0.02 }, ints(1))
  end)

  it("is refused, with the reason, where shared memory is full", function()
    local out, most = ints(1), cuda.device().limits.shared_per_block
    raises({ "unsupported error", "128 bytes", "checked = false" }, kernels.no_room { grid = 1, block = 32 }, out)
    raises({ "unsupported error", "128 bytes" }, kernels.roomy { grid = 1, block = 32, shared = most }, out)
    kernels.roomy { grid = 1, block = 32, shared = most - 128 }(out)
    assert.equal(4, out[1])
  end)
end)

describe("under the guard, an mbarrier", function()
  local function phases(count, which, values)
    local out = ints(4)
    kernels.phases { grid = 1, block = 70 }(count, which, values, 4, out)
    return out:totable()
  end
  local function full(length, value) return cuda.full(length, value, "int32") end

  it("goes through its phases, and lets a thread drop out", function()
    needs(pending, { capability = 80 })
    assert.same({ 70, 69, 69, 69 }, phases(full(1, 70), 1, full(70, 1)))
    assert.equal(5, guarded.result(kernels.arrivals, 5, 2))
  end)

  it("is not waited at for a thread that has faulted, even the one that was to initialise it", function()
    needs(pending, { capability = 80 })
    raises({ "bounds error", "values[60]" }, phases, full(1, 70), 1, full(60, 1))
    raises({ "bounds error", "count[0]" }, phases, ints(0), 1, full(70, 1))
  end)

  it("is an error if it is out of bounds, not initialised, or given a wrong count", function()
    needs(pending, { capability = 80 })
    raises({ "bounds error", "gates[2]" }, phases, full(1, 70), 2, full(70, 1))
    raises({ "barrier error", "before it is initialised" }, phases, full(1, -1), 1, full(70, 1))
    raises({ "barrier error", "count of 0" }, phases, full(1, 0), 1, full(70, 1))
    raises({ "barrier error", "more threads arrive" }, guarded.result, kernels.arrivals, 5, 7)
  end)

  it("counts each lane of a warp, whether or not they agree on the barrier and the count", function()
    needs(pending, { capability = 80 })
    for _, case in ipairs { { gates = 1, most = 1 }, { gates = 2, most = 1 }, { gates = 1, most = 3 } } do
      local found, arrived = ints(70), {}
      kernels.tickets { grid = 1, block = 70 }(500, case.gates, case.most, found)
      for t, pending_count in ipairs(found:totable()) do
        arrived[(t - 1) % case.gates * 1000 + pending_count] = 1 + (t - 1) % case.most
      end
      -- Each arrival must have found what the one before it left.
      local chained = 0
      for gate = 0, case.gates - 1 do
        local at = gate * 1000 + 500
        while arrived[at] do at, chained = at - arrived[at], chained + 1 end
      end
      assert.equal(70, chained)
    end
    raises({ "barrier error", "more threads arrive" }, kernels.tickets { grid = 1, block = 32 }, 31, 1, 1, ints(32))
  end)

  it("is left at the timeout, and is an error in global memory or once it is invalidated", function()
    needs(pending, { capability = 80 })
    local launch, global = kernels.forsaken { grid = 1, block = 1, timeout = 0.02 }, cuda.zeros(1, "uint64")
    raises({ "timeout error" }, launch, false, false, global)
    raises({ "barrier error", "before it is initialised" }, launch, true, false, global)
    raises({ "barrier error", "before it is initialised" }, launch, false, true, global)
  end)
end)
