---@meta

---@class cudalua
local cuda = {}

---# Kernels
---Kernels are CUDA C++, compiled when the script runs and cached on disk. `extern "C"` is never needed. The usual C
---headers and the toolkit's device headers can be included. If the source is a long string in a Lua file, errors and
---faults give that file's lines. Compiler warnings go to stderr, once.
---
---The source may be a whole program. Its host code and host headers are left out, and so is a kernel that needs those,
---or a later architecture: asking for such a kernel says why.

---How to compile. A define whose value is whole becomes an integer, `2.0` and `2^4` too: for a float, give `"2.0f"`.
---@class cudalua.CompileOptions
---@field defines? table<string, string|cudalua.Scalar> macros by name: each a number, a boolean or a line of C
---@field include? string|string[] folders to search for headers
---@field flags? string|string[] further options for NVRTC
---@field arch? integer|string the compute capability to compile for, such as `80` or `"90a"`; by default, the device's

---How to compile, and which kernel to take.
---@class cudalua.KernelOptions: cudalua.CompileOptions
---@field name? string needed if the source has several kernels; as for `module:kernel`

---Compiles source, and gives its one `__global__` function.
---```lua
---local double = cuda.kernel [=[
---__global__ void twice(int *values, int n) {
---    int i = blockIdx.x * blockDim.x + threadIdx.x;
---    if (i < n) values[i] *= 2;
---}]=]
---local a = cuda.range(1, 100)
---double{threads = a.size}(a, a.size)
---print(a[100])  --> 200
---```
---@param source string
---@param opts? cudalua.KernelOptions
---@return cudalua.Kernel
function cuda.kernel(source, opts) end

---Compiles source with any number of kernels and variables.
---@param source string
---@param opts? cudalua.CompileOptions
---@return cudalua.Module
function cuda.compile(source, opts) end

---Compiles a file.
---@param path string
---@param opts? cudalua.CompileOptions
---@return cudalua.Module
function cuda.compile_file(path, opts) end

---Compiled source.
---@class cudalua.Module
---@field names string[] The names of its kernels, with the template instances that its host code launches.
---@field left_out table<string, string> By name, why each kernel that it lacks could not be compiled.
---@field ptx string The compiler's output.
---@field log string The compiler's warnings.
local module = {}

---Gives a kernel by its C++ name, such as `"scale"`, `"ns::scale"` or `"scale<float>"`. An overloaded one also needs
---its types: `"scale(float *, int)"`.
---
---A template's name alone, or with only its first arguments, gives a kernel that deduces its type parameters at each
---launch: `T` is the element type of the array for a `T *`, or else `int`, `long long`, `double` or `bool` for a value.
---```lua
---local module = cuda.compile [=[
---template <class T> __global__ void add(T *a, T n) {
---    a[threadIdx.x] += n;
---}]=]
---local a = cuda.zeros(4, "int16")
---module:kernel "add"{grid = 1, block = 4}(a, 5)
---print(a[4], module.names[1])  --> 5  add<short>
---```
---@param name string
---@return cudalua.Kernel
function module:kernel(name) end

---Gives a `__device__` or `__constant__` variable as an array. A scalar has one element. It must not be `const`.
---@param name string
---@return cudalua.Array
function module:global(name) end

---Makes `count` zeroed structs of a type that the source declares, for a pointer to that type or a `void *`.
---```lua
---local module = cuda.compile [=[
---struct Particle { float3 at; double mass; };
---__global__ void fall(Particle *p) { p[threadIdx.x].at.z -= 1; }]=]
---local r = module:records("Particle", 2)
---r[1] = {at = {1, 2, 3}, mass = 5}
---module:kernel("fall"){grid = 1, block = #r}(r)
---print(r[1].at.z, r:field("mass"):sum())  --> 2.0  5.0
---```
---@param name string its C++ name, such as `"Particle"` or `"sim::Cell<float>"`
---@param count integer
---@param opts? {device: string|cudalua.Device}
---@return cudalua.Records
function module:records(name, count, opts) end

---Structs on a device. `#r` counts them. `r[i]` gives a copy of one as a table, and `r[i] = table` stores every field,
---so `r[i].mass = 1` changes only the copy: write `r:field("mass")[i] = 1`. In such a table a pointer is its address,
---and a union a string of its bytes.
---@class cudalua.Records
---@field bytes cudalua.Array Their memory, as a `byte` array. Freeing it frees them.
local records = {}

---Gives a view of one field in every record. A C array, or a struct of one type such as `float3`, adds a dimension.
---@param name string such as `"mass"` or `"at.x"`
---@return cudalua.Array
function records:field(name) end

---A `__global__` function, which prints as its C signature. `kernel{...}` gives a launcher: see "launching".
---@class cudalua.Kernel
---@field name string Its C++ name.
---@field params {name: string, type: string}[] Its parameters, with their C types.
---@field source string The source of its module.
---@field module cudalua.Module The module that it is in.
---@overload fun(geometry: cudalua.Geometry): cudalua.Launcher
local kernel = {}

---Reports what the kernel needs on the current device, and the blocks that it can run in.
---@return cudalua.Attributes
function kernel:attributes() end

---What a kernel needs.
---@class cudalua.Attributes
---@field registers integer for each thread
---@field static_shared integer bytes of shared memory that it declares
---@field local_bytes integer bytes of local memory for each thread
---@field largest_block integer the most threads in a block
---@field best_block integer the block size that keeps the device fullest

---# Launching
---`kernel{...}` checks a `Geometry` and gives a launcher. Calling that checks the arguments and runs the kernel.
---Without a stream, it has finished and its `printf` output has appeared when the call returns; Ctrl-C stops it.
---
---Each argument is converted to its parameter's C type:
---
---| Parameter | Takes |
---|---|---|
---| integer, enum, `bool`, floating | a Lua value that fits |
---| `T *` | an array of `T`, a `byte` array, or `cuda.null` |
---| a pointer to a vector such as `float4`, or to a struct of one scalar type | an array of that scalar type |
---| a pointer to any struct | records of it, from `module:records` |
---| `void *` | any array or records |
---| `cudaTextureObject_t`, `cudaSurfaceObject_t` | a texture, a surface |
---| a struct or vector by value | a table, by field name or position, with arrays for its pointers |
---| `T **` | a list of arrays |
---
---A kernel sees memory as it lies. So a view must be dense, or rows at a constant pitch, and the matrices of one launch
---must have the same order; anything else is a `shape` error.
---
---`over = a` puts x on the dimension that is contiguous in memory: it is `threads = {columns, rows}` in row order. In
---three dimensions or more, a last one of 4 or less counts as channels, and gets no threads.
---
---These are probably mistakes, and give a warning before the kernel runs:
---
---| Kind | Cause |
---|---|---|
---| `shape` | column order from a transposition, unless the kernel has an `lda` or its file mentions column order |
---| `shape` | a last dimension or an order that does not fit the vector or struct that the pointer steps by |
---| `shape` | `width` and `height`, or `rows` and `cols`, that fit the arrays only the other way round |
---| `shape` | a grid that reaches the kernel's `x < w && y < h` only with its axes exchanged |
---| `argument` | overlapping arrays, one of them written, where a parameter is `__restrict__` |
---| `argument` | a negative number, down to -2^32, for a `size_t` or another 64-bit size |
---
---Every access is checked against the array that its pointer came from. A bad one does not happen, and the error gives
---the line, the thread, the parameter and the index. The arrays that the kernel could write may then be partly written;
---no others change.

---How to launch a kernel. A size is a number, `{x, y, z}` or `{x =, y =, z =}`.
---@class cudalua.Geometry
---@field grid? cudalua.Shape blocks in the grid
---@field block? cudalua.Shape threads in a block; optional with `threads`
---@field threads? cudalua.Shape instead of `grid`: at least this many, such as `a.size` or `{width, height}`
---@field over? cudalua.Array instead of `threads`: one for each element, or for each pixel; see "launching"
---@field shared? integer bytes of dynamic shared memory
---@field stream? cudalua.Stream queue the launch there, and return at once
---@field timeout? number seconds after which the kernel is stopped with a `timeout` error
---@field checked? boolean `false` drops the checks inside the kernel; on a GPU, a bad access then loses the device
---@field cooperative? boolean lets the grid sync; a `launch` error names the largest grid that can be resident at once
---@field cluster? cudalua.Shape blocks in each thread-block cluster, from compute capability 9.0; it divides the grid
---@field allow? ("race"|"uninitialized"|"barrier"|"arithmetic"|"shape"|"argument"|"overread")[] see "allowing"

---A kernel with its geometry. Call it with the kernel's arguments, as often as you like.
---@class cudalua.Launcher
---@field grid integer[] Its blocks, as `{x, y, z}`.
---@field block integer[] The threads of each block, as `{x, y, z}`.
---@overload fun(...: any)
local launcher = {}

---@class cudalua
---@field null userdata The null pointer, as a kernel's argument.

---# Allowing
---Some correct kernels break a rule harmlessly. `allow = {"race"}` in a launch lets that kind of error or warning pass.
---
---| Kind | Lets pass |
---|---|---|
---| `race` | unordered accesses to one element: no races are looked for |
---| `uninitialized` | the use of a value that was never written: the kernel takes all memory as written |
---| `barrier` | a barrier that part of a block skips. On `cpu`, different barriers count together, and none deadlocks |
---| `arithmetic` | a division by zero, an overflow, a wide shift or a NaN, with a GPU's results |
---| `shape` | arrays whose order or shape does not seem to fit the kernel or the launch |
---| `argument` | arguments that seem wrong for their parameters, such as one array for two `__restrict__` pointers |
---| `overread` | a read out of bounds, where each such byte is 0. A write out of bounds never happens |
