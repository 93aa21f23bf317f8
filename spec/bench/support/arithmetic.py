"""The work of arithmetic.lua, each in the fastest of the plain ways that the peer has."""
from peers import cupy, cupy_peer, serve, torch, torch_peer

SIDE = 16384


def polynomial(x, y):
    return 2 * x + 3 * y * y - 1


def work(random, convert, copy_in_row_order, polynomials):
    x, y, row = random(SIDE, SIDE), random(SIDE, SIDE), random(SIDE)
    data = convert(x * 255, "uint8")
    return {
        "x + y": [lambda: x + y],
        "map 2*x + 3*y*y - 1": [lambda f=f: f(x, y) for f in polynomials],
        "sum, left on the device": [x.sum],
        "sum, read by the script": [lambda: x.sum().item()],
        "max, left on the device": [x.max],
        "max, read by the script": [lambda: x.max().item()],
        "sum down the columns": [lambda: x.sum(0)],
        "sum along the rows": [lambda: x.sum(1)],
        "x + a broadcast row": [lambda: x + row],
        "transposed copy": [lambda: copy_in_row_order(x.T)],
        "astype uint8 to float32": [lambda: convert(data, "float32")],
    }


def cupy_ways(row):
    written_out = cupy.ElementwiseKernel("float32 x, float32 y", "float32 z", "z = 2*x + 3*y*y - 1")
    return work(lambda *shape: cupy.random.random(shape, cupy.float32), lambda a, name: a.astype(name),
                cupy.ascontiguousarray, [polynomial, cupy.fuse(polynomial), written_out])[row]


def torch_ways(row):
    return work(lambda *shape: torch.rand(shape, device="cuda"), lambda a, name: a.to(getattr(torch, name)),
                torch.Tensor.contiguous, [polynomial])[row]


serve(cupy and cupy_peer(cupy_ways), torch and torch_peer(torch_ways))
