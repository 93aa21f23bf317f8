---@meta

---@class cudalua
local cuda = {}

---# Streams and timing
---Results are as if every call ran in program order, whatever its stream. Work overlaps where it touches separate
---memory, or only reads. The fault of a queued launch is raised by the next call that waits for it, with the line of
---the launch, and with a line for each later launch on that stream that faulted too or was interrupted. If nothing
---waits, it is printed at exit.

---Makes a stream on the current device, or adopts one of the host program's.
---@param handle? lightuserdata a `cudaStream_t`
---@return cudalua.Stream
function cuda.stream(handle) end

---Calls a function once, and gives the seconds that the device took, then the function's results. A time on `cpu` tells
---nothing about a GPU: see `launcher:profile`. The first call there says so on stderr, unless warnings are ignored.
---That note is no warning, and never raises.
---@param f function|cudalua.Launcher it cannot yield
---@param ... any its arguments
---@return number seconds
---@return any ...
function cuda.time(f, ...) end

---Times a function over many calls, after warming it up. The result prints as a summary, which says so if the kernels
---were checked ones, or ran on `cpu`.
---@param f function|cudalua.Launcher
---@param ... any its arguments
---@return cudalua.Timing
function cuda.bench(f, ...) end

---Gives a function with the same results as `f`, which runs in as few kernels as it can. It fuses operators, the
---element-wise functions, `where`, `mask`, `astype`, `copy`, views, broadcasts and reductions, and writes an assigned
---value straight to its place. Anything else runs as usual, after the work that it needs.
---
---```lua
---local softmax = cuda.fuse(function(x)
---  local e = cuda.exp(x - x:max(2))
---  return e / e:sum(2)
---end)
---print(softmax(cuda.random { 4, 1000 }):sum(2))
---```
---
---- Real element-wise results have the same bits as without it. Complex products may round differently, and
---  reductions may add in another order.
---- The function's Lua code runs on every call, so what it captures is always current, and errors name its lines.
---  Other numbers compile nothing again, and nor do other lengths, with the few exceptions in docs/fusion.md.
---  Large arrays get a faster kernel, with the same results, on the second call with one row length.
---- Testing an element or a reduction's Lua value, as in `if x:sum() > 0`, is an `unsupported` error. Computing with
---  such a value works, but waits for the device: `x:sum{keep = true}` stays there.
---- An array that it leaves in a variable or a table is computed too. The exception is one that it has also used, and
---  did not leave there on its first call: using that is a `freed` error, so return it.
---@generic F: function
---@param f F it cannot yield
---@return F
function cuda.fuse(f) end

---Records what a function launches, computes and copies, without running it, and gives a graph. Calling the graph runs
---all that on the same arrays, with their present contents, and gives the function's results. A GPU then starts small
---kernels several times as fast as a loop can.
---
---```lua
---local x, rate = cuda.ones(1000), cuda.full(1, 0.5)
---local steps = cuda.graph(function()
---  for _ = 1, 100 do cuda.memcpy(x, x * rate + 1) end
---  return x:sum(1)
---end)
---print(steps()[1])
---```
---
---- The function's Lua code runs once. Numbers, shapes and random seeds are fixed then: only arrays can change.
---- Reading a value inside it raises, as do events, and operations that read one first, such as `a[mask]`.
---- The graph keeps every array that it touches, temporaries included, and each call writes its results to the same
---  arrays. If the script frees one, a call is a `freed` error.
---- Like a launch, a call has finished when it returns, and `stream:run(graph)` only queues it. All of it runs on that
---  one stream, whichever streams the function named.
---- Launches keep their checks. A fault names the line that recorded the launch, and the launches after it still run.
---- These run at their usual speed: a checked launch with a `timeout`, `printf`, `malloc`, a texture, a pitched array
---  or pointers that it loads from memory; an upload or a copy between devices; and an operation that checks its
---  elements, such as `take` or integer division, which the call waits for.
---@param f function|cudalua.Launcher it cannot yield
---@param ... any its arguments
---@return cudalua.Graph
function cuda.graph(f, ...) end

---Recorded work. Call it to run that.
---@class cudalua.Graph
---@overload fun(): ...
local graph = {}

---Releases the graph and the arrays that only it keeps, as the end of a `<close>` variable's scope does.
function graph:free() end

---The times of one call, in seconds.
---@class cudalua.Timing
---@field median number the typical one
---@field min number the shortest
---@field max number the longest
---@field runs integer how many calls were timed
---@field checked boolean whether they launched kernels with the checks on

---A queue of work on one device.
---@class cudalua.Stream
---@field handle lightuserdata Its `cudaStream_t`. Streams that are made while 128 are open on a GPU share 32 handles.
---@field device cudalua.Device The device that it queues work for.
local stream = {}

---Calls a function, and queues on this stream all that it launches or copies.
---@param f function|cudalua.Launcher it cannot yield
---@param ... any its arguments
---@return any ... its results
function stream:run(f, ...) end

---Waits for all the work queued so far.
function stream:sync() end

---Tells, without waiting, whether all the queued work has finished.
---@return boolean
function stream:done() end

---Marks the present end of the queue.
---@return cudalua.Event
function stream:record() end

---Holds later work on this stream back until an event has been reached.
---@param event cudalua.Event
function stream:wait(event) end

---A point in a stream.
---@class cudalua.Event
local event = {}

---Waits until the stream has reached this event.
function event:sync() end

---Gives the seconds from an earlier event to this one.
---@param earlier cudalua.Event
---@return number
function event:since(earlier) end
