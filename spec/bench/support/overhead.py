"""The work of overhead.lua in CuPy, PyTorch and cuda.core."""
from peers import Peer, cupy, cupy_peer, optional, serve, torch, torch_peer

numpy, core = optional("numpy"), optional("cuda.core")

GIB = 1 << 30
COPIES = "pinned upload", "pinned download", "pageable upload"
SOURCE = """extern "C" __global__ void add(const int *in, int *out, int n, int amount) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = in[i] + amount;
}"""


def launches(launch, wait):
    return {"queued launch": [launch], "launch and wait": [lambda: (launch(), wait())]}


def cupy_copies(row):
    large = cupy.empty(GIB, cupy.uint8)
    if row == "pageable upload":
        pageable = numpy.full(GIB, 7, numpy.uint8)
        return [lambda: large.set(pageable), lambda: cupy.asarray(pageable)]
    pinned = numpy.frombuffer(cupy.cuda.alloc_pinned_memory(GIB), numpy.uint8, GIB)
    return [lambda: large.set(pinned)] if row == "pinned upload" else [lambda: large.get(out=pinned)]


def torch_copies(row):
    large = torch.empty(GIB, dtype=torch.uint8, device="cuda")
    if row == "pageable upload":
        pageable = numpy.full(GIB, 7, numpy.uint8)
        return [lambda: large.copy_(torch.from_numpy(pageable))]
    pinned = torch.empty(GIB, dtype=torch.uint8, pin_memory=True)
    return [lambda: large.copy_(pinned)] if row == "pinned upload" else [lambda: pinned.copy_(large)]


def start_cupy():
    stream = cupy.cuda.Stream(non_blocking=True)
    stream.use()
    a, kernel = cupy.zeros(100, cupy.int32), cupy.RawKernel(SOURCE, "add")
    arguments = (a, a, numpy.int32(100), numpy.int32(10))
    calls = launches(lambda: kernel((1,), (128,), arguments), stream.synchronize)
    calls |= {"a + 10": [lambda: a + 10], "element": [lambda: int(a[5])]}
    return cupy_peer(lambda row: cupy_copies(row) if row in COPIES else calls[row])


def start_torch():
    """PyTorch is not given the kernel."""
    a = torch.zeros(100, dtype=torch.int32, device="cuda")
    calls = {"queued launch": [], "launch and wait": [], "a + 10": [lambda: a + 10], "element": [lambda: int(a[5])]}
    return torch_peer(lambda row: torch_copies(row) if row in COPIES else calls[row])


def start_core():
    """cuda.core has no arrays."""
    device = core.Device()
    device.set_current()
    stream = device.create_stream()
    program = core.Program(SOURCE, "c++", core.ProgramOptions(arch=f"sm_{device.arch}"))
    kernel, config = program.compile("cubin").get_kernel("add"), core.LaunchConfig(grid=1, block=128)
    a, count, amount = device.allocate(400, stream=stream), numpy.int32(100), numpy.int32(10)
    calls = launches(lambda: core.launch(stream, config, kernel, a, a, count, amount), stream.sync)
    return Peer("cuda.core", lambda row: [] if row in (*COPIES, "a + 10", "element") else calls[row],
                lambda _: stream.sync())


serve(cupy and start_cupy(), torch and start_torch(), core and start_core())
