"""Passes and cameras in the formats that other tools read."""

import json

import numpy as np
import OpenEXR
import pytest
from PIL import Image

import pellucid
from pellucid import Camera, Frame, Notice, OutputError, Stats
from pellucid.formats.passes import PASSES

from .props import empty, glassware, labels


@pytest.fixture(scope="module")
def frame():
    scene = glassware()
    scene.objects[1].name = "Kugel ü\n'\""
    return labels(scene, "cpu", size=(24, 16))


def frame_with(**passes):
    return Frame(np.zeros((1, 3, 3), np.float32), None, Stats(0, 0, 0, "cpu"), passes=passes)


def test_npz_holds_everything_by_name(frame, tmp_path):
    assert frame.save(tmp_path / "a.npz") == [tmp_path / "a.npz"]
    with np.load(tmp_path / "a.npz") as stored:
        np.testing.assert_equal(dict(stored), {"color": frame.color, "names": frame.names, **frame.passes})


def test_exr_has_a_layer_for_each_pass(frame, tmp_path):
    frame.save(tmp_path / "a.exr")
    file = OpenEXR.File(str(tmp_path / "a.exr"), separate_channels=True)
    planes = {name: channel.pixels for name, channel in file.channels().items()}
    assert {name.split(".")[0] for name in planes} == {*"RGB", *PASSES}
    assert tuple(json.loads(file.header()["names"])) == frame.names
    np.testing.assert_array_equal(planes["depth.Z"], frame.passes["depth"])
    np.testing.assert_array_equal(planes["normal.Y"], frame.passes["normal"][..., 1])
    np.testing.assert_array_equal(planes["layer_ids.001"], frame.passes["layer_ids"][..., 1])
    np.testing.assert_array_equal(planes["G"], frame.color[..., 1])


def test_passes_go_beside_a_picture_that_cannot_hold_them(frame, tmp_path):
    assert set(frame.save(tmp_path / "v1.2.png")) == set(tmp_path.iterdir())
    depth = frame.passes["depth"]
    millimetres = np.array(Image.open(tmp_path / "v1.2.depth.png"))
    assert millimetres.dtype == np.uint16
    np.testing.assert_allclose(millimetres, np.where(np.isfinite(depth), depth * 1000, 0), atol=0.501)
    np.testing.assert_array_equal(Image.open(tmp_path / "v1.2.seen_id.png"), frame.passes["seen_id"])
    np.testing.assert_array_equal(np.load(tmp_path / "v1.2.layers.npy"), frame.passes["layers"])
    np.testing.assert_array_equal(Image.open(tmp_path / "v1.2.id.preview.png"), frame.preview("id"))
    assert tuple(json.loads((tmp_path / "v1.2.names.json").read_text())) == frame.names


def test_flo_has_middleburys_layout(tmp_path):
    frame_with(motion=np.float32([[(1, 2), (3, 4), (np.nan, np.nan)]])).save_pass("motion", tmp_path / "a.flo")
    numbers = np.fromfile(tmp_path / "a.flo", "<f4")
    assert (numbers[0], *numbers[1:3].view("<i4")) == (202021.25, 3, 1)
    assert numbers[3:].tolist() == [1, 2, 3, 4, 1e10, 1e10]


def test_what_a_png_cannot_hold_is_never_wrapped(tmp_path):
    frame = frame_with(depth=np.float32([[1e-5, 65.535, 70]]), id=np.int32([[0, 1, 70_000]]))
    with pytest.warns(Notice, match="65.535 m"):
        frame.save_pass("depth", tmp_path / "a.png")
    assert np.array(Image.open(tmp_path / "a.png")).tolist() == [[1, 65535, 0]]
    for name, path, cause in (
        ("id", "b.png", "70000"),
        ("depth", "b.flo", ".png or .npy"),
        ("range", "b.png", "no pass"),
    ):
        with pytest.raises(OutputError, match=cause):
            frame.save_pass(name, tmp_path / path)
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]


@pytest.mark.filterwarnings("error")
def test_previews_tell_things_apart_and_bear_an_empty_view(frame):
    nothing = labels(empty(), "cpu")
    for name in PASSES:
        assert (frame.preview(name).shape, frame.preview(name).dtype) == ((16, 24, 3), np.uint8)
        assert len(np.unique(nothing.preview(name).reshape(-1, 3), axis=0)) == 1
    assert len(np.unique(frame.preview("id").reshape(-1, 3), axis=0)) == 5


def test_transforms_json_measures_from_the_corner(tmp_path):
    camera = Camera.look_at((1, 2, 3), (0, 0, 0), fov=90)
    path = tmp_path / "transforms.json"
    pellucid.save_transforms(path, camera.stereo(0.1), (40, 20), ["l.png", "r.png"], ["dl.png", "dr.png"])
    document = json.loads(path.read_text())
    assert [document[key] for key in ("fl_x", "fl_y", "cx", "cy", "w", "h")] == pytest.approx([10, 10, 20, 10, 40, 20])
    first = {"file_path": "l.png", "depth_file_path": "dl.png", "transform_matrix": camera.transform.tolist()}
    assert document["frames"][0] == first
    pellucid.save_transforms(path, [camera, Camera(fov=90, stretch=2)], (40, 20), ["a.png", "b.png"])
    assert [each["fl_x"] for each in json.loads(path.read_text())["frames"]] == pytest.approx([10, 20])
