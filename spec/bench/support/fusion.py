"""The work of fused_work.lua under torch.compile and jax.jit, each compiled for the very shape that it is timed on.

With the argument "warm" it only compiles every row, which fills their caches on disk.
"""
import os
import sys

from peers import Peer, optional, prepare, serve, torch, torch_peer

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # or JAX takes most of the memory from PyTorch
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", os.path.abspath(os.getenv("CUDALUA_BUILD", "build") + "/jax-cache"))
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
jax = optional("jax")
if jax and jax.default_backend() != "gpu":
    print("jax has no GPU, so it is left out", file=sys.stderr)
    jax = None

ELEMENTS, LENGTHS = 64 << 20, (8, 100, 1001, 4096, 50000)
SHAPES = {**{str(length): (ELEMENTS // length, length) for length in LENGTHS}, "small": (10, 100)}


def work_in(np):
    def softmax(x, y, weight, bias):
        e = np.exp(x - np.amax(x, axis=1, keepdims=True))
        return e / e.sum(axis=1, keepdims=True)

    def layer_norm(x, y, weight, bias):
        centred = x - x.mean(axis=1, keepdims=True)
        return centred / np.sqrt((centred * centred).mean(axis=1, keepdims=True) + 1e-5) * weight + bias

    return {
        "polynomial": lambda x, y, weight, bias: 2 * x + 3 * y * y - 1,
        "softmax": softmax,
        "layer norm": layer_norm,
        "mean squared error": lambda x, y, weight, bias: ((x - y) ** 2).mean(),
        "stencil": lambda x, y, weight, bias: (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:]) * 0.25,
    }


def checked_ways(row, np, random, compiled):
    work, size = row.rsplit(" ", 1)
    shape, plain = SHAPES[size], work_in(np)[work]
    x, y, weight, bias = random(shape), random(shape), random(shape[1:]), random(shape[1:])
    fused = compiled(plain)
    assert np.allclose(fused(x, y, weight, bias), plain(x, y, weight, bias), rtol=1e-3, atol=1e-4), f"{row} is wrong"
    return [lambda: fused(x, y, weight, bias)]


def compile_afresh(f):
    torch.compiler.reset()  # or it would give up on a function after eight shapes
    return torch.compile(f, dynamic=False, fullgraph=True)


def torch_ways(row):
    return checked_ways(row, torch, lambda shape: torch.rand(shape, device="cuda"), compile_afresh)


def jax_ways(row):
    keys = iter(jax.random.split(jax.random.key(1), 4))
    return checked_ways(row, jax.numpy, lambda shape: jax.random.uniform(next(keys), shape), jax.jit)


peers = []
if torch:
    peers.append(torch_peer(torch_ways)._replace(name="torch.compile"))
if jax:
    peers.append(Peer("jax.jit", jax_ways, jax.block_until_ready))
if sys.argv[1:] == ["warm"]:
    for size in SHAPES:
        for work in work_in(None):
            prepare(peers, f"{work} {size}")
else:
    serve(*peers)
