"""Video and numbered pictures."""

import sys
from importlib.util import find_spec
from unittest.mock import Mock

import numpy as np
import pytest

import pellucid
from pellucid import Material, placement, shapes
from pellucid.cli import main
from tests.formats.read.files import write_slider

QUICK = {"size": (48, 32), "quality": "realtime", "env": 0, "threads": 1, "tonemap": "none"}
NEEDS_VIDEO = pytest.mark.skipif(not find_spec("av"), reason="needs the video extra")


@pytest.fixture
def slider(tmp_path_factory):
    return write_slider(tmp_path_factory.mktemp("model"))


def two_lamps():
    scene = pellucid.Scene()
    for x, color in (-1, (1, 0, 0)), (1, (0, 0, 1)):
        scene.add(shapes.sphere(0.4, 12), Material.emitter(color), placement((x, 0, 0)))
    return scene


def column_of(plane):
    return np.nonzero(plane > 0.5)[1].mean()


def test_an_animation_is_framed_for_all_of_its_motion(slider, tmp_path, device):
    stats = pellucid.render_clip(pellucid.load(slider), tmp_path / "f-###.npy", fps=4, device=device, **QUICK)
    assert sorted(each.name for each in tmp_path.iterdir()) == [f"f-00{n}.npy" for n in range(stats.frames)]
    steps = np.diff([column_of(np.load(path)[..., 0]) for path in sorted(tmp_path.iterdir())])
    assert steps == pytest.approx([48 * 0.86 / 4] * 3, abs=1)


def test_a_frame_of_a_clip_is_the_picture_of_its_time(slider, tmp_path):
    view = QUICK | {"eye": (2, 0, 8), "target": (2, 0, 0)}
    pellucid.render_clip(pellucid.load(slider), tmp_path / "##.npy", fps=2, duration=1, time=0.75, **view)
    assert (np.load(tmp_path / "01.npy") == pellucid.render(pellucid.load(slider), time=0.25, **view).color).all()


def test_motion_is_measured_to_the_next_frame(slider, tmp_path):
    pellucid.render_clip(pellucid.load(slider), tmp_path / "##.npz", fps=4, passes=["motion"], **QUICK)
    assert np.load(tmp_path / "01.npz")["motion"][..., 0].max() == pytest.approx(48 * 0.86 / 4, abs=0.2)


def test_a_turntable_turns_once_and_leaves_the_scene_alone(tmp_path):
    scene = two_lamps()
    pellucid.render_clip(scene, tmp_path / "##.npy", turntable=True, fps=2, duration=1, **QUICK)
    first, opposite = np.load(tmp_path / "00.npy"), np.load(tmp_path / "01.npy")
    assert column_of(first[..., 0]) == pytest.approx(column_of(opposite[..., 2]), abs=0.3)
    assert column_of(first[..., 0]) < 20 < 28 < column_of(opposite[..., 0])
    assert (scene.objects[0].transform == placement((-1, 0, 0))).all()


@NEEDS_VIDEO
def test_video_is_what_browsers_play_and_keeps_its_colours(tmp_path):
    import av

    path, settings = tmp_path / "clip.mp4", QUICK | {"size": (33, 17), "env": (0.8, 0.2, 0.05)}
    pellucid.render_clip(pellucid.Scene(), path, turntable=True, fps=24, duration=0.25, **settings)
    with av.open(path) as container:
        stream = container.streams.video[0]
        codec = stream.codec_context
        assert (codec.name, codec.format.name, stream.average_rate) == ("h264", "yuv420p", 24)
        frames = [each.to_ndarray(format="rgb24") for each in container.decode(stream)]
    assert np.shape(frames) == (6, 18, 34, 3)
    assert frames[3][8, 16] == pytest.approx(pellucid.render(pellucid.Scene(), **settings).to_srgb()[8, 16], abs=3)
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


@pytest.mark.parametrize(
    ("name", "asked", "message"),
    [
        ("a.mp4", {"turntable": False}, "no animation"),
        ("a.png", {}, "name an .mp4"),
        ("##.tga", {}, "suffix"),
        pytest.param("missing/a.mp4", {}, "no folder", marks=NEEDS_VIDEO),
        ("a.mp4", {"fps": 0}, "fps"),
        ("a.mp4", {"duration": -1}, "duration"),
        ("a.mp4", {"transparent": True}, "no alpha"),
    ],
)
def test_refusals(tmp_path, name, asked, message):
    with pytest.raises(pellucid.PellucidError, match=message):
        pellucid.render_clip(two_lamps(), tmp_path / name, **{"turntable": True} | asked, **QUICK)
    assert not list(tmp_path.iterdir())


def test_video_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(pellucid.MissingExtraError, match=r"\[video\]"):
        pellucid.render_clip(two_lamps(), tmp_path / "a.mp4", turntable=True, **QUICK)


@NEEDS_VIDEO
def test_the_command_writes_a_clip(slider, tmp_path, capsys):
    command = ["render", str(slider), "--size", "16x16", "--quality", "realtime", "--threads", "1", "--fps", "5"]
    assert main([*command, "-o", str(tmp_path / "a.mp4")]) == 0
    assert "5 frames" in capsys.readouterr().err
    assert main([*command, "-o", str(tmp_path / "a.png")]) == 1
    assert "--fps" in capsys.readouterr().err
    assert [each.name for each in tmp_path.iterdir()] == ["a.mp4"]


def test_a_numbered_picture_that_cannot_take_its_place_is_an_output_error(tmp_path):
    (tmp_path / "00.depth.png").mkdir()
    with pytest.raises(pellucid.OutputError, match=r"00\.depth\.png.*a folder"):
        pellucid.render_clip(two_lamps(), tmp_path / "##.png", turntable=True, fps=0.2, passes="depth", **QUICK)


def test_a_pose_that_is_cut_short_does_not_stick(slider):
    scene = pellucid.load(slider)
    (rig,), rest = scene.rigs, scene.objects[0].transform
    rig.deformers.append(Mock(**{"pose.side_effect": KeyboardInterrupt}))
    with pytest.raises(KeyboardInterrupt):
        scene.pose(0.5)
    rig.deformers.clear()
    scene.pose(None)
    np.testing.assert_array_equal(scene.objects[0].transform, rest)
