---@meta

---@class cudalua
local cuda = {}

---# Files
---| Format | Extensions | Loads | Saves |
---|---|---|---|---|
---| PNG | `.png` | 1 to 16 bits, palette, alpha, tRNS, interlaced | uint8 and uint16, 1 to 4 channels |
---| JPEG | `.jpg`, `.jpeg` | grey, colour, CMYK (as RGB), progressive | uint8, 1 or 3 channels |
---| PGM, PPM | `.pgm`, `.ppm`, `.pnm` | text or binary, any maximum value | binary; uint8 and uint16, 1 or 3 channels |
---| NumPy | `.npy` | versions 1 to 3, either order and byte order | any shape, any type but bfloat16 |
---
---An image is `{height, width}` if it is grey, and `{height, width, channels}` otherwise: grey and alpha, RGB, or RGBA.
---It is uint8 or uint16, scaled to the full range of that type, and turned upright by its EXIF orientation. No gamma or
---colour profile is applied. A truncated, corrupt or unknown file is a `file` error with the path and the cause.
---JPEG, PGM, PPM and `.npy` have no checksum, so damage that leaves them well formed cannot be seen.

---Reads an image or a `.npy` file, whose format is told by its content. The array has the file's element type and
---order, unless the options give others; a new type converts as `astype` does, and does not scale.
---@param path string
---@param opts? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.load(path, opts) end

---Options of `save`.
---@class cudalua.SaveOptions
---@field quality? integer for JPEG, from 1 to 100; 90 by default

---Writes an array in the format that the extension names. What the format cannot hold is an error. The file is written
---beside the old one and then renamed, so a failure leaves the old one whole; its permissions are kept and symbolic
---links are followed, but other hard links keep the old content.
---@param path string
---@param a cudalua.Array
---@param opts? cudalua.SaveOptions
function cuda.save(path, a, opts) end

---Draws an array to fit the terminal. One with 1 to 4 channels, or a uint8 or uint16 matrix, is drawn as an image; any
---other matrix or list as a heat map with a legend. A large array is sampled. A pipe gets plain characters.
---@param a cudalua.Array
function cuda.show(a) end
