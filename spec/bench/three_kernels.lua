-- The three kernels on 1 GiB of random data, against a device-to-device copy, CuPy and PyTorch.
local cuda = require "cudalua"
local harness = require "spec.bench.support.harness"

harness.need_gpu "The three kernels"

local HEIGHT, WIDTH = 32832, 32701
local ROWS, COLUMNS, DROPPED = 16384, 8192, 5001

local noise = cuda.kernel [=[
__global__ void noise(unsigned long long *words, size_t n) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    unsigned long long x = (i + 1) * 0x9e3779b97f4a7c15;
    for (int round = 0; round < 3; round++) x = (x ^ x >> 29) * 0x9e3779b97f4a7c15;
    if (i < n) words[i] = x;
}]=]

local words = cuda.empty(HEIGHT * 4096, "uint64")
noise { threads = words.size }(words, words.size)
local bytes = words:view "uint8"
local dense = bytes[{ { 1, harness.GIB } }]
local pitched = bytes[{ { 1, HEIGHT * WIDTH } }]:reshape { HEIGHT, WIDTH }:copy { pitched = true }

-- The checks are a plain kernel over every byte, which shares nothing with the engine.
local compare = cuda.compile [=[
#define EACH_CELL                                              \
    size_t x = blockIdx.x * (size_t)blockDim.x + threadIdx.x;  \
    for (size_t y = blockIdx.y; y < height && x < width; y += gridDim.y)
typedef const unsigned char *Bytes;
__global__ void negated(Bytes in, Bytes out, size_t pitch, size_t width, size_t height, bool rgba, int *wrong) {
    EACH_CELL if (out[y * pitch + x] != (rgba && x % 4 == 3 ? in[y * pitch + x] : 255 - in[y * pitch + x])) *wrong = 1;
}
__global__ void added(const int *in, const int *out, size_t width, size_t height, int *wrong) {
    EACH_CELL if (unsigned(out[y * width + x]) != in[y * width + x] + 10u) *wrong = 1;
}
__global__ void dropped(const long long *in, const long long *out, size_t width, size_t height, bool across,
                        size_t gone, int *wrong) {
    EACH_CELL if (out[y * width + x] != (across ? in[y * (width + 1) + x + (x >= gone)]
                                                : in[(y + (y >= gone)) * width + x])) *wrong = 1;
}]=]

local function verify(name, width, ...)
  local wrong, arguments = cuda.zeros(1, "int32"), { ... }
  table.insert(arguments, wrong)
  compare:kernel(name) { threads = { width, 64 }, block = 256, allow = { "shape" } }(table.unpack(arguments))
  assert(wrong[1] == 0, name .. " gave a wrong result")
end

local function negation(name, image, rgba)
  local width = image.size // #image
  return name, image, function() return cuda.negate(image) end, function(out)
    verify("negated", width, image, out, image.pitch, width, #image, rgba)
  end
end

local function dropping(name, matrix)
  return name, matrix, function() return cuda.drop_row(matrix, DROPPED) end, function(out)
    local across = matrix.order == "column"
    local width, height = across and ROWS - 1 or COLUMNS, across and COLUMNS or ROWS - 1
    verify("dropped", width, matrix:view "int64", out:view "int64", width, height, across, DROPPED - 1)
  end
end

local numbers = dense:view("int32", { 16384, 16384 })
local cases = {
  { 0.95, negation("negate uint8", dense:reshape { 32768, 32768 }, false) },
  { 0.95, "add constant int32", numbers, function() return cuda.add_constant(numbers, 10) end, function(out)
    verify("added", 16384, numbers, out, 16384, 16384)
  end },
  { 0.95, dropping("drop row float64, row order", dense:view("float64", { ROWS, COLUMNS })) },
  { 0.90, negation("negate uint8, pitched", pitched, false) },
  { 0.90, negation("negate RGBA", dense:reshape { 16384, 16384, 4 }, true) },
  { 0.90, dropping("drop row float64, column order", dense:view("float64", { COLUMNS, ROWS }):transpose()) },
}

local PLAN = { clock = "device", calls = 15, turns = 5 }
local target = cuda.empty(dense.shape, "uint8")
local copy = harness.side("copy", PLAN, function() cuda.memcpy(target, dense) end)
local peers <close> = harness.peers(arg[1] ~= "alone" and "three_kernels")
local rows, copy_rates = {}, {}
for i, case in ipairs(cases) do
  local goal, name, input, run, check = table.unpack(case)
  local out = run()
  check(out)
  local gigabytes = 2 * math.min(input.nbytes, out.nbytes) / 1e9
  out:free()
  local times = peers:compare(name, PLAN, run, copy)
  local function rate(seconds) return harness.ratio(gigabytes, seconds, "%.0f") end
  copy_rates[i] = 2 * dense.nbytes / 1e9 / times.copy
  rows[i] = {
    name, rate(times.cudalua), harness.ratio(gigabytes / times.cudalua, copy_rates[i]), ("%.2f"):format(goal),
    rate(times.CuPy), rate(times.PyTorch), harness.ratio(harness.fastest_peer(times), times.cudalua),
  }
end
table.insert(rows, 1, { "device-to-device copy", ("%.0f"):format(harness.median(copy_rates)), "", "", "", "", "" })
harness.print_table("The three kernels, in GB/s read and written",
  { "Work", "cudalua", "x copy", "Target", "CuPy", "PyTorch", "x faster peer (target 0.98)" }, rows)
