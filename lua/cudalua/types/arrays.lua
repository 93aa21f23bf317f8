---@meta

---@class cudalua
local cuda = {}

---@alias cudalua.IntegerDtype "int8"|"int16"|"int32"|"int64"|"uint8"|"uint16"|"uint32"|"uint64"
---@alias cudalua.FloatDtype "float16"|"bfloat16"|"float32"|"float64"
---@alias cudalua.Dtype "bool"|cudalua.IntegerDtype|cudalua.FloatDtype|"complex64"|"complex128"|"byte"
---@alias cudalua.Shape integer|integer[]
---@alias cudalua.Scalar number|boolean|cudalua.Complex

---# Making arrays
---The element types (`Dtype`) are `bool`, `int8`, `int16`, `int32`, `int64`, `uint8`, `uint16`, `uint32`, `uint64`,
---`float16`, `bfloat16`, `float32`, `float64`, `complex64`, `complex128`, and `byte` for untyped memory. A `Scalar` is
---a Lua number, a boolean or a `Complex`. An element type alone may stand for the options: `cuda.zeros(4, "uint8")`.

---The type, place and layout of a new array.
---@class cudalua.ArrayOptions
---@field dtype? cudalua.Dtype the element type
---@field device? string|cudalua.Device the current one by default
---@field order? "row"|"column" `"row"`, the default, keeps each row together in memory
---@field pitched? boolean pad each row (each column, in column order) to an aligned pitch
---@field pinned? boolean host memory that is page-locked where there is a GPU, for faster copies
---@field like? cudalua.Array an array whose type, device and layout are the defaults

---Makes an array from a nested table. By default it is int32 if all the values are integers, bool if they are
---booleans, complex64 if one is complex, and float32 otherwise. A ragged row, a hole or a value that does not fit is
---an error with its position.
---```lua
---print(cuda.array{{1, 2}, {3, 4}}[2][1])  --> 3
---```
---@param values table
---@param opts? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.array(values, opts) end

---Makes an array of zeros, float32 by default.
---@param shape cudalua.Shape
---@param opts? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.zeros(shape, opts) end

---Makes an array of ones, float32 by default.
---@param shape cudalua.Shape
---@param opts? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.ones(shape, opts) end

---Makes an array and writes nothing to it, float32 by default. On `cpu`, using an element before it is written is an
---`uninitialized` error.
---@param shape cudalua.Shape
---@param opts? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.empty(shape, opts) end

---Makes an array with one value throughout, float32 by default.
---@param shape cudalua.Shape
---@param value cudalua.Scalar
---@param opts? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.full(shape, value, opts) end

---Makes a list of the values that `for v = first, last, step` takes.
---```lua
---print(cuda.range(10, 1, -3)[4])  --> 1
---```
---@param first number
---@param last number
---@param step? number 1 by default
---@param opts? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
---@overload fun(first: number, last: number, opts: cudalua.Dtype|cudalua.ArrayOptions): cudalua.Array
function cuda.range(first, last, step, opts) end

---Makes `count` evenly spaced values, of which the first and the last are those given; float32 by default. An integer
---type rounds them down.
---@param first number
---@param last number
---@param count integer
---@param opts? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.linspace(first, last, count, opts) end

---Makes a matrix with ones on its diagonal and zeros elsewhere, float32 by default.
---@param size cudalua.Shape `n` for a square, or `{rows, columns}`
---@param opts? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.eye(size, opts) end

---Makes an array of zeros whose rows are padded to an aligned `pitch`. It needs two dimensions or more. A row of a
---`{height, width, 3}` array is `width * 3` elements; in column order, the columns are padded instead.
---@param shape integer[]
---@param opts? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.pitched(shape, opts) end

---Makes zeroed, untyped memory: a `byte` array, which any pointer parameter accepts.
---@param nbytes integer
---@return cudalua.Array
function cuda.buffer(nbytes) end

---Makes an array from a string of packed elements in row order.
---```lua
---print(cuda.frombytes(string.pack("ff", 1.5, 2.5), 2, "float32")[2])  --> 2.5
---```
---@param bytes string
---@param shape cudalua.Shape
---@param opts? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.frombytes(bytes, shape, opts) end

---The options of a new array, and a seed.
---@class cudalua.RandomOptions: cudalua.ArrayOptions
---@field seed? integer the same seed gives the same values, on every device

---Makes an array of uniform random numbers, at least 0 and less than 1.
---@param shape cudalua.Shape
---@param opts? cudalua.Dtype|cudalua.RandomOptions
---@return cudalua.Array
function cuda.random(shape, opts) end

---Makes an array of normal random numbers, with mean 0 and variance 1.
---@param shape cudalua.Shape
---@param opts? cudalua.Dtype|cudalua.RandomOptions
---@return cudalua.Array
function cuda.randn(shape, opts) end

---Makes an array of uniform random integers. Both ends are included, as in `math.random`. By default it is int32, or
---int64 if the ends need that.
---@param shape cudalua.Shape
---@param least integer
---@param most integer
---@param opts? cudalua.Dtype|cudalua.RandomOptions
---@return cudalua.Array
function cuda.randint(shape, least, most, opts) end

---Makes the random calls that follow repeatable: after the same seed they give the same values, on every device. A call
---with a `seed` of its own is not one of them. With no argument, they are unpredictable again.
---@param seed? integer
function cuda.seed(seed) end

---What lies at a pointer.
---@class cudalua.WrapOptions
---@field dtype cudalua.Dtype the element type, which is required
---@field device? string|cudalua.Device where the memory is
---@field order? "row"|"column" `"row"` by default
---@field like? cudalua.Array an array whose type, device and order are the defaults
---@field pitch? integer bytes from one row to the next, if the rows are padded
---@field owner? any a value to keep alive as long as the array

---Makes an array over memory that belongs to the host program. Where CUDA knows the pointer, its device and extent are
---checked. `free` only detaches the array.
---@param pointer lightuserdata
---@param shape cudalua.Shape
---@param opts cudalua.Dtype|cudalua.WrapOptions
---@return cudalua.Array
function cuda.wrap(pointer, shape, opts) end

---Tells whether a value is an array, freed or not.
---@param value any
---@return boolean
function cuda.isarray(value) end

---Tells whether this version has a name, in `cuda` or on arrays. Reading one that it lacks is an error, not nil.
---```lua
---print(cuda.has("sum"), cuda.has("svd"))  --> true false
---```
---@param name string
---@return boolean
function cuda.has(name) end

---# Using arrays
---| Expression | Meaning |
---|---|---|
---| `a[i]`, `a[i][j]`, `a[{i, j}]` | an element as a Lua value, or a view if dimensions remain |
---| `a[{{2, 5}, {}}]` | a view: `{first, last [, step]}` for each dimension, or `{}` for all of it |
---| `a[...] = v` | stores what `fill` takes |
---| `#a`, `ipairs(a)`, `pairs(a)` | the length of the first dimension, and walks along it |
---| `tostring(a)` | the type, layout and values; `...` skips the middle of a large array, `?` was never written |
---| `local a <close> = ...` | frees the array at the end of the block |
---
---An index out of range is an `index` error, and nothing is clamped. Only in a range does -1 mean the last, and
---`{p, p - 1}` is empty. A view shares its array's memory and keeps it alive. Memory that nothing refers to is
---reclaimed by itself.
---
---A multiple assignment stores the values that its views had when it began, so `a[1], b[1] = b[1], a[1]` swaps. Only
---`a[i] = a[j]`, between rows of one array, is refused: see `array:swap`. A variable holds a view and not its
---values, so to move rows round in several statements, take a `:copy()`. A swap that forgets it, and takes a new
---view, is completed if its two stores are adjacent, and warns with up to three other stores between them.

---Elements of one type on one device, in 1 to 8 dimensions.
---@class cudalua.Array
---@field shape integer[] The length of each dimension.
---@field strides integer[] Bytes from one element to the next along each dimension.
---@field ndim integer The number of dimensions.
---@field size integer The number of elements.
---@field itemsize integer Bytes in one element.
---@field nbytes integer Bytes in all the elements, without padding.
---@field dtype cudalua.Dtype The element type.
---@field order "row"|"column" Whether rows or columns lie together in memory.
---@field device cudalua.Device Where the elements are.
---@field pitch integer Bytes from one row to the next (one column, in column order), padded or not.
---@field pointer lightuserdata The address of the first element. Reading it waits for queued work.
---@field [integer|table] any
---@operator len: integer
---@operator unm: cudalua.Array
---@operator bnot: cudalua.Array
---@operator add(cudalua.Operand): cudalua.Array
---@operator sub(cudalua.Operand): cudalua.Array
---@operator mul(cudalua.Operand): cudalua.Array
---@operator div(cudalua.Operand): cudalua.Array
---@operator idiv(cudalua.Operand): cudalua.Array
---@operator mod(cudalua.Operand): cudalua.Array
---@operator pow(cudalua.Operand): cudalua.Array
---@operator band(cudalua.Operand): cudalua.Array
---@operator bor(cudalua.Operand): cudalua.Array
---@operator bxor(cudalua.Operand): cudalua.Array
---@operator shl(cudalua.Operand): cudalua.Array
---@operator shr(cudalua.Operand): cudalua.Array
local array = {}

---Stores a number in every element, or a table or an array. An array broadcasts, and converts if this one's type holds
---every value of its type: int16 goes into float32, and int32 needs `astype`. A table with fewer dimensions is
---repeated.
---@param value cudalua.Scalar|table|cudalua.Array
---@return cudalua.Array self
function array:fill(value) end

---Exchanges two rows, or two slices along another dimension. Lua's `a[i], a[j] = a[j], a[i]` would lose one, as rows
---are views, and so it raises.
---@param a cudalua.Array
---@param i integer
---@param j integer
---@param dim? integer 1 by default
---@return cudalua.Array self
function cuda.swap(a, i, j, dim) end
array.swap = cuda.swap

---Gives the elements as a nested table.
---@return table
function array:totable() end

---Gives the elements packed in a string, in row order whatever the layout.
---@return string
function array:tobytes() end

---Gives a view of the same bytes as another element type. Nothing is converted, and arithmetic counts on a bool's byte
---being 0 or 1: to test for nonzero, use `:mask("~=", 0)`.
---@param a cudalua.Array
---@param dtype cudalua.Dtype
---@param shape? cudalua.Shape
---@return cudalua.Array
function cuda.view(a, dtype, shape) end
array.view = cuda.view

---Makes a copy, in the same order and pitched if this array is, unless the options say otherwise. Another element
---type converts as `astype` does.
---@param a cudalua.Array
---@param opts? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.copy(a, opts) end
array.copy = cuda.copy

---The options of a new array other than `dtype`, and what to do with values that do not fit.
---@class cudalua.ConvertOptions: cudalua.ArrayOptions
---@field saturate? boolean clamp to the type's range instead of raising; NaN becomes the integer 0

---Makes a copy with another element type. Conversion to an integer drops the fraction. A value out of the new type's
---range, or NaN for an integer type, is a `type` error that names the element.
---```lua
---print(cuda.array{1.9, 300}:astype("uint8", {saturate = true})[2])  --> 255
---```
---@param a cudalua.Array
---@param dtype cudalua.Dtype
---@param opts? cudalua.ConvertOptions
---@return cudalua.Array
function cuda.astype(a, dtype, opts) end
array.astype = cuda.astype

---Makes a copy on a device.
---@param device string|cudalua.Device
---@return cudalua.Array
function array:to(device) end

---Tells whether every element equals its counterpart. Another shape is unequal; a number stands for every element.
---@param a cudalua.Array
---@param other cudalua.Operand|table
---@return boolean
function cuda.equals(a, other) end
array.equals = cuda.equals

---How far `a` may be from `b`: `atol + rtol * abs(b)`.
---@class cudalua.Tolerance
---@field rtol? number 1e-5 by default
---@field atol? number 1e-8 by default

---Tells whether every element is close to its counterpart. NaN is close to nothing.
---@param a cudalua.Array
---@param other cudalua.Operand|table
---@param tolerance? cudalua.Tolerance
---@return boolean
function cuda.allclose(a, other, tolerance) end
array.allclose = cuda.allclose

---Releases the memory now. Any later use of the array or its views is a `freed` error. On a view, it releases that view
---alone.
function array:free() end

---# Copies
---The arrays supply the direction, pitch and order of a copy, so none of them can be given wrongly.

---Copies into an array, from any device. Shapes and element types must agree; with a `byte` array or a string, the
---number of bytes must. The two may overlap.
---@param dst cudalua.Array
---@param src cudalua.Array|table|string
---@return cudalua.Array dst
function cuda.memcpy(dst, src) end

---A rectangle to copy, counted in elements.
---@class cudalua.Rectangle
---@field dst cudalua.Array the array to write
---@field src cudalua.Array the array to read
---@field rows? integer all of `src` by default
---@field columns? integer all of `src` by default
---@field dst_at? integer[] `{row, column}` of its corner in `dst`, `{1, 1}` by default
---@field src_at? integer[] the same in `src`

---Copies a rectangle, which is checked against both arrays.
---```lua
---local canvas = cuda.zeros{4, 4}
---cuda.memcpy2d{dst = canvas, src = cuda.ones{2, 2}, dst_at = {3, 3}}
---print(canvas[4][4])  --> 1.0
---```
---@param rectangle cudalua.Rectangle
---@return cudalua.Array dst
function cuda.memcpy2d(rectangle) end
