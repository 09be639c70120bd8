"""What the frames of a batch show."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pellucid
from pellucid import Camera, Material, NextFrame
from pellucid.batch import run
from pellucid.batch.frames import FrameRenderer
from tests.batch.jobs import SCENE, contents, records, write_job
from tests.formats.read.files import TRIANGLE, Gltf
from tests.processes import PATIENCE


def single_render(record, view, file="table.toml", **more):
    """A frame made again from nothing but the scene and its line in the manifest."""
    scene = pellucid.load(file)
    for varied in record["objects"]:
        placed, values = scene.objects[varied["id"] - 1], dict(varied["material"])
        material = Material.preset(values.pop("preset")) if "preset" in values else placed.material
        placed.transform, placed.material = varied["transform"], replace(material, **values)
    return pellucid.render(scene, camera=Camera(**view["camera"]), threads=1, **record["settings"], **more)


def stored(record, view):
    return dict(np.load(Path("out", record["scene"], next(iter(view["files"])))))


def assert_same(arrays, frame):
    """Objects that move are traced in their own space, so rounding may tip a pixel at an edge."""
    for name, values in {"color": frame.color, **frame.passes}.items():
        assert np.isclose(arrays[name], values, atol=2e-3).mean() > 0.99, name


def test_each_frame_of_a_still_scene_is_exactly_its_single_render(device):
    Path("table.toml").write_text(SCENE.replace("base_color = 0, specular = 0, emission = 0.4", "base_color = 0.5"))
    summary = run(
        write_job("frames = 3\nstereo = 0.1", '[views]\ntype = "orbit"', passes="all"), device=device, workers=1
    )
    assert (summary.rendered, summary.missing, summary.failures) == (3, 0, [])
    for record, later in zip(records(), records()[1:], strict=False):
        for view, after in zip(record["views"], later["views"], strict=True):
            frame = single_render(record, view, next_frame=NextFrame(camera=Camera(**after["camera"])))
            np.testing.assert_equal(stored(record, view), {"color": frame.color, "names": frame.names, **frame.passes})
    listed = json.loads(Path("out/table/transforms.json").read_text())["frames"]
    assert [each["file_path"] for each in listed[:3]] == ["000000.left.npz", "000000.right.npz", "000001.left.npz"]
    assert listed[2]["transform_matrix"] == records()[1]["views"][0]["camera"]["transform"]


def test_each_varied_frame_is_its_single_render_on_any_number_of_workers(device):
    job = write_job("frames = 6")
    run(job, device=device, workers=2), run(job, device=device, workers=1, output="other")
    assert contents() == contents("other") and records() == records("other")
    for record in records():
        assert_same(stored(record, record["views"][0]), single_render(record, record["views"][0]))
    heights = {record["objects"][0]["transform"][1][1] for record in records()}
    assert len(heights) == 6 and all(0.8 <= each <= 1.2 for each in heights)
    assert len({str(record["settings"]["env"]) for record in records()}) == 2


def test_a_frame_does_not_depend_on_those_before_it(device):
    lamp = (
        'lights = [{ type = "point", position = [0, 1, 0], intensity = 300 }]\n'  # Exposure then follows the objects.
    )
    Path("table.toml").write_text(lamp + SCENE)
    job = pellucid.load_job(write_job())
    forwards, backwards = FrameRenderer(job, 0, device, 1), FrameRenderer(job, 0, device, 1)
    expected = [forwards.render(number)[0][0] for number in range(5)]
    for number in reversed(range(5)):
        frame = backwards.render(number)[0][0]
        assert frame.exposure == expected[number].exposure != 1
        np.testing.assert_array_equal(frame.color, expected[number].color)


def test_the_seed_changes_the_draws():
    def drawn(top):
        return FrameRenderer(pellucid.load_job(write_job(top)), 0, "cpu", 1).render(0)[1]

    first, second = drawn("seed = 1"), drawn("seed = 2")
    assert first == drawn("seed = 1")
    assert all(first[key] != second[key] for key in ("settings", "objects", "views"))


def test_a_path_holds_one_variation_and_things_that_go_together_stay_so():
    path = '[views]\ntype = "path"\neyes = [[-1, 1, 3], [1, 1, 3]]\ntargets = [[0, 0, 0]]\n'
    vary = '[[vary]]\nobjects = ["ball", "block"]\ntogether = true\nrotation = [0, [0, 360, 0]]\nscale = 2'
    frame_renderer = FrameRenderer(pellucid.load_job(write_job(rest=path + vary)), 0, "cpu", 1)
    frames, kept = zip(*map(frame_renderer.render, range(3)), strict=True)
    assert [each[0].camera.eye[0] for each in frames] == [-1, 0, 1]
    assert kept[0]["objects"] == kept[2]["objects"]
    ball, block = (np.array(each["transform"])[:3, 3] for each in kept[0]["objects"])
    assert np.linalg.norm(ball - block) == pytest.approx(2) and ball[1] == pytest.approx(0.61)


def test_an_animation_is_stepped_through_with_its_motion(device):
    gltf = Gltf()
    gltf.animate(gltf.shown(TRIANGLE - (0.5, 0.5, 2)), "translation", [0, 1], [(0, 0, 0), (1, 0, 0)])
    camera = gltf.add("nodes", camera=gltf.add("cameras", perspective={"yfov": 1, "znear": 0.1}))
    gltf.animate(camera, "translation", [0, 1], [(0, 0, 0), (0, 0.5, 0)])
    Path("moving.glb").write_bytes(gltf.glb())
    frame_renderer = FrameRenderer(
        pellucid.load_job(write_job("fps = 10", "", ["moving.glb"], passes="depth,motion")), 0, device, 1
    )
    (frame,), record = frame_renderer.render(3)
    single = pellucid.render(pellucid.load("moving.glb"), motion_step=0.1, **record["settings"])
    assert record["settings"]["time"] == 0.3 and np.abs(single.passes["motion"]).max() > 0.5
    assert_same({"color": frame.color, **frame.passes}, single)


def test_the_example_makes_a_contact_sheet():
    example = Path(__file__).parents[2] / "examples/data_set.py"
    subprocess.run([sys.executable, example, "1"], check=True, timeout=PATIENCE)
    assert Image.open("contact-sheet.png").width == 8 * 240
    assert set(np.unique(Image.open("glassware/glassware/000000.surface.png"))) >= {1, 2, 3}


def test_the_manuals_job_runs():
    manual = (Path(__file__).parents[2] / "docs/labels.md").read_text(encoding="utf-8")
    Path("job.toml").write_text(manual.split("```toml")[1].split("```")[0])
    job = pellucid.load_job("job.toml")
    scene = replace(job.scenes[0], file=Path(__file__).parents[2] / "examples/glassware.toml")
    job = replace(job, scenes=(scene,), environments=(), settings=job.settings | {"size": "8x6", "quality": "realtime"})
    (frame,), record = FrameRenderer(job, 0, "cpu", 1).render(0)
    assert list(frame.passes) == job.settings["passes"] and len(record["objects"]) == 3
