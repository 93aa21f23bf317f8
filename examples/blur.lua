-- Blurs photos with a Gaussian, and saves each beside its original as NAME-blurred.EXT.
--   lua5.4 examples/blur.lua [--sigma=PIXELS] photos/*.jpg
local cuda = require "cudalua"

-- A Gaussian blur is a blur along the rows and then one along the columns, so one kernel serves for both. Along the
-- line being blurred there are `length` samples, `stride` elements apart. Past an edge, the edge's sample repeats.
local blur_lines = cuda.kernel [[
__global__ void blur_lines(const float *in, float *out, long long n, int length, long long stride,
                           const float *weights, int radius) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int position = i / stride % length;
    float sum = 0;
    for (int offset = -radius; offset <= radius; offset++) {
        int neighbour = min(max(position + offset, 0), length - 1);
        sum += weights[offset + radius] * in[i + (neighbour - position) * stride];
    }
    out[i] = sum;
}]]

local function blur(image, sigma)
  local radius = math.ceil(3 * sigma)
  local bell = cuda.exp((cuda.range(-radius, radius) / sigma) ^ 2 / -2)
  local weights = bell / bell:sum()

  local height, width, channels = image.shape[1], image.shape[2], image.shape[3] or 1
  local samples <close> = image:astype("float32", { order = "row", pitched = false })
  local halfway <close> = cuda.empty(image.shape, { like = samples })
  local launch = blur_lines { threads = image.size }
  launch(samples, halfway, image.size, width, channels, weights, radius)
  launch(halfway, samples, image.size, height, width * channels, weights, radius)
  return samples:round():astype(image.dtype, { saturate = true })
end

local sigma, photos = 2.0, {}
for _, argument in ipairs(arg) do
  local value = argument:match("^%-%-sigma=(.*)")
  if value then sigma = tonumber(value) or 0 else photos[#photos + 1] = argument end
end
if sigma <= 0 then
  io.stderr:write("--sigma needs a number of pixels above 0\n")
  os.exit(2)
end

if #photos == 0 then
  local square = cuda.zeros({ 24, 40 }, "uint8")
  square[{ { 7, 18 }, { 11, 30 } }] = 255
  cuda.show(square)
  cuda.show(blur(square, sigma))
  print("To blur photos, name them: lua5.4 examples/blur.lua photos/*.jpg")
end

-- One bad file does not stop the others.
local failures = 0
for _, path in ipairs(photos) do
  local output = path:gsub("%.?[^./]*$", "-blurred%0", 1)
  local saved, message = pcall(function() cuda.save(output, blur(cuda.load(path), sigma)) end)
  if saved then
    print(path .. " -> " .. output)
  else
    io.stderr:write(message, "\n")
    failures = failures + 1
  end
end
if failures > 0 then os.exit(1) end
