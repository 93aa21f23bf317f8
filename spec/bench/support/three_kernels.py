"""The work of three_kernels.lua, each in the fastest of the plain ways that the peer has."""
from peers import cupy, cupy_peer, serve, torch, torch_peer

GIB = 1 << 30
HEIGHT, WIDTH, PITCH = 32832, 32701, 32768
ROWS, COLUMNS, DROPPED = 16384, 8192, 5000


def work(xp, random_bytes):
    data = random_bytes(HEIGHT * PITCH)
    dense, rgba = data[:GIB], data[:GIB].reshape(16384, 16384, 4)
    pitched = data.reshape(HEIGHT, PITCH)[:, :WIDTH]
    colour = xp.asarray([255, 255, 255, 0], dtype=xp.uint8, **({"device": "cuda"} if xp is torch else {}))
    numbers, matrix = dense.view(xp.int32), dense.view(xp.float64)
    by_rows, by_columns = matrix.reshape(ROWS, COLUMNS), matrix.reshape(COLUMNS, ROWS)
    return {
        "negate uint8": [lambda: 255 - dense, lambda: ~dense],
        "add constant int32": [lambda: numbers + 10],
        "drop row float64, row order": [lambda: xp.concatenate((by_rows[:DROPPED], by_rows[DROPPED + 1:]))],
        "negate uint8, pitched": [lambda: 255 - pitched, lambda: ~pitched],
        "negate RGBA": [lambda: rgba ^ colour, lambda: rgba.view(xp.int32) ^ 0xFFFFFF],
        "drop row float64, column order": [
            lambda: xp.concatenate((by_columns[:, :DROPPED], by_columns[:, DROPPED + 1:]), axis=1)
        ],
    }


def cupy_bytes(count):
    return cupy.random.randint(0, 1 << 32, count // 4, cupy.uint32).view(cupy.uint8)


def torch_bytes(count):
    return torch.randint(0, 256, (count,), dtype=torch.uint8, device="cuda")


serve(cupy and cupy_peer(lambda row: work(cupy, cupy_bytes)[row]),
      torch and torch_peer(lambda row: work(torch, torch_bytes)[row]))
