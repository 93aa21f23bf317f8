---@meta

---@class cudalua
local cuda = {}

---@class cudalua.Array
local array = {}

---@alias cudalua.Operand cudalua.Array|cudalua.Scalar

---# The three kernels
---Each takes any element type, order, pitch or view, and gives a new array with the same layout, or fills `opts.out`.

---Options of `negate`.
---@class cudalua.NegateOptions
---@field max? number 255 for uint8, 65535 for uint16 and 1 for floating types; required for the others
---@field alpha? boolean `false` negates the last of 2 or 4 channels too
---@field out? cudalua.Array where to write the result, which may be the input

---Gives the negative of an image, `max - v`. The last of 2 or 4 channels is alpha, and is kept.
---@param image cudalua.Array
---@param opts? cudalua.NegateOptions
---@return cudalua.Array
function cuda.negate(image, opts) end
array.negate = cuda.negate

---Options of `add_constant`.
---@class cudalua.AddOptions
---@field saturate? boolean clamp integers to their range instead of wrapping
---@field out? cudalua.Array where to write the result, which may be the input

---Adds a number to every element, in the array's type. For an integer type it must be whole, and it may be negative for
---an unsigned one.
---@param a cudalua.Array
---@param constant number
---@param opts? cudalua.AddOptions
---@return cudalua.Array
function cuda.add_constant(a, constant, opts) end
array.add_constant = cuda.add_constant

---Options of `drop_row`.
---@class cudalua.DropOptions
---@field out? cudalua.Array where to write the result

---Gives an array without one of its rows.
---@param a cudalua.Array
---@param row integer counted from 1
---@param opts? cudalua.DropOptions
---@return cudalua.Array
function cuda.drop_row(a, row, opts) end
array.drop_row = cuda.drop_row

---@class cudalua
---@field kernels cudalua.PlainKernels The same three jobs as plain kernels, to launch by hand and to copy from.

---Print one for its signature, and its `source` for the text.
---@class cudalua.PlainKernels
---@field negate cudalua.Kernel `(in, in_pitch, out, out_pitch, width, height)`, on uint8
---@field add_constant cudalua.Kernel `(values, n, amount)`, on int32
---@field drop_row cudalua.Kernel `(in, out, rows, columns, row)`, on float64 in column order; x is the row, from 0

---# Arithmetic
---The operators `+ - * / // % ^ & | ~ << >>`, and unary `-` and `~`, work element by element on arrays and numbers (an
---`Operand` is either). Shapes are matched from the last dimension, and a length of 1 stretches to fit, as in NumPy.
---The result has the layout of the first array.
---
---- Integers wrap. `//` and `%` round down as in Lua, and an integer divisor of zero is an `arithmetic` error.
---  Shifts are Lua's too, within the type's width: zeros come in at either end, also for a signed type.
---- Of two element types, floating beats integer and integer beats bool; within a kind, the wider wins. Signed with
---  unsigned gives the signed type that holds both, and so uint64 raises. float16 with bfloat16 gives float32.
---- A Lua number takes the array's type, and must fit it. But a Lua float with an integer array gives float32, and so
---  do `/` and `^` on integers. A Lua integer with a bool array gives int32.
---- On bool arrays, `& | ~` are and, or, and exclusive or; unary `~` is not. To add two, convert one with `astype`.
---- `==` tells whether two values are the same object, and `<` and `<=` raise: use `equals` or `mask`.

---Compares element by element, and gives a bool array. Integers are compared exactly with any other type.
---```lua
---print(cuda.range(1, 10):mask(">", 7):sum())  --> 3
---```
---@param comparison "<"|"<="|">"|">="|"=="|"~="
---@param other cudalua.Operand
---@return cudalua.Array
function array:mask(comparison, other) end

---Takes `x` where the mask is true, and `y` elsewhere.
---@param mask cudalua.Array
---@param x cudalua.Operand
---@param y cudalua.Operand
---@return cudalua.Array
function cuda.where(mask, x, y) end
array.where = cuda.where

---Options of `map`.
---@class cudalua.MapOptions
---@field dtype? cudalua.Dtype the element type of the result
---@field out? cudalua.Array where to write the result

---Computes a CUDA C expression for every element, in one kernel with no temporary arrays. Other numbers do not compile
---it again.
---
---The expression is C, not Lua: `x / 2` truncates for an integer `x`, `^` is exclusive or, `0.5` is a double (`0.5f` is
---quicker), and nothing checks an integer divisor. The result has the arrays' common type, or float32 where that is an
---integer type and the expression is floating. It takes up to 16 operands.
---```lua
---print(cuda.map("k * x * x", {x = cuda.range(1, 4), k = 10})[3])  --> 90
---```
---@param expression string
---@param operands table<string, cudalua.Operand> the value of each name in the expression
---@param opts? cudalua.MapOptions
---@return cudalua.Array
function cuda.map(expression, operands, opts) end

---Gives the absolute value of each element.
---@param a cudalua.Array
---@return cudalua.Array
function cuda.abs(a) end
array.abs = cuda.abs

---Gives the square root of each element.
---@param a cudalua.Array
---@return cudalua.Array
function cuda.sqrt(a) end
array.sqrt = cuda.sqrt

---Gives e to the power of each element.
---@param a cudalua.Array
---@return cudalua.Array
function cuda.exp(a) end
array.exp = cuda.exp

---Gives the natural logarithm of each element.
---@param a cudalua.Array
---@return cudalua.Array
function cuda.log(a) end
array.log = cuda.log

---Gives the sine of each element, taken in radians.
---@param a cudalua.Array
---@return cudalua.Array
function cuda.sin(a) end
array.sin = cuda.sin

---Gives the cosine of each element, taken in radians.
---@param a cudalua.Array
---@return cudalua.Array
function cuda.cos(a) end
array.cos = cuda.cos

---Gives the tangent of each element, taken in radians.
---@param a cudalua.Array
---@return cudalua.Array
function cuda.tan(a) end
array.tan = cuda.tan

---Gives the hyperbolic tangent of each element.
---@param a cudalua.Array
---@return cudalua.Array
function cuda.tanh(a) end
array.tanh = cuda.tanh

---Rounds each element down.
---@param a cudalua.Array
---@return cudalua.Array
function cuda.floor(a) end
array.floor = cuda.floor

---Rounds each element up.
---@param a cudalua.Array
---@return cudalua.Array
function cuda.ceil(a) end
array.ceil = cuda.ceil

---Rounds each element to the nearest whole number, and a half to the even one.
---@param a cudalua.Array
---@return cudalua.Array
function cuda.round(a) end
array.round = cuda.round

---Gives a bool array that is true where an element is NaN.
---@param a cudalua.Array
---@return cudalua.Array
function cuda.isnan(a) end
array.isnan = cuda.isnan

---Limits each element to a range.
---@param a cudalua.Array
---@param least cudalua.Operand
---@param most cudalua.Operand
---@return cudalua.Array
function cuda.clamp(a, least, most) end
array.clamp = cuda.clamp

---Gives the lesser of each pair of elements.
---@param a cudalua.Operand
---@param b cudalua.Operand
---@return cudalua.Array
function cuda.minimum(a, b) end
array.minimum = cuda.minimum

---Gives the greater of each pair of elements.
---@param a cudalua.Operand
---@param b cudalua.Operand
---@return cudalua.Array
function cuda.maximum(a, b) end
array.maximum = cuda.maximum

---Picks rows, or slices along another dimension, in the order given. The shape of the indices takes the place of
---that dimension, so `palette:take(labels)` colours an image.
---@param indices integer[]|cudalua.Array counted from 1
---@param dim? integer 1 by default
---@return cudalua.Array
function array:take(indices, dim) end

---Joins arrays along a dimension. They must agree in the others. Element types are promoted as for `+`.
---@param arrays cudalua.Array[]
---@param dim? integer 1 by default
---@return cudalua.Array
function cuda.concat(arrays, dim) end

---# Reductions
---With no argument, a reduction covers the whole array and gives a Lua value. With a dimension, it gives an array in
---which that dimension has length 1, so that `a - a:mean(2)` centres each row.
---
---Floats add and multiply in float64. A Lua value keeps those digits; an array is rounded to the input's type, or for
---the `mean` and `norm` of integers to float32.

---Adds the elements. Integers add in 64 bits, and a floating sum is the same on every run.
---@return number
---@overload fun(self: cudalua.Array, dim: integer): cudalua.Array
function array:sum() end

---Multiplies the elements.
---@return number
---@overload fun(self: cudalua.Array, dim: integer): cudalua.Array
function array:prod() end

---Gives the average of the elements. An empty array raises.
---@return number
---@overload fun(self: cudalua.Array, dim: integer): cudalua.Array
function array:mean() end

---Gives the least element, or NaN if there is one. An empty array raises.
---@return number
---@overload fun(self: cudalua.Array, dim: integer): cudalua.Array
function array:min() end

---Gives the greatest element, or NaN if there is one. An empty array raises.
---@return number
---@overload fun(self: cudalua.Array, dim: integer): cudalua.Array
function array:max() end

---Gives the position of the least element, counted from 1 in row order: the first of equals, or the first NaN.
---@return integer
---@overload fun(self: cudalua.Array, dim: integer): cudalua.Array
function array:argmin() end

---Gives the position of the greatest element, counted from 1 in row order: the first of equals, or the first NaN.
---@return integer
---@overload fun(self: cudalua.Array, dim: integer): cudalua.Array
function array:argmax() end

---Gives the square root of the sum of the squares.
---@return number
---@overload fun(self: cudalua.Array, dim: integer): cudalua.Array
function array:norm() end

---Tells whether some element is true, or not zero.
---@return boolean
---@overload fun(self: cudalua.Array, dim: integer): cudalua.Array
function array:any() end

---Tells whether every element is true, or not zero.
---@return boolean
---@overload fun(self: cudalua.Array, dim: integer): cudalua.Array
function array:all() end
