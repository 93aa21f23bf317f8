-- cuda.fuse as a script meets it. spec/runtime/fuse has its kernels, and random functions.
local cuda = require "cudalua"
local fusing = require "spec.support.fusing"
local raises = require "spec.support.raises"
local scratch = require "spec.support.scratch"
local warns = require "spec.support.warns"

local agrees, launches = fusing.agrees, fusing.launches

-- Most specs here use this one expression, so that few kernels are compiled.
local function affine(x, k) return x * (k or 2) + 1 end

local function list() return cuda.array({ 1, 2, 3, 4 }, "float32") end

local function holds(values, array) assert.same(values, array:totable()) end

describe("cuda.fuse", function()
  it("takes one function", function()
    raises("type", function() return cuda.fuse(3) end, "what cuda.fuse fuses must be a function, not the number 3")
    raises("argument", function() return cuda.fuse(affine, list()) end, "cuda.fuse(f)(x, y)")
  end)

  it("passes any arguments and results", function()
    local results = table.pack(cuda.fuse(function(x, ...) return { y = affine(x) }, x, ... end)(list(), "text", nil))
    assert.equal(4, results.n)
    assert.equal("text", results[3])
    holds({ 3, 5, 7, 9 }, results[1].y)
  end)

  it("computes an intermediate array that only a later call has deep among its results", function()
    local f = cuda.fuse(function(x, explains)
      local doubled = x * 2
      local result = { y = doubled + 1, steps = { first = explains and { doubled } } }
      result.steps.result = explains == nil and result
      return result
    end)
    f(list())
    holds({ 2, 4, 6, 8 }, f(list(), true).steps.first[1])
  end)

  it("shows a pending array's layout without computing it", function()
    assert.equal(1, launches(cuda.fuse(function(x)
      local y = x * 2
      assert.same({ { 4 }, "float32", 4, cuda.device(), true }, { y.shape, y.dtype, #y, y.device, cuda.isarray(y) })
      return y + 1
    end), list()))
  end)

  it("runs what it cannot fuse as usual", function()
    agrees({}, function(x) return affine(affine(x):cumsum()), tostring(affine(x)) end, list())
    agrees({}, function(x) return affine(x, math.sqrt(x:sum()) + x[2]), affine(x[{ { 1, 0 } }]) end, list())
    agrees({ launches = 2 }, function(x) return cuda.map("-y", { y = affine(x) }) end, list())
  end)

  it("cuts a function that is too long for one kernel", function()
    agrees({ launches = 3 }, function(x)
      for _ = 1, 150 do x = x + x end
      return x
    end, list() * 2 ^ -100)
  end)

  ---With a cold cache, gives a + for each call that compiled, and a - for each other. `call` takes a shape.
  local function compiles(calls)
    local folder <close> = scratch.folder()
    local prologue = [[
      local cuda = require "cudalua"
      local f, k = cuda.fuse(function(x, k) return x - x:max(2) * k end), 0.5
      local function count() return io.popen "find $CUDALUA_CACHE_DIR -type f | wc -l":read "n" end
      local function call(shape, way)
        local x, before = cuda.zeros(shape), count()
        k = k + 1
        if way then way(f, x, k) else f(x, k) end
        io.write(count() > before and "+" or "-")
      end ]]
    return scratch.output_of(prologue .. calls, "CUDALUA_CACHE_DIR=" .. scratch.quote(folder.root)):match "[+-]*$"
  end

  it("compiles nothing for other numbers and lengths", function()
    assert.equal("+------", compiles [[
      call { 5, 8 } call { 5, 8 } call { 1, 9 } call { 300, 64 } call { 3, 1001 } call { 1, 50000 }
      call { 2100, 1000 }]])
  end)

  it("tunes a kernel for large arrays once a row length comes again, and for a graph at once", function()
    assert.equal("+-+---+", compiles [[
      call { 2200, 1000 } call { 2200, 1004 } call { 2100, 1004 } call { 2200, 1000 } call { 2200, 1000 }
      call { 22000, 100 } call({ 220000, 10 }, cuda.graph)]])
  end)

  describe("with captured values", function()
    it("sees the present upvalue, field and contents", function()
      local k, settings = 2, { x = list() }
      local f = cuda.fuse(function() return affine(settings.x, k) end)
      holds({ 3, 5, 7, 9 }, f())
      k, settings.x[1] = 3, 10
      holds({ 31, 7, 10, 13 }, f())
      settings.x = cuda.zeros(2)
      holds({ 1, 1 }, f())
    end)

    it("computes an intermediate array that is left in a variable", function()
      local doubled
      local f = cuda.fuse(function(x)
        doubled = x * 2
        return doubled + 1
      end)
      for _ = 1, 2 do
        local x = list()
        f(x)
        x:fill(0)
        holds({ 2, 4, 6, 8 }, doubled)
      end
      assert.equal(1, launches(f, list()))
    end)

    it("refuses one that only a later call leaves there, with advice that works", function()
      local kept
      local f = cuda.fuse(function(x, keep)
        local doubled = x * 2
        kept = keep and keep(doubled)
        return doubled + 1
      end)
      f(list())
      f(list(), function(a) return a end)
      raises("freed", function() return kept[1] end, "this array was never computed", "keep its :copy()")
      f(list(), function(a) return a:copy() end)
      holds({ 2, 4, 6, 8 }, kept)
    end)
  end)

  describe("with writes", function()
    it("reads an array before it is overwritten or freed", function()
      local kernel = cuda.kernel "__global__ void clear(float *x) { x[threadIdx.x] = 0; }"
      for _, spoil in ipairs {
        function(x) x[2] = 0 end, function(x) x:fill(0) end, function(x) x:free() end,
        function(x) cuda.abs(cuda.zeros(4), { out = x }) end, function(x) kernel { grid = 1, block = 4 } (x) end,
      } do
        holds({ 3, 5, 7, 9 }, cuda.fuse(function(x)
          local y = affine(x)
          spoil(x)
          return y
        end)(list()))
      end
    end)

    it("reads an array before a graph overwrites it", function()
      local x = list()
      local clear = cuda.graph(function() x:fill(0) end)
      holds({ 3, 5, 7, 9 }, cuda.fuse(function() return affine(x), clear() end)())
    end)

    it("assigns in the kernel that computes the value", function()
      agrees({ launches = 1, writes = true }, function(x) x[{}] = affine(x) end, list())
      agrees({ launches = 2, writes = true }, function(x) x[{ { 2, 4 } }] = affine(x[{ { 1, 3 } }]) end, list())
    end)

    it("assigns to a captured array without copying it", function()
      local x = list()
      assert.equal(1, launches(cuda.fuse(function() x[{}] = affine(x) end)))
    end)

    it("keeps an assigned value apart from its target", function()
      agrees({ writes = true }, function(x, y)
        local value = affine(x)
        cuda.memcpy(y, value)
        y[1] = 0
        return value
      end, list(), list())
    end)

    it("swaps", function()
      agrees({ writes = true }, function(x, y) x[{}], y[{}] = y[{}], affine(x) end, list(), list() * 2)
    end)

    it("swaps through a variable", function()
      agrees({ writes = true }, function(x)
        local y = affine(x)
        local view = x[{}]
        x[{}] = y
        y[{}] = view
        holds({ 1, 2, 3, 4 }, y)
      end, list())
    end)

    it("lets a temporary be freed once it has been used", function()
      local f = cuda.fuse(function(x)
        local doubled <close> = x * 2
        return doubled + 1, doubled[{}]
      end)
      local y, view = f(list())
      holds({ 3, 5, 7, 9 }, y)
      raises("freed", function() return view[1] end, "a view of an array that was freed")
    end)
  end)

  describe("on a mistake", function()
    it("raises the unfused error, at the function's own line", function()
      for _, f in ipairs {
        function(x) return affine(x) + cuda.zeros(3) end,
        function(x) return affine(x):sum(2) end,
        function(x) return affine(x, 100):astype("uint8") end,
        function(x) return affine(x)[5] end,
      } do
        local _, want = pcall(f, list())
        assert.matches("^[^\n]*fuse_spec%.lua:%d+: %l+ error", want)
        assert.same({ false, want }, { pcall(cuda.fuse(f), list()) })
      end
    end)

    it("warns as unfused", function()
      warns("shape", function() cuda.fuse(function(x) return (x * 2):unsqueeze(2) + x end)(list()) end, "each element")
    end)

    it("keeps what was done before an error, and works after it", function()
      local kept
      assert.is_false(pcall(cuda.fuse(function(x)
        kept = affine(x)
        error "stop"
      end), list()))
      holds({ 3, 5, 7, 9 }, kept)
      assert.equal(2, launches(affine, list()))
    end)

    it("finds never-written elements #cpu", function()
      raises("uninitialized", function() return cuda.fuse(affine)(cuda.empty(4)):totable() end)
    end)

    it("refuses a branch on an array's values", function()
      local x, m = list(), list():reshape { 2, 2 }
      for _, f in ipairs {
        function() if x:sum() > 0 then return x end end,
        function() return x[1] == 1 and x or m end,
        function() while m[1][2] / 2 < 0 do x = -x end end,
        function() if not cuda.any(x) then return x end end,
        function()
          local largest = x:max()
          local y = x * 2
          if largest ~= 0 then return y end
        end,
      } do
        raises("unsupported", cuda.fuse(f), "a fused function cannot branch on an array's values", "cuda.where")
      end
      holds({ 0, 0, 3, 4 }, cuda.fuse(function() return cuda.where(x:mask(">", 2), x, 0) end)())
    end)

    it("allows branches on anything else", function()
      local x, limits = list(), { 5 }
      for _, f in ipairs {
        function() if x.shape[1] > 2 then return affine(x, x[1]) end end,
        function() if limits[1] > 2 and #x == 4 then return affine(x, x:sum()) end end,
        function()
          local y = x * x:sum()
          if y then return y + 1 end
        end,
        function()
          local k = 0
          if #x > 1 then k = x:sum() elseif k > 0 then k = 1 end
          return affine(x, k)
        end,
      } do
        agrees({}, f)
      end
    end)
  end)

  describe("within other calls", function()
    it("joins the fused function that calls it", function()
      local inner = cuda.fuse(function(x) return x * 2 end)
      agrees({ launches = 1 }, function(x) return inner(x) + 1 end, list())
    end)

    it("is replayed by a graph", function()
      local x = list()
      local graph = cuda.graph(cuda.fuse(affine), x)
      x[1] = 10
      holds({ 21, 5, 7, 9 }, graph())
    end)

    it("leaves a graph the temporaries that it closes", function()
      local graph = cuda.graph(cuda.fuse(function(x)
        local sums <close> = x:sum(2)
        return sums:sum(1)
      end), list():reshape { 2, 2 })
      holds({ { 10 } }, graph())
    end)

    it("queues its work before a wait or an event", function()
      local stream, x = cuda.stream(), list()
      for _, work_and_wait in ipairs {
        function() return affine(x), cuda.sync() end, function() return affine(x), stream:sync() end,
        function() return affine(x), stream:done() end, function() return affine(x), stream:record() end,
        function() return cuda.time(affine, x) end,
      } do
        collectgarbage()
        stream:run(cuda.fuse(function()
          local before = cuda.memory().used
          work_and_wait()
          assert.is_true(cuda.memory().used > before) -- the result has its memory
        end))
      end
    end)

    it("runs on a stream, and lets its function use streams and graphs", function()
      local stream, fused = cuda.stream(), cuda.fuse(affine)
      holds({ 3, 5, 7, 9 }, stream:run(fused, list()))
      agrees({}, function(x)
        local y = affine(x)
        return stream:run(fused, y), stream:run(affine, y), cuda.graph(fused, affine(y))()
      end, list())
    end)

    it("is left alone by finalisers that use arrays", function()
      local fused, seen = cuda.fuse(affine), nil
      holds({ 3, 5, 7, 9 }, cuda.fuse(function(x)
        setmetatable({}, { __gc = function() seen = fused(list()) end })
        return affine(x)
      end)(list()))
      collectgarbage()
      holds({ 3, 5, 7, 9 }, seen)
    end)
  end)
end)
