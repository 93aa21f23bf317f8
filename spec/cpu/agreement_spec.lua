-- The cpu device computes what a GPU does.
local expressions = require "spec.cpu.expressions"
local formulas = require "spec.cpu.formulas"
local instructions = require "spec.cpu.instructions"

local SEED, EXPRESSIONS_PER_TYPE = 2026, 12

local function assert_agree(list, left, right)
  assert.equal("", table.concat(formulas.differences(list, left, right), "\n"))
end

describe("single instructions on the cpu", function()
  it("give what this GPU gives #gpu", function()
    local on_gpu = formulas.run(instructions, "", "cuda:0", false)
    assert_agree(instructions, formulas.run(instructions, "", "cpu", false), on_gpu)
  end)
end)

describe("random expressions on the cpu", function()
  local list = expressions.list(SEED, EXPRESSIONS_PER_TYPE)
  local function run(device, checked) return formulas.run(list, expressions.header, device, checked) end

  it("give the same with and without the optimiser #cpu", function()
    assert_agree(list, run("cpu", true), run("cpu", false))
  end)

  it("give what this GPU gives #gpu", function()
    local on_gpu = run("cuda:0", true)
    assert_agree(list, run("cpu", true), on_gpu)
    assert_agree(list, run("cpu", false), on_gpu)
  end)
end)
