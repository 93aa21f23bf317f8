-- Machines that only the mock in spec/support/mock can stand for. Each runs in a process of its own.
local scratch = require "spec.support.scratch"

local PROLOGUE = [[
  local mock, assert = require "spec.mock", require "luassert"
  mock.install %s
  local cuda = require "cudalua"
  local function raises(action, ...)
    local ran, message = pcall(action)
    assert.is_false(ran)
    for _, text in ipairs { ... } do assert.matches(text, message, 1, true) end
    return message
  end
  local function touch() return cuda.kernel "__global__ void touch(int *p) { *p = 1; }" end
]]

local function on(machine, script)
  local output = scratch.output_of(PROLOGUE:format(machine) .. script .. "\nprint 'done'", "CUDALUA_DEVICE=")
  assert.matches("done\n$", output)
  return output
end

describe("two GPUs", function()
  it("copy to each other with the peer calls, whether dense or pitched", function()
    on("{ {}, {} }", [[
      local rows = { { 1, 2, 3 }, { 4, 5, 6 } }
      local a = cuda.array(rows)
      local b = a:to "cuda:1"
      assert.same({ "cuda:1", rows, 1 }, { b.device.id, b:totable(), mock.count "peer copies" })
      local pitched = cuda.pitched({ 2, 3 }, { dtype = "int32", device = "cuda:0" })
      cuda.memcpy(pitched, b)
      assert.same({ rows, 2 }, { pitched:totable(), mock.count "peer copies" })
      cuda.use "cuda:1"
      cuda.stream():run(cuda.memcpy, b[1], pitched[2])
      assert.same({ 4, 5, 6 }, b[1]:totable())
      cuda.memcpy(a, pitched)
      assert.equal(3, mock.count "peer copies")
    ]])
  end)

  it("of different architectures each run a kernel on their own arrays and streams", function()
    on("{ { architecture = 75 }, { architecture = 86 } }", [[
      local launch = touch() { threads = 1 }
      launch(cuda.zeros(1, "int32"))
      launch(cuda.zeros(1, { dtype = "int32", device = "cuda:1" }))
      assert.equal(2, mock.count "launches")
      raises(function() cuda.stream(mock.stream(1)) end, "the stream belongs to cuda:1", 'cuda.use("cuda:1")')
      cuda.use "cuda:1"
      cuda.stream(mock.stream(1)):sync()
    ]])
  end)

  it("are lost one at a time", function()
    on("{ {}, {} }", [[
      local kept = cuda.array({ 7 }, { device = "cuda:1" })
      mock.fail_next_launch(700)
      raises(function() touch() { threads = 1, checked = false }(cuda.zeros(1, "int32")) end, "cuda:0 is lost")
      assert.equal(7, kept[1])
    ]])
  end)
end)

describe("a GPU", function()
  it("copies a few short rows by itself, and many by a kernel", function()
    on("{ {} }", [[
      cuda.empty { 100, 5 }[{ {}, { 2, 3 } }]:contiguous()
      assert.equal(0, mock.count "launches")
      cuda.empty { 100000, 5 }[{ {}, { 2, 3 } }]:contiguous()
      assert.equal(1, mock.count "launches")
    ]])
  end)

  it("checks the indices of many long rows in a launch of its own, except in a graph", function()
    on("{ {} }", [[
      local a, picks = cuda.empty { 3, 1 << 13 }, cuda.empty(1 << 10, "int32")
      a:take(picks)
      assert.equal(2, mock.count "launches")
      cuda.graph(function() return a:take(picks) end)
    ]])
  end)
end)

describe("a GPU without memory pools", function()
  it("allocates, copies, measures and frees plainly", function()
    on("{ { pools = false }, {} }", [[
      local small, large = cuda.array { 1, 2 }, cuda.zeros(1 << 20)
      assert.same({ 1, 2 }, small:to "cuda:1":to "cuda:0":totable())
      assert.is_true(cuda.memory().used >= 4 << 20)
      collectgarbage()
      cuda.trim()
      local before = mock.count "allocations"
      small:free()
      large:free()
      cuda.trim()
      assert.same({ before - 2, 0 }, { mock.count "allocations", cuda.memory().cached })
      raises(function() cuda.empty(1 << 32) end, "memory error")
    ]])
  end)
end)

describe("host memory that the program has registered", function()
  it("reaches kernels by its device address, and is refused if it has none", function()
    on("{ {} }", [[
      local host, device = mock.register(8, true)
      local wrapped = cuda.wrap(host, 2, { dtype = "int32" })
      assert.equal(device, mock.first_parameter(touch() { threads = 1 }, wrapped))
      cuda.memcpy(wrapped, { 3, 4 })
      assert.same({ 3, 4 }, cuda.wrap(host, 2, { dtype = "int32", device = "cpu" }):totable())
      raises(function() cuda.wrap(host, 3, { dtype = "int32" }) end, "its allocation ends 8 bytes after")
      raises(function() cuda.wrap(mock.register(8, false), 2, { dtype = "int32" }) end, "cudaHostRegisterMapped")
    ]])
  end)
end)

describe("an error that CUDA never recovers from", function()
  for _, code in ipairs { 226, 721, 810, 911 } do
    it("such as " .. code .. " is reported as a lost context, with its launch", function()
      on("{ {} }", ("mock.fail_next_launch(%d)"):format(code) .. [[
        raises(function() touch() { threads = 1 }(cuda.zeros(1, "int32")) end, "cuda:0 is lost", "the launch of touch")
        raises(function() cuda.zeros(1) end, "cuda:0 is lost")
        assert.equal(5, cuda.array({ 5 }, { device = "cpu" })[1])
      ]])
    end)
  end

  it("is named when a display's watchdog killed the kernel", function()
    on("{ {} }", [[
      mock.fail_next_launch(702)
      raises(function() touch() { threads = 1 }(cuda.zeros(1, "int32")) end, "watchdog of its display",
        "the launch of touch", "restart, and split the work into shorter launches")
    ]])
  end)
end)

describe("parameters", function()
  local LAUNCH = [[
    local function launch(ints, checked)
      local source = "struct Big { int v[N]; }; __global__ void first(int *out, Big big) { *out = big.v[0]; }"
      local big = {}
      for i = 1, ints do big[i] = i end
      cuda.kernel(source, { defines = { N = ints }, arch = 75 }) { threads = 1, checked = checked }(
        cuda.zeros(1, "int32"), { big })
    end
  ]]

  it("end at 4,096 bytes with driver 525, where the checks need some of them too", function()
    on("{ driver = 12000, {} }", LAUNCH .. [[
      launch(1000, true)
      raises(function() launch(1022, true) end, "unsupported error", "checked = false")
      launch(1022, false)
      raises(function() launch(1024, false) end, "launch error", "4104 bytes", "limit of 4096 on cuda:0")
    ]])
  end)

  it("end there below compute capability 7.0, and later above it", function()
    on("{ { architecture = 61 }, {} }", LAUNCH .. [[
      raises(function() launch(1024, false) end, "limit of 4096 on cuda:0")
      cuda.use "cuda:1"
      launch(1024, true)
    ]])
  end)
end)

describe("a driver", function()
  it("of CUDA 11 is too old, and the message says which to install", function()
    local output = on("{ driver = 11080, {} }", [[assert.equal("cpu", cuda.device().id)]])
    assert.matches("it supports CUDA 11.8, and this build needs 1%d.0; install driver 525 or newer", output)
  end)
end)
