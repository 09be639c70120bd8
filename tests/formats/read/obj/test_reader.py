"""OBJ models."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pellucid import SceneError
from tests.formats.read.files import CORNERS, TETRAHEDRON, areas, load_text, volume


def test_negative_indices_count_from_their_own_line(tmp_path):
    text = f"g low\n{CORNERS}f -3 -2 -1\ng high\nv 0 0 5\nv 1 0 5\nv 0 1 5\nf -3 -2 -1"
    objects = load_text(tmp_path, {"a.obj": text}).objects
    assert [(each.name, each.mesh.positions[:, 2].mean()) for each in objects] == [("low", 0), ("high", 5)]


def test_corner_forms_comments_and_continued_lines(tmp_path):
    text = f"# C:\\\n{CORNERS}vt .25 .25\nvn 0 2 0\n  f\t1/1/1 2//1 \\\n3/1/ # note\n"
    mesh = load_text(tmp_path, {"a.obj": text}).objects[0].mesh
    assert_allclose(mesh.normals[mesh.triangles[0]], [(0, 1, 0), (0, 1, 0), (0, 0, 1)])
    assert_allclose(mesh.uvs[mesh.triangles[0, 0]], (0.25, 0.75))


@pytest.mark.parametrize("start", range(4))
@pytest.mark.parametrize(
    ("outline", "area"),
    [
        ([(0, 0), (2, 1), (0, 2), (1, 1)], 1),
        ([(0, 0), (3, 0), (3, 2), (2, 2), (2, 1), (1, 1), (1, 2), (0, 2)], 5),
    ],
)
def test_concave_polygons_are_covered_once(tmp_path, outline, area, start):
    points = "".join(f"v {x} 0 {-y}\n" for x, y in np.roll(outline, start, axis=0))
    face = " ".join(str(index + 1) for index in range(len(outline)))
    upward = areas(load_text(tmp_path, {"a.obj": f"{points}f {face}"}).objects[0].mesh)[:, 1]
    assert upward.min() >= 0
    assert upward.sum() == pytest.approx(area)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_obj_as_people_save_it(tmp_path, line_end):
    files = {
        "Tasse é.OBJ": f"mtllib MY CUP.mtl b.mtl\no 杯\nusemtl rosé\n{TETRAHEDRON}",
        "my cup.MTL": "newmtl rosé\nKd 1 0 0 # red",
        "b.mtl": "#",
    }
    (only,) = load_text(
        tmp_path, {name: "\ufeff" + text.replace("\n", line_end) for name, text in files.items()}
    ).objects
    assert (only.name, only.material.base_color, volume(only.mesh)) == ("杯", (1, 0, 0), pytest.approx(1 / 6))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("f 1 2 4", "line 4.*vertex that does not exist"),
        ("f 1 2 -4", "line 4.*vertex that does not exist"),
        ("v 1,5 2 3", "line 4.*not a number"),
        ("v nan 0 0", "line 4.*not finite"),
        ("v 1 2", "line 4.*needs 3"),
        ("f 1 2 x", "line 4.*bad index"),
    ],
)
def test_obj_faults_name_their_line(tmp_path, line, message):
    with pytest.raises(SceneError, match=message):
        load_text(tmp_path, {"a.obj": f"{CORNERS}{line}\nf 1 2 3"})


@pytest.mark.parametrize("color", ["1 0.73725 0", "1.000001 0.73725 0", "255 188 0", "65535 48316 0"])
def test_vertex_colours_of_any_range(tmp_path, color):
    text = CORNERS.replace("\n", f" {color}\n") + "f 1 2 3"
    assert_allclose(load_text(tmp_path, {"a.obj": text}).objects[0].mesh.colors, [(1, 0.503, 0, 1)] * 3, atol=1e-3)
