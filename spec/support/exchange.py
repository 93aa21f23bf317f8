"""The other side of the exchange in files_spec.lua: `write` makes files and `check` compares; both print their names.

For each NAME, cudalua saves what it loaded as NAME.read.npy, and in NAME's own format as again-NAME.
"""
import sys

import numpy as np
from PIL import Image, ImageOps

random = np.random.default_rng(1)
smooth = Image.fromarray(random.integers(0, 256, (3, 9, 3), dtype="u1")).resize((150, 37), Image.BICUBIC)
deep = Image.fromarray(random.integers(0, 65536, (5, 7), dtype="u2"))
turned = Image.Exif()
turned[0x0112] = 6

pictures = {
    "grey.png": (smooth.convert("L"), {}),
    "rgb.png": (smooth, {"exif": turned}),
    "rgba.png": (Image.fromarray(random.integers(0, 256, (5, 7, 4), dtype="u1")), {}),
    "palette.png": (smooth.quantize(13), {}),
    "deep.png": (deep, {}),
    "grey.jpg": (smooth.convert("L"), {}),
    "turned.jpg": (smooth, {"exif": turned}),
    "progressive.jpg": (smooth, {"progressive": True}),
    "inks.jpg": (Image.merge("CMYK", (*smooth.split(), smooth.convert("L"))), {}),
    "grey.pgm": (smooth.convert("L"), {}),
    "rgb.ppm": (smooth, {}),
}
arrays = {
    f"{code}-{order}-{byte_name}.npy": random.uniform(0, 2 if code == "b1" else 99, (2, 3, 4))
    .round(0 if code == "b1" else 2)
    .astype(byte_order + code, order=order)
    for code in "b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split()
    for order, byte_order, byte_name in [("C", ">", "big"), ("F", "<", "little")]
}


def read(name):
    if name.endswith(".npy"):
        return np.load(name)
    picture = ImageOps.exif_transpose(Image.open(name))
    return np.asarray(picture.convert("RGB") if picture.mode in ("P", "CMYK") else picture)


def agree(expected, actual, tolerance):
    same_type = expected.dtype.newbyteorder("<") == actual.dtype and expected.shape == actual.shape
    return same_type and np.abs(expected.astype("f8") - actual).mean() <= tolerance


for name in [*pictures, *arrays]:
    if sys.argv[1] == "check":
        lossy = name.endswith(".jpg")  # two builds of libjpeg may round differently
        assert agree(read(name), read(name + ".read.npy"), 0.5 if lossy else 0), name
        assert agree(read(name), read("again-" + name), 2 if lossy else 0), "again-" + name
    elif name in arrays:
        np.save(name, arrays[name])
    else:
        pictures[name][0].save(name, **pictures[name][1])
    print(name)
