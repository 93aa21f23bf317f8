-- Gives the text of docs/reference.md, made from the annotations in lua/cudalua/types. `make docs` writes it.
local annotations = require "cudalua.annotations"

local out = {}

local function add(...)
  for _, paragraph in ipairs { ... } do out[#out + 1] = paragraph end
end

local function prose(entry)
  return (table.concat(entry.text, "\n"):gsub("\n```lua", "\n%0"))
end

local function add_table(heading, rows)
  if #rows == 0 then return end
  local lines = { ("| %s | Type | Meaning |"):format(heading), "|---|---|---|" }
  for _, row in ipairs(rows) do
    lines[#lines + 1] = ("| `%s` | `%s` | %s |"):format(row.name, row.type:gsub("|", "\\|"), row.text)
  end
  add(table.concat(lines, "\n"))
end

local function add_function(entry)
  add("### " .. entry.name, "`" .. table.concat(annotations.signatures(entry), "`<br>\n`") .. "`"
    .. (entry.method and (", also as `array:%s`"):format(entry.member) or ""), prose(entry))
  local lines = {}
  for i, slot in ipairs(entry.slots) do
    lines[i] = ("- `%s`: `%s`%s"):format(slot.name, slot.type, slot.text ~= "" and ", " .. slot.text or "")
  end
  if #lines > 0 then add(table.concat(lines, "\n")) end
end

local function add_entries(entries)
  local fields = {}
  for i, entry in ipairs(entries) do
    if entry.kind == "function" then
      add_function(entry)
    elseif entry.kind == "field" then
      if entry.owner == "cuda" then
        add("### " .. entry.name, "`" .. annotations.signatures(entry)[1] .. "`", prose(entry))
      else
        fields[#fields + 1] = { name = entry.member, type = entry.results[1], text = entry.text[1] }
      end
      if not entries[i + 1] or entries[i + 1].kind ~= "field" then
        add_table("Field", fields)
        fields = {}
      end
    else
      local parent = entry.parent and (" It has the keys of [%s](#%s) too."):format(entry.parent, entry.parent:lower())
      add("### " .. entry.name:gsub("^%l", string.upper), prose(entry) .. (parent or ""))
      add_table("Key", entry.slots)
    end
  end
end

local sections, contents = annotations.read(), {}
for i, section in ipairs(sections) do
  contents[i] = ("[%s](#%s)"):format(section.name, (section.name:lower():gsub(" ", "-")))
end
add("# Reference", "<!-- Made from lua/cudalua/types by spec/support/reference.lua: edit the annotations. -->",
  'Everything in `local cuda = require "cudalua"`. In the REPL, `cuda.help` shows the same text.',
  table.concat(contents, " ·\n"))
for _, section in ipairs(sections) do
  add("## " .. section.name, prose(section))
  add_entries(section.entries)
end
return table.concat(out, "\n\n") .. "\n"
