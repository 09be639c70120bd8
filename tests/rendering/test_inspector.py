"""The inspector, against closed forms and against the pictures that it explains."""

import json

import numpy as np
import pytest

import pellucid
from pellucid import Camera, Material, placement, shapes
from pellucid.cli import main
from pellucid.rendering.inspector import record

HEAD_ON = {"size": (1, 1), "camera": Camera.look_at((0.1, 0.05, 3), (0.1, 0.05, 0)), "env": 1, "threads": 1}


def slab(material=None, name="slab"):
    scene = pellucid.Scene()
    scene.add(shapes.box(1, 1, 0.2), material or Material.glass(name="pane"), name=name)
    return scene


def total(tree):
    return np.sum([ray.contribution for ray in tree.rays], axis=0) + tree.closing


@pytest.mark.parametrize("settings", [{}, {"follow": "refracted", "falloff": 0.8}, {"quality": "standard"}])
def test_contributions_add_up_to_the_pixel(device, settings):
    settings = {"quality": "realtime", "samples": 1, "denoise": False, "size": (24, 14), "threads": 1} | settings
    renderer = pellucid.Renderer(pellucid.demo_scene(), device=device, **settings)
    picture = renderer.render().color
    for x, y in (12, 5), (8, 9), (15, 11), (6, 5):
        assert total(renderer.trace((x, y))) == pytest.approx(picture[y, x], rel=2e-3, abs=1e-5)


def test_a_slab_splits_as_fresnel_says(device):
    tree = pellucid.Renderer(slab(), device=device, **HEAD_ON).trace((0, 0))
    first = tree.rays[0].hit
    assert (first.object, first.material, first.media, first.interface) == ("slab", "pane", ("air", "pane"), "solid")
    assert (*first.point, first.distance, first.eta) == pytest.approx((0.1, 0.05, 0.1, 2.9, 1.5), abs=1e-5)
    assert (first.reflectance, first.transmittance) == pytest.approx((0.04, 0.96))
    children = {ray.kind: ray for ray in tree.rays if ray.parent == 0}
    assert children["reflected"].ending == "environment"
    assert children["reflected"].contribution == pytest.approx([0.04] * 3)
    assert children["refracted"].hit.media == ("pane", "air")
    assert tree.closing == pytest.approx([0.96 * 0.04**2] * 3, rel=1e-2)
    assert total(tree) == pytest.approx([1, 1, 1])


def test_a_camera_inside_glass_starts_there(device):
    inside = HEAD_ON | {"camera": Camera.look_at((0.1, 0.05, 0), (0.1, 0.05, -1))}
    tree = pellucid.Renderer(slab(), device=device, **inside).trace((0, 0))
    assert (tree.rays[0].kind, tree.rays[0].hit.media) == ("camera", ("pane", "air"))
    assert total(tree) == pytest.approx([1.5**2] * 3, rel=1e-4)


def test_endings_name_the_follow_rule_and_the_light(device):
    scene = slab()
    scene.add(shapes.plane(9, 9), Material.emitter(2), placement((0, 0, -1), (90, 0, 0)), "screen")
    tree = pellucid.Renderer(scene, device=device, **HEAD_ON).trace((0, 0), follow="refracted")
    assert {ray.ending for ray in tree.rays} == {None, "environment", "not followed", "surface"}
    assert [ray.hit.object for ray in tree.rays if ray.ending == "surface"] == ["screen"]


def test_dispersion_gives_each_colour_its_index(device):
    renderer = pellucid.Renderer(slab(Material.preset("flint")), device=device, **HEAD_ON)
    tree = renderer.trace((0, 0), fov=0.01)  # A wider pixel would hide the fringes.
    blue, green, red = (ray.hit.eta for ray in tree.rays if ray.kind == "dispersed")
    assert red < green < blue


def test_a_long_walk_is_recorded_whole(monkeypatch):
    renderer = pellucid.Renderer(slab(), device="cpu", **HEAD_ON)
    whole = renderer.trace((0, 0))
    monkeypatch.setattr(record, "USUAL_STEPS", 2)
    assert renderer.trace((0, 0)) == whole


def test_folded_text_keeps_the_sum_and_spells_out_escapes():
    tree = pellucid.Renderer(slab(name="a\x1b[2J\nb"), device="cpu", **HEAD_ON).trace((0, 0))
    folded = list(tree.outline(least=0.1))
    assert len(folded) < len(list(tree.outline(least=0))) == len(tree.rays)
    assert np.sum([light for _, light, _ in folded], axis=0) + tree.closing == pytest.approx(tree.color)
    assert r"'a\x1b[2J\nb'" in str(tree)


def test_the_camera_ray_is_drawn_on_its_pixel():
    camera, size = Camera.look_at((1, 1, 3), (0, 0, 0)), (40, 30)
    renderer = pellucid.Renderer(slab(), device="cpu", threads=1, camera=camera, size=size, quality="realtime", env=0.2)
    tree = renderer.trace((22, 12))
    heaviest = pellucid.ray_strokes(tree, camera, size)[-1]
    assert (*heaviest.start, *heaviest.end) == pytest.approx((22.5, 12.5) * 2, abs=0.01)
    aside = pellucid.side_view(tree, camera)
    frame = renderer.render(camera=aside, size=(400, 300))
    stroke = pellucid.ray_strokes(tree, aside, (400, 300))[-1]
    x, y = np.add(stroke.end, 10 * np.subtract(stroke.start, stroke.end) / np.hypot(*np.subtract(*stroke[:2])))
    assert pellucid.draw_rays(tree, frame, aside).color[int(y), int(x)].min() > 0.5 > frame.color.max()


def test_the_command_prints_json_and_draws(tmp_path, capsys):
    model = tmp_path / "pane.obj"
    model.write_text("v -1 -1 0\nv 1 -1 0\nv 0 1 0\nf 1 2 3\n")
    command = ["trace", str(model), "--material", "mirror", "--size", "9x9", "--threads", "1", "--env", "0.5"]
    assert main([*command, "--pixel", "4,4", "--json", "-o", str(tmp_path / "rays.png")]) == 0
    tree = json.loads(capsys.readouterr().out)
    assert [ray["kind"] for ray in tree["rays"]] == ["camera", "reflected"]
    assert tree["color"] == pytest.approx([0.5] * 3)
    assert (tmp_path / "rays.png").exists()
    assert main([*command, "--pixel", "9,4"]) == 1
    assert capsys.readouterr().err == "error: pixel: x must be a whole number from 0 to 8, not '9'\n"


def test_rays_are_drawn_where_a_calibrated_camera_sees_them():
    camera = Camera(placement((0, 0, 3)), fov=30, shift=(0.1, -0.15), stretch=1.3)
    tree = pellucid.Renderer(slab(Material.emitter(1)), size=(40, 30), camera=camera, threads=1).trace((27, 13))
    (stroke,) = pellucid.ray_strokes(tree, camera, (40, 30))
    assert stroke.end == pytest.approx((27.5, 13.5), abs=0.01)
