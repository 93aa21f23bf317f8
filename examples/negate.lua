-- Makes the negative of a photo:  lua5.4 examples/negate.lua [photo [output]]
local cuda = require "cudalua"

local photo, output = arg[1], arg[2] or "negative.png"

-- With no photo, a ramp from black to white: a row of values, stretched over 16 rows.
local image = photo and cuda.load(photo) or cuda.zeros({ 16, 64 }, "uint8") + cuda.range(0, 255, 4, "uint8")

local negative = cuda.negate(image)
cuda.show(negative)
print(cuda.negate(negative):equals(image)) --> true

if photo then
  cuda.save(output, negative)
  print("saved " .. output)
end
