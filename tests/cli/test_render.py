"""`pellucid render` and `pellucid demo`."""

import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pellucid
from benchmarks.scenes import glassware, write_glb
from pellucid.cli import main


def replace_renderer(monkeypatch, render):
    monkeypatch.setattr(pellucid, "render", render)


def test_render_gives_the_picture_that_python_gives():
    flags = "--size 24x16 --samples 2 --no-denoise --env 0.1,0.2,0.3 --eye -1,1,4 --seed 3 --device cpu"
    assert main(f"render model.glb -o out.npy {flags}".split()) == 0
    settings = {"size": (24, 16), "samples": 2, "denoise": False, "env": (0.1, 0.2, 0.3), "eye": (-1, 1, 4), "seed": 3}
    expected = pellucid.render(pellucid.load("model.glb"), device="cpu", **settings).color
    np.testing.assert_array_equal(np.load("out.npy"), expected)


def test_demo_needs_no_file():
    assert main(["demo", "--size", "64x36", "--samples", "4"]) == 0
    picture = np.array(Image.open("demo.png"))
    assert picture.shape == (36, 64, 3)
    assert 40 < picture.mean() < 220
    assert picture.std() > 20


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("render missing.glb -o old.png", "missing.glb"),
        ("render cut.glb -o old.png", "cut.glb"),
        ("render model.glb", "--output"),
        ("render model.glb -o old.png --sampels 4", "--samples"),
        ("render model.glb -o old.png --size 64", "size"),
        ("render model.glb -o old.png --quality best", "realtime, standard or reference"),
        ("render model.glb -o nowhere/new.png", "nowhere"),
        ("render model.glb -o new.gif", ".png"),
        ("demo -o old.png --falloff 2", "falloff"),
        ("rendre", "render"),
    ],
)
def test_bad_input_is_one_line_before_any_rendering(command, cause, capsys, monkeypatch, folder):
    replace_renderer(monkeypatch, lambda *_, **__: pytest.fail("it began to render"))
    assert main(command.split()) in (1, 2)
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("error: ")
    assert cause in line
    assert Path("old.png").read_bytes() == b"old"
    assert len(list(folder.iterdir())) == 3


def test_ctrl_c_keeps_the_earlier_picture_and_notices_are_plain_lines(capsys, monkeypatch):
    def render(scene, progress):
        warnings.warn("[red]a\x1b[2J\nb", pellucid.Notice, stacklevel=1)
        for step in ("Compiling kernels", None), ("Compiling kernels", None), ("Rendering", 0.5):
            progress(*step)
        raise KeyboardInterrupt

    replace_renderer(monkeypatch, render)
    assert main(["render", "model.glb", "-o", "old.png"]) == 130
    assert capsys.readouterr().err.splitlines() == [r"notice: [red]a\x1b[2J\nb", "Compiling kernels...", "Interrupted"]
    assert Path("old.png").read_bytes() == b"old"


@pytest.mark.parametrize(("flags", "count"), [("", 1), ("--quality standard", 0)])
def test_a_slow_clip_says_once_how_to_be_quicker(tmp_path, monkeypatch, capsys, flags, count):
    monkeypatch.setattr("pellucid.cli.render.SLOW_SECONDS", 0)
    monkeypatch.setattr("pellucid.cli.render.SLOW_FRACTION", 1)
    model = write_glb(pellucid.Scene(glassware(12).objects[:1]), tmp_path / "cup.glb")
    options = f"--turntable --fps 1 --duration 3 --size 8x8 {flags}".split()
    assert main(["render", str(model), "-o", str(tmp_path / "##.png"), *options]) == 0
    assert capsys.readouterr().err.count("--quality realtime") == count
