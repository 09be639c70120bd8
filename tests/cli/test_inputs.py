"""No command writes over a file that it reads."""

import os
from pathlib import Path

import numpy as np
import OpenEXR
import pytest
from PIL import Image

import pellucid
from pellucid.cli import main

CLIP = "--turntable --fps 2 --duration 1"


@pytest.fixture(autouse=True)
def no_rendering(monkeypatch):
    monkeypatch.setattr(pellucid.Renderer, "__init__", lambda *_, **__: pytest.fail("it began to render"))


def write_model(texture):
    Image.new("RGB", (2, 2), "red").save(texture)
    Path("a.mtl").write_text(f"newmtl a\nmap_Kd {texture}\n")
    Path("a.obj").write_text("mtllib a.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n")


def assert_refused(command, name, capsys):
    def snapshot():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    before = snapshot()
    assert main(command.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert f"would replace the input {name!r}" in line
    assert snapshot() == before


@pytest.mark.parametrize(
    ("texture", "command"),
    [
        ("a.png", "render a.obj -o a.png"),
        ("a.depth.png", "render a.obj -o a.jpg --passes depth"),
        ("a.normal.preview.png", "render a.obj -o a.png --passes normal"),
        ("f-01.png", f"render a.obj -o f-##.png {CLIP}"),
        ("f-01.id.png", f"render a.obj -o f-##.npy --passes id {CLIP}"),
        ("a.png", "trace a.obj --pixel 0,0 -o a.png"),
    ],
)
def test_a_texture(texture, command, capsys):
    write_model(texture)
    assert_refused(command, texture, capsys)


@pytest.mark.parametrize(
    "command",
    [
        "render a.toml -o 00.exr",
        "render a.toml -o 00.exr --env studio",
        f"render a.toml -o ##.exr {CLIP}",
        "demo -o 00.exr --env ./00.exr",
        f"demo -o ##.exr --env 00.exr {CLIP}",
    ],
)
def test_an_environment(command, capsys):
    OpenEXR.File({}, {"RGB": np.ones((2, 4, 3), "f4")}).write("00.exr")
    Path("a.toml").write_text('settings.env = "00.exr"\nobjects = [{ shape = "box" }]')
    assert_refused(command, "00.exr", capsys)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX links")
@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize(("target", "output"), [("a.png", "b.png"), ("a.obj", "b.npy"), ("a.mtl", "b.mp4")])
def test_through_a_link(link, target, output, capsys):
    if output.endswith(".mp4"):
        pytest.importorskip("av")
    write_model("a.png")
    link(target, output)
    Path("here").symlink_to(".")
    assert_refused(f"render a.obj -o here/{output} {CLIP if output.endswith('.mp4') else ''}", target, capsys)
