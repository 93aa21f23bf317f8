"""The work of overhead.lua in CuPy, PyTorch and cuda.core."""
import numpy
from peers import cupy, optional, torch, wall_time

GIB, CALLS = 1 << 30, 5000
SOURCE = """extern "C" __global__ void add(const int *in, int *out, int n, int amount) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = in[i] + amount;
}"""
pageable = numpy.full(GIB, 7, numpy.uint8)


def measure_launches(peer, launch, wait):
    wall_time("queued launch", peer, launch, wait, CALLS)
    wall_time("launch and wait", peer, lambda: (launch(), wait()), wait, CALLS)


def measure_cupy():
    with cupy.cuda.Stream(non_blocking=True) as stream:
        a, kernel, wait = cupy.zeros(100, cupy.int32), cupy.RawKernel(SOURCE, "add"), stream.synchronize
        arguments = (a, a, numpy.int32(100), numpy.int32(10))
        measure_launches("CuPy", lambda: kernel((1,), (128,), arguments), wait)
        wall_time("a + 10", "CuPy", lambda: a + 10, wait, CALLS)
        large = cupy.empty(GIB, cupy.uint8)
        pinned = numpy.frombuffer(cupy.cuda.alloc_pinned_memory(GIB), numpy.uint8, GIB)
        wall_time("pinned upload", "CuPy", lambda: large.set(pinned), wait)
        wall_time("pinned download", "CuPy", lambda: large.get(out=pinned), wait)
        wall_time("pageable upload", "CuPy", lambda: large.set(pageable), wait)
        wall_time("pageable upload", "CuPy", lambda: cupy.asarray(pageable), wait)
        wall_time("element", "CuPy", lambda: int(a[5]), wait, 1000)


def measure_torch():
    a, wait = torch.zeros(100, dtype=torch.int32, device="cuda"), torch.cuda.synchronize
    wall_time("a + 10", "PyTorch", lambda: a + 10, wait, CALLS)
    large = torch.empty(GIB, dtype=torch.uint8, device="cuda")
    pinned = torch.empty(GIB, dtype=torch.uint8, pin_memory=True)
    wall_time("pinned upload", "PyTorch", lambda: large.copy_(pinned), wait)
    wall_time("pinned download", "PyTorch", lambda: pinned.copy_(large), wait)
    wall_time("pageable upload", "PyTorch", lambda: large.copy_(torch.from_numpy(pageable)), wait)
    wall_time("element", "PyTorch", lambda: int(a[5]), wait, 1000)


def measure_core(core):
    device = core.Device()
    device.set_current()
    stream = device.create_stream()
    program = core.Program(SOURCE, "c++", core.ProgramOptions(arch=f"sm_{device.arch}"))
    kernel, config = program.compile("cubin").get_kernel("add"), core.LaunchConfig(grid=1, block=128)
    a, count, amount = device.allocate(400, stream=stream), numpy.int32(100), numpy.int32(10)
    measure_launches("cuda.core", lambda: core.launch(stream, config, kernel, a, a, count, amount), stream.sync)


if cupy:
    measure_cupy()
if torch:
    measure_torch()
if found := optional("cuda.core"):
    measure_core(found)
