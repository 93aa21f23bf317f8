-- cudalua's public table. It is made in C; the Lua files beside this one load when they are first called.
local core = require "cudalua.core"

local folder = debug.getinfo(1, "S").source:match "^@.*/"
if folder then core.internal.set_own_source(folder) end

return core.public
