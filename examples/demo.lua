-- What `make demo` runs: the three kernels, on a photo or on a picture drawn here.
--   lua5.4 examples/demo.lua [photo [output]]
local cuda = require "cudalua"

local photo = arg[1] ~= "" and arg[1] or nil
local output = arg[2] or "negative.png"

local function draw_mandelbrot(height, width)
  local mandelbrot = cuda.kernel [[
__global__ void mandelbrot(uchar3 *pixels, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;

    const int most_steps = 32;
    float scale = 2.4f / height, c_re = (x - 0.68f * width) * scale, c_im = (y - 0.5f * height) * scale;
    float re = 0, im = 0;
    int steps = 0;
    for (; steps < most_steps && re * re + im * im < 4; steps++) {
        float next_re = re * re - im * im + c_re;
        im = 2 * re * im + c_im;
        re = next_re;
    }
    float glow = steps < most_steps ? (float)steps / most_steps : 0;
    pixels[y * width + x] = make_uchar3(255 * glow, 255 * glow * glow, 255 * sqrtf(glow) * (1 - glow));
}]]
  local pixels = cuda.empty({ height, width, 3 }, "uint8")
  mandelbrot { threads = { width, height } } (pixels, width, height)
  return pixels
end

print(("cudalua %s on %s (%s)"):format(cuda.version, cuda.device().id, cuda.device().name))

print("\n== negate " .. (photo or "the Mandelbrot set"))
local negative = cuda.negate(photo and cuda.load(photo) or draw_mandelbrot(240, 320))
cuda.show(negative)
cuda.save(output, negative)
print("saved " .. output)

print("\n== add 10")
local values = cuda.range(0, 9)
print(values)
print(cuda.add_constant(values, 10))

print("\n== drop row 2")
local matrix = cuda.range(1, 12, "float64"):reshape { 4, 3 }
print(matrix)
print(cuda.drop_row(matrix, 2))
