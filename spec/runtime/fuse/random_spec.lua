-- Random functions give the same results fused and unfused. CUDALUA_TEST_FUSED_SEEDS=1000 tries more of them.
local cuda = require "cudalua"
local fusing = require "spec.support.fusing"

local SEEDS = tonumber(os.getenv "CUDALUA_TEST_FUSED_SEEDS") or 10
local SIDE = 6

local function pick(list) return list[math.random(#list)] end

-- Every value is SIDE x SIDE, or broadcasts to that. So any two can be combined, and any view of one is another.
local function whole(a) return a:expand { SIDE, SIDE } end

local VIEWS = {
  function(a) return whole(a):transpose() end,
  function(a) return whole(a):flip(math.random(2)) end,
  function(a) return whole(a)[math.random(SIDE)] end,
  function(a) return whole(a)[{ {}, math.random(SIDE) }]:unsqueeze(2) end,
  function(a) return whole(a):contiguous():flatten()[{ { 2, 2 + 5 * (SIDE - 1), 5 } }] end,
  function(a)
    return whole(a):contiguous():reshape { 2, -1, SIDE }:transpose { 2, 1, 3 }:flatten():reshape { SIDE, SIDE }
  end,
}

local OPERATIONS = {
  function(a, b) return a + b end,
  function(a, b) return a * b end,
  function(a, b) return a * b - a end,
  function(a) return a * math.random(2, 9) end,
  function(a, b) return cuda.where(a:mask(">", b), a, b) end,
  function(a) return cuda.exp(a / 64) end,
  function(a) return a:astype(pick { "float16", "int16" }, { saturate = true }):astype("float32") end,
  function(a) return a:copy() end,
  function(a) return whole(a):sum(math.random(2)) end,
  function(a, b) return b - whole(a):max(math.random(2)) end,
}

local function is_writable(a)
  return a.size == SIDE * SIDE and a.strides[1] ~= 0 and a.strides[2] ~= 0
end

local WRITES = {
  function(to, a) to[{}] = a end,
  function(to, a) cuda.memcpy(to, whole(a) + to) end,
  function(to, a) to[{ { 2, -1 } }] = (to * a)[{ { 1, -2 } }] * 2 end,
  function(to) to[{ math.random(SIDE), 2 }] = 3 end,
}

---The seed decides each step, so every call does the same. Recent values are the likeliest operands.
local function random_function(seed)
  return function(...)
    math.randomseed(seed)
    local values = { ... }
    local function operand() return values[math.max(math.random(#values), math.random(#values))] end
    for _ = 1, math.random(5, 12) do
      local a, b, kind = operand(), operand(), math.random(10)
      if kind > 1 then
        values[#values + 1] = pick(kind <= 4 and VIEWS or OPERATIONS)(a, b)
      elseif is_writable(a) then
        pick(WRITES)(a, b)
      end
    end
    return values[#values] + operand(), operand()
  end
end

---The second argument may be the first, or a view of it.
local function new_arguments(seed)
  local x, row = fusing.sample({ SIDE, SIDE }, "float32", seed), fusing.sample(SIDE, "float32", seed + 1)
  local seconds = { x, x:transpose(), x:flip(1), fusing.sample({ SIDE, SIDE }, "float32", seed + 2) }
  return { row, x, seconds[seed % #seconds + 1] }
end

---The results and the arguments, after the second result has been overwritten to show what shares its memory.
local function outcome(f, seed)
  local arguments = new_arguments(seed)
  local first, second = f(table.unpack(arguments))
  local kept = second:copy()
  if is_writable(second) then second[{ 1, 1 }] = 77 end
  return { first, kept, table.unpack(arguments) }
end

describe("a random fused function", function()
  it("gives the same results and writes as unfused, in fewer launches", function()
    local before = cuda.warnings "ignore" -- of columns that meet rows
    finally(function() cuda.warnings(before) end)
    local own_total, others_total = 0, 0
    for seed = 1, SEEDS do
      local f = random_function(seed)
      local fused, want = cuda.fuse(f), outcome(f, seed)
      for call = 1, 2 do
        for i, got in ipairs(call == 1 and outcome(fused, seed) or fusing.tuned(outcome, fused, seed)) do
          fusing.assert_same(got, want[i], 0, ("seed %d, call %d, array %d"):format(seed, call, i))
        end
      end
      local own = fusing.launches(fused, table.unpack(new_arguments(seed)))
      local others = fusing.launches(f, table.unpack(new_arguments(seed)))
      assert(own <= others, ("seed %d makes %d launches fused, and %d unfused"):format(seed, own, others))
      own_total, others_total = own_total + own, others_total + others
    end
    assert(own_total < 0.6 * others_total, ("%d launches fused, and %d unfused"):format(own_total, others_total))
  end)
end)
