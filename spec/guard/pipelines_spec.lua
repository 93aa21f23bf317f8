local cuda = require "cudalua"
local guarded = require "spec.support.guarded"
local internal = require("cudalua.core").internal
local needs = require "spec.support.needs"

if not guarded.is_active then return it("the guard checks the toolkit's waits on the cpu", guarded.rerun()) end

local kernels = guarded.kernels "pipelines"
local raises, ints = guarded.raises, guarded.ints

describe("under the guard", function()
  it("a cuda::pipeline runs, and a fault in it ends it", function()
    needs(pending, { capability = 70 })
    local launch, sums = kernels.staged_sums { grid = 1, block = 64 }, ints(64)
    launch(cuda.range(0, 64 * 5 - 1), 5, sums)
    assert.same(cuda.range(640 + 5 * 63, 640, -5):totable(), sums:totable())
    raises({ "bounds error", "cells[300]" }, launch, ints(300), 5, sums)
  end)

  it("the wait of a cuda::barrier does not keep the accesses round it from being proved", function()
    needs(pending, { capability = 80 })
    internal.prove_at_once(true)
    finally(function() internal.prove_at_once(false) end)
    local launch, sums, before = kernels.mirrored_sums { grid = 1, block = 64 }, ints(64), internal.proved_launches()
    launch(cuda.range(0, 64 * 5 - 1), 5, sums)
    assert.same(cuda.range(640 + 5 * 63, 640, -5):totable(), sums:totable())
    raises({ "bounds error", "cells[319]" }, launch, ints(319), 5, sums)
    assert.equal(before + 1, internal.proved_launches())
  end)

  it("nor do the stages of a cuda::pipeline, in a loop that is too long to unroll", function()
    needs(pending, { capability = 80 })
    internal.prove_at_once(true)
    finally(function() internal.prove_at_once(false) end)
    local launch, sums, before = kernels.staged_sums { grid = 1, block = 64 }, ints(64), internal.proved_launches()
    launch(cuda.ones(6400, "int32"), 100, sums)
    assert.same(cuda.full(64, 100, "int32"):totable(), sums:totable())
    raises({ "bounds error", "cells[6399]" }, launch, ints(6399), 100, sums)
    assert.equal(before + 1, internal.proved_launches())
  end)

  it("a grid syncs, also after a launch in which a whole block faulted", function()
    needs(pending, { capability = 70 })
    local launch, values = kernels.rotated { grid = 4, block = 64, cooperative = true }, cuda.range(0, 255)
    raises({ "bounds error", "values[192]" }, launch, ints(192), 256, 3)
    launch(values, 256, 70)
    assert.same({ 70, 69 }, { values[1], values[256] })
  end)

  it("a grid that is not cooperative cannot sync, even after one that was", function()
    needs(pending, { capability = 70 })
    raises({ "launch error", "cooperative = true" }, kernels.rotated { grid = 4, block = 64 }, ints(256), 256, 1)
  end)
end)
