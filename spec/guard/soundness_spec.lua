-- A wrong proof takes the checks off a launch that needs them. These specs fail if a step of the prover is unsound.
local cuda = require "cudalua"
local guarded = require "spec.support.guarded"
local internal = require("cudalua.core").internal
local needs = require "spec.support.needs"

if not guarded.is_active then return it("the guard's prover is sound on the cpu", guarded.rerun()) end

-- Each needs one step of the prover to be right. With `right` it is proved; with `wrong` on top of that it is not, and
-- faults. `size` and `start` place v, in elements; there are 256 threads.
local PROBES = {
  { "an int that wraps", "int i = (unsigned)t + a; if (i >= b) out[t] = v[t]; else out[t] = v[-1];",
    right = { a = 0x7fffff00 }, wrong = { a = 0x7fffff80 } },
  { "the inductive step", '_Pragma("unroll 1") for (int k = b; k != a; k++) out[t] += v[k];',
    right = { size = 10, a = 8, b = 5 }, wrong = { a = 3 } },
  { "a negative remainder", "out[t] = v[(t - b) % a];", right = { a = 256 }, wrong = { b = 1 } },
  { "an unsigned maximum", "out[t] = v[(int)max((unsigned)(t - b), (unsigned)a)];", right = {}, wrong = { b = 1 } },
  { "equality modulo 2^32", "if ((unsigned)t * a == b) out[t] = v[t];",
    right = { size = 1, a = 1 }, wrong = { a = 1 << 28 } },
  { "either of two conditions", "if (t < a || t > b) out[t] = v[t];",
    right = { size = 10, a = 10, b = 255 }, wrong = { b = 200 } },
  { "either of them, in the other order", "if (t > b || t < a) out[t] = v[t];",
    right = { size = 10, a = 10, b = 255 }, wrong = { b = 200 } },
  { "not both of two conditions", "if (t >= a && t <= b) return; out[t] = v[t];",
    right = { size = 10, a = 10, b = 255 }, wrong = { b = 200 } },
  { "the facts after a join", "if (t >= a) out[t] = v[0]; __syncthreads(); out[t] += v[t];",
    right = { a = 10 }, wrong = { size = 10 } },
  { "the facts after a join, from its other arm", "if (t < a) out[t] = v[0]; __syncthreads(); out[t] += v[t];",
    right = { a = 10 }, wrong = { size = 10 } },
  { "the size of dynamic shared memory",
    "extern __shared__ int s[]; s[t] = v[0]; __syncthreads(); out[t] = s[255 - t];",
    right = { shared = 1024 }, wrong = { shared = 1020 } },
  { "the iterations left over from unrolling", "for (int k = t; k <= b; k += a) out[t] += v[k];",
    right = { size = 1000, a = 96, b = 999 }, wrong = { b = 1000 } },
  { "both cases of a minimum", "for (int k = t * a; k < min(t * a + a, b); k++) out[t] += v[k];",
    right = { size = 1000, a = 7, b = 1000 }, wrong = { b = 1001 } },
  { "a maximum that bounds its sources", "if (max(t % 16, t / 16) < a) out[t] = v[t / 16 * b + t % 16];",
    right = { size = 100, a = 10, b = 10 }, wrong = { size = 99 } },
  { "a flipped bit", "out[t] = v[(t & 16) ^ a];", right = { size = 17, a = 16 }, wrong = { a = 17 } },
  { "a swizzle", "out[t] = v[t ^ t / a];", right = { a = 32 }, wrong = { size = 255 } },
  { "a quotient that was bounded on another path",
    "if (t < a) out[t] = v[t / 7]; __syncthreads(); out[t] += v[t / (7 + b)];",
    right = { size = 37, a = 70 }, wrong = { size = 10 } },
  { "a generic address of shared memory",
    [[__shared__ int s[256]; s[t] = v[0]; __syncthreads();
      asm("ld.u32 %0, [%1];" : "=r"(out[t]) : "l"(s + t + a) : "memory");]], right = {}, wrong = { a = 1 } },
  { "a shared array that is read in fours",
    "__shared__ int s[256]; s[t] = v[0]; __syncthreads(); int4 q = ((int4 *)s)[t / 4 + a]; out[t] = q.x + q.w;",
    right = {}, wrong = { a = 1 } },
  { "the size of an asynchronous copy", capability = 80,
    [[__shared__ int4 s[256]; unsigned to = __cvta_generic_to_shared(s + t);
      asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2; cp.async.wait_all;"
        :: "r"(to), "l"(v + 4 * t), "r"(t < a ? b : 0) : "memory");
      out[t] = s[t].x;]], right = { size = 38, a = 10, b = 8 }, wrong = { b = 9 } },
  { "an mbarrier, which keeps its check", capability = 80,
    [[__shared__ long long gates[256]; _Pragma("unroll 1") for (int k = 0; k < b; k++) out[t] += v[k];
      asm volatile("mbarrier.init.shared.b64 [%0], 1;"
        :: "r"((unsigned)__cvta_generic_to_shared(gates + t + a)) : "memory");]],
    right = { b = 2 }, wrong = { a = 1 } },
  { "the stride of a matrix", capability = 70,
    [[unsigned x[8]; asm("wmma.load.a.sync.aligned.row.m16n16k16.f16 {%0, %1, %2, %3, %4, %5, %6, %7}, [%8], %9;"
        : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3]), "=r"(x[4]), "=r"(x[5]), "=r"(x[6]), "=r"(x[7])
        : "l"(v), "r"(a)); out[t] = x[0];]], right = { size = 128, a = 16 }, wrong = { a = 24 } },
  { "the end of a row", "if (t <= b) out[t] = v[blockIdx.x * a + t];",
    right = { rows = 3, size = 100, grid = 2, a = 128, b = 99 }, wrong = { b = 100 } },
  { "a counter that wraps within a loop",
    'int n = b; _Pragma("unroll 1") for (int k = 0; k < a; k++) out[t] += v[n], n = (signed char)(n + 1);',
    right = { a = 100 }, wrong = { b = 100 } },
  { "a variable that steps unevenly in a long loop",
    'int n = 0; _Pragma("unroll 1") for (int k = 0; k < a; k++) out[t] += v[n], n += k;',
    right = { a = 20 }, wrong = { a = 100 } },
  { "a negative divisor", "out[t] = v[t / (t + 1 - b)];", right = {}, wrong = { b = 300 } },
  { "a product of mixed signs", "out[t] = v[t * ((t & 3) - b)];", right = { size = 766 }, wrong = { b = 1 } },
  { "an unsigned shift of a negative number", "out[t] = v[((unsigned)(t - b) >> 2) + 1];",
    right = {}, wrong = { b = 1 } },
  { "a shift that rounds down", "out[t] = v[(t - b) >> 1];", right = {}, wrong = { b = 1 } },
  { "an or that exceeds both operands", "out[t] = v[((t & 3) + 2) | b];",
    right = { size = 8, b = 2 }, wrong = { size = 6 } },
  { "an or that only one arm of a branch made",
    [[int x = 4 * (t & 3) - a, y = t / 4 & 15, r;
      asm volatile("{ .reg .pred p; setp.lt.s32 p, %2, 4; @p bra LOW; add.s32 %0, %1, %2; bra JOIN;"
        "LOW: or.b32 %0, %1, %2; JOIN: }" : "=r"(r) : "r"(x), "r"(y));
      if (r >= 0) out[t] = v[x];]], right = {}, wrong = { a = 8 } },
  { "an int that wraps before it is widened", "out[t] = v[(long long)(int)((unsigned)t + a) - b];",
    right = { a = 0x7fffff00, b = 0x7fffff00 }, wrong = { a = 0x7fffff80, b = 0x7fffff80 } },
  { "which of two arrays a thread picks", "out[t] = (t < a ? v : out)[t];",
    right = { size = 10, a = 10 }, wrong = { a = 11 } },
  { "which of them, in the other order", "out[t] = (t >= a ? out : v)[t];",
    right = { size = 10, a = 10 }, wrong = { a = 11 } },
  { "negative numbers that are compared as unsigned", "if ((unsigned)(t - b) < -a) out[t] = v[t];",
    right = { size = 100, a = 200, b = 300 }, wrong = { b = 200, a = 100 } },
  { "a loop that ends on a quotient", '_Pragma("unroll 1") for (int k = t; k / b < a; k += 3) out[t] += v[k];',
    right = { size = 700, a = 100, b = 7 }, wrong = { size = 699 } },
  { "how far a pipeline fetches ahead",
    [[_Pragma("unroll 1") for (int use = 0, fetch = 0; use < a; use++) {
        _Pragma("unroll 1") for (; fetch < use + b; fetch++) out[t] += v[fetch];
        __syncthreads(); }]], right = { size = 103, a = 100, b = 4 }, wrong = { size = 102 } },
  { "a pipeline that runs further ahead later on",
    [[_Pragma("unroll 1") for (int use = 0, fetch = 0; use < a; use++) {
        _Pragma("unroll 1") for (; fetch < use + (use < b ? 4 : 8); fetch++) out[t] += v[fetch];
        __syncthreads(); }]], right = { size = 103, a = 100, b = 100 }, wrong = { b = 50 } },
  { "a pipeline's variable that starts at one of two values",
    [[_Pragma("unroll 1") for (int use = 0, fetch = 0, skip = t >> 7; use < a; use++, skip += 2) {
        _Pragma("unroll 1") for (; fetch < use + b; fetch++) out[t] += v[fetch + skip];
        __syncthreads(); }]], right = { size = 302, a = 100, b = 4 }, wrong = { size = 301 } },
  { "a pipeline's counter that stops before the end", proved_below = 100,
    [[int sent = 0; _Pragma("unroll 1") for (int use = 0, fetch = 0; use < a; use++) {
        _Pragma("unroll 1") for (; fetch < use + 4; fetch++) if (fetch < a) out[t] += v[fetch], sent++;
        __syncthreads(); if (b) out[t] += v[use + 4 - sent - 1]; else out[t] += v[sent & 1]; }]],
    right = { size = 100, a = 100 }, wrong = { b = 1 } },
  { "a step that changes late in a pipeline", proved_below = 100,
    [[int sent = 0; _Pragma("unroll 1") for (int use = 0, fetch = 0; use < a; use++) {
        _Pragma("unroll 1") for (; fetch < use + 4; fetch++) if (fetch < b) out[t] += v[fetch], sent++;
        __syncthreads(); out[t] += v[sent - use]; }]], right = { size = 103, a = 100, b = 103 }, wrong = { b = 50 } },
  { "the last turn of a loop that is long enough to poll",
    [[_Pragma("unroll 1") for (int k = a; k > 0; k--) { if (v[k >> 22] == 0) break; out[t] = k; __syncthreads(); }]],
    right = { a = (1 << 30) - 1 }, wrong = { a = 1 << 30 } },
  { "a loop inside one that is long enough to poll",
    [[_Pragma("unroll 1") for (int k = 0; k < a; k++) {
        _Pragma("unroll 1") for (int n = 0; n < b; n++) out[t] += v[n];
        if (out[t] == 0) break; __syncthreads(); }]], right = { size = 10, a = 1 << 30, b = 10 }, wrong = { b = 11 } },
  { "the cap of a loop that data may end",
    [[int k = 0; float x = v[0]; _Pragma("unroll 1") while (k < a && x < 4) x *= x, k++; out[t] = v[k];]],
    right = { size = 101, a = 100 }, wrong = { a = 101 } },
  { "such a cap, in a test that leaves when either part is true",
    [[int k = 0; float x = v[0];
      _Pragma("unroll 1") for (;; k++, x *= x) { if (k >= a | x > 4) break; out[t] += v[k]; }]],
    right = { size = 100, a = 100 }, wrong = { a = 101 } },
  { "such a cap, counted down to 0",
    [[int k = a; float x = v[0]; _Pragma("unroll 1") while (k-- && x < 4) x *= x; out[t] = v[k + b];]],
    right = { a = 100, b = 1 }, wrong = { b = 0 } },
  { "a counter that steps only if data let the loop go on",
    [[int k = 0; float x = v[0]; _Pragma("unroll 1") do x *= x; while (x < 4 && ++k < a); out[t] = v[k];]],
    right = { size = 101, a = 100 }, wrong = { a = 101 } },
  { "that counter, when data end the loop before it has stepped",
    [[int k = 0; float x = v[0] + 3; _Pragma("unroll 1") do x *= x; while (x < 4 && ++k < a); out[t] = v[k - b];]],
    right = { a = 100 }, wrong = { b = 1 } },
  { "a cap that data can overrule, which is none",
    [[int k = 0; float x = v[0]; _Pragma("unroll 1") while (k < 5 | x < 20) x++, k++;
      _Pragma("unroll 1") for (int n = 0; n < a; n++) out[t] += v[n] + v[k];]],
    right = { size = 21, a = 2 }, wrong = { size = 20 } },
  { "a test beside the data's that never changes, and so is no cap",
    [[int k = 0; float x = v[0]; _Pragma("unroll 1") do x++, k++; while (t < b & x < 20);
      _Pragma("unroll 1") for (int n = 0; n < a; n++) out[t] += v[n] + v[k];]],
    right = { size = 21, a = 2, b = 9 }, wrong = { size = 20 } },
  { "a product that only unrolling can bound",
    '_Pragma("unroll 1") for (int k = 0; k < a; k++) out[t] += v[k * (15 - k)];',
    right = { size = 57, a = 16 }, wrong = { size = 56 } },
  { "the bits above a wide mask", "out[t] = v[(t + a & 0x1fffff80) + b];",
    right = { size = 129 }, wrong = { a = 1 << 29, b = -(1 << 29) } },
  { "bounds that were shown on another path",
    "if (t < a) out[t] = v[t] + v[t + 1]; __syncthreads(); if (b) out[t] += v[t + 2];",
    right = { size = 20, a = 10 }, wrong = { b = 1 } },
  { "bounds that were shown for another constant", "out[t] = v[t] + v[t + 1] + v[t + 2] + v[t + a];",
    right = { size = 259, a = 3 }, wrong = { a = 4 } },
}

local function array_for(options)
  if options.rows then return cuda.pitched({ options.rows, options.size }, "int32") end
  return guarded.ints(options.size + 64)[{ { 33, options.size + 32 } }]
end

local function launch(kernel, ...)
  local options = { size = 256, a = 0, b = 0, grid = 1 }
  for _, changes in ipairs { ... } do
    for key, value in pairs(changes) do options[key] = value end
  end
  local before = internal.proved_launches()
  kernel { grid = options.grid, block = 256, shared = options.shared, allow = { "shape" } }(
    array_for(options), guarded.ints(256), options.a, options.b)
  return internal.proved_launches() > before
end

describe("the prover passes a right launch, and not the wrong one beside it, that turns on", function()
  local module

  lazy_setup(function()
    local texts = {}
    for n, probe in ipairs(PROBES) do
      texts[n] = ("__global__ void k%d(const int *v, int *out, int a, int b) {\n#if __CUDA_ARCH__ >= %d0\n"
        .. "int t = threadIdx.x; %s\n#endif\n}"):format(n, probe.capability or 50, probe[2])
    end
    module = cuda.compile(table.concat(texts, "\n"))
    internal.prove_at_once(true)
  end)

  lazy_teardown(function() internal.prove_at_once(false) end)

  for n, probe in ipairs(PROBES) do
    it(probe[1], function()
      needs(pending, { capability = probe.capability })
      local kernel = module:kernel("k" .. n)
      -- From compute capability 10.0, the compiler gives some pipelines a shape that the prover does not follow.
      local may_fail = tonumber(module.ptx:match "%.target sm_(%d+)") >= (probe.proved_below or math.huge)
      assert.is_true(launch(kernel, probe.right) or may_fail, "the right launch was not proved")
      guarded.raises({ "bounds error" }, launch, kernel, probe.right, probe.wrong)
    end)
  end
end)

describe("generated kernels", function()
  it("end as they do on the plain cpu, and most right launches are proved", function()
    local tally = require("spec.fuzz.proofs.compare").compare(1, 120, 6)
    assert.is_true(tally.faulted > tally.right / 4, tally.faulted .. " faulted")
    assert.is_true(tally.proved > tally.right / 2, tally.proved .. " of " .. tally.right)
    for _, kind in ipairs { "dense", "wide", "pitched", "picked", "dynamic", "shared", "stack" } do
      assert.is_true(tally.proved_by_kind[kind] > 20, kind)
    end
  end)
end)
