-- What the benchmarks share: timing, turns with the peers, and Markdown tables.
local cuda = require "cudalua"
local internal = require("cudalua.core").internal
local scratch = require "spec.support.scratch"

local harness = {}

harness.GIB = 1 << 30

---Ends a benchmark that means nothing on the cpu device.
function harness.need_gpu(title)
  if cuda.device().kind == "gpu" then return end
  print(("%s: skipped, since it needs a GPU"):format(title))
  os.exit(0)
end

---Runs a command that prints lines of "work <tab> peer <tab> seconds", and gives result[work][peer]:
---the shortest, where a peer has several ways. A command that fails ends the benchmark.
function harness.collect(command)
  local results = setmetatable({}, { __index = function() return {} end })
  local pipe = assert(io.popen(command))
  for line in pipe:lines() do
    local work, peer, seconds = line:match "^([^\t]+)\t([^\t]+)\t(%S+)$"
    if work then
      results[work] = results[work]
      results[work][peer] = math.min(results[work][peer] or math.huge, tonumber(seconds))
    end
  end
  assert(pipe:close(), "this failed: " .. command)
  return results
end

-- Events of the cpu device are readings of the host's clock.
local clock = (function()
  local device = cuda.device()
  cuda.use "cpu"
  local stream = cuda.stream()
  cuda.use(device)
  return stream
end)()

---The present moment on the host's clock, as an event.
function harness.now()
  return clock:record()
end

function harness.median(values)
  table.sort(values)
  return values[(#values + 1) // 2]
end

---The median of `rounds` calls after one to warm up, in seconds on the host's clock, device work included.
function harness.wall(f, rounds)
  local seconds = {}
  for round = 0, rounds do
    cuda.sync()
    local start = clock:record()
    f()
    cuda.sync()
    seconds[round] = clock:record():since(start)
  end
  return harness.median(seconds)
end

---How every side times one turn. peers.py has the same two clocks.
---@class Plan
---@field clock "device"|"host"
---@field calls integer in a batch
---@field batches? integer that the host's clock times in a turn, after one to warm up; 1 by default
---@field turns integer
---@field rest? number seconds before each turn, for work that would heat the GPU and slow whichever side came next

local function call(f, times)
  for _ = 1, times do
    local result = f()
    if type(result) == "userdata" then result:free() end -- as Python does at once, by counting references
  end
end

local clocks = {}

-- The median time between events, after a call to warm up. Nothing waits between the calls.
function clocks.device(f, plan)
  local marks, seconds = {}, {}
  for i = 0, plan.calls do
    call(f, 1)
    marks[i] = internal.mark()
  end
  cuda.sync()
  for i = 1, plan.calls do seconds[i] = marks[i]:since(marks[i - 1]) end
  return harness.median(seconds)
end

-- A call's share of a batch that ends with one wait.
function clocks.host(f, plan)
  return harness.wall(function() call(f, plan.calls) end, plan.batches or 1) / plan.calls
end

---A side is a name, and a function that takes one turn and gives seconds. This one frees any array that `f` returns.
---@param plan Plan
function harness.side(name, plan, f)
  return { name = name, turn = function() return clocks[plan.clock](f, plan) end }
end

---Gives each name its median over the turns: the least, where several sides have that name.
---Another side starts each time, so that none always finds the GPU cool.
function harness.take_turns(sides, turns, rest)
  local samples, times = {}, {}
  for i = 1, #sides do samples[i] = {} end
  for turn = 1, turns do
    for place = 1, #sides do
      local i = (turn + place - 2) % #sides + 1
      if rest then assert(os.execute(("sleep %g"):format(rest))) end
      samples[i][turn] = sides[i].turn()
    end
  end
  for i, side in ipairs(sides) do
    times[side.name] = math.min(times[side.name] or math.huge, harness.median(samples[i]))
  end
  return times
end

local Peers = {}
Peers.__index = Peers

---Starts spec/bench/support/NAME.py, which runs until the result is closed or Lua ends. peers.py has the requests.
---With no name, or no Python, there are no peers.
function harness.peers(name)
  local peers = setmetatable({}, Peers)
  if not name or not os.execute "command -v python3 > /dev/null" then return peers end
  local folder <close> = scratch.folder()
  local fifo = folder:path "requests"
  assert(os.execute("mkfifo " .. scratch.quote(fifo)))
  peers.script = ("spec/bench/support/%s.py"):format(name)
  peers.replies = assert(io.popen(("exec python3 -B %s < %s"):format(peers.script, scratch.quote(fifo))))
  -- Opening to write waits for the shell to open its end. The handle that is kept could also read, so that a request
  -- to a dead peer raises no SIGPIPE.
  local _ <close> = assert(io.open(fifo, "w"))
  peers.requests = assert(io.open(fifo, "r+"))
  peers:ask "start"
  return peers
end

function Peers:ask(...)
  local request = table.concat({ ... }, "\t")
  assert(self.requests:write(request, "\n"):flush())
  return self.replies:read() or error(("%s failed at this request: %s"):format(self.script, request), 0)
end

function Peers:__close(earlier_error)
  if not self.script then return end
  self.requests:close()
  assert(self.replies:close() or earlier_error, self.script .. " failed")
end

---Has the peers drop the last row's work and prepare this one's. Gives a side for each way that a peer has.
---@param plan Plan
function Peers:sides(row, plan)
  collectgarbage()
  cuda.sync()
  cuda.trim()
  local sides = {}
  for name in (self.script and self:ask("prepare", row) or ""):gmatch "[^\t]+" do
    local way = #sides
    local function turn() return assert(tonumber(self:ask("time", way, plan.clock, plan.calls, plan.batches or 1))) end
    table.insert(sides, { name = name, turn = turn })
  end
  return sides
end

---Times a row in turns: `f` as "cudalua", the peers, and any more sides. Gives the seconds by name.
---@param plan Plan
function Peers:compare(row, plan, f, ...)
  local sides, theirs = { harness.side("cudalua", plan, f), ... }, self:sides(row, plan)
  return harness.take_turns(table.move(theirs, 1, #theirs, #sides + 1, sides), plan.turns, plan.rest)
end

---The shortest time of the peers that were measured, or nil.
function harness.fastest_peer(times)
  local least
  for _, peer in ipairs { "CuPy", "PyTorch", "torch.compile", "jax.jit" } do
    if times[peer] then least = math.min(least or math.huge, times[peer]) end
  end
  return least
end

---`format` applied to a / b, or a dash if either was not measured.
function harness.ratio(a, b, format)
  return a and b and (format or "%.2f"):format(a / b) or "-"
end

function harness.print_table(title, header, rows)
  print(("%s, on %s:\n"):format(title, cuda.device().name))
  print("| " .. table.concat(header, " | ") .. " |")
  print(("|---"):rep(#header) .. "|")
  for _, row in ipairs(rows) do print("| " .. table.concat(row, " | ") .. " |") end
end

return harness
