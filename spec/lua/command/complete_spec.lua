local complete = require "cudalua.command.complete"
local cuda = require "cudalua"

local module = cuda.compile [=[
__global__ void scale(float *a) {}
template <class T> __global__ void scan(T *a) {}]=]

local function refuse() error "the user's code ran" end

local locals = {}
for name, value in pairs {
  cuda = cuda, image = cuda.zeros { 2, 2 }, module = module, scale = module:kernel "scale", scan = module:kernel "scan",
  make = cuda.zeros, refuse = refuse, nest = { { deep = { er = 1 } }, ["not a name"] = 1, ["end"] = 1 },
  trap = setmetatable({ own = 1 }, { __index = refuse, __pairs = refuse, __call = refuse, __eq = refuse }),
  object = setmetatable({ count = 1 }, { __index = { close = refuse } }), text = "abc",
} do locals[name] = function() return value end end

local function offers(expected)
  for text, wanted in pairs(expected) do
    local word, choices = complete(text, locals, { reload = true })
    table.sort(choices or {})
    assert.same({ text, wanted }, { text, choices and table.concat(choices, " ") or word and "PATH " .. word or "TAB" })
  end
end

describe("Tab completes", function()
  it("variables and keywords", function()
    offers { ["x = ima"] = "image", ["f(setm"] = "setmetatable", ["retu"] = "return", ["sca"] = "scale scan" }
  end)

  it("fields after a dot, and methods after a colon", function()
    offers { ["cuda.zer"] = "zeros", ["image.sh"] = "shape", ["image:resh"] = "reshape", ["image.resh"] = "",
      ["image:sha"] = "", ["math.fl"] = "floor", ["text:upp"] = "upper", ["object:c"] = "close",
      ["object.c"] = "close count", ["nest[1].deep."] = "er", ["nest."] = "", ["io.stdout:fl"] = "flush" }
  end)

  it("the members of what a call would give", function()
    offers { ["cuda.zeros(3):resh"] = "reshape", ["image:to('cpu').device.ki"] = "kind", ["(image * 2):tak"] = "take",
      ["scale{threads = 4}:pro"] = "profile", ["scan{threads = 4}:ver"] = "verify", ["cuda.memory().tot"] = "total",
      ["cuda.kernels.neg"] = "negate", ["module:kernel 'scale'.par"] = "params", ["image[1]:totab"] = "totable" }
  end)

  it("the options of the call that it is in", function()
    offers { ["cuda.zeros({2, 3}, {pi"] = "pinned pitched", ["make(3, {dtype = 'int8', ord"] = "order",
      ["scale{thr"] = "threads", ["scan({grid = {1, 2}, bl"] = "block", ["image:sort{desc"] = "descending",
      ["cuda.sum(image, 1, {ke"] = "keep", ["cuda.range(1, 5, {dt"] = "dtype", ["cuda.zeros({ima"] = "image",
      ["for i = 1, 2 do\n  scale{ove"] = "over", ["cuda.tune{spa"] = "space" }
  end)

  it("the strings that an argument or an option takes", function()
    offers { ['image:astype("uint1'] = "uint16", ['cuda.zeros(3, {order = "c'] = "column", ["image:to 'cp"] = "cpu",
      ['module:kernel("sc'] = "scale scan", ['module:kernel "scal'] = "scale", ['cuda.help "print'] = "printf",
      ['scale{allow = {"ra'] = "race", ['scale{allow = {"race", "ov'] = "overread" }
  end)

  it("the options of any form of a call", function()
    offers { ["cuda.plot(image, {tit"] = "title", ["cuda.plot(image, image, {tit"] = "title",
      ["image:plot{tit"] = "title" }
  end)

  it("paths, and topics of help", function()
    offers { ['cuda.load("photos/a b'] = "PATH photos/a b", ["dofile 'se"] = "PATH se", ["?unini"] = "uninitialized",
      ["?cuda.zer"] = "zeros", ["?image:cums"] = "cumsum", ["rel"] = "reload" }
  end)

  it("nothing in indentation, comments and source", function()
    offers { [""] = "TAB", ["if x then\n\t"] = "TAB", ["k = cuda.kernel [=[\nint"] = "TAB", ["x = 1 -- ima"] = "TAB",
      ["__global__ void f() { ima"] = "TAB", ["x = "] = "TAB" }
  end)

  it("without running the user's code", function()
    offers { ["trap.o"] = "own", ["trap.missing.x"] = "", ["trap().x"] = "", ["refuse().x"] = "", ["trap[1]:"] = "" }
  end)

  it("or at least never raises, wherever the cursor is", function()
    local text = [==[local t = ) ] } end cuda.zeros({2}, {like = image[{1, 2}], "a\"", ["k"] = nest["x"][1]}):sum"x".y
      scale{ = "a" } {= 'b' ::l:: 1e+ .. module:kernel("s") "c" --[[ x ]] . : cuda.save("a", image, {quality = "1"})]==]
    for first = 1, #text, 7 do
      for last = first, #text do assert(xpcall(complete, debug.traceback, text:sub(first, last), locals)) end
    end
  end)
end)
