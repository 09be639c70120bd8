"""What has been checked cannot change afterwards, since kernels check nothing."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest

from pellucid import Camera, Environment, Material, Mesh, Object, Scene, SceneError, Texture, placement, shapes


def through_buffers(value):
    """As Dask sends arrays: beside the pickle, in memory that the receiver can write to."""
    buffers = []
    data = pickle.dumps(value, 5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[bytearray(each) for each in buffers])


COPIERS = {
    "itself": lambda value: value,
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle 4": lambda value: pickle.loads(pickle.dumps(value, 4)),
    "pickle 5": lambda value: pickle.loads(pickle.dumps(value, 5)),
    "buffers": through_buffers,
}


def textured_scene():
    first = Texture(np.zeros((32, 32, 3), np.uint8))
    material = Material(base_color_texture=first, emission_texture=replace(first, nearest=True))
    mesh = Mesh.joined([shapes.sphere(1, 8), shapes.box()])
    scene = Scene([Object(mesh, material, placement(1, 20), "ball")], cameras=[Camera.look_at((1, 2, 3), 0)])
    scene.settings["env"] = Environment(np.ones((16, 32, 3)))
    return scene


def arrays_of(scene):
    (placed,) = scene.objects
    mesh, pixels = placed.mesh, [placed.material.base_color_texture.pixels, scene.settings["env"].pixels]
    geometry = [mesh.positions, mesh.triangles, mesh.normals, mesh.uvs, mesh.slots, mesh.bounds]
    return [*geometry, *pixels, placed.transform, scene.cameras[0].transform]


@pytest.mark.parametrize("how", COPIERS)
def test_a_copied_scene_is_equal_and_stays_frozen(how):
    scene = textured_scene()
    expected, copied = arrays_of(scene), COPIERS[how](scene)
    for array, original in zip(arrays_of(copied), expected, strict=True):
        np.testing.assert_array_equal(array, original, strict=True)
        with pytest.raises(ValueError, match="read-only"):
            array += 1
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.flags.writeable = True
    material = copied.objects[0].material
    assert material.base_color_texture.pixels is material.emission_texture.pixels
    assert copied.objects[0].name == "ball"


def test_a_copied_object_is_edited_apart_from_its_original():
    scene = textured_scene()
    copy.deepcopy(scene).objects[0].transform = copy.copy(scene.objects[0]).transform = np.eye(4)
    np.testing.assert_array_equal(scene.objects[0].transform, placement(1, 20))


def read_only_view(array):
    view = array.view()
    view.flags.writeable = False
    return view


@pytest.mark.parametrize(
    "disguise", [np.asarray, read_only_view, lambda array: np.asarray(memoryview(array).toreadonly())]
)
@pytest.mark.parametrize(
    ("given", "kept"),
    [
        (np.array([[0, 1, 2]], np.int32), lambda x: Mesh(np.eye(3), x).triangles),
        (np.eye(3), lambda x: Mesh(x, [[0, 1, 2]]).positions),
        (np.eye(4), lambda x: Object(shapes.box(), transform=x).transform),
        (np.zeros((2, 2, 4), np.uint8), lambda x: Texture(x).pixels),
        (np.ones((2, 2, 3), np.float32), lambda x: Environment(x).pixels),
    ],
)
def test_the_callers_array_is_not_shared(given, kept, disguise):
    mine = given.copy()
    theirs = kept(disguise(mine))
    mine += 100
    np.testing.assert_array_equal(theirs, given)


def test_a_deformed_mesh_shares_its_triangles_so_that_it_can_be_refitted():
    mesh = shapes.box()
    assert replace(mesh, positions=mesh.positions * 2).triangles is mesh.triangles


def test_a_texture_keeps_no_list_of_the_callers():
    wrap = ["clamp", "clamp"]
    texture = Texture(np.zeros((1, 1, 3), np.uint8), wrap=wrap)
    wrap[0] = "nonsense"
    assert texture.wrap == ("clamp", "clamp")


def test_indices_that_are_not_numbers_are_refused():
    with pytest.raises(SceneError, match="must be an array of numbers"):
        Mesh(np.eye(3), [[0, 1, None]])
