"""Tone maps, and pictures written whole or not at all."""

import io
import os
import zipfile

import numpy as np
import OpenEXR
import pytest
from PIL import Image

from pellucid import Frame, OutputError, Stats, check_output
from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work
from pellucid.formats.write import drafts, tonemap
from pellucid.kernel.film.tonemap import neutral
from tests.kernel.launching import run


def frame_of(color, alpha=None, **film):
    alpha = None if alpha is None else np.float32(alpha)
    return Frame(np.float32(color), alpha, Stats(rays=1, seconds=1, samples=1, device="cpu"), **film)


@pytest.fixture
def frame():
    return frame_of(np.random.default_rng(0).exponential(size=(150, 130, 3)))


class CurveJob(Record):
    light: Table[Vec3]
    shown: Buffer[Vec3]


def map_neutrally(job: CurveJob, work: Work):
    for i in work:
        job.shown[i] = neutral(job.light[i])


@pytest.mark.parametrize(
    ("light", "shown"),
    [
        ((0.54, 0.34, 0.14), (0.5, 0.3, 0.1)),  # A base colour and its Fresnel highlight come back as that colour.
        ((0.04, 0.04, 0.04), (0.01, 0.01, 0.01)),
        ((1.04, 1.04, 1.04), (0.88, 0.88, 0.88)),
        ((1, 0, 0), (0.88, 0.88 * 0.018 / 1.018, 0.88 * 0.018 / 1.018)),
    ],
)
def test_neutral_follows_the_khronos_formulas(backend, light, shown):
    got = run(backend, map_neutrally, 1, light=[light])
    np.testing.assert_allclose(got.shown[0], shown, atol=1e-6)


@pytest.mark.parametrize("name", tonemap.CURVES)
def test_tone_maps_rise_from_black_to_white(name):
    ramp = np.concatenate([[-1, 0], np.geomspace(1e-5, 1e30, 2000), [np.inf]])
    shades = frame_of(np.dstack([ramp] * 3), tonemap=name).to_srgb()[0, :, 0].astype(int)
    assert (shades[0], shades[-1]) == (0, 255)
    assert (np.diff(shades) >= 0).all()


@pytest.mark.parametrize("name", tonemap.CURVES)
def test_what_is_not_a_number_spoils_only_its_own_pixel(frame, name):
    color = frame.color.copy()
    color[0, :3] = np.diag([np.nan] * 3)
    spoilt, whole = (frame_of(each, tonemap=name).to_srgb() for each in (color, frame.color))
    np.testing.assert_array_equal(spoilt[:, 3:], whole[:, 3:])


def test_a_view_of_another_type_is_shown_as_its_copy(frame):
    view = np.float64(frame.color)[::-2, 5:, ::-1]
    shown = Frame(view, None, frame.stats).to_srgb()
    np.testing.assert_array_equal(shown, frame_of(view.copy()).to_srgb())


def test_exposure_comes_before_srgb_encoding():
    assert frame_of([[(0.001, 0.09, 0.4)]], exposure=2, tonemap="none").to_srgb().tolist() == [[[7, 118, 231]]]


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


@pytest.mark.parametrize(("name", "cause"), [("a.gif", "suffix"), ("no/a.png", "no folder"), ("b.png", "is a folder")])
def test_an_unusable_destination_is_refused(frame, tmp_path, name, cause):
    (tmp_path / "b.png").mkdir()
    for attempt in check_output, frame.save:
        with pytest.raises(OutputError, match=cause):
            attempt(tmp_path / name)


def test_checking_changes_nothing(tmp_path):
    (tmp_path / "old.png").write_bytes(b"old")
    check_output(tmp_path / "old.png")
    check_output(tmp_path / "new.png")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(("fault", "seen"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError, OutputError)])
def test_a_broken_write_leaves_the_earlier_file(tmp_path, fault, seen):
    (tmp_path / "a.png").write_bytes(b"old")
    with pytest.raises(seen), drafts.replacing(tmp_path / "a.png") as file:
        file.write(b"half")
        raise fault
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and modes")
def test_replacing_keeps_a_link_and_its_file_private(frame, tmp_path):
    (tmp_path / "real.npy").touch(mode=0o600)
    (tmp_path / "link.npy").symlink_to("real.npy")
    frame.save(tmp_path / "link.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "real.npy"), frame.color)
    assert (tmp_path / "real.npy").stat().st_mode & 0o777 == 0o600


def test_a_picture_and_its_labels_are_replaced_together_or_not_at_all(tmp_path):
    (tmp_path / "a.png").write_text("earlier")
    (tmp_path / "a.range.png").mkdir()
    labelled = frame_of(np.ones((2, 2, 3)), passes=dict.fromkeys(["depth", "range"], np.ones((2, 2), np.float32)))
    with pytest.raises(OutputError, match=r"^cannot write '[^']*a\.range\.png': it is a folder"):
        labelled.save(tmp_path / "a.png")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.png", "a.range.png"]
    assert (tmp_path / "a.png").read_bytes() == b"earlier"
