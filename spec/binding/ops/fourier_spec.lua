local cuda = require "cudalua"
local internal = require("cudalua.core").internal
local model = require "spec.support.model"
local numpy = require "spec.support.numpy"
local raises = require "spec.support.raises"

local function compare(agrees, name, a, dims, sizes, options)
  options = options or {}
  options.dims, options.size = dims, sizes
  local before, got = a:copy(), cuda[name](a, options)
  -- Rounding is in proportion to the largest terms, which are sums of many.
  local is_double = got.dtype == "float64" or got.dtype == "complex128"
  agrees(got, ("np.fft.%sn(wide(a), s or None, np.array(dims) - 1)"):format(name),
    { a = before, s = sizes or false, dims = dims }, (is_double and 1e-13 or 2e-5) * math.sqrt(a.size + 1))
  assert.is_true(options.out == a or a:equals(before))
end

local function some_dimensions(rank)
  local dims = {}
  for d = 1, rank do table.insert(dims, math.random(#dims + 1), d) end
  return table.move(dims, 1, math.random(rank), 1, {})
end

describe("the Fourier transforms", function()
  it("agree with NumPy over types, layouts, dimensions and sizes", numpy.compare(function(agrees)
    for _, name in ipairs { "fft", "ifft", "rfft", "irfft" } do
      for trial = 1, 16 do
        local dtype = numpy.pick(name == "rfft" and { "float32", "float64" } or { "complex64", "complex128" })
        local a = numpy.array(dtype, model.full_shape(4, name == "irfft" and { 2, 3, 4, 7 } or { 1, 2, 3, 4, 7 }))
        local dims, sizes = some_dimensions(a.ndim), trial % 3 == 0 and {} or nil
        for i = 1, sizes and #dims or 0 do sizes[i] = math.random(9) end
        compare(agrees, name, a, dims, sizes)
      end
    end
  end))

  it("agree with NumPy for long, composite and prime lengths", numpy.compare(function(agrees)
    for _, shape in ipairs { { 4096 }, { 2, 1155 }, { 502 }, { 9, 257 }, { 1009 }, { 263, 3 } } do
      local a = numpy.array("float64", shape)
      compare(agrees, "fft", a, { 1, shape[2] and 2 })
      compare(agrees, "rfft", a:astype "float32", { #shape })
      compare(agrees, "irfft", a:rfft(), { #shape }, { shape[#shape] })
    end
  end))

  it("take a colour image, a view at any address, four dimensions, and any out", numpy.compare(function(agrees)
    local image = cuda.random({ 10, 15, 3 }, { seed = 1 })
    compare(agrees, "rfft", (image * 9):astype "uint8", { 1, 2 })
    compare(agrees, "irfft", image:rfft { dims = { 1, 2 } }, { 1, 2 }, { 10, 15 })
    compare(agrees, "rfft", image:reshape { 450 }[{ { 2, -1 } }], { 1 })
    for _, name in ipairs { "rfft", "irfft" } do
      compare(agrees, name, image:reshape { 5, 2, 15, 3 }, { 4, 1, 2, 3 })
    end
    for _ = 1, 6 do
      local a = numpy.array("complex64", { 4, 6 })
      compare(agrees, "irfft", a, { 2 }, nil, { out = numpy.array("float32", { 4, 10 }) })
      compare(agrees, "rfft", a:real(), { 1, 2 }, nil, { order = "column" })
      compare(agrees, "fft", a, { 2, 1 }, nil, { order = "row" })
      compare(agrees, "ifft", a, { 1, 2 }, nil, { out = a })
    end
  end))

  it("take the last dimensions by default, and give the types of their precision", function()
    local a = cuda.ones { 2, 6 }
    assert.same({ { 2, 4 }, { 3, 3 }, { 0, 5 } },
      { a:rfft().shape, a:rfft { size = { 3, 4 } }.shape, cuda.zeros { 0, 5 }:fft().shape })
    assert.same({ "complex64", "float32", "complex128" },
      { a:fft().dtype, a:irfft().dtype, a:astype "float64":fft().dtype })
  end)

  it("can join 32 subsequences of each column", function()
    for _, rows in ipairs { 32, 96, 512 } do
      local a = cuda.complex(cuda.randn({ rows, 5 }, { seed = 1 }), cuda.randn({ rows, 5 }, { seed = 2 }))
      local got, want = cuda.empty(a.shape, "complex64"), a:astype "complex128":fft { dims = 1 }
      internal.fourier_join(a:reshape { rows // 32, -1 }:fft { dims = 1 }, got)
      assert.near(0, (got - want):norm() / want:norm(), 1e-6)
    end
  end)

  -- These are joined on a GPU of compute capability 9.0, and would take the cpu device minutes.
  if cuda.device().kind == "gpu" then
    it("give a large real matrix the spectrum that doubles do", function()
      for _, shape in ipairs { { 2080, 4101 }, { 4096, 2048 }, { 6144, 1400 } } do
        local whole = cuda.randn({ shape[1], shape[2] + 1 }, { seed = 1 })
        local view = whole[{ {}, { 2, -1 } }]
        local want = view:astype "float64":rfft { dims = { 1, 2 } }
        for _, a in ipairs { view, view:copy() } do
          assert.near(0, (a:rfft { dims = { 1, 2 } } - want):norm() / want:norm(), 1e-6)
        end
      end
    end)
  end

  it("outlast the plans that are kept", function()
    for length = 1, 40 do assert.near(length, cuda.ones(length):rfft()[1].re, 1e-4) end
  end)

  it("say what is wrong with their arguments", function()
    local a = cuda.zeros { 2, 3 }
    raises("type", function() a:fft():rfft() end, "use cuda.fft")
    raises("argument", function() a:fft { dims = { 2, -1 } } end, "dimension 2 twice")
    raises("argument", function() a:fft { dims = { 1, 2 }, size = 4 } end, "1 sizes for 2 dimensions")
    raises("index", function() a:fft { dims = 3 } end, "dimension 3", "2 x 3")
    raises("shape", function() cuda.zeros(0):fft() end, "length would be 0")
    raises("type", function() a:fft(8) end, "{size = n}")
  end)
end)
