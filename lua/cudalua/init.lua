-- cudalua's public table. It is made in C; the Lua files beside this one load when they are first called.
local core = require "cudalua.core"

core.internal.claim_folder()

return core.public
