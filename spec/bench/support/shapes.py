"""The work of shapes.lua, which shapes.txt lists."""
import pathlib

from peers import cupy, cupy_peer, serve, torch, torch_peer

LINES = pathlib.Path(__file__).with_suffix(".txt").read_text().splitlines()
TABLE = [[cell.strip() for cell in line.split("|")] for line in LINES if not line.startswith("#")]
ROWS = {name: cells for name, *cells in TABLE}


def work(row, column, names, integers, convert):
    def make(description):
        if description == "-":
            return None
        dtype, extents, *most = description.split()
        shape = tuple(map(int, extents.split("x")))
        bound = int((most or [100])[0]) + 1
        return convert(integers(bound, shape) if "int" in dtype else names["uniform"](shape), dtype)

    a, b, _, _, *ways = ROWS[row]
    scope = {**names, "a": make(a), "b": make(b)}
    scope["values"] = scope["a"].tolist() if "values" in ways[column] else None
    return [eval("lambda: " + ways[column], scope)]


def cupy_ways(row):
    return work(row, 0, {
        "xp": cupy, "dense": cupy.ascontiguousarray, "permute": lambda a, *axes: a.transpose(axes),
        "uniform": lambda shape: generator.random(shape, cupy.float32),
        "normal": lambda shape: cupy.random.standard_normal(shape, cupy.float32),
        "from_list": lambda values: cupy.array(values, cupy.float32),
    }, lambda bound, shape: cupy.random.randint(0, bound, shape, cupy.int32), lambda a, dtype: a.astype(dtype))


def torch_ways(row):
    return work(row, -1, {
        "xp": torch, "dense": torch.Tensor.contiguous, "permute": torch.Tensor.permute,
        "uniform": lambda shape: torch.rand(shape, device="cuda"),
        "normal": lambda shape: torch.randn(shape, device="cuda"),
        "from_list": lambda values: torch.tensor(values, dtype=torch.float32, device="cuda"),
    }, lambda bound, shape: torch.randint(bound, shape, dtype=torch.int32, device="cuda"),
        lambda a, dtype: a.to(getattr(torch, dtype)))


generator = cupy and cupy.random.default_rng()
serve(cupy and cupy_peer(cupy_ways), torch and torch_peer(torch_ways))
