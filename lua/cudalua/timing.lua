-- cuda.time and cuda.bench, which measure between events on the current device.
local check = require "cudalua.check"
local cuda = require "cudalua"
local internal = require("cudalua.core").internal

local timing = {}

local AIMED_SECONDS, FEWEST_RUNS, MOST_RUNS = 0.25, 5, 200

timing.CPU_CAVEAT = "a time on cpu tells nothing about a GPU: launcher:profile counts what matters there"

---Makes a device the current one, until the result is closed.
---@param device cudalua.Device
---@return table
function timing.use_for_now(device)
  local current = cuda.device()
  cuda.use(device)
  return setmetatable({}, { __close = function() cuda.use(current) end })
end

---@param name string
---@param f any
local function check_function(name, f)
  if internal.callable(f) then return end
  local hint = "wrap the work: " .. name .. "(function() ... end)"
  check.raise(f == nil and "argument" or "type", ("%s needs a function, not %s"):format(name, check.describe(f)), hint)
end

---@param start any an event
---@return number seconds
---@return any ...
local function stop_clock(start, ...)
  return internal.mark():since(start), ...
end

---@param f function
---@return number seconds
---@return any ...
local function time_once(f, ...)
  cuda.sync()
  local start = internal.mark()
  return stop_clock(start, f(...))
end

local has_noted_cpu = false

-- A number cannot carry the caveat. Nor is it a warning, which would stop a strict script that has made no mistake.
local function note_cpu(...)
  if not has_noted_cpu and cuda.device().kind == "cpu" and cuda.warnings() ~= "ignore" then
    has_noted_cpu = true
    io.stderr:write("cuda.time: " .. timing.CPU_CAVEAT .. "\n")
  end
  return ...
end

---@param f function
---@return number seconds
---@return any ...
function timing.time(f, ...)
  check_function("cuda.time", f)
  return note_cpu(time_once(f, ...))
end

---@param seconds number
---@return string
local function duration(seconds)
  if seconds < 1e-3 then return ("%.1f us"):format(seconds * 1e6) end
  return seconds < 1 and ("%.3f ms"):format(seconds * 1e3) or ("%.3f s"):format(seconds)
end

timing.duration = duration

local Report = {}
local on_cpu = setmetatable({}, { __mode = "k" }) -- the reports that were made there

---@return string
function Report:__tostring()
  local text = ("median %s (min %s, max %s, %d runs)")
    :format(duration(self.median), duration(self.min), duration(self.max), self.runs)
  if self.checked then text = text .. "; it timed checked kernels, and checked = false times them bare" end
  return on_cpu[self] and text .. "\n" .. timing.CPU_CAVEAT or text
end

-- Nothing waits between the runs, so queued work keeps the device busy and the host's share is not counted.
---@param runs integer
---@param f function
---@return number[] seconds in rising order
local function time_runs(runs, f, ...)
  local marks, seconds = { [0] = internal.mark() }, {}
  for i = 1, runs do
    f(...)
    marks[i] = internal.mark()
  end
  for i = 1, runs do seconds[i] = marks[i]:since(marks[i - 1]) end
  table.sort(seconds)
  return seconds
end

---@param f function
---@return { median: number, min: number, max: number, runs: integer, checked: boolean }
function timing.bench(f, ...)
  check_function("cuda.bench", f)
  local checked_before = internal.checked_launches()
  f(...)
  local estimate = math.max(time_once(f, ...), AIMED_SECONDS / MOST_RUNS)
  local runs = math.max(FEWEST_RUNS, math.floor(AIMED_SECONDS / estimate))
  local seconds = time_runs(runs, f, ...)
  local median = (seconds[(runs + 1) // 2] + seconds[runs // 2 + 1]) / 2
  local checked = internal.checked_launches() > checked_before
  local report = { median = median, min = seconds[1], max = seconds[runs], runs = runs, checked = checked }
  on_cpu[report] = cuda.device().kind == "cpu"
  return setmetatable(report, Report)
end

return timing
