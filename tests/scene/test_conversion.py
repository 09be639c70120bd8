"""Meshes from other libraries."""

import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

from pellucid import Material, Scene, SceneError
from tests.formats.read.files import volume


def test_trimesh_objects_can_be_added():
    source = trimesh.creation.icosphere(2)
    source.visual.vertex_colors = (255, 0, 0, 255)
    mesh = Scene().add(source, Material.glass()).mesh
    assert volume(mesh) == pytest.approx(source.volume)
    assert_allclose(mesh.normals, mesh.positions, atol=0.03)
    assert_array_equal(mesh.colors[0], (1, 0, 0, 1))
    with pytest.raises(SceneError, match="not list"):
        Scene().add([1, 2, 3])
