-- Ctrl-C, as a real signal to a real REPL.
local scratch = require "spec.support.scratch"

-- The loop also ends by itself, so that a failure cannot hang a GPU.
local prelude = [=[
cuda = require "cudalua"
spin = cuda.kernel [[__global__ void spin(volatile int *a, int n) { for (int i = 0; i < n && !*a; i++) {} }]]
flag, kept = cuda.zeros(1, "int32"), cuda.array{7, 8, 9}
spin{threads = 1}(flag, 1)
function ready() print("READY") io.stdout:flush() end
function queue(stream) spin{threads = 1, stream = stream}(flag, 1 << 26) end
function forever() ready() queue() end
]=]

local epilogue = [[
spin{threads = 1}(flag, 1) print("AFTER " .. table.concat(kept:totable(), " "))
]]

local function interrupted(line)
  local folder <close> = scratch.folder()
  local input = folder:write("input", prelude .. line .. "\n" .. epilogue)
  local pipe <close> = assert(io.popen(("echo $$; exec %s -i <%s 2>&1"):format(scratch.lua, scratch.quote(input))))
  local process, seen = pipe:read("n"), ""
  repeat
    local text = assert(pipe:read("L"), seen)
    seen = seen .. text
  until text:find("READY\n")
  assert(os.execute(("sleep 0.1; kill -INT %d"):format(process)))
  return pipe:read("a")
end

local function check(output)
  assert.matches("stdin:1: timeout error: spin was interrupted", output, 1, true)
  assert.matches("AFTER 7 8 9", output, 1, true)
end

describe("Ctrl-C stops a kernel, and the REPL carries on", function()
  it("at the prompt", function()
    check(interrupted "forever()")
  end)

  it("inside a coroutine", function()
    check(interrupted "coroutine.wrap(forever)()")
  end)

  it("while a stream is waited for", function()
    -- A busy GPU may be slow to queue, and the signal must not come then. The cpu device runs a launch at once.
    local on_gpu = require("cudalua").device().kind == "gpu"
    check(interrupted(("s = cuda.stream() %s s:sync()"):format(on_gpu and "queue(s) ready()" or "ready() queue(s)")))
  end)
end)

describe("Ctrl-C", function()
  it("names the queued launches that it kept from running #gpu", function()
    local output = interrupted("s, t = cuda.stream(), cuda.stream() late = spin{threads = 1, stream = t} "
      .. "queue(s) late(flag, 1 << 26) late(flag, 1 << 26) ready() t:sync()")
    check(output)
    assert.matches("2 more launches of spin at stdin:1 failed", output, 1, true)
  end)

  it("is not a script's own hook, which stays", function()
    assert.equal("100000\ttrue\n", scratch.output_of [=[
      local cuda = require "cudalua"
      local a, hook = cuda.zeros(100000, "int32"), function() end
      local add = cuda.kernels.add_constant { threads = #a }
      debug.sethook(hook, "crl", 1)
      add(a, #a, 1)
      print(a:sum(), debug.gethook() == hook)]=])
  end)
end)
