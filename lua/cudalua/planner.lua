-- Decides how an element-wise operation runs: its types, and its expression over kernels/lib/arithmetic.cuh. The core
-- keeps a plan for all operands of the same kinds, so nothing here may depend on a value or a shape.
local check = require "cudalua.check"
local promotion = require "cudalua.promotion"

local TYPES, is_integer, working = promotion.TYPES, promotion.is_integer, promotion.working
local NAMES = { "a", "b", "c", "d" }
local NEGATIVES = { wrap = 0, kept = 1, ordered = 2 } -- as in src/binding/ops/plan.h

---@class cudalua.PlanInput
---@field name string
---@field dtype cudalua.Dtype
---@field is_array? boolean
---@field is_index? boolean it is the index of the element in one dimension

---@class cudalua.Plan
---@field expression string
---@field dtype cudalua.Dtype of the result
---@field inputs cudalua.PlanInput[]
---@field leader? integer the input whose layout the result takes
---@field file? string what a compile error calls the expression
---@field preamble? string source that the expression needs, if that is more than the arithmetic
---@field epilogue? string source that follows it
---@field finish? string what is stored, in terms of its `value` and the inputs in1, in2...
---@field watch? string a `finish` that gives the same value, and reports to `status` where a warning is due
---@field has_integer_form? boolean with integers for its whole floats, it would be exact
---@field negatives? integer one of NEGATIVES
---@field fallible? boolean the expression reports to `status`
---@field may_contract? boolean it may end in a product, which cuda.fuse must keep apart from a later sum
---@field is_quotient? boolean it is the first input over the second, and nothing else
---@field divides? boolean the second input is an integer divisor

---@class cudalua.PlanRequest
---@field name string the operation, as messages call it
---@field values any[] the operands
---@field count integer

---@param request cudalua.PlanRequest
---@param number_type cudalua.ElementType what the operands that are not arrays are passed as
---@return cudalua.Plan
local function new_plan(request, expression, result, number_type)
  local plan = { expression = expression, dtype = result.name, inputs = {} }
  for i, value in ipairs(request.values) do
    local is_array = check.is_array(value)
    plan.inputs[i] = { name = NAMES[i], dtype = is_array and value.dtype or number_type.name, is_array = is_array }
    plan.leader = plan.leader or is_array and i or nil
  end
  if not plan.leader then
    check.raise("type", request.name .. " needs an array, but got only numbers", "Lua's math library works on numbers")
  end
  return plan
end

---The types of the arrays among the operands from `first` on, and the set of Lua types of the others.
local function survey(request, first)
  local elements, scalars = {}, {}
  for i = first or 1, request.count do
    local value = request.values[i]
    local element = promotion.of_operand(request.name, value)
    elements[#elements + 1] = element
    if not element then scalars[promotion.scalar_kind(value)] = true end
  end
  return elements, scalars
end

local function is_inexact(element)
  return element.kind == "floating" or element.kind == "complex"
end

local function refuse_complex(request, common)
  if common.kind ~= "complex" then return common end
  return check.raise("type", request.name .. " does not work on complex numbers",
    "choose what to work on: :abs(), :real() or :imag()")
end

local function refuse_booleans(request, scalars, common)
  if not scalars.boolean or common.kind == "bool" then return end
  check.raise("type", request.name .. " cannot combine a boolean with numbers", "write 1 for true and 0 for false")
end

---@return cudalua.ElementType
local function common_type(request, first)
  local elements, scalars = survey(request, first)
  local common = promotion.common(request.name, elements) or TYPES.bool
  if scalars.complex then common = promotion.join(common, TYPES.complex64) --[[@as cudalua.ElementType]] end
  if scalars.float and not is_inexact(common) then common = TYPES.float32 end
  if scalars.integer and common.kind == "bool" then common = TYPES.int32 end
  refuse_booleans(request, scalars, common)
  return common
end

---Writes each $a as the operand `a` in the given type.
local function cast(template, element)
  return (template:gsub("%$(%l)", element.name .. "(%1)"))
end

local function plan_in(request, template, common, result)
  return new_plan(request, cast(template, working(common)), result or common, common)
end

local function number_type(request)
  local common = common_type(request)
  if common.kind ~= "bool" then return common end
  return check.raise("type", request.name .. " does not work on bool alone",
    'use & | ~ for and, or and not; or count in integers, with :astype("int32")')
end

-- Each function from here on makes the planner of an operation from its template.

---The operands are promoted, and the result has their type.
local function plain(template, other_template)
  return function(request)
    local common = refuse_complex(request, common_type(request))
    return plan_in(request, common.kind ~= "floating" and other_template or template, common)
  end
end

---Integers are worked on as unsigned ones, whose overflow C defines.
local function wrapping(template, find_type)
  return function(request)
    local common = (find_type or number_type)(request)
    if is_inexact(common) then return plan_in(request, template, common) end
    return new_plan(request, cast(template, common.bits == 64 and TYPES.uint64 or TYPES.uint32), common, common)
  end
end

---Integers give float32.
---@return cudalua.ElementType
local function inexact_type(request)
  local elements, scalars = survey(request)
  for i, element in ipairs(elements) do elements[i] = is_inexact(element) and element or TYPES.bool end
  elements[#elements + 1] = scalars.complex and TYPES.complex64 or nil
  local common = promotion.common(request.name, elements)
  if not common or not is_inexact(common) then common = TYPES.float32 end
  refuse_booleans(request, scalars, common)
  return common
end

local function floating(template)
  return function(request) return plan_in(request, template, refuse_complex(request, inexact_type(request))) end
end

local function floating_or_complex(template)
  return function(request) return plan_in(request, template, inexact_type(request)) end
end

---The result is real, also for a complex operand.
local function real_valued(template, find_type)
  return function(request)
    local common = find_type(request)
    return plan_in(request, template, common, TYPES[common.part])
  end
end

---A test of one element. Integers have a template of their own.
local function testing(template, integer_template)
  return function(request)
    local common = common_type(request)
    return plan_in(request, is_inexact(common) and template or integer_template, common, TYPES.bool)
  end
end

---A complex operand will do too.
local function any_number(template)
  return function(request) return plan_in(request, template, common_type(request)) end
end

local function make_complex(request)
  local part = working(refuse_complex(request, inexact_type(request)))
  local result = promotion.join(part, TYPES.complex64) --[[@as cudalua.ElementType]]
  return plan_in(request, result.name .. "($a, $b)", part, result)
end

---A floating type whose neighbouring values a kernel can reach: it works on the 16-bit ones as float32.
local function steppable(request, common)
  if working(common) == common then return refuse_complex(request, common) end
  return check.raise("type", request.name .. " does not work on " .. common.name, 'convert with :astype("float32")')
end

local function next_after(request)
  return plan_in(request, "nextafter($a, $b)", steppable(request, inexact_type(request)))
end

---The direction is not promoted, nor rounded to the type of the values.
local function next_toward(request)
  refuse_complex(request, inexact_type(request))
  local common = steppable(request, inexact_type { name = request.name, values = request.values, count = 1 })
  return new_plan(request, cast("next_toward($a, float64(b))", common), common, TYPES.float64)
end

local function is_normal(request)
  local common = refuse_complex(request, common_type(request))
  if not is_inexact(common) then return plan_in(request, "a != 0", common, TYPES.bool) end
  local smallest = 2.0 ^ (2 - math.floor(math.log(common.largest, 2) + 0.5)) -- 2^-126 where the largest is near 2^128
  return plan_in(request, ("isfinite(a) && fabs(a) >= %a"):format(smallest), common, TYPES.bool)
end

---Of floating operands, but with an int for its result.
local function int_valued(template)
  return function(request)
    return plan_in(request, template, refuse_complex(request, inexact_type(request)), TYPES.int32)
  end
end

---The exponent is not promoted.
local function scale_by_power_of_two(request)
  local exponent = promotion.of_operand(request.name, request.values[2])
  if not (exponent and is_integer(exponent) or math.type(request.values[2]) == "integer") then
    check.raise("type", request.name .. " takes integers for the exponent, not " .. check.describe(request.values[2]))
  end
  local common = refuse_complex(request, inexact_type(request))
  local plan = plan_in(request, "ldexp($a, saturated<int32>(b))", common)
  plan.inputs[2].dtype = exponent and exponent.name or "int64"
  return plan
end

local function dividing(helper)
  return function(request)
    local common = refuse_complex(request, number_type(request))
    local fallible = is_integer(common) and check.is_array(request.values[2])
    local plan = plan_in(request, helper .. (fallible and "($a, nonzero($b, status))" or "($a, $b)"), common)
    plan.divides, plan.fallible = is_integer(common), fallible
    return plan
  end
end

---As in Lua, a float with an integral value will do for a number.
local function bitwise(template, bool_template)
  return function(request)
    local elements, scalars = survey(request)
    local common = promotion.common(request.name, elements) or TYPES.bool
    if is_inexact(common) then
      check.raise("type", ("%s works on integers and bool, not %s"):format(request.name, common.name),
        'convert the array with :astype("int32"), or see its bits with :view()')
    end
    if common.kind == "bool" and (scalars.integer or scalars.float or not bool_template) then common = TYPES.int32 end
    refuse_booleans(request, scalars, common)
    return plan_in(request, common.kind == "bool" and bool_template or template, common)
  end
end

---Compares the values themselves, also where promoting them would round one, or finds no type.
local function exact_comparison(operator, a, b)
  local common = promotion.join(a, b)
  if common and common.kind == "complex" then return cast(("$a %s $b"):format(operator), TYPES.complex128) end
  local rounds = common and common.kind == "floating" and (is_integer(a) and a or is_integer(b) and b)
  if not common or rounds and rounds.bits == 64 then return ("difference(a, b) %s 0"):format(operator) end
  return cast(("$a %s $b"):format(operator), rounds and rounds.bits == 32 and TYPES.float64 or working(common))
end

local function comparing(operator)
  return function(request)
    request.name = "a:mask"
    local a, b = table.unpack((survey(request)))
    local orders = operator ~= "==" and operator ~= "!="
    b = b or not is_inexact(a) and math.type(request.values[2]) == "float" and TYPES.float64 or common_type(request)
    if orders then refuse_complex(request, b.kind == "complex" and b or a) end
    local plan = new_plan(request, exact_comparison(operator, a, b), TYPES.bool, b)
    plan.negatives = orders and NEGATIVES.ordered or NEGATIVES.kept
    return plan
  end
end

local function where(request)
  local mask = request.values[1]
  if not check.is_array(mask) or mask.dtype ~= "bool" then
    check.raise("type", "cuda.where chooses by a bool array, not " .. check.describe(mask),
      'make one with :mask(), as in a:mask("~=", 0)')
  end
  return plan_in(request, "a ? $b : $c", common_type(request, 2))
end

---Whether the first type has values that are out of the second one's range.
local function may_overflow(from, to)
  if from.kind == "bool" or to.kind == "bool" then return false end
  if is_inexact(to) then
    local sign_bits = from.kind == "signed" and 1 or 0
    return (is_inexact(from) and from.largest or 2.0 ^ (from.bits - sign_bits) - 1) > to.largest
  end
  return promotion.join(from, to) ~= to
end

local function conversion(request, to, saturate)
  request.name = "a:astype"
  local from = promotion.of_operand(request.name, request.values[1]) --[[@as cudalua.ElementType]]
  if to.name == "byte" then
    check.raise("type", "a:astype cannot convert to untyped bytes", 'use "uint8", or see the memory with :view("byte")')
  end
  if from.kind == "complex" and to.kind ~= "complex" then
    check.raise("type", ("a:astype cannot convert %s to %s, which would drop the imaginary part"):format(from.name,
      to.name), "choose what to keep: :real(), :imag() or :abs()")
  end
  -- A small integer is exact as a float, from which the 16-bit floating types are quickest to reach.
  local value = to.kind == "floating" and from.bits <= 16 and "float32(a)" or "a"
  if not may_overflow(from, to) then return new_plan(request, value, to, from) end
  local template = saturate and "saturated<%s>(%s)" or "converted<%s>(%s, status)"
  local plan = new_plan(request, template:format(to.name, value), to, from)
  plan.fallible = not saturate
  return plan
end

---It fails on what int64 cannot hold, where C leaves the result open.
local function to_long(rounding)
  return function(request)
    local common = refuse_complex(request, common_type(request))
    local fallible = may_overflow(common, TYPES.int64)
    local value = is_inexact(common) and rounding .. "(a)" or "a"
    local plan = new_plan(request, fallible and ("converted<int64>(%s, status)"):format(value) or value, TYPES.int64,
      common)
    plan.fallible = fallible
    return plan
  end
end

---@type table<string, fun(request: cudalua.PlanRequest): cudalua.Plan>
local PLANNERS = {
  ["+"] = wrapping "$a + $b",
  ["-"] = wrapping "$a - $b",
  ["*"] = wrapping("$a * $b", common_type),
  ["unary -"] = wrapping "-$a",
  ["/"] = floating_or_complex "$a / $b",
  ["^"] = floating_or_complex "power($a, $b)",
  ["//"] = dividing "floor_quotient",
  ["%"] = dividing "floor_remainder",
  ["&"] = bitwise("$a & $b", "a & b"),
  ["|"] = bitwise("$a | $b", "a | b"),
  ["~"] = bitwise("$a ^ $b", "a != b"),
  ["unary ~"] = bitwise("~a", "!a"),
  ["<<"] = bitwise "shifted($a, $b, true)",
  [">>"] = bitwise "shifted($a, $b, false)",
  ["=="] = comparing "==",
  ["~="] = comparing "!=",
  ["<"] = comparing "<",
  ["<="] = comparing "<=",
  [">"] = comparing ">",
  [">="] = comparing ">=",
  ["cuda.abs"] = real_valued("magnitude(a)", common_type),
  ["cuda.angle"] = real_valued("atan2(imag($a), real($a))", inexact_type),
  ["cuda.conj"] = any_number "conj(a)",
  ["cuda.sign"] = any_number "sign_of(a)",
  ["cuda.complex"] = make_complex,
  ["cuda.sqrt"] = floating_or_complex "sqrt($a)",
  ["cuda.exp"] = floating_or_complex "exp($a)",
  ["cuda.log"] = floating_or_complex "log($a)",
  ["cuda.pow"] = floating_or_complex "power($a, $b)",
  ["cuda.fma"] = floating "fma($a, $b, $c)",
  ["cuda.nextafter"] = next_after,
  ["cuda.nexttoward"] = next_toward,
  ["cuda.ldexp"] = scale_by_power_of_two,
  ["cuda.scalbn"] = scale_by_power_of_two,
  ["cuda.scalbln"] = scale_by_power_of_two,
  ["cuda.ilogb"] = int_valued "ilogb($a)",
  ["cuda.frexp"] = floating "frexp_fraction($a)",
  ["second of cuda.frexp"] = int_valued "frexp_exponent($a)",
  ["cuda.modf"] = floating "modf_fraction($a)",
  ["second of cuda.modf"] = floating "trunc($a)",
  ["cuda.remquo"] = floating "remainder($a, $b)",
  ["second of cuda.remquo"] = int_valued "remquo_quotient($a, $b)",
  ["cuda.lrint"] = to_long "rint",
  ["cuda.llrint"] = to_long "rint",
  ["cuda.lround"] = to_long "round",
  ["cuda.llround"] = to_long "round",
  ["cuda.nearbyint"] = plain("rint(a)", "a"),
  ["cuda.floor"] = plain("floor(a)", "a"),
  ["cuda.ceil"] = plain("ceil(a)", "a"),
  ["cuda.trunc"] = plain("trunc(a)", "a"),
  ["cuda.round"] = plain("rint(a)", "a"),
  ["cuda.rint"] = plain("rint(a)", "a"),
  ["cuda.fmin"] = plain("fmin($a, $b)", "lesser($a, $b)"),
  ["cuda.fmax"] = plain("fmax($a, $b)", "greater($a, $b)"),
  ["cuda.minimum"] = plain "lesser($a, $b)",
  ["cuda.maximum"] = plain "greater($a, $b)",
  ["cuda.clamp"] = plain "lesser(greater($a, $b), $c)",
  ["cuda.where"] = where,
  ["cuda.isnan"] = testing("a != a", "false"),
  ["cuda.isinf"] = testing("isinf(a)", "false"),
  ["cuda.isfinite"] = testing("isfinite(a)", "true"),
  ["cuda.isnormal"] = is_normal,
  ["cuda.signbit"] = function(request)
    refuse_complex(request, common_type(request))
    return testing("signbit(a)", "is_negative(a)")(request)
  end,
  ["a:equals"] = function(request)
    local a, b = TYPES[request.values[1].dtype], TYPES[request.values[2].dtype]
    return new_plan(request, exact_comparison("==", a, b), TYPES.bool, a)
  end,
  ["a:allclose"] = function(request) return new_plan(request, "is_close(a, b, c, d)", TYPES.bool, TYPES.float64) end,
}

for name in ([[fabs rsqrt cbrt exp2 expm1 log2 log10 log1p logb erf erfc erfinv tgamma lgamma
  sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh]]):gmatch("%S+") do
  PLANNERS["cuda." .. name] = floating(name .. "($a)")
end
for name in ("fdim atan2 hypot fmod remainder copysign"):gmatch("%S+") do
  PLANNERS["cuda." .. name] = floating(name .. "($a, $b)")
end

for name, to in pairs(TYPES) do
  PLANNERS["convert " .. name] = function(request) return conversion(request, to, false) end
  PLANNERS["saturate " .. name] = function(request) return conversion(request, to, true) end
end

-- The operations that are exact on integers, with what each makes of a negative number for a uint64.
local EXACT_ON_INTEGERS = {
  ["+"] = "wrap", ["-"] = "wrap", ["*"] = "wrap", ["//"] = "ordered", ["%"] = "ordered", ["cuda.where"] = "kept",
  ["cuda.minimum"] = "ordered", ["cuda.maximum"] = "ordered", ["cuda.clamp"] = "ordered",
}

---Has the plan look for integers that float32 would round.
---@param plan cudalua.Plan
local function watch_rounding(plan)
  for i, input in ipairs(plan.inputs) do
    if plan.dtype == "float32" and is_integer(TYPES[input.dtype]) and TYPES[input.dtype].bits >= 32 then
      plan.watch = ("watch_rounding(%s, in%d, %d, status)"):format(plan.watch or "value", i, i)
    end
  end
end

-- The operations that surely do not end in a product: they add, or only choose among values and bits.
local NEVER_CONTRACTS = {}
for name in ("+ - unary convert saturate cuda.where cuda.minimum cuda.maximum cuda.clamp cuda.fmin cuda.fmax cuda.fabs "
  .. "cuda.copysign cuda.conj cuda.complex cuda.nextafter cuda.nexttoward"):gmatch("%S+") do
  NEVER_CONTRACTS[name] = true
end

---@return cudalua.Plan
local function make_plan(operation, ...)
  local plan = PLANNERS[operation] { name = operation, values = { ... }, count = select("#", ...) }
  local negatives = EXACT_ON_INTEGERS[operation]
  if negatives then plan.has_integer_form, plan.negatives = true, NEGATIVES[negatives] end
  if negatives or operation == "/" then watch_rounding(plan) end
  plan.may_contract = not NEVER_CONTRACTS[operation:match "%S+"]
  plan.is_quotient = operation == "/"
  return plan
end

return { plan = make_plan }
