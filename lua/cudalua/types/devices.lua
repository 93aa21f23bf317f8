---@meta cudalua

---# Devices
---A device is a GPU, or `cpu`: the host's memory, with an executor that runs the same compiled kernels and checks more.

---@class cudalua
---@field version string The version of cudalua.
local cuda = {}

---Lists the devices: the GPUs in CUDA's order, then `cpu`.
---@return cudalua.Device[]
function cuda.devices() end

---Gives the current device, or the one named.
---@param id? string such as `"cuda:0"` or `"cpu"`
---@return cudalua.Device
function cuda.device(id) end

---Makes a device current, so that new arrays go there.
---@param device string|cudalua.Device
---@return cudalua.Device
function cuda.use(device) end

---Waits for all work on the current device, and raises the fault of a queued launch if there was one.
function cuda.sync() end

---Reports the memory of the current device.
---@return cudalua.Memory
function cuda.memory() end

---Gives the current device's cached memory back to the system.
function cuda.trim() end

---Gives a report to print, of the toolkit, driver, devices and cache. It works on a broken install too.
---@return table
function cuda.info() end

---Prints the list of everything, or the reference of one function, object or section.
---```lua
---cuda.help()
---cuda.help("sum")
---cuda.help(cuda.load)
---cuda.help("errors")
---```
---@param subject? any a name, a function, or an object such as an array
function cuda.help(subject) end

---A GPU or the host. Printing it shows its name and limits.
---@class cudalua.Device
---@field id string `"cuda:0"`, `"cuda:1"` and so on, or `"cpu"`.
---@field kind "gpu"|"cpu" Which of the two it is.
---@field name string The model of the hardware.
---@field limits cudalua.Limits What a launch may ask for.
local device = {}

---The limits of a device.
---@class cudalua.Limits
---@field threads_per_block integer the most threads in a block
---@field block integer[] the largest `{x, y, z}` of a block
---@field grid integer[] the largest `{x, y, z}` of a grid
---@field shared_per_block integer the most bytes of shared memory in a block
---@field registers_per_block integer the registers that a block's threads share
---@field warp_size integer threads in a warp
---@field multiprocessors integer how many the device has
---@field threads_per_multiprocessor integer the most that one holds at a time

---Memory of a device, in bytes.
---@class cudalua.Memory
---@field used integer held by arrays
---@field cached integer freed, and kept for the next arrays
---@field total integer all that the device has

return cuda
