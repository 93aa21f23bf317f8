-- A module's kernels as globals, and files whose kernels are kept current.
--
-- When a file changes, its module is marked as outdated before anything else, so that no launcher, closure or graph can
-- run the old code. Until the file compiles again, each global is a stand-in that says why it cannot be launched.
local check = require "cudalua.check"
local cuda = require "cudalua"
local display = require "cudalua.command.display"
local globals = require "cudalua.command.globals"
local internal = require("cudalua.core").internal

local kernels = {}

local PROMPT = "the prompt"

---@param refuse fun() raises
local function stand_in(refuse)
  return setmetatable({}, { __call = refuse, __index = refuse, __tostring = refuse })
end

---The full names of a module's kernels and templates, by their last part: `ns::scale<float>` is under "scale".
---@param module cudalua.Module
---@return table<string, string[]> instances those that are compiled
---@return table<string, string> stems without arguments
local function group_names(module)
  local instances, stems = {}, {}
  local function add(full)
    local stem = full:gsub("%(anonymous namespace%)::", ""):match "^[^<(]*"
    local name = stem:match "[%w_]*$"
    instances[name], stems[name] = instances[name] or {}, (stems[name] or stem) == stem and stem or name
    return instances[name]
  end
  for _, full in ipairs(module.names) do table.insert(add(full), full) end
  for _, full in ipairs(internal.template_names(module)) do add(full) end
  for full in pairs(module.left_out) do add(full) end
  return instances, stems
end

---A name that does not tell one kernel gives a stand-in, with the error that asking the module for it gives.
local function find_kernel(module, stem, instances)
  local found, kernel = pcall(module.kernel, module, stem)
  if found then return kernel end
  if #instances == 1 then return module:kernel(instances[1]) end
  local kind, text, hint = tostring(kernel):match "(%l+) error: ([^\n]*)\n?(.*)"
  if not kind or kind == "timeout" then error(kernel, 0) end
  hint = hint:gsub("%f[^\0\n]  ", "") .. (kind == "argument" and "\nmodule:kernel takes such a name" or "")
  local refusal = stand_in(function() check.raise(kind, text, hint) end)
  return refusal, (("%s: %s\n%s"):format(stem, text, hint):gsub("\n$", ""):gsub("\n", "\n  "))
end

---Makes each of its kernels a global, and the module itself the global `module`.
---@param module cudalua.Module
---@param origin string the file, or "the prompt"
---@return string[] names of the kernels' globals
---@return string[] lines that tell of each
local function publish(module, origin)
  local instances, stems = group_names(module)
  local names, lines = {}, {}
  for name in pairs(stems) do names[#names + 1] = name end
  table.sort(names)
  for i, name in ipairs(names) do
    local kernel, problem = find_kernel(module, stems[name], instances[name])
    lines[i] = problem or tostring(kernel)
    local is_reachable, hidden = globals.offer(origin, name, kernel)
    if not is_reachable then
      lines[i] = ("%s\n  %s is taken, so this is module:kernel(%q)"):format(lines[i], name, stems[name])
    elseif hidden then
      lines[i] = ("%s\n  this hides the %s of %s"):format(lines[i], name, hidden)
    end
  end
  globals.offer(origin, "module", module)
  return names, lines
end

---The modules that were entered at the prompt, by each kernel's global, and then by its name with namespaces.
---@type table<string, table<string, cudalua.Module>>
local entered = {}

local function refuse_replaced(text)
  for name in text:gsub("__launch_bounds__%s*%b()", ""):gmatch "__global__[^(;{]-([%w_]+)%s*%(" do
    for _, module in pairs(entered[name] or {}) do internal.outdate(module, name) end
    entered[name] = nil
    if globals.is_offered(name) then
      globals.offer(PROMPT, name, stand_in(function()
        check.raise("compile", ("%s cannot be launched: its latest source did not compile"):format(name),
          "mend that, and enter it again")
      end))
    end
  end
end

---Source that was typed or pasted. If it does not compile, the kernels that it was meant to replace do not run either.
---@param text string
function kernels.compile_entry(text)
  local lines
  local _ <close> = setmetatable({}, { __close = function() return lines or refuse_replaced(text) end })
  local module = cuda.compile(text)
  for name, stem in pairs(select(2, group_names(module))) do
    entered[name] = entered[name] or {}
    if entered[name][stem] then internal.outdate(entered[name][stem], name) end
    entered[name][stem] = module
  end
  lines = select(2, publish(module, PROMPT))
  display.note(table.concat(lines, "\n"))
end

---@class cudalua.Watch
---@field path string
---@field options cudalua.CompileOptions
---@field names string[] of the globals that it has given
---@field digest? integer|string of the text that was last compiled, or why that could not be read
---@field module? cudalua.Module
---@field problem? string why there is no module
local Watch = {}
Watch.__index = Watch

---@param path string
---@param options cudalua.CompileOptions
---@return cudalua.Watch
function kernels.watch(path, options)
  return setmetatable({ path = path, options = options, names = {} }, Watch)
end

function Watch:withdraw()
  if self.module and internal.outdate(self.module) then
    display.note(("%s has changed, so take its variables again with module:global"):format(self.path))
  end
  self.module, self.problem = nil, "its compile was interrupted"
  for _, name in ipairs(self.names) do
    globals.offer(self.path, name, stand_in(function()
      check.raise("compile", ("%s cannot be launched: %s has changed, and is not compiled"):format(name, self.path),
        self.problem:match "[^\n]*" .. "\nsave it again with a change, or type `reload`")
    end))
  end
end

---@return string[] lines
function Watch:compile()
  self.module = cuda.compile_file(self.path, self.options)
  for _, name in ipairs(self.names) do globals.offer(self.path, name, nil) end
  local names, lines = publish(self.module, self.path)
  self.names = names
  return lines
end

---Of a file that was known, only the kernels that need attention are listed again.
local function tell(watch, lines, is_first)
  if not is_first then display.note(("compiled %s again: %s"):format(watch.path, table.concat(watch.names, " "))) end
  for _, line in ipairs(lines) do
    if is_first or not line:find "__global__ void [^\n]*$" then display.note(line) end
  end
end

---Compiles the file if it, or a header of its own, has changed. A failure is raised once.
---@param how? {forced?: boolean, quiet?: boolean}
function Watch:refresh(how)
  local _, digest = pcall(internal.source_digest, self.path, self.options)
  if digest == self.digest and not (how and how.forced) then return end
  self:withdraw()
  self.digest = digest
  local is_first = #self.names == 0
  local compiled, result = pcall(self.compile, self)
  if not compiled then
    self.problem = tostring(result)
    error(result, 0)
  end
  if not (how and how.quiet) then tell(self, result, is_first) end
end

return kernels
