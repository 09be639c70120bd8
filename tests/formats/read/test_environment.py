"""Environment images."""

import numpy as np
import OpenEXR
import pytest
from numpy.testing import assert_array_equal

from pellucid import SceneError, load_environment
from tests.formats.read.files import image_bytes

# Two rows of one pixel, each three mantissas and a shared exponent.
HDR = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 1\n" + bytes([128, 64, 32, 139, 128, 128, 128, 128])
# One scanline of 8 pixels. Red is a run and three literals, green is all literals, and the others are one run each.
ENCODED = HDR.partition(b"-Y")[0] + b"-Y 1 +X 8\n"
ENCODED += bytes([2, 2, 0, 8, 133, 9, 3, 1, 2, 3, 8, *range(8), 136, 2, 136, 136])


def test_hdr_scanlines_may_be_run_length_encoded(tmp_path):
    (tmp_path / "a.hdr").write_bytes(ENCODED)
    assert_array_equal(load_environment(tmp_path / "a.hdr").pixels[0].T, [[9] * 5 + [1, 2, 3], range(8), [2] * 8])


@pytest.mark.parametrize("compression", ["ZIP", "PIZ", "B44", "DWAA", "DWAB"])
def test_exr_compressions(tmp_path, compression):
    header = {"compression": getattr(OpenEXR, f"{compression}_COMPRESSION")}
    OpenEXR.File(header, {"RGB": np.full((16, 32, 3), (1, 2, 4), "f2")}).write(str(tmp_path / "a.exr"))
    np.testing.assert_allclose(load_environment(tmp_path / "a.exr").pixels[5, 5], (1, 2, 4), rtol=0.01)


@pytest.mark.parametrize(
    ("names", "color"),
    [("R G B A.R A.G A.B", (1, 2, 3)), ("sky.R sky.G sky.B", (1, 2, 3)), ("X Y Z", (1, 2, 3)), ("Y A", (1, 1, 1))],
)
def test_exr_channels(tmp_path, names, color):
    channels = {name: np.full((1, 2), value, "f4") for value, name in enumerate(names.split(), 1)}
    OpenEXR.File({}, channels).write(str(tmp_path / "a.exr"))
    assert_array_equal(load_environment(tmp_path / "a.exr").pixels, [[color] * 2])


@pytest.mark.parametrize("length", [100, -10])
def test_an_exr_that_is_cut_short_is_refused(tmp_path, length):
    OpenEXR.File({}, {"RGB": np.ones((2, 4, 3), "f4")}).write(str(path := tmp_path / "a.exr"))
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(SceneError, match="cannot decode"):
        load_environment(path)


def test_hdr_keeps_its_range_and_its_top_row(tmp_path):
    (tmp_path / "ciel é.HDR").write_bytes(HDR)
    pixels = load_environment(tmp_path / "ciel é.HDR").pixels
    np.testing.assert_allclose(pixels[:, 0], [(1024, 512, 256), (0.5, 0.5, 0.5)], rtol=0.02)


def test_exr_is_made_finite_and_positive(tmp_path):
    pixels = np.array([[(1, 2, 300, 1), (-1, np.nan, np.inf, 1)]], np.float16)
    OpenEXR.File({}, {"RGBA": pixels}).write(str(tmp_path / "a.exr"))
    assert_array_equal(load_environment(tmp_path / "a.exr").pixels, [[(1, 2, 300), (0, 0, 300)]])


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.hdr", HDR[:-3], "cannot decode"),
        ("a.hdr", ENCODED[:-1], "cut short"),
        ("a.hdr", ENCODED[:-2] + bytes([137, 136]), "damaged"),
        ("a.hdr", HDR.replace(b"rgbe", b"xyze"), "RGBE"),
        ("a.hdr", image_bytes((1, 2, 3)), r"not an \.hdr"),
        ("a.png", image_bytes((1, 2, 3)), r"must be \.hdr or \.exr"),
        ("a.hdr", HDR.replace(b"-Y 2 +X 1", b"-Y 20000 +X 20000"), "limit"),
    ],
)
def test_bad_environments(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(SceneError, match=message):
        load_environment(tmp_path / name)
