-- Usage: calls.lua [rounds [seed]], in an empty folder. Calls all that cudalua offers with wrong values: first with
-- each in every place of a call that works, then with several at random. Every call must end quickly, in a result or
-- in an error of some kind at the caller's line. The failures go to stderr, and with CUDALUA_TEST_TRACE each call too.
local cuda = require "cudalua"
local internal = require("cudalua.core").internal
local right_calls = require "spec.fuzz.right_calls"
local wrong = require "spec.fuzz.wrong_values"

local rounds, seed = tonumber(arg[1] or 0), tonumber(arg[2] or 1)
local SLOWEST_SECONDS, TRACE = 5, os.getenv "CUDALUA_TEST_TRACE"

local KINDS = {}
for kind in ([[argument type shape index freed launch compile bounds alignment assert arithmetic timeout race
  uninitialized barrier memory device file unsupported]]):gmatch "%S+" do KINDS[kind] = true end

local device = cuda.device()
local module = cuda.compile [[
struct Parts { const float *values; float2 place; int pair[2]; };
__device__ float total;
__global__ void gather(float *out, int i, float **list, Parts parts) { out[i] = list[0][0] + parts.values[0]; }]]
local bystander = cuda.array { 7, 8, 9 }
cuda.save("picture.pgm", cuda.zeros({ 2, 2 }, "uint8"))
assert(io.open("idle.cu", "w")):write("__global__ void idle() {}"):close()

local function new_scene()
  local arrays, scene = {}, {}
  function scene.array(shape, dtype)
    arrays[#arrays + 1] = cuda.ones(shape, dtype)
    return arrays[#arrays]
  end
  function scene.free_all()
    for _, array in ipairs(arrays) do array:free() end
  end
  function scene.device() return device end
  function scene.stream() return cuda.stream() end
  function scene.event() return cuda.stream():record() end
  function scene.module() return module end
  function scene.kernel() return module:kernel "gather" end
  function scene.launcher() return scene.kernel() { grid = 1, block = 1 } end
  scene["null pointer"] = function() return cuda.null end
  return scene
end

local function sorted_keys(map)
  local keys = {}
  for key in next, map do keys[#keys + 1] = key end
  table.sort(keys, function(a, b) return tostring(a) < tostring(b) end)
  return keys
end

---- What can be called. Each is reached from the one line of the chunk "user". ----

local function user(statement)
  return assert(load("local a, b, c = ... " .. statement, "=user"))
end

local call = user "return (a(select(2, ...)))"

local SYNTAX = {
  __unm = "return -a", __bnot = "return ~a", __len = "return #a", __index = "return a[b]", __newindex = "a[b] = c",
  __call = "return (a(select(2, ...)))", __tostring = "return (tostring(a))", __close = "local _ <close> = a",
  __pairs = "local step, state = pairs(a) return (step(c or state, b))",
}
local OPERATORS = {
  __add = "+", __sub = "-", __mul = "*", __div = "/", __idiv = "//", __mod = "%", __pow = "^", __band = "&",
  __bor = "|", __bxor = "~", __shl = "<<", __shr = ">>", __lt = "<", __le = "<=",
}

local targets = {}

local function add_function(name, action, arguments)
  targets[name] = {
    arguments = assert(arguments, "spec/fuzz/right_calls.lua has no call of " .. name),
    works = true,
    run = function(...) return call(action, ...) end,
  }
end

-- The object itself is never replaced, or the metamethod would not be ours.
local function add_metamethod(name, statement, make_object)
  local arguments = right_calls[name:match "%S+"]
  targets[name] = { arguments = arguments or make_object, works = arguments ~= nil, run = user(statement), fixed = 1 }
end

local function add_class(class, make_object)
  local methods = internal.methods(class)
  for _, member in ipairs(internal.members(class)) do
    local name = class .. "." .. member
    if not methods[member] then
      add_metamethod(name, ("return a[%q]"):format(member), make_object)
    elseif methods[member] ~= rawget(cuda, member) then
      add_function(name, methods[member], right_calls[name])
    end
  end
  for key, value in pairs(debug.getmetatable(make_object(new_scene()))) do
    local name = class .. "." .. tostring(key)
    if OPERATORS[key] then
      add_metamethod(name, "return a " .. OPERATORS[key] .. " b", make_object)
      add_metamethod(name .. " reversed", "return b " .. OPERATORS[key] .. " a", make_object)
    elseif type(value) == "function" and key ~= "__gc" then
      add_metamethod(name, assert(SYNTAX[key], name), make_object)
    end
  end
end

for name, value in pairs(cuda) do
  if type(value) == "function" then add_function(name, value, right_calls[name]) end
end
add_class("array", function(scene) return scene.array { 2, 2 } end)
for _, class in ipairs { "device", "stream", "event", "module", "kernel", "launcher", "null pointer" } do
  add_class(class, function(scene) return scene[class]() end)
end
add_metamethod("cuda.__index", SYNTAX.__index, function() return cuda end)
add_metamethod("kernels.__index", SYNTAX.__index, function() return cuda.kernels end)
add_metamethod("kernels.__pairs", SYNTAX.__pairs, function() return cuda.kernels end)

---- Changing a call ----

-- The paths to every argument, to one more, and to every entry of a table among them.
local function list_places(value, path, places)
  for _, key in ipairs(sorted_keys(value)) do
    local place = table.move(path, 1, #path, 1, {})
    place[#path + 1] = key
    places[#places + 1] = place
    if type(value[key]) == "table" and not getmetatable(value[key]) then list_places(value[key], place, places) end
  end
  return places
end

local function places_of(target)
  local arguments = { target.arguments(new_scene()) }
  for i = #arguments + 1, math.max(#arguments + 1, target.fixed and 3 or 0) do arguments[i] = false end
  if target.fixed then arguments[1] = nil end
  return list_places(arguments, {}, {})
end

-- These keep a table's entries, but give them through a metamethod.
local DISGUISES = {
  ["itself, freeing at each read"] = function(scene, value)
    return setmetatable({}, { __index = function(_, key) scene.free_all() return value[key] end })
  end,
  ["itself, freeing at the second read"] = function(scene, value)
    local seen = {}
    return setmetatable({}, { __index = function(_, key)
      if seen[key] then return scene.free_all() end
      seen[key] = true
      return value[key]
    end })
  end,
}
local changes = table.move(wrong.names, 1, #wrong.names, 3, sorted_keys(DISGUISES))

local function change(arguments, scene, place, name)
  local holder, key = arguments, place[#place]
  for i = 1, #place - 1 do
    holder = rawget(holder, place[i])
    if type(holder) ~= "table" or holder == cuda then return end
  end
  local value = rawget(holder, key)
  if DISGUISES[name] and (type(value) ~= "table" or getmetatable(value)) then return end
  rawset(holder, key, ((DISGUISES[name] or wrong.makers[name])(scene, value)))
  if holder == arguments then arguments.n = math.max(arguments.n, key) end
end

---- Judging it ----

local calls, failures = 0, 0

local function is_proper(message)
  return message == wrong.RAISED or type(message) == "string" and KINDS[message:match "^user:1: (%a+) error: %S"]
end

local show = user "return (tostring(a))"

local function try(name, ...)
  local target, scene, label = targets[name], new_scene(), name
  local arguments = table.pack(target.arguments(scene))
  for _, edit in ipairs { ... } do
    change(arguments, scene, edit.place, edit.name)
    label = ("%s, with [%s] = %s"):format(label, table.concat(edit.place, "]["), edit.name)
  end
  if TRACE then io.stderr:write(label, "\n") end
  local start = os.clock()
  local ok, outcome = pcall(target.run, table.unpack(arguments, 1, arguments.n))
  if ok and internal.kind(outcome) then ok, outcome = pcall(show, outcome) end
  local problem = not ok and (target.works and not ... or not is_proper(outcome)) and tostring(outcome):sub(1, 300)
  if os.clock() - start > SLOWEST_SECONDS then problem = ("it took %.0f s"):format(os.clock() - start) end
  cuda.use(device)
  calls = calls + 1
  if not problem then return end
  failures = failures + 1
  io.stderr:write("FAILED ", label, ": ", problem, "\n")
end

local function pick(list)
  return list[math.random(#list)]
end

local names = sorted_keys(targets)
for _, name in ipairs(names) do
  targets[name].places = places_of(targets[name])
  try(name)
end
cuda.trim()
local used = cuda.memory().used

for _, name in ipairs(seed == 1 and names or {}) do
  for _, place in ipairs(targets[name].places) do
    for _, value in ipairs(changes) do try(name, { place = place, name = value }) end
  end
end

math.randomseed(seed)
for _ = 1, rounds do
  local name, edits = pick(names), {}
  for i = 1, math.random(2, 3) do edits[i] = { place = pick(targets[name].places), name = pick(changes) } end
  try(name, table.unpack(edits))
end

collectgarbage()
cuda.trim()
assert(table.concat(bystander:totable(), " ") == "7 8 9", "another array has changed")
assert(cuda.memory().used == used, "device memory has leaked")
io.stderr:write(("%d calls of %d functions, %d failed\n"):format(calls, #names, failures))
os.exit(failures == 0, true)
