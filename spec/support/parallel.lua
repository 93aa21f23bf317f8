-- Runs each spec file in a process of its own, one for each core at a time, and ends with the totals.
-- Its arguments are spec files, folders of them, and busted's options in the form --name=value.
local scratch = require "spec.support.scratch"

-- These measure the memory of the whole device.
local ALONE = { ["memory_spec.lua"] = true }

-- These start first, so that no core is left with one of them when the others are done.
local SLOW = {
  "interp/execution", "docs/examples", "interp/agreement", "docs/compatibility", "command/pipe", "mpi/world",
}

local function rank(file)
  for i, name in ipairs(SLOW) do
    if file:find(name .. "_spec.lua", 1, true) then return i end
  end
  return #SLOW + 1
end

local options, paths = {}, {}
for _, word in ipairs(arg) do table.insert(word:find "^%-" and options or paths, scratch.quote(word)) end

local function list_files()
  local listing, found = scratch.shell("find " .. table.concat(paths[1] and paths or { "spec" }, " ")
    .. " -name '*_spec.lua'")
  if not found then error(listing, 0) end
  local together, alone = {}, {}
  for file in listing:gmatch "[^\n]+" do table.insert(ALONE[file:match "[^/]*$"] and alone or together, file) end
  table.sort(together, function(a, b) return rank(a) < rank(b) or rank(a) == rank(b) and a < b end)
  return together, alone
end

local passed, failed, skipped = 0, 0, 0

-- A process that crashes, leaks or ends before its totals is a failure, whatever its specs said.
local function count(file, output, succeeded, seconds)
  local good, bad, rest = output:match ".*%f[^\n\0](%d+) passed, (%d+) failed([^\n]*)"
  local pending = tonumber(rest and rest:match "%d+") or 0
  good, bad = tonumber(good) or 0, math.max(tonumber(bad) or 1, succeeded and 0 or 1)
  passed, failed, skipped = passed + good, failed + bad, skipped + pending
  if bad + pending > 0 then print((output:gsub("[^\n]+", "    %0"))) end
  print(("%-4s %s: %d passed in %d s"):format(bad > 0 and "FAIL" or "ok", file, good, seconds))
end

-- With the device named, no process adds a note on its choice to the output that a spec compares.
local device = require("cudalua").device().id
local busted = ("CUDALUA_DEVICE=%s %s spec/support/run.lua %s"):format(device, scratch.lua, table.concat(options, " "))

local function run(files, processes)
  local logs <close> = scratch.folder()
  local jobs = {}
  for i, file in ipairs(files) do
    jobs[i] = ("start=$(date +%%s); %s %s > %s 2>&1; echo %d $? $(($(date +%%s) - start))\0")
      :format(busted, scratch.quote(file), scratch.quote(logs:path(i)), i)
  end
  local list = scratch.quote(logs:write("jobs", table.concat(jobs)))
  local ended = assert(io.popen(("xargs -0 -r -a %s -n 1 -P %s sh -c < /dev/null"):format(list, processes)))
  for i, status, seconds in ended:lines("n", "n", "n") do count(files[i], logs:read(i), status == 0, seconds) end
  if not ended:close() then failed = failed + 1 end
end

-- Each process has a context and arrays of its own, and a small GPU holds fewer of those than there are cores.
local function count_processes()
  local cores = tonumber((scratch.shell "nproc"))
  if device == "cpu" then return cores end
  return math.max(1, math.min(cores, require("cudalua").memory().total // (2 << 30)))
end

io.stdout:setvbuf "line"
print("Running the specs on " .. device)
local together, alone = list_files()
run(together, count_processes())
run(alone, 1)
if passed + failed == 0 then io.stderr:write("no spec ran\n") end
print(("%d passed, %d failed%s"):format(passed, failed, skipped > 0 and (", %d skipped"):format(skipped) or ""))
os.exit(passed > 0 and failed == 0, true)
