"""TOML scenes, and `pellucid info`."""

import pytest
from numpy.testing import assert_allclose

from pellucid import Material, SceneError, Settings, SpotLight
from pellucid.scene.normals import area_vectors
from tests.formats.read.files import image_bytes, load_text, world_positions

SCENE = """
version = 1

[settings]
size = [64, 48]
env = "sky.hdr"

[camera]
eye = [0, 1, 4]
target = [0, 1, 0]
fov = 30

[materials."rosé"]
preset = "water"
abbe = 40
attenuation_color = [0.9, 0.5, 0.5]

[[objects]]
shape = "sphere"
radius = 2
segments = 8
position = [0, 2, 0]
material = "rosé"

[[objects]]
shape = "mirror"
height = 3

[[objects]]
shape = "plane"
material = { roughness = 1, base_color_texture = { file = "wood.png", wrap = "clamp" } }

[[objects]]
model = "parts/a.obj"
name = "left"
up = "z"
material = ["a=mirror"]

[[objects]]
model = "parts/a.obj"
up = "z"
material = ["a=mirror"]
scale = 2

[[lights]]
type = "spot"
position = [0, 5, 0]
outer_angle = 20
"""
SIDE_FILES = {"wood.png": image_bytes((1, 2, 3)), "parts/a.obj": "v 0 0 0\nv 1 0 0\nv 0 0 1\nf 1 2 3"}


@pytest.mark.parametrize(("name", "text"), [("a.toml", SCENE), ("Scène.TOML", "\ufeff" + SCENE.replace("\n", "\r\n"))])
def test_a_whole_scene(tmp_path, name, text):
    scene = load_text(tmp_path, {name: text} | SIDE_FILES)
    ball, mirror, floor, left, right = scene.objects
    assert ball.material == Material.glass(name="rosé", ior=1.3334, abbe=40, attenuation_color=(0.9, 0.5, 0.5))
    assert_allclose(world_positions(ball)[:, 1].max(), 4)
    assert_allclose(area_vectors(mirror.mesh.positions[mirror.mesh.triangles]).sum(axis=0), (0, 0, 3))
    assert (mirror.material.name, left.material.name, left.name) == ("mirror", "mirror", "left")
    assert floor.material.base_color_texture.wrap == ("clamp", "clamp")
    assert left.mesh is right.mesh
    assert_allclose(world_positions(right).max(axis=0), (2, 2, 0), atol=1e-12)
    assert scene.lights == [SpotLight(position=(0, 5, 0), outer_angle=20)]
    assert (scene.cameras[0].fov, *scene.cameras[0].eye) == (30, 0, 1, 4)
    settings = Settings.of(scene.settings)
    assert (settings.size, settings.env) == ((64, 48), tmp_path.resolve() / "sky.hdr")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[[lights]]", "[[light]]", "did you mean 'lights'"),
        ("radius", "raduis", r"\[\[objects\]\] number 1: unknown key 'raduis': did you mean 'radius'"),
        ("position = [0, 2", "postion = [0, 2", "did you mean 'position'"),
        ('shape = "plane"', 'shap = "plane"', "did you mean 'shape'"),
        ('"sphere"', '"spere"', "did you mean 'sphere'"),
        ("attenuation_color", "attenuation_colour", "did you mean 'attenuation_color'"),
        ('material = "rosé"', 'material = "rose"', "did you mean 'rosé'"),
        ("fov", "fovy", "did you mean 'fov'"),
        ("target = [0, 1, 0]", "", "needs 'target'"),
        ("abbe = 40", 'solid = "no"', "solid must be true or false"),
        ("version = 1", "version = 2", "has version 2"),
        ("version = 1", "version 1", "not valid TOML.*line 2"),
        ("parts/a.obj", "a.toml", "cannot place another"),
    ],
)
def test_mistakes_are_named(tmp_path, old, new, message):
    with pytest.raises(SceneError, match=message):
        load_text(tmp_path, {"a.toml": SCENE.replace(old, new)} | SIDE_FILES)
