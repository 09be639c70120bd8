"""The viewer without a page."""

import io
import math
import shlex
import sys
import threading
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import pytest
from PIL import Image

import pellucid
from pellucid.cli import main
from pellucid.viewer import Source, Viewer, show_window
from pellucid.viewer.client import Client, Message
from pellucid.viewer.commands import Fly, Look, Orbit, Pan, Zoom
from pellucid.viewer.navigation import Pose
from pellucid.viewer.picking import PATCH_MIDDLE, patch_view
from pellucid.viewer.resolution import FASTEST, SLOWEST, DynamicResolution
from tests.formats.read.files import write_slider
from tests.processes import PATIENCE
from tests.viewer.conftest import wait_for

SMALL = {"type": "resize", "width": 48, "height": 32}


@pytest.fixture
def client(viewer):
    client = viewer.connect()
    client.send(SMALL)
    wait_for(client, "frame", phase="done", size=(48, 32))
    return client


@pytest.mark.parametrize(
    ("move", "eye", "target"),
    [
        (Orbit(0.5, 0), (-2, 0, 0), (0, 0, 0)),
        (Orbit(0, 3), (0, 2, 0.035), (0, 0, 0)),
        (Look(1, 0), (0, 0, 2), (2, 0, 2)),
        (Pan(0.25, 0.5), (-1, 2, 2), (-1, 2, 0)),
        (Zoom(-1), (0, 0, 1), (0, 0, 0)),
        (Fly(0, 0, 1), (0, 0, 0.4), (0, 0, -1.6)),
    ],
)
def test_moves(move, eye, target):
    pose = Pose(np.array([0.0, 0, 2]), np.zeros(3), fov=90).moved(move)
    assert (*pose.eye, *pose.target) == pytest.approx((*eye, *target), abs=1e-3)


@pytest.mark.parametrize("seconds_a_pixel", [1e-9, 2e-7, 3e-6])
def test_the_size_settles_where_the_frame_rate_holds(seconds_a_pixel):
    pace, full = DynamicResolution(), (1280, 720)
    for _ in range(30):
        seconds = math.prod(pace.size(full)) * seconds_a_pixel
        pace.note(seconds, full)
    assert seconds <= SLOWEST
    assert seconds >= FASTEST or pace.size(full) == full


def test_the_command_line_renders_the_saved_picture(tmp_path, monkeypatch, device):
    monkeypatch.chdir(tmp_path)
    path = write_slider(tmp_path).rename("-it's $(a) file.gltf")
    with Viewer(pellucid.load(path, up="z"), source=Source(path, {"up": "z"}), threads=1, device=device) as viewer:
        client = viewer.connect()
        for command in (
            SMALL,
            {"type": "orbit", "x": 0.1, "y": 0.2},
            {"type": "seek", "fraction": 0.05},
            {"type": "environment", "environment": 2},
            {"type": "set", "name": "exposure", "value": -1},
            {"type": "set", "name": "quality", "value": "standard"},
            {"type": "save"},
        ):
            client.send(command)
        saved = wait_for(client, "picture").image()
        command = wait_for(viewer.connect(), "frame").header["command"]
    assert main(shlex.split(command)[1:]) == 0
    shown, again = (np.asarray(Image.open(each), float) for each in (io.BytesIO(saved), "view.png"))
    assert shown.std(axis=(0, 1)).min() > 5
    assert np.abs(shown - again).max() <= 1


@pytest.mark.parametrize(
    "command",
    [
        "{",
        {"type": "explode"},
        {"type": "set", "name": "env", "value": "sky.hdr"},
        {"type": "set", "name": "falloff", "value": 7},
        {"type": "orbit", "x": math.nan, "y": 0},
        {"type": "environment", "environment": 99},
        {"type": "animate", "animation": 99},
        {"type": "home", "camera": 99},
    ],
)
def test_a_bad_command_is_answered_and_changes_nothing(viewer, client, command):
    before = wait_for(viewer.connect(), "frame").header["command"]
    client.send(command)
    assert wait_for(client, "error").header["text"]
    assert wait_for(viewer.connect(), "frame").header["command"] == before


def test_a_page_that_shows_nothing_holds_up_no_other(viewer, client):
    stuck = viewer.connect()
    client.send({"type": "play", "playing": True})
    times = set()
    while len(times) < 10:
        times.add(wait_for(client, "frame").header["time"])
    assert [each.header["type"] for each in iter(lambda: stuck.receive(0), None)].count("frame") == 1


def test_a_long_render_gives_way_to_a_command(client):
    client.send({"type": "resize", "width": 500, "height": 500})
    client.send({"type": "set", "name": "quality", "value": "reference"})
    wait_for(client, "busy", text="Rendering")
    client.send({"type": "zoom", "doublings": 1})
    frame = wait_for(client, "frame", lambda header: header["phase"] == "done" or "--eye" in header["command"])
    assert frame.header["phase"] != "done"


def test_a_sharp_frame_that_is_given_up_leaves_the_next_one_sound(viewer, client, monkeypatch):
    def interrupt(activity, fraction, report=viewer._report):
        if fraction is not None:
            client.send({"type": "orbit", "x": 0.001, "y": 0})
        report(activity, fraction and fraction / 2)  # However quick the machine, it is not finished.

    monkeypatch.setattr(viewer, "_report", interrupt)
    client.send({"type": "resize", "width": 1600, "height": 900})
    for _ in range(5):
        frame = wait_for(client, "frame")
        assert frame.header["phase"] == "moving" and frame.frame.color[-1, 0] == pytest.approx([0.3] * 3, abs=0.01)


def test_saving_does_not_overtake_an_earlier_command(viewer, client, monkeypatch):
    commands = [{"type": "environment", "environment": 5}, {"type": "save"}]  # Black, in place of grey.

    def read_just_too_soon(read=viewer._read_inbox):
        read()
        while commands:
            client.send(commands.pop(0))

    monkeypatch.setattr(viewer, "_read_inbox", read_just_too_soon)
    viewer.connect()
    assert wait_for(client, "picture").frame.color[-1, 0].max() == 0


def test_a_message_does_not_overtake_an_earlier_one():
    client = Client(print)
    for kind in "frame", "busy", "frame":
        client.post(Message({"type": kind}))
    assert [each.header["type"] for each in iter(lambda: client.receive(0), None)] == ["busy", "frame"]


def test_an_edit_from_python_is_shown(viewer, client):
    with viewer.editing() as scene:
        scene.objects.clear()
    assert wait_for(client, "frame").frame.color == pytest.approx(0.3, abs=1e-3)


def test_the_tree_follows_an_edit_of_the_material(client):
    client.send({"type": "pick", "x": 0.5, "y": 0.5})
    assert "reflects 4.0%" in wait_for(client, "state", lambda state: state["picked"]).header["picked"]["lines"][0][2]
    client.send({"type": "edit", "ior": 2})
    state = wait_for(client, "state", lambda state: "reflects 4.0%" not in state["picked"]["lines"][0][2]).header
    assert "reflects 11.1%" in state["picked"]["lines"][0][2]


@pytest.mark.parametrize("lens", [{}, {"ortho_height": 2}, {"shift": (0.03, -0.05), "stretch": 1.2, "near": 0.5}])
def test_a_pick_traces_the_pixels_own_rays_in_a_small_picture(scene, lens):
    camera = pellucid.Camera.look_at((0, 0, 4), (0, 0, 0), **lens)
    renderer = pellucid.Renderer(scene, size=(200, 120), camera=camera, device="cpu", threads=1, env=0.3)
    whole, patch = renderer.trace((112, 51)), renderer.trace(PATCH_MIDDLE, **patch_view(camera, (200, 120), (112, 51)))
    assert len(patch.rays) == len(whole.rays) > 3
    assert patch.rays[0].hit.point == pytest.approx(whole.rays[0].hit.point, abs=1e-4)
    assert patch.color == pytest.approx(whole.color, abs=1e-3)


def test_closing_ends_each_link(viewer, client):
    viewer.close()
    assert not client.is_open
    assert viewer.connect().receive() is None


def test_closing_is_noticed_just_as_the_loop_wakes(viewer, monkeypatch):
    def clear_after_a_close(clear=viewer._wake.clear):
        closing.start()
        while viewer._is_open:
            closing.join(0.01)
        clear()

    closing = threading.Thread(target=viewer.close, daemon=True)
    monkeypatch.setattr(viewer._wake, "clear", clear_after_a_close)
    viewer.connect().close()
    viewer._thread.join(PATIENCE)
    assert not viewer._thread.is_alive()


def test_the_notebook_widget_answers_each_of_its_pages(viewer):
    from pellucid.viewer.notebook import ViewerWidget

    widget, sent = ViewerWidget(viewer.connect), SimpleQueue()
    widget.send = lambda content, buffers: sent.put((content["page"], content["header"]["type"], buffers[0]))
    widget._handle_custom_msg({"page": "a", "command": SMALL}, [])
    page, _, image = next(each for each in iter(lambda: sent.get(timeout=PATIENCE), None) if each[1] == "frame")
    assert (page, Image.open(io.BytesIO(image)).format) == ("a", "JPEG")
    assert "application/vnd.jupyter.widget-view+json" in viewer._repr_mimebundle_()[0]


def test_a_window_names_what_it_lacks(viewer, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setitem(sys.modules, "PySide6", None)
    for name in "DISPLAY", "WAYLAND_DISPLAY":
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(pellucid.DeviceError, match="display"):
        show_window(viewer)
    monkeypatch.setenv("DISPLAY", "unused")
    with pytest.raises(pellucid.MissingExtraError, match=r"\[window\]"):
        show_window(viewer)


def test_a_command_line_leaves_out_defaults_and_repeats_materials():
    source = Source(Path("a b.glb"), {"material": ("glass", "Cup*=ice")})
    command = source.command({"follow": "all", "denoise": False, "eye": (-1.0, 0.0, 2.0)}, {}, animation=1)
    assert command == (
        "pellucid render 'a b.glb' --material=glass '--material=Cup*=ice' --animation=1 --no-denoise"
        " --eye=-1.0,0.0,2.0 -o view.png"
    )
