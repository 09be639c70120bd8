"""Materials that replace a model's own."""

import pytest

from pellucid import Material, SceneError, shapes
from tests.formats.read.files import load_text


def test_materials_are_replaced_by_name(tmp_path):
    box = shapes.box()
    points = "".join(f"v {x} {y} {z} 1 0 0\n" for x, y, z in box.positions)
    faces = "".join(f"f {a} {b} {c}\n" for a, b, c in box.triangles + 1)
    files = {"a.obj": f"{points}o Cup.001\nusemtl clay\n{faces}o Plate\nusemtl steel\n{faces}"}

    def names(material):
        return [each.material.name for each in load_text(tmp_path, files, material=material).objects]

    assert names("glass") == ["glass", "glass"]
    assert names("cup*=water") == ["water", "steel"]
    assert names(["ice", "steel=mirror"]) == ["ice", "mirror"]
    assert names({"Plate": Material(name="mine")}) == ["clay", "mine"]
    assert load_text(tmp_path, files, material="glass").objects[0].mesh.colors is None
    with pytest.raises(SceneError, match="did you mean 'Plate'"):
        names("Plat=glass")
    with pytest.raises(SceneError, match="did you mean 'diamond'"):
        names("dimond")
