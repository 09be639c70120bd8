"""Built-in meshes and placements."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pellucid
from pellucid import placement, shapes
from pellucid.demo import props

RING = [(1, 0), (2, 0), (2, 1), (1, 1), (1, 0)]


def corners(mesh):
    return mesh.positions[mesh.triangles]


def face_normals(mesh):
    a, b, c = corners(mesh).transpose(1, 0, 2)
    return np.cross(b - a, c - a)


def volume(mesh):
    return np.linalg.det(corners(mesh)).sum() / 6


def is_watertight(mesh):
    """Every edge is walked once in each direction, with positions compared exactly."""
    points = [[tuple(point) for point in triangle] for triangle in corners(mesh).tolist()]
    edges = Counter((triangle[i], triangle[i - 1]) for triangle in points for i in range(3))
    return all(count == 1 == edges[end, start] for (start, end), count in edges.items())


@pytest.mark.parametrize(
    ("mesh", "expected"),
    [
        (shapes.box(1, 2, 3), 6),
        (shapes.sphere(2, 128), 4 / 3 * np.pi * 8),
        (shapes.lathe([(1, -1), (1, 1)], 128), 2 * np.pi),
        (shapes.lathe([(0, 3), (1, 0), (1, 0)], 128), np.pi),
        (shapes.lathe(RING, 128), 3 * np.pi),
        (shapes.lathe(RING[::-1], 128), 3 * np.pi),
    ],
    ids=["box", "sphere", "cylinder", "cone", "ring", "reversed ring"],
)
def test_solids_are_closed_and_face_outwards(mesh, expected):
    assert is_watertight(mesh)
    assert volume(mesh) == pytest.approx(expected, rel=2e-3)
    assert (np.vecdot(mesh.normals[mesh.triangles], face_normals(mesh)[:, None]) > 0).all()
    assert (mesh.uvs.min(), mesh.uvs.max()) == (0, 1)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.floats(0.01, 5), min_size=2, max_size=8), st.integers(3, 12))
def test_any_vase_is_watertight(radii, segments):
    mesh = shapes.lathe(list(zip(radii, range(len(radii)), strict=True)), segments)
    assert is_watertight(mesh)
    assert volume(mesh) > 0


@pytest.mark.parametrize(
    "build", [props.wine_glass, props.wine, lambda: props.brilliant(1), lambda: props.arch(1, 2, 1)]
)
def test_demo_props_are_solids(build):
    mesh = build()
    assert is_watertight(mesh)
    assert volume(mesh) > 0


def test_the_brilliant_has_57_flat_facets_and_a_girdle():
    normals = face_normals(props.brilliant(1))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    assert len(np.unique(normals.round(6) + 0.0, axis=0)) == 57 + 16


def test_sphere_normals_are_radial():
    mesh = shapes.sphere(3, 16)
    np.testing.assert_allclose(mesh.normals, mesh.positions / 3, atol=1e-6)


def test_creases_stay_sharp():
    heights = shapes.lathe([(1, 0), (1, 1)]).normals[:, 1]
    assert set(heights.tolist()) == {-1, 0, 1}


def test_plane_faces_up_with_its_image_unmirrored():
    mesh = shapes.plane(2, 4)
    np.testing.assert_array_equal(face_normals(mesh), [(0, 8, 0)] * 2)
    np.testing.assert_array_equal(mesh.uvs, mesh.positions[:, ::2] / (2, 4) + 0.5)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: shapes.box(1, 0, 1), "height"),
        (lambda: shapes.sphere(1, 2), "segments"),
        (lambda: shapes.lathe([(-1, 0), (1, 1)]), "negative"),
        (lambda: shapes.lathe([(0, 0), (1, 0)]), "no area"),
        (lambda: placement(position=(1, 2)), "position"),
    ],
)
def test_bad_sizes_are_named(build, cause):
    with pytest.raises(pellucid.SceneError, match=cause):
        build()


def test_placement_scales_then_turns_about_x_y_z_then_moves():
    matrix = placement(position=(10, 0, 0), rotation=(90, 90, 90), scale=(2, 3, 4))
    np.testing.assert_allclose(matrix[:3], [(0, 0, 4, 10), (0, 3, 0, 0), (-2, 0, 0, 0)], atol=1e-12)
