local cuda = require "cudalua"
local guarded = require "spec.support.guarded"
local scratch = require "spec.support.scratch"

if not guarded.is_active then return it("the guard checks calls and loops on the cpu", guarded.rerun()) end

local kernels, raises, ints = guarded.kernels "control", guarded.raises, guarded.ints
local one = { grid = 1, block = 1 }

local function result(name, ...) return guarded.result(kernels[name], ...) end

-- The output of a script that has `kernels`, `one` and `text`, in a process of its own.
local function run_script(script)
  local folder <close> = scratch.folder()
  local path = folder:write("script.lua", [[
    local cuda = require "cudalua"
    local module = cuda.compile_file "spec/guard/control.cu"
    local kernels = setmetatable({}, { __index = function(_, name) return module:kernel(name) end })
    local one = { grid = 1, block = 1 }
    local function text(string) return cuda.frombytes(string, #string, "int8") end
  ]] .. script)
  return scratch.shell(scratch.lua .. " " .. scratch.quote(path))
end

local function text(string) return cuda.frombytes(string, #string, "int8") end

describe("the guard, in calls,", function()
  it("keeps a pointer to its view, as an argument, a result or a field", function()
    local view = cuda.range(1, 8)[{ { 1, 4 } }]
    for _, name in ipairs { "through_call", "through_result", "through_struct" } do
      assert.equal(4, result(name, view, 3))
      raises({ "bounds error", "values[6]" }, result, name, view, 6)
    end
  end)

  it("lets recursion go deep, but not past the stack", function()
    assert.equal(40 * 41 // 2 + 2, result("recurse", 40))
    raises({ "bounds error", "overflows its stack" }, result, "recurse", 1000000)
  end)

  it("checks a call through a pointer, and the function that it reaches", function()
    local values = cuda.range(1, 3)
    assert.same({ 6, -3 }, { result("through_pointer", 0, values, 2), result("through_pointer", 1, values, 2) })
    raises({ "bounds error", "values[3]", "-values[at]" }, result, "through_pointer", 1, values, 3)
    raises({ "bounds error", "no function" }, result, "through_pointer", 2, values, 0)
    raises({ "bounds error", "operations[3]" }, result, "through_pointer", 3, values, 0)
  end)

  it("runs virtual functions", function()
    assert.same({ 25, 5 }, { result("through_virtual", true, 5), result("through_virtual", false, 5) })
  end)

  it("runs virtual destructors", function()
    local stores, slot, out = guarded.kernels "destructors", cuda.buffer(8), guarded.ints(1)
    stores.make_list(one)(slot, 3)
    stores.drop_store(one)(slot, out)
    assert.equal(3, out[1])
  end)
end)

describe("the guard, at a trap,", function()
  it("names the assertion that failed", function()
    kernels.insist(one)(2)
    raises({ "assert error", "assert(value > 0)" }, kernels.insist(one), 0)
    raises({ "assert error", "assert(value % 2 == 0)" }, kernels.insist(one), 1)
  end)

  it("survives trap and brkpt", function()
    raises({ "assert error", "__trap();" }, kernels.halt(one), 1)
    raises({ "assert error", "__brkpt();" }, kernels.halt(one), 2)
    kernels.halt(one)(0)
  end)

  it("stops a lane that is missing from its own mask", function()
    kernels.outside_mask { grid = 1, block = 4 }(15, ints(4))
    raises({ "barrier error", "mask" }, kernels.outside_mask { grid = 1, block = 4 }, 7, ints(4))
  end)
end)

describe("the guard, in printf,", function()
  it("prints strings that end inside their array", function()
    local output = run_script [[
      kernels.say(one)(text "abc\0")
      kernels.say_some(one)(text "xyz", 3)
      kernels.say_with(one)(text "%d%%\n\0")
    ]]
    assert.equal("1  2.00 abc|\nxyz\n1%\n", output)
  end)

  it("stops a string that does not", function()
    raises({ "bounds error", "text[3]" }, kernels.say(one), text "abc")
    raises({ "bounds error", "text[3]" }, kernels.say_some(one), text "abc", 4)
    raises({ "bounds error", "format[2]" }, kernels.say_with(one), text "%d")
  end)

  it("stops a format that names more than it was given", function()
    raises({ "bounds error" }, kernels.say_with(one), text "%d %s %s %s\0")
  end)

  it("loses no output without a warning #gpu", function()
    local function chatter(lines)
      local output = run_script(("kernels.chatter { threads = %d }()"):format(lines))
      return select(2, output:gsub("line %d+\n", "")), output:find "its output may be lost" ~= nil
    end
    assert.same({ 32768, false }, { chatter(32768) })
    assert.is_true(select(2, chatter(65536)))
  end)
end)

describe("the guard, once a thread has faulted,", function()
  it("lets the others past barriers and shuffles, and reports the cause, not what follows from it", function()
    local launch = kernels.fault_before_barrier { grid = 1, block = 128 }
    raises({ "reads indices[100]", "thread (100,0,0)" }, launch, cuda.range(0, 99), ints(128))
  end)

  it("ends those that wait for it", function()
    local gave_up = ints(1)
    raises({ "values[1]" }, kernels.fault_before_signal { grid = 1, block = 64 }, ints(1), 1, ints(1), gave_up)
    assert.equal(0, gave_up[1])
  end)

  it("reports the earliest of several queued launches, and runs the later ones", function()
    local stream, values, out = cuda.stream(), cuda.range(1, 3), ints(1)
    local launch = kernels.through_call { grid = 1, block = 1, stream = stream }
    raises({ "values[7]" }, function()
      launch(values, 7, ints(1))
      launch(values, 5, ints(1))
      launch(values, 2, out)
      stream:sync()
    end)
    stream:sync()
    assert.equal(3, out[1])
  end)
end)

describe("the guard, at a time limit,", function()
  for _, name in ipairs { "spin", "doze", "spin_by_recursion" } do
    it("stops " .. name, function()
      local gave_up = ints(1)
      raises({ "timeout error", "0.05 s" }, kernels[name] { grid = 2, block = 64, timeout = 0.05 }, gave_up)
      assert.equal(0, gave_up[1])
    end)
  end

  it("stops a tight loop, which polls without losing or repeating a turn", function()
    local steps = cuda.zeros(3, "int64")
    kernels.strides { grid = 1, block = 3, timeout = 60 }(20000, steps)
    assert.same({ 20000, 40000, 60000 }, steps:totable())
    raises({ "timeout error" }, kernels.strides { grid = 1, block = 3, timeout = 0.05 }, 2e9, steps)
  end)

  it("stops a queued launch, and gives the next one its own time", function()
    local stream, gave_up, out = cuda.stream(), ints(1), ints(1)
    kernels.spin { grid = 1, block = 1, timeout = 0.3, stream = stream }(gave_up)
    kernels.recurse { grid = 1, block = 1, timeout = 0.2, stream = stream }(3, out)
    raises({ "timeout error", "spin" }, stream.sync, stream)
    assert.same({ 0, 8 }, { gave_up[1], out[1] })
  end)

  it("stops a long launch of brief threads", function()
    local last, blocks = ints(1), cuda.device().kind == "gpu" and 1 << 28 or 1 << 18
    raises({ "timeout error" }, kernels.brief { grid = blocks, block = 32, timeout = 0.001 }, last)
    assert.equal(0, last[1])
  end)

  it("stops a kernel at Ctrl-C, and the next line works", function()
    local output = run_script [[
      local gave_up, out = cuda.zeros(1, "int32"), cuda.zeros(1, "int32")
      local launch, again = kernels.spin { grid = 2, block = 64 }, kernels.recurse(one)
      local killer <close> = io.popen "sleep 0.3; kill -INT $PPID"
      print(pcall(function() pcall(launch, gave_up) for _ = 1, 1000 do end end))
      again(3, out)
      print(gave_up[1], out[1])
    ]]
    assert.matches("0\t8\n$", output)
  end)
end)
