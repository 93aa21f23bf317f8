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
function cuda.use(device) end

---Waits for all work on the current device, and raises the fault of a queued launch if there was one.
function cuda.sync() end

---Reports the memory of the current device.
---@return cudalua.Memory
function cuda.memory() end

---Gives the current device's cached memory back to the system.
function cuda.trim() end

---Reports the toolkit, driver, devices and cache. It works on a broken install too.
---@return string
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
---@field limits table<string, integer|integer[]> The largest grid, block and shared memory of a launch.
local device = {}

---Memory of a device, in bytes.
---@class cudalua.Memory
---@field used integer held by arrays
---@field cached integer freed, and kept for the next arrays
---@field total integer all that the device has

return cuda
