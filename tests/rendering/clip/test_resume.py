"""A clip that is cut short keeps its frames, and carries on from them."""

import os
import signal
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import pellucid
from pellucid import Material, Notice, OutputError, PointLight, Texture, placement, shapes
from pellucid.cli import main
from tests.formats.read.files import write_slider
from tests.formats.write.faults import disk_full_at, refuse_renames_to
from tests.processes import PATIENCE

QUICK = {"size": (16, 12), "quality": "realtime", "threads": 1, "fps": 6, "duration": 1, "turntable": True}
VIDEO = pytest.param("a.mp4", marks=pytest.mark.skipif(not find_spec("av"), reason="needs the video extra"))

SIGNALLED_COMMAND = """
import itertools, pathlib, signal, sys, time, pellucid.cli

number, usual, calls = int(sys.argv[1]), pellucid.Renderer.render, itertools.count()

def render(*arguments, **settings):
    if next(calls) == 3:
        while len(list(pathlib.Path("out").glob("*/*/*.npy"))) < 3:
            time.sleep(0.01)
        signal.raise_signal(number)
    return usual(*arguments, **settings)

pellucid.Renderer.render = render
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, getattr(signal, sys.argv[2]))
sys.exit(pellucid.cli.main(sys.argv[3:]))
"""
COMMAND = "render slider.gltf -o out/##.npy --size 8x8 --quality realtime --threads 1 --fps 6"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, with a model and an empty folder `out`."""
    monkeypatch.chdir(tmp_path)
    write_slider(tmp_path)
    Path("sky.hdr").write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\n" + bytes([90, 110, 140, 128]))
    Path("out").mkdir()


def model():
    """Its exposure depends on the pose that is metered."""
    scene = pellucid.load("slider.gltf")
    scene.objects[0].material = Material.matte(0.5)
    scene.lights.append(PointLight(position=(0, 0.5, 1), intensity=300))
    return scene


def files(folder="out"):
    return {path.name: path.is_file() and path.read_bytes() for path in Path(folder).iterdir()}


def render(scene, name, **changes):
    return pellucid.render_clip(scene, Path("out", name), **QUICK | changes)


def interrupt(scene, name, after=4, **changes):
    def progress(activity, fraction):
        if fraction and fraction > after / 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        render(scene, name, progress=progress, **changes)
    return caught.value


@pytest.mark.parametrize("name", [VIDEO, "##.png"])
def test_a_resumed_clip_is_the_undisturbed_one(name):
    more = {} if name == "a.mp4" else {"passes": "id,motion"}
    render(model(), name, **more)
    Path("out").rename("undisturbed"), Path("out").mkdir()
    earlier = Path("out", name.replace("##", "00"))
    earlier.write_text("earlier")
    (note,) = interrupt(scene := model(), name, **more).__notes__
    assert "4 of 6 frames are kept" in note and f"{name}.partial" in note
    assert earlier.read_text() == "earlier"
    assert render(scene, name, threads=2, **more).kept == 4  # The scene is in another pose by now.
    assert files() == files("undisturbed")


def edit(name, old, new):
    Path(name).write_bytes(Path(name).read_bytes().replace(old, new))


def repainted(scene):
    scene.objects[0].material = Material(base_color_texture=Texture(np.zeros((1, 1, 3), np.uint8)))


SCENE_CHANGES = {
    "material": repainted,
    "object": lambda scene: scene.add(shapes.box(), transform=placement((0, 0, -2))),
    "light": lambda scene: scene.lights.append(replace(scene.lights.pop(), intensity=301)),
    "own setting": lambda scene: scene.settings.update(seed=1),
}
FILE_CHANGES = {
    "last keyframe": ("slider.bin", np.float32(4).tobytes(), np.float32(5).tobytes()),
    "environment": ("sky.hdr", bytes([110]), bytes([111])),
}


@pytest.mark.parametrize("change", [*SCENE_CHANGES, *FILE_CHANGES, "exposure", "time", "fps"])
def test_any_change_starts_afresh(change):
    interrupt(model(), "##.npy", env="sky.hdr")
    if change in FILE_CHANGES:
        edit(*FILE_CHANGES[change])
        os.utime("sky.hdr", (0, 0))
    SCENE_CHANGES.get(change, id)(scene := model())
    settings = {"exposure": {"exposure": 1}, "time": {"time": 0.1}, "fps": {"fps": 12, "duration": 0.5}}.get(change, {})
    with pytest.warns(Notice, match="starts afresh"):
        assert render(scene, "##.npy", env="sky.hdr", **settings).kept == 0
    assert sorted(files()) == [f"0{number}.npy" for number in range(6)]


def test_a_mistyped_rerun_that_is_stopped_loses_nothing():
    interrupt(model(), "##.npy")
    with pytest.warns(Notice, match="starts afresh"):
        interrupt(model(), "##.npy", after=1, seed=7)
    assert render(model(), "##.npy").kept == 4


def test_a_clip_with_no_finished_frame_leaves_nothing():
    interrupt(model(), "##.png", after=0)
    assert files() == {}


def test_a_second_run_is_refused():
    def progress(activity, fraction):
        with pytest.raises(OutputError, match="another run"):
            render(model(), "##.npy")

    render(model(), "##.npy", progress=progress)
    assert len(files()) == 6


@pytest.mark.parametrize("name", [VIDEO, "##.png"])
def test_a_failed_rename_keeps_every_frame(name):
    with (
        refuse_renames_to(Path("out", name.replace("##", "03"))),
        pytest.raises(OutputError, match="kept as") as caught,
    ):
        render(model(), name)
    assert Path(str(caught.value).split("'")[-2]).stat().st_size > 0
    assert render(model(), name).kept == 6
    assert len(files()) == (1 if name == "a.mp4" else 6)


@pytest.mark.parametrize("name", [VIDEO])
def test_a_video_that_fills_the_disk_leaves_the_earlier_one(name):
    render(model(), name)
    earlier = files()[name]
    for size in 1000, len(earlier) - 1:
        with disk_full_at(size), pytest.raises(OutputError, match="mp4': File too large"):
            render(model(), name)
        assert files()[name] == earlier
    assert render(model(), name).kept == 6


def test_the_files_of_a_longer_clip_are_named():
    render(model(), "f-##.npy", passes="id", duration=0.5)
    Path("out/f-7.npy").touch(), Path("out/f-02.txt").touch()
    with pytest.warns(Notice) as caught:
        render(model(), "f-##.npy", passes="id", duration=1 / 3)
    assert [str(each.message).split(": ")[1] for each in caught] == ["f-02.id.png, f-02.names.json, f-02.npy"]
    assert "f-02.npy" in files()


def signalled(name, on_hang_up="SIG_DFL"):
    """Runs the command, which gets this signal as it starts its fourth frame."""
    arguments = [str(getattr(signal, name).value), on_hang_up, *COMMAND.split()]
    command = [sys.executable, "-c", SIGNALLED_COMMAND, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129), ("SIGKILL", -9)])
def test_the_command_carries_on_after_a_signal(name, status, capsys):
    ended = signalled(name)
    assert ended.returncode == status
    assert name == "SIGKILL" or "Interrupted\n3 of 6 frames are kept in 'out/##.npy.partial'" in ended.stderr
    assert main(COMMAND.split()) == 0
    assert "6 frames (3 kept from before)" in capsys.readouterr().err
    assert sorted(files()) == [f"{number:02}.npy" for number in range(6)]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_nohup_is_respected():
    assert signalled("SIGHUP", "SIG_IGN").returncode == 0
    assert len(files()) == 6
