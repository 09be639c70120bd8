"""What each picture format holds."""

import io
import zipfile

import numpy as np
import OpenEXR
import pytest
from PIL import Image

from tests.formats.write.frames import frame_of


def test_linear_formats_hold_the_exact_colour(frame, tmp_path):
    frame.save(tmp_path / "a.npy")
    frame.save(str(tmp_path / "ü.EXR"))
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), frame.color)
    np.testing.assert_array_equal(OpenEXR.File(str(tmp_path / "ü.EXR")).channels()["RGB"].pixels, frame.color)


def test_npz_deflates_only_what_shrinks(frame, tmp_path):
    ids = np.ones(frame.color.shape[:2], np.int32)
    frame_of(frame.color, passes={"id": ids}, names=["", "cup"]).save(tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as saved, zipfile.ZipFile(tmp_path / "a.npz") as archive:
        np.testing.assert_array_equal(saved["color"], frame.color)
        np.testing.assert_array_equal(saved["id"], ids)
        assert archive.getinfo("color.npy").compress_type == zipfile.ZIP_STORED
        assert archive.getinfo("id.npy").compress_size < ids.nbytes / 20


def test_display_formats_hold_the_srgb_picture(frame, tmp_path):
    for name, tolerance in ("a.png", 0), ("a.jpg", 6):
        frame.save(tmp_path / name)
        assert np.abs(np.int32(Image.open(tmp_path / name)) - frame.to_srgb()).mean() <= tolerance
    np.testing.assert_array_equal(Image.open(io.BytesIO(frame._repr_png_())), frame.to_srgb())


def test_alpha_is_straight_in_png_premultiplied_in_exr_and_over_white_in_jpeg(tmp_path):
    frame = frame_of([[(0.09,) * 3, (0,) * 3]], [[0.5, 0]], tonemap="none")
    for name in "a.png", "a.exr", "a.jpg":
        frame.save(tmp_path / name)
    assert np.array(Image.open(tmp_path / "a.png")).tolist() == [[[118, 118, 118, 128], [0, 0, 0, 0]]]
    assert OpenEXR.File(str(tmp_path / "a.exr")).channels()["RGBA"].pixels[0, 0] == pytest.approx([0.09] * 3 + [0.5])
    assert np.array(Image.open(tmp_path / "a.jpg"))[0, :, 0] == pytest.approx([186, 255], abs=3)
