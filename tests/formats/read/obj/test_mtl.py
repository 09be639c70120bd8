"""MTL materials."""

import pytest
from numpy.testing import assert_array_equal

from pellucid import Material, Notice
from tests.formats.read.files import TETRAHEDRON, image_bytes, load_text


def mtl(folder, statements, header="", **images):
    files = {
        "a.obj": "mtllib a.mtl\nusemtl m\n" + TETRAHEDRON,
        "a.mtl": f"{header}newmtl m\n" + statements.replace(";", "\n"),
    }
    return load_text(folder, files | images).objects[0].material


def test_a_missing_mtl_is_a_notice(tmp_path):
    with pytest.warns(Notice, match=r"'a\.mtl' is missing"):
        scene = load_text(tmp_path, {"a.obj": "mtllib a.mtl\nusemtl Cup\n" + TETRAHEDRON})
    assert scene.objects[0].material == Material(name="Cup")


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("Kd .01;Ks .95;Ns 1000;illum 5", {"metallic": 1, "roughness": 0, "base_color": (0.96,) * 3}),
        ("Kd .01;Tf .1 .1 .1;Ni 2.5;illum 7", {"transmission": 1, "solid": True, "ior": 2.5, "base_color": (0.9,) * 3}),
        ("Tf .2 .9 .2;Ni 1.4;illum 6", {"transmission": 1, "base_color": (0.2, 0.9, 0.2), "roughness": 0}),
        ("Kd 0;Tf 1 1 1;Ni 1.5;illum 4", {"transmission": 1, "solid": True}),
        ("Kd .5;Tf 1 1 1;Ni 1;illum 4", {"transmission": 0}),
        ("Kd .5;Tf 1 1 1;Ni 1.5;d 1;Tr 0;illum 2", {"transmission": 0, "specular": 0}),
        ("Kd 1;Tr 1;illum 2", {"transmission": 0}),
        ("Kd 1;Tr .75", {"transmission": 0.75, "solid": False}),
        ("Kd 1;d .25;Tr .25;Ni 1.45", {"transmission": 0.75, "solid": True}),
        ("Ke 17 12 4;Pr .3;Pm 1", {"emission": (17, 12, 4), "roughness": 0.3, "metallic": 1}),
    ],
)
def test_mtl_models(tmp_path, statements, expected):
    material = mtl(tmp_path, statements)
    assert {name: getattr(material, name) for name in expected} == {k: pytest.approx(v) for k, v in expected.items()}


def test_blenders_metal(tmp_path):
    material = mtl(tmp_path, "Ns 250;Ka 1 1 1;Kd .9 .6 .1;Ks .5;illum 3", "# Blender 4.2 MTL File\n")
    assert (material.metallic, material.roughness, material.base_color) == (1, 0.5, (0.9, 0.6, 0.1))


def test_mtl_textures(tmp_path):
    images = {
        "old wood.png": image_bytes((9, 8, 7)),
        "holes.png": image_bytes((50,) * 3, size=(4, 4)),
        "n.png": image_bytes((128, 128, 255)),
    }
    material = mtl(
        tmp_path, "Kd 0;map_Kd -s 2 2 1 C:\\Art\\Old Wood.png;map_d holes.png;map_Bump -bm 1.0 n.png", **images
    )
    assert (material.base_color, material.alpha_mode, material.base_color_texture.scale) == ((1, 1, 1), "blend", (2, 2))
    assert_array_equal(material.base_color_texture.pixels[3, 3], (9, 8, 7, 50))
    assert material.normal_texture is not None
