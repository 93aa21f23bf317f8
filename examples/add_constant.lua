-- Adds a constant to every element, with the built-in and then with the plain kernel launched by hand.
local cuda = require "cudalua"

local values = cuda.range(0, 99)
local raised = cuda.add_constant(values, 10)
print(raised[1], raised[100]) --> 10  109

-- The plain kernel works in place. Its text is in cuda.kernels.add_constant.source.
cuda.kernels.add_constant { threads = values.size } (values, values.size, 10)
print(values:equals(raised)) --> true

-- Integers wrap unless they are told to saturate, which is what brightening a picture needs.
local pixels = cuda.array({ 0, 100, 250 }, "uint8")
print(pixels:add_constant(10)[3]) --> 4
print(pixels:add_constant(10, { saturate = true })[3]) --> 255
