-- cuda.fft, ifft, rfft and irfft. A real transform halves the last of its dimensions, as NumPy's do.
local Job = require "cudalua.algorithms.job"
local check = require "cudalua.check"
local cuda = require "cudalua"
local internal = require("cudalua.core").internal
local stockham = require "cudalua.algorithms.stockham"

-- The square of a place must fit 64 bits in Bluestein's algorithm. cuFFT takes three dimensions at once.
local LONGEST, MOST_AT_ONCE = 1 << 31, 3
local JOIN_RADIX = 32 -- as in kernels/lib/fourier_join.cuh

-- Arguments

local function as_list(job, value, key)
  if type(value) ~= "table" then return { value } end
  local list = {}
  for _ in next, value do list[#list + 1] = rawget(value, #list + 1) or false end
  if #list == 0 then job:fail("argument", "got an empty list for %s", key) end
  return list
end

---Gives the dimensions, and each one's length in the signal. A list of sizes alone is for the last dimensions.
local function check_dimensions(job, options, is_to_real)
  local a, seen = job.first, {}
  local sizes, dims = options.size ~= nil and as_list(job, options.size, "size"), {}
  if options.dims ~= nil then dims = as_list(job, options.dims, "dims") end
  for i = 1, options.dims == nil and math.min(sizes and #sizes or 1, a.ndim) or 0 do table.insert(dims, 1, -i) end
  if sizes and #sizes ~= #dims then
    job:fail("argument", "got %d sizes for %d dimensions of %s\ngive one for each of dims", #sizes, #dims, a)
  end
  local lengths = {}
  for i, given in ipairs(dims) do
    local dim = job:dimension(given, a.ndim)
    if seen[dim] then job:fail("argument", "got dimension %d twice", dim) end
    local own = is_to_real and i == #dims and 2 * (a.shape[dim] - 1) or a.shape[dim]
    seen[dim], dims[i] = true, dim
    lengths[dim] = sizes and check.integer("a size of " .. job.name, sizes[i], 1, LONGEST) or own
    if lengths[dim] < 1 or lengths[dim] > LONGEST then
      job:fail("shape", "cannot transform dimension %d of %s\nits length would be %d, and must be from 1 to %d", dim, a,
        math.max(own, 0), LONGEST)
    end
  end
  return dims, lengths
end

---The array in that type and shape: cut short, or with zeros added at the ends.
local function resized(job, a, shape, dtype)
  local common, is_padded = {}, false
  for d, length in ipairs(a.shape) do
    common[d], is_padded = { 1, math.min(length, shape[d]) }, is_padded or shape[d] > length
  end
  a = job:keep(a[common])
  if not is_padded then return a.dtype == dtype and a or job:copy(a, dtype) end
  local padded = job:empty(shape, dtype):fill(0)
  cuda.map("x", { x = a }, { out = job:keep(padded[common]) })
  return padded
end

local function scale_into(out, a, scale)
  return cuda.map("x * k", { x = a, k = scale }, { out = out })
end

-- By the library

---The order that puts the dimensions last. They are sorted as they lie in memory, but a halved one stays the last.
local function axes_for(a, dims, is_halved)
  local strides, axes, chosen, is_chosen = a.strides, {}, table.move(dims, 1, #dims, 1, {}), {}
  for _, dim in ipairs(dims) do is_chosen[dim] = true end
  for d = 1, a.ndim do axes[#axes + 1] = not is_chosen[d] and d or nil end
  local halved = is_halved and table.remove(chosen) or nil
  table.sort(chosen, function(x, y) return strides[x] > strides[y] end)
  chosen[#chosen + 1] = halved
  return table.move(chosen, 1, #chosen, #axes + 1, axes)
end

---One call of the library, by way of dense copies if it cannot take the arrays as they lie.
local function call_library(name, a, out, dims, is_inverse)
  local job <close> = Job.start(name, a)
  local axes = axes_for(a, dims, a.dtype ~= out.dtype)
  local from, to = job:turned(a, axes), job:turned(out, axes)
  local overlap = internal.overlap(from, to)
  if not overlap and internal.transform(from, to, #dims, is_inverse) then return end
  from = overlap and job:copy(from) or job:dense(from, nil, 16)
  if internal.transform(from, to, #dims, is_inverse) then return end
  local dense = job:empty(to.shape, to.dtype)
  assert(internal.transform(from, dense, #dims, is_inverse))
  cuda.memcpy(to, dense)
end

---In the spectrum of a real signal, the constant terms of the halved dimension and those of half its length mirror
---themselves. NumPy leaves out the part that does not, for which the library's result is undefined.
local function make_symmetric(job, spectrum, dims, length)
  local ends = job:slice(spectrum, dims[#dims], length % 2 == 0 and { 1, -1, length // 2 } or { 1, 1 })
  local mirror = ends
  for i = 1, #dims - 1 do mirror = job:keep(job:keep(mirror:flip(dims[i])):roll(1, dims[i])) end
  cuda.map("(x + conj(y)) * half", { x = ends, y = mirror, half = 0.5 }, { out = ends })
end

---Transforms a dense matrix down its columns, and spoils it. kernels/lib/fourier_join.cuh explains the two steps.
local function split_and_join(job, a, out)
  local subsequences = job:turned(job:keep(a:reshape { #a // JOIN_RADIX, -1 }), { 2, 1 })
  assert(internal.transform(subsequences, subsequences, 1, false))
  internal.fourier_join(a, out)
end

---A matrix goes one dimension at a time where that is quicker, or where it changes its order, which is then free.
local function start_transform(job, a, out, dims, is_inverse)
  local is_matrix = a.ndim == 2 and #dims == 2
  local joins = is_matrix and dims[2] == 2 and a.dtype == "float32" and a.order == "row" and internal.suits_join(out)
  if not (joins or is_matrix and a.order ~= out.order) then return call_library(job.name, a, out, dims, is_inverse) end
  local halfway = job:keep(cuda.empty(out.shape, { dtype = out.dtype, device = out.device, order = a.order }))
  call_library(job.name, a, halfway, { dims[2] }, is_inverse)
  if joins then return split_and_join(job, halfway, out) end
  call_library(job.name, halfway, out, { dims[1] }, is_inverse)
end

local function by_library(job, a, out, dims, is_inverse, scale)
  local is_to_real = not out.dtype:find "complex"
  -- The library spoils the input of a transform to real numbers, so that is a copy, which is scaled on the way.
  if is_to_real then
    a = scale_into(job:empty(a.shape, a.dtype), a, scale)
    make_symmetric(job, a, dims, out.shape[dims[#dims]])
  end
  local last = table.move(dims, math.max(#dims - MOST_AT_ONCE + 1, 1), #dims, 1, {})
  if not is_to_real then start_transform(job, a, out, last, is_inverse) end
  local complex = is_to_real and a or out
  for i = 1, #dims - #last do call_library(job.name, complex, complex, { dims[i] }, is_inverse) end
  if is_to_real then return call_library(job.name, a, out, last, is_inverse) end
  if scale ~= 1 then scale_into(out, out, scale) end
end

-- By kernels, which know only complex numbers

---The whole spectrum of a real signal, whose upper half mirrors the lower.
local function mirrored(job, half, dim, length)
  local shape, kept = half.shape, half.shape[dim]
  shape[dim] = length
  local whole = job:empty(shape, half.dtype)
  cuda.memcpy(job:slice(whole, dim, { 1, kept }), half)
  if length > kept then
    local lower = job:slice(half, dim, { length - kept + 1, 2, -1 })
    cuda.map("conj(x)", { x = lower }, { out = job:slice(whole, dim, { kept + 1, length }) })
  end
  return whole
end

local function by_kernels(job, a, out, dims, is_inverse, scale)
  local is_to_real, last = not out.dtype:find "complex", dims[#dims]
  local work = job:copy(a, is_to_real and a.dtype or out.dtype)
  for _, dim in ipairs(dims) do
    if is_to_real and dim == last then work = mirrored(job, work, dim, out.shape[dim]) end
    stockham.transform(job.name, work, dim, is_inverse)
  end
  scale_into(out, is_to_real and job:keep(work:real()) or job:slice(work, last, { 1, out.shape[last] }), scale)
end

-- The four calls

local function transform(name, is_inverse, is_real, ...)
  check.arity(name, 2, ...)
  local a, options = ...
  local job <close> = Job.start(name, a)
  local element, is_from_real, is_to_real = job:numbers(a), is_real and not is_inverse, is_real and is_inverse
  if is_from_real and element.kind == "complex" then
    job:fail("type", "takes real numbers, not %s\nuse cuda.fft, or its :real() part", a)
  elseif type(options) == "number" then
    job:fail("type", "takes a table of options, not %s\nwrite {size = n} or {dims = d}", check.describe(options))
  end
  local dims, lengths = check_dimensions(job, job:options(options, "dims", "size"), is_to_real)
  local asked, last = job:asked_type() or element, dims[#dims]
  local is_double = (element.precision or 0) > 24 or (asked.precision or 0) > 24
  local real, complex = is_double and "float64" or "float32", is_double and "complex128" or "complex64"
  local signal, spectrum, count = a.shape, a.shape, 1
  for dim, length in pairs(lengths) do signal[dim], spectrum[dim], count = length, length, count * length end
  if is_real then spectrum[last] = lengths[last] // 2 + 1 end
  local result = job:make_result(is_inverse and signal or spectrum, is_to_real and real or complex, true)
  if result.size > 0 then
    local input = resized(job, a, is_inverse and spectrum or signal, is_from_real and real or complex)
    local work = internal.has_transforms(a) and by_library or by_kernels
    work(job, input, result, dims, is_inverse, is_inverse and 1 / count or 1)
  end
  return job:finish()
end

return {
  fft = function(...) return transform("cuda.fft", false, false, ...) end,
  ifft = function(...) return transform("cuda.ifft", true, false, ...) end,
  rfft = function(...) return transform("cuda.rfft", false, true, ...) end,
  irfft = function(...) return transform("cuda.irfft", true, true, ...) end,
}
