"""The work of algorithms.lua, each in the fastest of the plain ways that the peer has."""
from peers import cupy, cupy_peer, serve, torch, torch_peer

K, M = 1 << 10, 1 << 20
SIDE, SIGMA, REACH = 8 * K, 2, 8


def work(random, convert, own_work):
    x, image, small = random(64 * M), random(SIDE, SIDE), random(64, 64)
    rows, square = x[:16 * M].reshape(16 * K, K), x[:16 * M].reshape(4 * K, 4 * K)
    half, mask, data = convert(image, "float16"), x < 0.5, convert(random(256 * M) * 256, "uint8")
    return {
        "matmul 8K, float32": [lambda: image @ image],
        "matmul 8K, float16": [lambda: half @ half],
        "matmul 64 x 64, in a loop": [lambda: small @ small],
        "cumsum 64M": [lambda: x.cumsum(0)],
        "a[mask], half of 64M": [lambda: x[mask]],
        **own_work(x, rows, square, data, image, data[:3 * SIDE * SIDE].reshape(SIDE, SIDE, 3)),
    }


def cupy_work(x, rows, square, data, image, photo):
    from cupyx.scipy import ndimage
    weights = cupy.full((5, 5), 0.04, cupy.float32)
    return {
        "real FFT 4K x 4K": [lambda: cupy.fft.rfft2(square)],
        "real FFT to column order": [lambda: cupy.asfortranarray(cupy.fft.rfft2(square))],
        "sort 64M": [lambda: cupy.sort(x)],
        "argsort 64M": [x.argsort],
        "sort rows 16K x 1K": [lambda: cupy.sort(rows)],
        "histogram of 256M bytes": [lambda: cupy.bincount(data, minlength=256),
                                    lambda: cupy.histogram(data, 256, (0, 256))],
        "5 x 5 filter, 8K x 8K": [lambda: ndimage.correlate(image, weights)],
        "Gaussian of sigma 2, 8K x 8K": [lambda: ndimage.gaussian_filter(image, SIGMA)],
        "5 x 5 filter, RGB uint8": [lambda: ndimage.correlate(photo, weights[:, :, None])],
        "Gaussian of sigma 2, RGB uint8": [lambda: ndimage.gaussian_filter(photo, (SIGMA, SIGMA, 0))],
    }


def torch_work(x, rows, square, data, image, photo):
    """PyTorch filters by conv2d, which pads with zeros and takes only floats. Its rfft2 gives column order.
    Its histc is left out, since it takes a second on bytes."""
    weights = torch.full((1, 1, 5, 5), 0.04, device="cuda")
    bell = torch.softmax(-0.5 * (torch.arange(-REACH, REACH + 1, device="cuda") / SIGMA) ** 2, 0).reshape(1, 1, -1, 1)

    def convolve(planes, *steps):
        for step in steps:
            planes = torch.nn.functional.conv2d(planes, step.expand(len(planes), -1, -1, -1), padding="same",
                                                groups=len(planes))
        return planes

    def on_photo(*steps):
        return convolve(photo.permute(2, 0, 1).float(), *steps).round_().byte().permute(1, 2, 0)

    return {
        "real FFT 4K x 4K": [lambda: torch.fft.rfft2(square)],
        "real FFT to column order": [lambda: torch.fft.rfft2(square)],
        "sort 64M": [x.sort],
        "argsort 64M": [x.argsort],
        "sort rows 16K x 1K": [rows.sort],
        "histogram of 256M bytes": [lambda: torch.bincount(data, minlength=256)],
        "5 x 5 filter, 8K x 8K": [lambda: convolve(image[None], weights)],
        "Gaussian of sigma 2, 8K x 8K": [lambda: convolve(image[None], bell, bell.mT)],
        "5 x 5 filter, RGB uint8": [lambda: on_photo(weights)],
        "Gaussian of sigma 2, RGB uint8": [lambda: on_photo(bell, bell.mT)],
    }


def cupy_ways(row):
    return work(lambda *shape: cupy.random.random(shape, cupy.float32), lambda a, name: a.astype(name), cupy_work)[row]


def torch_ways(row):
    return work(lambda *shape: torch.rand(shape, device="cuda"), lambda a, name: a.to(getattr(torch, name)),
                torch_work)[row]


serve(cupy and cupy_peer(cupy_ways), torch and torch_peer(torch_ways))
