-- The command for spec/tools/inspect.c, in any working directory.
local scratch = require "spec.support.scratch"

return scratch.quote((os.getenv "CUDALUA_BUILD" or scratch.root .. "/build") .. "/spec/inspect")
