"""A small animated scene with hostile names, and a viewer of it."""

from dataclasses import replace

import pytest

import pellucid
from pellucid import Camera, Material, placement, shapes
from pellucid.viewer import Server, Source, Viewer
from tests.formats.read.files import write_slider
from tests.processes import PATIENCE

MARKUP = "<img src=x onerror=\"document.title='run'\">"


@pytest.fixture
def scene(tmp_path):
    """A glass ball in the middle of the view, before a red and a green screen. A triangle slides above it."""
    scene = pellucid.Scene(cameras=[Camera.look_at((0, 0, 4), (0, 0, 0))])
    scene.add(shapes.sphere(0.7, 24), Material.glass(name=MARKUP), name=MARKUP)
    for x, color in (-1, (0.8, 0.1, 0.1)), (1, (0.1, 0.8, 0.1)):
        scene.add(shapes.plane(2, 2), Material.emitter(color), placement((x, 0, -2.5), (90, 0, 0)), "screen")
    scene.include(pellucid.load(write_slider(tmp_path)), placement((-1, 0.8, 0), scale=0.4))
    rig = scene.rigs[0]
    rig.animations += (replace(rig.animations[0], name=MARKUP),)
    return scene


@pytest.fixture
def viewer(scene, tmp_path):
    with Viewer(scene, source=Source(tmp_path / MARKUP), device="cpu", threads=1, env=0.3) as viewer:
        yield viewer


@pytest.fixture
def server(viewer, monkeypatch):
    monkeypatch.setattr("pellucid.viewer.server.TIMEOUT", PATIENCE)  # A busy machine may hold up a request.
    with Server(viewer) as server:
        yield server


def wait_for(client, kind, test=lambda header: True, **expected):
    """The next message of this kind that fits. Frames are acknowledged, as a page would."""
    while True:
        message = client.receive(PATIENCE)
        header = message.header
        assert header["type"] != "error" or kind == "error", header
        if header["type"] == "frame":
            client.send({"type": "shown"})
        if header["type"] == kind and expected.items() <= header.items() and test(header):
            return message
