-- Writes random kernels whose accesses follow from their launch, and so are the prover's to judge.
--
-- Each reaches one piece of memory, at indices to which it adds the parameter `o`, and reports the least and greatest
-- of them. So a launch with room to spare shows the tightest one that is still right. There is no undefined behaviour
-- but the bad access itself: an expression carries a bound on its size, and wraps as unsigned where it may overflow.
local kernels = {}

kernels.FIXED_SIZE = 192

-- u is a second array like v. a and b are small, d is a divisor, w is anything, and p is the pitch in elements.
local KERNEL = [[
__global__ void k%d(const int *v, const int *u, int *out, int a, int b, int d, int w, int p, int o) {
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    int y = (blockIdx.y + blockIdx.z) * blockDim.y + threadIdx.y + threadIdx.z;
    Seen seen = {1 << 30, -1, 1 << 30, -1};
    %s %s
    seen.report(out);
}]]

local PREAMBLE = ([[
#define ROLLED _Pragma("unroll 1")
#define UNROLLED _Pragma("unroll 4")
// The cpu runs on after a bad read, until its value decides something.
#define USE if (seen.high < -1) MARK
#define MARK *(volatile int *)(out + 4) = 1;
#define SIZE %d
typedef unsigned U;
struct Seen {
    int low, high, left, right;
    __device__ void at(int index) { low = min(low, index), high = max(high, index); }
    __device__ void at(int index, int p) { at(index), left = min(left, index %% p), right = max(right, index %% p); }
    __device__ void pair(long long both) { at((int)both), at((int)(both >> 32)); }
    __device__ void report(int *out) {
        atomicMin(out, low), atomicMax(out + 1, high), atomicMin(out + 2, left), atomicMax(out + 3, right);
    }
};
extern __shared__ int dynamic[];
]]):format(kernels.FIXED_SIZE)

local ANY = 2 ^ 31

local function pick(list) return list[math.random(#list)] end
local function chance(odds) return math.random() < odds end

-- ---- Expressions: {text, most}, where `most` bounds the absolute value ----

local function term(most, format, ...)
  local texts = {}
  for i, part in ipairs { ... } do texts[i] = type(part) == "table" and part.text or part end
  return { text = format:format(table.unpack(texts)), most = math.min(most, ANY) }
end

local function arithmetic(operator, a, b)
  local most = operator == "*" and a.most * b.most or a.most + b.most
  return term(most, most < ANY and "(%s %s %s)" or "(int)((U)%s %s (U)%s)", a, operator, b)
end

local function constant(low, high) return term(math.max(-low, high), "(%s)", math.random(low, high)) end
local function parameter() return chance(0.25) and constant(-3, 20) or term(64, pick { "a", "b" }) end
local WILD = term(ANY, "w")

-- The newest variable is the likeliest, so that conditions and accesses are about the same thing.
local function variable(scope)
  return chance(0.7) and scope[#scope] or pick(scope)
end

local condition

local OPERATIONS = {
  function(x) return arithmetic(pick { "+", "-" }, x, parameter()) end,
  function(x) return arithmetic("-", parameter(), x) end,
  function(x, scope) return arithmetic(pick { "+", "-", "*" }, x, pick(scope)) end,
  function(x) return arithmetic("*", x, chance(0.5) and constant(-4, 5) or term(9, "d")) end,
  function(x) return arithmetic(pick { "+", "*" }, x, WILD) end,
  function(x) return term(x.most, "(%s %s d)", x, pick { "/", "%" }) end,
  function(x) return term(x.most, "(%s %s %s)", x, pick { "/", "%" }, pick { 2, 3, 4, 7, 10, -5 }) end,
  function(x) return term(ANY, "(int)((U)%s %s %s)", x, pick { "/", "%" }, pick { "(U)d", 6, 1 << 27 }) end,
  function(x, scope) return term(x.most, "(%s %s (%s + 1))", x, pick { "/", "%" }, scope[math.random(3)]) end,
  function(x) return term(x.most, "(%s >> %s)", x, pick { 1, 2, 5, 27 }) end,
  function(x) return term(ANY, "(int)((U)%s %s %s)", x, pick { "<<", ">>" }, pick { 1, 2, 3, 28, "(b & 3)" }) end,
  function(x) return term(x.most + 256, "(%s & %s)", x, pick { 7, 31, 60, 21, 255, -4, -16, "a" }) end,
  function(x, scope)
    local other = chance(0.5) and parameter() or pick(scope)
    return term(2 * (x.most + other.most), "(%s %s %s)", x, pick { "|", "^", "&" }, other)
  end,
  function(x, scope)
    local other = chance(0.7) and parameter() or pick(scope)
    local format = chance(0.7) and "%s(%s, %s)" or "(int)%s((U)%s, (U)%s)"
    return term(math.max(x.most, other.most), format, pick { "min", "max" }, x, other)
  end,
  function(x)
    local scaled = arithmetic("*", x, constant(1, 9))
    return term(65536, "(int)(%s)%s", pick { "signed char", "unsigned char", "unsigned short" }, scaled)
  end,
  function(x) return term(2 * x.most + 256, "(%s %s %s)", x, pick { "^", "|" }, pick { 1, 4, 6, 5, 24, 64 }) end,
  function(x) return term(x.most + 1, "(~%s)", x) end,
  function(x) return term(x.most, pick { "__mulhi(%s, w)", "(int)((long long)%s * w >> 31 >> 1)" }, x) end,
  function(x, scope)
    local other = parameter()
    return term(math.max(x.most, other.most), "(%s ? %s : %s)", condition(scope, 1), x, other)
  end,
}

local function expression(scope, steps)
  local x = variable(scope)
  for _ = 1, steps do x = pick(OPERATIONS)(x, scope) end
  return x
end

local function shifted(scope) return arithmetic("-", variable(scope), parameter()) end

function condition(scope, depth)
  if depth > 1 and chance(0.35) then
    return ("(%s %s %s)"):format(condition(scope, depth - 1), pick { "&&", "||" }, condition(scope, depth - 1))
  elseif chance(0.1) then
    return ("((%s | %s) %s 0)"):format(shifted(scope).text, shifted(scope).text, pick { "<", ">=" })
  elseif chance(0.1) then
    return ("((U)%s %s (U)%d)"):format(shifted(scope).text, pick { "<", ">" }, -math.random(12))
  end
  local x = chance(0.15) and arithmetic(pick { "+", "*" }, variable(scope), WILD)
    or chance(0.3) and shifted(scope) or expression(scope, depth > 1 and math.random(0, 2) // 2 or 0)
  local format = chance(0.75) and "(%s %s %s)" or "((U)%s %s (U)%s)"
  return format:format(x.text, pick { "<", "<", "<=", ">", ">=", "==", "!=" }, parameter().text)
end

-- ---- Memory ----

local function offset(index) return arithmetic("+", index, term(1 << 14, "o")).text end

local function store(name)
  return function(index)
    return ("{ int n = %s; ((volatile int *)%s)[n] = 1; seen.at(n); }"):format(offset(index), name)
  end
end

-- Each element of `v` holds its own index.
local MEMORIES = {
  dense = { access = function(index) return ("seen.at(v[%s]);"):format(offset(index)) end },
  wide = { access = function(index)
    local even = chance(0.6) and arithmetic("*", index, constant(2, 2)) or index
    return ("seen.pair(*(const volatile long long *)(v + %s));"):format(offset(even))
  end },
  pitched = { access = function(index, scope)
    local row = arithmetic("*", chance(0.7) and scope[1] or variable(scope), term(256, "p"))
    return ("seen.at(v[%s], p);"):format(offset(arithmetic("+", row, index)))
  end },
  picked = { access = function(index, scope)
    local format = chance(0.5) and "seen.at((%s ? v : u)[%s]);"
      or "{ const int *q = u; if %s { MARK q = v; } MARK seen.at(q[%s]); }"
    return format:format(condition(scope, 1), offset(index))
  end },
  dynamic = { access = store "dynamic" },
  shared = { access = store "fixed", declaration = "__shared__ int fixed[SIZE];", is_fixed = true },
  stack = { access = store "fixed", declaration = "int fixed[SIZE];", is_fixed = true },
}

-- ---- Statements ----

local function with(scope, most)
  local inner = table.move(scope, 1, #scope, 1, {})
  inner[#inner + 1] = term(most, "x" .. #inner)
  return inner, inner[#inner].text
end

local function access(memory, scope) return memory.access(expression(scope, math.random(0, 4) // 2), scope) end

local statement

local function loop_bound(scope)
  return chance(0.6) and parameter().text or arithmetic("+", scope[math.random(3)], parameter()).text
end

-- These end by themselves.
local function loop_head(scope, k)
  local first, last = loop_bound(scope), loop_bound(scope)
  local step = pick { 1, 1, 2, 3, "(int)blockDim.x", "(int)(gridDim.x * blockDim.x)", "abs(d)" }
  return pick {
    ("%s = %s; %s %s %s; %s += %s"):format(k, first, k, pick { "<", "<=" }, last, k, step),
    ("%s = %s; %s %s %s; %s += %s"):format(k, scope[math.random(3)].text, k, pick { "<", "<=" }, last, k, step),
    ("%s = %s; %s %s %s; %s -= %s"):format(k, first, k, pick { ">", ">=" }, last, k, step),
    pick { ("%s = 1; %s < %s; %s *= 2"):format(k, k, last, k), ("%s = %s; %s > 0; %s /= 2"):format(k, first, k, k) },
  }
end

local function unrolling() return chance(0.75) and "ROLLED" or "" end

local STATEMENTS = {
  function(_, scope, inside)
    local value = expression(scope, math.random(2))
    local inner, name = with(scope, value.most)
    return ("{ int %s = %s; %s }"):format(name, value.text, inside(inner))
  end,
  function(_, scope, inside) return ("if %s { %s }"):format(condition(scope, 2), inside(scope)) end,
  function(_, scope, inside) return ("if %s { MARK } else { %s }"):format(condition(scope, 2), inside(scope)) end,
  -- What a branch has shown must be forgotten where its arms meet.
  function(_, scope, inside) return ("if %s { MARK } MARK %s"):format(condition(scope, 1), inside(scope)) end,
  function(_, scope, inside)
    local first, second = expression(scope, 1), expression(scope, math.random(0, 1))
    local inner, name = with(scope, math.max(first.most, second.most))
    return ("{ int %s = %s; if %s { MARK %s = %s; } %s }")
      :format(name, first.text, condition(scope, 1), name, second.text, inside(inner))
  end,
  function(_, scope, inside)
    local inner, k = with(scope, 512)
    local leave = chance(0.25) and ("if %s %s;"):format(condition(inner, 1), pick { "break", "continue" }) or ""
    return ("%s for (int %s) { %s %s }"):format(unrolling(), loop_head(scope, k), leave, inside(inner))
  end,
  -- A second variable, which may step unevenly, and is used inside the loop or after it.
  function(memory, scope)
    local counted, k = with(scope, 512)
    local inner, n = with(counted, 1 << 20)
    local step = pick { n .. " += 2;", n .. " += d;", n .. " += " .. k .. ";",
      ("if %s %s += 3;"):format(condition(counted, 1), n), n .. " = " .. k .. " + 1;" }
    local use = memory.access(inner[#inner], scope)
    local within = chance(0.6)
    return ("{ int %s = %s; ROLLED for (int %s) { MARK %s %s } %s }")
      :format(n, parameter().text, loop_head(scope, k), within and use or "", step, within and "" or use)
  end,
  -- The compiler unrolls these, and takes the odd iterations in a loop of their own.
  function(memory, scope)
    local inner, k = with(scope, 512)
    local first, last = loop_bound(scope), loop_bound(scope)
    if chance(0.4) then first = ("max(%s, %s)"):format(first, parameter().text) end
    if chance(0.4) then last = ("min(%s, %s)"):format(last, parameter().text) end
    local step = pick { 1, 1, 3, "(int)blockDim.x", "(int)(gridDim.x * blockDim.x)" }
    return ("UNROLLED for (int %s = %s; %s %s %s; %s += %s) %s")
      :format(k, first, k, pick { "<", "<=" }, last, k, step, memory.access(inner[#inner], inner))
  end,
  -- A test of a minimum, a maximum or a remainder also says something about what it was made from.
  function(memory, scope)
    local x, y = shifted(scope), pick(scope)
    local tested = pick { "min(%s, %s)", "max(%s, %s)", "(%s + %s) %% d", "(%s + %s) / d" }:format(x.text, y.text)
    return ("if (%s %s %s) %s"):format(tested, pick { "<", ">" }, parameter().text, memory.access(pick { x, y }, scope))
  end,
  -- A tiled kernel's index: fields of the thread's number, weighted and swizzled.
  function(_, scope, inside)
    local fields = {}
    for n = 1, 6 do
      fields[n] = ("(%s / %d %% %d * %d)"):format(pick { "t", "t", "i", "(t + b)" }, 1 << math.random(0, 3),
        1 << math.random(2), 1 << math.random(0, 3)) .. (n < 6 and pick { " + ", " + ", " ^ ", " | " } or "")
    end
    local inner, name = with(scope, 1024)
    return ("{ int %s = %s; %s }"):format(name, table.concat(fields), inside(inner))
  end,
  -- A loop over tiles, which ends when their row is past the last.
  function(_, scope, inside)
    local inner, k = with(scope, 1024)
    return ("ROLLED for (int %s = %s;; %s += %d) { if (%s / %s >= %s) break; %s }")
      :format(k, scope[math.random(3)].text, k, math.random(4), k, pick { 2, 3, 8, "abs(d)" }, parameter().text,
        inside(inner))
  end,
  -- A software pipeline, whose inner loop fetches ahead. It may stall, or run further ahead, on some iterations.
  function(memory, scope)
    local used, k = with(scope, 512)
    local inner, n = with(used, 512)
    local ahead = pick { 2, 4, "abs(d)", ("(%s < b ? 2 : 4)"):format(k), k .. " / 8" }
    local last = ("(%s + 70)"):format(parameter().text)
    return ("ROLLED for (int %s = 0, %s = 0; %s < %s; %s++) { ROLLED for (; %s < %s + %s && %s < %s; %s++) %s MARK }")
      :format(k, n, k, last, k, n, k, ahead, chance(0.5) and n or 0, last, n, memory.access(inner[#inner], scope))
  end,
  -- A loop that may be long, so that its proved launch has to poll. Data end it early: u[0] is 0.
  function(_, scope, inside)
    local inner, k = with(scope, 4)
    return ("ROLLED for (int r = 0; r < 1 << 30; r++) { if (r > u[0] + 3) break; int %s = r %% 4; MARK %s }")
      :format(k, inside(inner))
  end,
  -- A pipeline that counts its fetches. The count seems to step evenly, until they stop.
  function(memory, scope)
    local used, k = with(scope, 512)
    local fetched, n = with(used, 512)
    local inner, sent = with(fetched, 512)
    local index = chance(0.5) and arithmetic("-", inner[#inner], used[#used]) or term(3, "(%s & 3)", sent)
    local fetch = ("ROLLED for (; %s < %s + 4; %s++) if (%s < %s + 60) { %s %s++; }")
      :format(n, k, n, n, parameter().text, memory.access(fetched[#fetched], scope), sent)
    return ("ROLLED for (int %s = 0, %s = 0, %s = 0; %s < %s + 70; %s++) { %s MARK %s }")
      :format(k, n, sent, k, parameter().text, k, fetch, memory.access(index, scope))
  end,
  -- These may miss their end, or wrap past it. It is then a bad access that stops them.
  function(memory, scope)
    local inner, k = with(scope, 1 << 15)
    return ("ROLLED for (int %s = %s; %s != %s; %s += %d) { %s USE }")
      :format(k, loop_bound(scope), k, loop_bound(scope), k, pick { 1, 1, 2, -1 }, memory.access(inner[#inner], inner))
  end,
  function(memory, scope)
    local inner, k = with(scope, ANY)
    local use = memory.access(arithmetic("-", inner[#inner], WILD), scope)
    return ("ROLLED for (int %s = w; %s <= (int)((U)w + a); %s = (U)%s + %d) { %s USE }")
      :format(k, k, k, k, math.random(3), use)
  end,
  -- A loop with a cap, whose test is joined to one of data. Either may end it first: u[0] is 0.
  function(memory, scope)
    local inner, k = with(scope, 512)
    local last, use = loop_bound(scope), memory.access(inner[#inner], scope)
    local goes_on = ("f < %d"):format(pick { 0, 1, 3, 200, 200, 200 })
    local within = chance(0.4)
    local body = "f += 1.5f; " .. (within and use or "")
    local loop = pick {
      ("while (%s < %s && %s) { %s %s++; }"):format(k, last, goes_on, body, k),
      ("while (!(%s >= %s | !(%s))) { %s %s += 2; }"):format(k, last, goes_on, body, k),
      ("while (%s < %s | f < 9) { %s %s++; }"):format(k, last, body, k),
      ("while (%s & %s > %s & %s) { %s %s--; }"):format(condition(inner, 1), k, last, goes_on, body, k),
      ("do { %s } while (%s && ++%s < %s);"):format(body, goes_on, k, last),
      ("do { %s } while (!(%s) ? false : --%s > %s);"):format(body, goes_on, k, last),
    }
    return ("{ int %s = %s; float f = u[0]; %s %s %s }")
      :format(k, parameter().text, unrolling(), loop, within and "" or use)
  end,
}

function statement(memory, scope, depth)
  if depth == 0 then return access(memory, scope) end
  local function inside(inner) return statement(memory, inner, depth - 1) end
  local kind = pick { 1, 1, 2, 2, 2, 3, 3, 4, 5, 6, 6, 6, 7, 8, 8, 9, 10, 10, 11, 12, 13, 14, 15, 16, 17, 17 }
  return STATEMENTS[kind](memory, scope, inside)
end

local KINDS = { "dense", "dense", "dense", "dense", "dense", "wide", "pitched", "pitched",
  "picked", "dynamic", "shared", "stack" }

-- Gives the source of `count` kernels, and a list of {name, kind, is_fixed, text}.
function kernels.generate(seed, count)
  math.randomseed(seed)
  local list, texts = {}, { PREAMBLE }
  for n = 1, count do
    local kind = pick(KINDS)
    local memory, scope = MEMORIES[kind], { term(16, "y"), term(256, "i"), term(64, "t") }
    if chance(0.4) then scope[2], scope[3] = scope[3], scope[2] end
    local body = statement(memory, scope, pick { 0, 1, 1, 1, 2, 2, 3 })
    texts[n + 1] = KERNEL:format(n, memory.declaration or "", body)
    list[n] = { name = "k" .. n, kind = kind, is_fixed = memory.is_fixed, text = texts[n + 1] }
  end
  return table.concat(texts, "\n"), list
end

return kernels
