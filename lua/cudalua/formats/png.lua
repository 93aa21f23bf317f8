-- PNG: grey or colour, with or without alpha, in 8 or 16 bits.
local image = require "cudalua.image"
local picture = require "cudalua.formats.picture"

---@type cudalua.Format
return {
  signatures = { "^\137PNG" },
  extensions = { "png" },

  decode = function(input)
    if not image.decode_png then picture.refuse_missing("libpng", "libpng-dev") end
    return picture.decoded(image.decode_png(input:all()))
  end,

  encode = function(a)
    if not image.encode_png then picture.refuse_missing("libpng", "libpng-dev") end
    picture.check(a, "PNG")
    return image.encode_png(picture.raster(a))
  end,
}
