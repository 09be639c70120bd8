"""Files are written whole or not at all."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

from pellucid import Camera, OutputError, check_output, save_transforms
from pellucid.formats.write import drafts
from pellucid.formats.write.output import WRITERS
from tests.formats.write.faults import disk_full_at, refuse_renames_to
from tests.formats.write.frames import frame_of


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

    def encode(file):
        file.write(b"half")
        raise fault

    with pytest.raises(seen):
        drafts.write_files({tmp_path / "b.png": lambda file: file.write(b"whole"), tmp_path / "a.png": encode})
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


def labelled_frame():
    noise = np.random.default_rng(0).random((24, 32, 3), np.float32)
    passes = {"depth": noise[..., 0], "id": np.int32(noise[..., 0] * 999), "motion": noise[..., :2], "normal": noise}
    return frame_of(noise, passes=passes, names=["", "cup"])


SAVERS = {f"a{suffix}": lambda path: frame_of(labelled_frame().color).save(path) for suffix in WRITERS} | {
    "labelled.jpg": lambda path: labelled_frame().save(path),
    "labelled.exr": lambda path: labelled_frame().save(path, previews=True),
    "depth.png": lambda path: labelled_frame().save_pass("depth", path),
    "id.png": lambda path: labelled_frame().save_pass("id", path),
    "motion.flo": lambda path: labelled_frame().save_pass("motion", path),
    "normal.npy": lambda path: labelled_frame().save_pass("normal", path),
    "transforms.json": lambda path: save_transforms(path, [Camera()], (8, 8), ["a.png"]),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_short_write_is_an_error_and_leaves_the_earlier_files(tmp_path, name):
    SAVERS[name](tmp_path / name)
    largest = max(path.stat().st_size for path in tmp_path.iterdir())
    earlier = {path: path.write_text("earlier") and "earlier" for path in tmp_path.iterdir()}
    for size in 10, largest // 2, largest - 1:
        with disk_full_at(size), pytest.raises(OutputError, match="File too large"):
            SAVERS[name](tmp_path / name)
        assert {path: path.read_text() for path in tmp_path.iterdir()} == earlier


def test_a_failed_rename_keeps_the_new_files_and_says_where(tmp_path):
    new = [path.read_bytes() for path in labelled_frame().save(tmp_path / "a.png")]
    earlier = {path: path.write_text("earlier") for path in tmp_path.iterdir()}
    with refuse_renames_to(tmp_path / "a.png"), pytest.raises(OutputError, match="Access is denied") as caught:
        labelled_frame().save(tmp_path / "a.png")
    kept = [Path(each) for each in re.findall("'(.*?)'", str(caught.value).partition("kept as")[2])]
    assert [path.read_bytes() for path in kept] == new and kept[0].match("a.new-*.png")
    assert {path.read_text() for path in earlier} == {"earlier"}
