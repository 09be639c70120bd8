"""STL models."""

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

from pellucid import SceneError
from tests.formats.read.files import areas, load_text, world_positions


@pytest.mark.parametrize("kind", ["stl", "stl_ascii"])
def test_stl_is_smoothed_by_crease_angle_and_can_stand_up(tmp_path, kind):
    data = trimesh.creation.cylinder(radius=1, height=4, sections=32).export(file_type=kind)
    data = b"solid \xe9" + data[7:] if kind == "stl" else data
    (only,) = load_text(tmp_path, {"a.STL": data}, up="z").objects
    assert_allclose(np.ptp(world_positions(only), axis=0), (2, 4, 2))
    side = np.abs(only.mesh.normals[:, 2]) < 0.5
    assert_allclose(only.mesh.normals[side], only.mesh.positions[side] * (1, 1, 0), atol=1e-5)
    assert_allclose(np.abs(only.mesh.normals[~side, 2]), 1)
    with pytest.raises(SceneError, match="truncated"):
        load_text(tmp_path, {"a.stl": data[:-200]})


FACET = "facet normal 0 0 1\n outer loop\n vertex 0 0 0\n vertex 2.5E+00 0 0\n vertex 0 2 0\n endloop\nendfacet\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_each_solid_of_a_text_stl_is_an_object(tmp_path, line_end):
    text = f"\ufeffsolid Solid vertex é\n{FACET}endsolid Solid vertex é\nsolid empty\nendsolid\n"
    text += f"SOLID\n{FACET.upper()}{FACET.replace(chr(10), ' ')}\nENDSOLID"
    objects = load_text(tmp_path, {"part.stl": text.replace("\n", line_end)}).objects
    assert [(each.name, areas(each.mesh)[:, 2].sum()) for each in objects] == [("Solid vertex é", 2.5), ("part", 5)]


def test_a_long_text_stl_keeps_every_facet(tmp_path):
    mesh = load_text(tmp_path, {"a.stl": f"solid\n{FACET * 25_000}endsolid"}).objects[0].mesh
    assert_array_equal(areas(mesh), [(0, 0, 2.5)] * 25_000)


@pytest.mark.parametrize(
    ("new", "message"),
    [("vertex 0 2,5 0", "'0 2,5 0' is not three numbers"), ("", "three vertices"), ("vertex 0 2", "not three numbers")],
)
def test_text_stl_faults_are_named(tmp_path, new, message):
    with pytest.raises(SceneError, match=message):
        load_text(tmp_path, {"a.stl": f"solid\n{FACET}{FACET.replace('vertex 0 2 0', new)}{FACET}endsolid"})
