std = "lua54"
max_line_length = 120
exclude_files = { "build", ".*/" }
files["spec"] = { std = "+busted" }
files["lua/cudalua/types"] = { ignore = { "21", "241" } } -- declarations, whose names are never used
