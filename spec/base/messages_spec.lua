-- Processes that share a terminal or a log must not cut into each other's messages.
local python = require "spec.support.python"
local scratch = require "spec.support.scratch"

-- A packet socket keeps writes apart, where a pipe would join them.
local LIST_WRITES = [[
import socket, subprocess, sys
ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
child = subprocess.Popen(sys.argv[1:], stderr=theirs, stdout=subprocess.DEVNULL)
theirs.close()
for piece in iter(lambda: ours.recv(65536), b""): sys.stdout.buffer.write(piece + b"\0")
child.wait()
]]

local function writes_of(script)
  local writes = {}
  local output = scratch.shell(("CUDALUA_STRICT= python3 -c %s %s -e %s"):format(scratch.quote(LIST_WRITES),
    scratch.lua, scratch.quote('local cuda = require "cudalua" ' .. script)))
  for piece in output:gmatch "([^\0]*)\0" do writes[#writes + 1] = piece end
  return writes
end

describe("a message is one write to stderr", function()
  if not python.has "socket" then return pending "needs Python" end

  it("for a fault that nothing waited for", function()
    local writes = writes_of [[
      local store = cuda.kernel "__global__ void store(int *a) { a[4] = 1; }"
      cuda.stream():run(store { threads = 1 }, cuda.zeros(4, "int32"))]]
    assert.matches("^cudalua: nothing waited for this launch: bounds error[^\n]*\n  .*\n$", writes[#writes])
  end)

  it("for a warning", function()
    local writes = writes_of [[cuda.kernel "__global__ void take(size_t n) {}" { threads = 1 }(-1)]]
    assert.matches("argument warning: take got %-1[^\n]*\n  a size cannot be negative.*\n$", writes[#writes])
  end)
end)
