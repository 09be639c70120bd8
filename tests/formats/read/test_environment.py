"""Environment images."""

import numpy as np
import OpenEXR
import pytest
from numpy.testing import assert_array_equal

from pellucid import SceneError, load_environment
from tests.formats.read.files import image_bytes

# Two rows of one pixel, each three mantissas and a shared exponent.
HDR = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 1\n" + bytes([128, 64, 32, 139, 128, 128, 128, 128])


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
        ("a.hdr", image_bytes((1, 2, 3)), r"not an \.hdr"),
        ("a.png", image_bytes((1, 2, 3)), r"must be \.hdr or \.exr"),
        ("a.hdr", HDR.replace(b"-Y 2 +X 1", b"-Y 20000 +X 20000"), "limit|cannot decode"),
    ],
)
def test_bad_environments(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(SceneError, match=message):
        load_environment(tmp_path / name)
