-- The prompt, with its entries from a pipe.
local command = require "spec.support.command"
local scratch = require "spec.support.scratch"

local folder
before_each(function() folder = scratch.folder() end)
after_each(function() folder:remove() end)

local function run(input, arguments)
  return command.run(folder, arguments or "", input)
end

local FILL = "__global__ void fill(int *a) { *a = %s; }\n"

-- An entry that saves a file, as an editor would between two entries.
local function saving(name, text)
  return ("do local f = io.open(%q, 'w') f:write(%q) f:close() end\n"):format(name, text)
end

describe("piped input", function()
  it("prints results with no prompt, and keeps the latest in _", function()
    assert.same({ "6\n7\n1\ttwo\nnil\n1\n", 0 }, { run "cuda.range(1, 3):sum()\n_ + 1\n1, 'two'\nnil\n_" })
  end)

  it("shows what a plain table holds, within bounds", function()
    assert.equal('{1, "a\\n", [true] = {}, ["end"] = 2, x = <an int32 array of 2 elements>}\n{{...}}\n',
      (run 'return {1, "a\\n", x = cuda.range(1, 2), ["end"] = 2, [true] = {}}\nt = {} t[1] = t\nt'))
    local output = run "{('x'):rep(5000):byte(1, -1)}"
    assert.matches("^{\n  120, 120.*%.%.%. 4900 more\n}\n$", output)
    assert.is_true(#output < 600)
  end)

  it("goes on after an error, names its line, and ends with status 1", function()
    local output, status = run "local a = cuda.zeros(2)\n\na[3]\n#a\n"
    assert.matches("^stdin:3: index error: [^\n]*\n.*2\n$", output)
    assert.not_matches("traceback", output)
    assert.equal(1, status)
  end)

  it("gives the traceback on request, without the command's own calls", function()
    assert.equal("stdin:1: deep\nstack traceback:\n\t[C]: in function 'error'\n\tstdin:1: in function 'f'\n"
      .. "\tstdin:2: in main chunk\n", (run "function f() error 'deep' end\nf()\ntraceback"))
    assert.matches("deep\nstack traceback:", (run("error 'deep'", "--traceback")))
    assert.equal("{code = 5}\n", (run "error {code = 5}"))
  end)

  it("says what is unfinished at its end", function()
    assert.same({ "stdin:2: 'end' expected (to close 'if' at line 1) near <eof>\n", 1 }, { run "if true then" })
  end)

  it("runs no part of a block that has a syntax error", function()
    for _, block in ipairs { "if false then\n  x = = 1\n  print 'ran'\nend", "t = {1\n  x = 2,\n  print 'ran'\n}",
      "function f() print(1\n  print 'ran'\nend" } do
      assert.matches("^stdin:2: [^\n]*\n5\n$", (run(block .. "\n5")))
    end
    assert.matches("the rest of the input was not run\n$", (run "print(1\nprint 'ran'"))
  end)

  it("takes a file as Windows saves it", function()
    assert.same({ "3\n", 0 }, { run "\239\187\191local n = 1\r\nif n then\r\n  n = 3\r\nend\r\nn\r\nexit\r\n4" })
  end)

  it("works on when the standard library's names are taken, and lets a variable hide a command", function()
    assert.matches("2%-element int8 array.*{1}\n7\n$",
      (run "type, table, string, print, next = 'int8'\ncuda.zeros(2, type)\n{1}\nexit = 7\nexit"))
  end)

  it("gives help on names, topics, kinds of error, options and values", function()
    for entry, pattern in pairs {
      ["?sum"] = "^cuda.sum%(", ["? race"] = "^Race\n.*race error\n  cause", ["?printf"] = "launcher:trace",
      ["?struct"] = "module:records", ["?bounds"] = "^bounds error\n.*if %(i < n%)", ["?"] = "Prompt\n.*traceback",
      ["local img = cuda.zeros(1)\n?img:reshape"] = "^cuda.reshape", ["local a = cuda.zeros(1)\n?a"] = "^array\n",
      ["?cooperative"] = "^Geometry.cooperative", ["?zeroes"] = 'did you mean "zeros"',
      ["?watchdogs"] = "knows nothing", ["?nsight"] = "these mention it", ["help"] = "^cudalua ",
    } do assert.matches(pattern, (run(entry))) end
  end)

  it("makes a global of a kernel that is pasted as it is", function()
    local output, status = run("#define N 4 // {\n__device__ int n() { return N; }\n\n__global__ void fill(int *a)\n{\n"
      .. "  *a = n();\n}\na = cuda.zeros(1, 'int32')\nfill{threads = 1}(a)\na[1]")
    assert.same({ "__global__ void fill(int *a)\n4\n", 0 }, { output, status })
  end)

  it("tells CUDA from Lua by how it starts", function()
    for _, start in ipairs { "__global__\nvoid", "void __global__", "__launch_bounds__(32) __global__ void" } do
      assert.equal("__global__ void k()\n", (run(start .. " k() {}")))
    end
    assert.equal("true\n", (run "template = 3\ntemplate < 4"))
    assert.same({ "this CUDA source ends before it has a whole kernel\n", 1 }, { run "// a comment\n1" })
  end)

  it("never runs an earlier kernel in the place of one that was pasted", function()
    assert.matches("oops.*fill cannot be launched", (run(FILL:format(1) .. FILL:format "oops" .. "fill{threads = 1}")))
    assert.matches("fill is taken", (run("local fill\n" .. FILL:format(1))))
  end)

  it("refuses the launcher of a pasted kernel that was entered again, and keeps its neighbours", function()
    local start = "__global__ void other(int *a) { *a = 9; } " .. FILL:format(1)
      .. "a = cuda.zeros(1, 'int32')\nold, kept = fill{threads = 1}, other{threads = 1}\n"
    for _, value in ipairs { 7, "oops" } do
      assert.matches("this fill is from an earlier version of its source[^\n]*\n[^\n]*\n0\n9\n$",
        (run(start .. FILL:format(value) .. "old(a)\na[1]\nkept(a); a[1]\n")))
    end
    assert.matches("\n7\n$", (run(start .. FILL:format(7) .. "fill{threads = 1}(a); a[1]\n")))
  end)

  it("keeps a pasted kernel whose name comes again in another namespace, or in a comment", function()
    local function within(space, value) return ("namespace %s { %s}\n"):format(space, FILL:format(value)) end
    assert.matches("\n1\n2\n$", (run(within("v1", 1) .. "a = cuda.zeros(1, 'int32'); old = fill{threads = 1}\n"
      .. within("v2", 2) .. "__global__ void other() { /* see __global__ void fill(int *) */ }\n"
      .. "old(a); a[1]\nfill{threads = 1}(a); a[1]\n")))
  end)

  it("advises [=[ where a kernel's ]] ends its string, and the advice works", function()
    local entry = "k = cuda.kernel [[\n__global__ void k(int *x, int *col) {\n  %s\n}]]\nk.name\n"
    for _, line in ipairs { "x[col[0]] = 1;", "*x = x[col[0]];", "if (x[col[0]]) *x = 0;" } do
      assert.matches("^stdin:3: the %]%] in `x%[col%[0%]%]` ends.*\n  write %[=%[[^\n]*\nstdin:5: [^\n]*\n$",
        (run(entry:format(line))))
    end
    assert.equal("k\n", (run(entry:gsub("%[%[", "[=["):gsub("}%]%]", "}]=]"):format "x[col[0]] = 1;")))
    assert.equal("k\n", (run "k = cuda.kernel [[__global__ void k(int *x) { x[0] = 1; } // in [0, n)]]\nk.name"))
  end)
end)

describe("the kernels of a file", function()
  local START, LAUNCH = "a = cuda.zeros(1, 'int32')\n", "fill{threads = 1}(a); a[1]\n"

  it("are compiled again when it or its header changes, and arrays are kept", function()
    folder:write("k.cu", '#include "n.h"\n' .. FILL:format "*a + N")
    folder:write("n.h", "#define N 1")
    local output, status = run(START .. LAUNCH .. saving("n.h", "#define N 2") .. LAUNCH
      .. saving("k.cu", FILL:format "*a * 10") .. LAUNCH .. LAUNCH, "k.cu")
    assert.same({ "__global__ void fill(int *a)\n1\ncompiled k.cu again: fill\n3\ncompiled k.cu again: fill\n30\n300\n",
      0 }, { output, status })
  end)

  it("never run once it has changed, by any way that was kept", function()
    folder:write("k.cu", FILL:format(1))
    local output = run(START .. "local old, launch = fill, fill{threads = 1}\n"
      .. "local graph = cuda.graph(function() launch(a) end)\nlocal outer = cuda.graph(function() graph() end)\n"
      .. saving("k.cu", FILL:format(2)) .. "old{threads = 1}(a)\nlaunch(a)\nlaunch:verify(a)\ngraph()\nouter()\na[1]\n"
      .. "cuda.graph(function() fill{threads = 1}(a) end)(); a[1]", "k.cu")
    assert.equal(5, select(2, output:gsub("compile error: this fill is from an earlier version of k.cu", "")))
    assert.matches("\n0\n2\n$", output)
  end)

  it("cannot be launched while it does not compile, or is gone, and come back with it", function()
    folder:write("k.cu", FILL:format(1))
    local output = run(START .. LAUNCH .. saving("k.cu", FILL:format "oops") .. "a[1] + 10\n" .. LAUNCH
      .. "os.remove 'k.cu';\n" .. LAUNCH .. saving("k.cu", FILL:format(3)) .. LAUNCH, "k.cu")
    assert.matches("\n1\ncompile error: k.cu:1: [^\n]*oops.*\n11\nstdin:%d+: compile error: fill cannot be launched"
      .. ".*oops.*cannot read.*fill cannot be launched.*\n3\n$", output)
  end)

  it("come once a file that never compiled is mended, and go when they are deleted", function()
    folder:write("k.cu", FILL:format "oops")
    assert.matches("oops.*\n3\n.*nil\n$", (run(START .. saving("k.cu", FILL:format(3)) .. LAUNCH
      .. saving("k.cu", "__global__ void other() {}") .. "fill", "k.cu")))
  end)

  it("may move to another file, or be in two", function()
    folder:write("a.cu", "__global__ void other() {}")
    folder:write("b.cu", FILL:format(1))
    local output = run(START .. saving("a.cu", FILL:format(2)) .. LAUNCH .. saving("a.cu", "__global__ void other() {}")
      .. LAUNCH .. saving("a.cu", FILL:format(3)):gsub("\n$", " ") .. saving("b.cu", "__global__ void third() {}")
      .. LAUNCH, "a.cu b.cu")
    assert.matches("this hides the fill of b.cu\n2\n.*\n1\n.*\n3\n$", output)
  end)

  it("leave their variables behind, and say so if an array is over one", function()
    folder:write("k.cu", "__device__ int n;\n" .. FILL:format "n")
    local change = saving("k.cu", "__device__ int n = 2;\n" .. FILL:format "n") .. "module:global 'n'[1]"
    assert.matches("take its variables again.*\n2\n$", (run("n = module:global 'n'\n" .. change, "k.cu")))
    folder:write("k.cu", "__device__ int n;\n" .. FILL:format "n")
    assert.not_matches("take its variables", (run(START .. LAUNCH .. change, "k.cu")))
  end)

  it("are templates and those in namespaces too, and take no name that is in use", function()
    folder:write("k.cu", [[
      namespace ns { __global__ void inner(int *a) { *a = K; } }
      template <class T> __global__ void twice(T *a) { *a *= 2; }
      template <int N> __global__ void add(int *a) { *a += N; }
      template <int N> __global__ void never(int *a) { *a = N; }
      __global__ void select(int *a) { *a = -*a; }
      int main() { add<5><<<1, 1>>>(0); }]])
    local output = run(START .. "for _, k in ipairs {inner, twice, add, module:kernel 'select'} do\n"
      .. "k{threads = 1}(a) end\na[1], select('#')\nnever{threads = 1}(a)", "-DK=3 k.cu")
    assert.matches('select is taken, so this is module:kernel%("select"%).*\n%-11\t0\nstdin:5: [^\n]*never', output)
  end)
end)
