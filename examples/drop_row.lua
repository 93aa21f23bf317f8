-- Drops a row of a matrix, with the built-in and then with the plain kernel launched by hand.
local cuda = require "cudalua"

local rows, columns = 4, 3
local matrix = cuda.range(1, rows * columns, "float64"):reshape { rows, columns }:copy { order = "column" }
print(matrix)

local rest = cuda.drop_row(matrix, 2)
print(rest)
print(rest[2][1]) --> 7.0

-- The plain kernel takes column order, puts x along the rows, and counts them from 0 as C does.
local by_hand = cuda.empty({ rows - 1, columns }, { like = matrix })
cuda.kernels.drop_row { threads = { rows, columns } } (matrix, by_hand, rows, columns, 1)
print(by_hand:equals(rest)) --> true
