"""Files are written whole or not at all."""

import os

import numpy as np
import pytest

from pellucid import OutputError, check_output
from pellucid.formats.write import drafts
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
