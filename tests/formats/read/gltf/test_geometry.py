"""Accessors, primitives, nodes, cameras and lights."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pellucid
from pellucid import Notice, SceneError
from pellucid.scene.normals import area_vectors
from tests.formats.read.files import QUAD, TRIANGLE, load_text, world_positions

QUARTER_TURN_ABOUT_Y = [0, 0.5**0.5, 0, 0.5**0.5]


def test_primitives_become_slots_of_one_shared_mesh(gltf, tmp_path):
    smooth = gltf.primitive(NORMAL=[(0, 0, 1)] * 3, material=gltf.add("materials", name="first"))
    painted = gltf.primitive(QUAD, [0, 1, 2, 0, 2, 3], COLOR_0=[(1, 0, 0)] * 4)
    mesh = gltf.add("meshes", primitives=[smooth, painted])
    gltf.add("nodes", mesh=mesh, name="a")
    gltf.add("nodes", mesh=mesh, name="b")
    a, b = gltf.load(tmp_path).objects
    assert (a.name, b.name) == ("a", "b")
    assert a.mesh is b.mesh
    assert a.mesh.positions.dtype == np.float32
    assert_array_equal(a.mesh.triangles, [(0, 1, 2), (3, 4, 5), (3, 5, 6)])
    assert_array_equal(a.mesh.slots, [0, 1, 1])
    assert_array_equal(a.mesh.normals[2:4], [(0, 0, 1), (0, 0, 0)])
    assert_array_equal(a.mesh.colors[2:4], [(1, 1, 1, 1), (1, 0, 0, 1)])
    assert [(each.name, each.metallic) for each in a.materials] == [("first", 1), ("", 1)]


def test_primitives_that_share_a_vertex_buffer_keep_only_their_own(gltf, tmp_path):
    shared = gltf.accessor(np.vstack([TRIANGLE + 9, TRIANGLE, TRIANGLE + 1]))
    parts = [gltf.primitive(shared, indices, NORMAL=shared) for indices in ([5, 3, 4], [6, 7, 8])]
    gltf.add("nodes", mesh=gltf.add("meshes", primitives=parts))
    mesh = gltf.load(tmp_path).objects[0].mesh
    assert_array_equal(mesh.triangles, [(2, 0, 1), (3, 4, 5)])
    assert_array_equal([mesh.positions, mesh.normals], [np.vstack([TRIANGLE, TRIANGLE + 1])] * 2)


def test_interleaved_and_quantised_accessors(gltf, tmp_path):
    rows = np.array([(0, 0, 0, 9, 0, 65535), (32767, 0, 0, 9, 0, 0), (0, 0x8000, 0, 9, 65535, 0)], np.uint16)
    shared = {"bufferView": gltf.view(rows.tobytes(), byteStride=12), "count": 3, "normalized": True}
    positions = gltf.add("accessors", componentType=5122, type="VEC3", **shared)
    gltf.shown(positions, TEXCOORD_0=gltf.add("accessors", componentType=5123, type="VEC2", byteOffset=8, **shared))
    mesh = gltf.load(tmp_path).objects[0].mesh
    assert_array_equal(mesh.positions, [(0, 0, 0), (1, 0, 0), (0, -1, 0)])
    assert_array_equal(mesh.uvs, [(0, 1), (0, 0), (1, 0)])


def test_sparse_accessor_over_zeros(gltf, tmp_path):
    indices = {"bufferView": gltf.view(bytes([1, 2])), "componentType": 5121}
    sparse = {"count": 2, "indices": indices, "values": {"bufferView": gltf.view(TRIANGLE[1:].tobytes())}}
    gltf.shown(gltf.add("accessors", componentType=5126, type="VEC3", count=3, sparse=sparse))
    assert_array_equal(gltf.load(tmp_path).objects[0].mesh.positions, TRIANGLE)


@pytest.mark.parametrize(("mode", "indices"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_strips_and_fans_keep_their_winding(gltf, tmp_path, mode, indices):
    gltf.shown(QUAD, indices, mode=mode)
    mesh = gltf.load(tmp_path).objects[0].mesh
    assert_allclose(area_vectors(mesh.positions[mesh.triangles]), [(0, 0, 0.5)] * 2)


def test_lines_are_skipped_with_a_notice(gltf, tmp_path):
    gltf.add("nodes", mesh=gltf.add("meshes", name="wire", primitives=[gltf.primitive(mode=1), gltf.primitive()]))
    with pytest.warns(Notice, match="'wire'.*points and lines"):
        assert len(gltf.load(tmp_path).objects[0].mesh.triangles) == 1


def test_transforms_compose_in_float64(gltf, tmp_path):
    child = gltf.add("nodes", mesh=gltf.mesh(), rotation=QUARTER_TURN_ABOUT_Y, scale=[2, 1, 1], translation=[0, 1, 0])
    gltf.add("nodes", children=[child], matrix=[1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 1e8 + 0.25, 0, 0, 1])
    points = world_positions(gltf.load(tmp_path).objects[0]) - (1e8, 0, 0)
    assert_allclose(points, [(0.25, 1, 0), (0.25, 1, -2), (0.25, 2, 0)], atol=1e-7)


def test_gpu_instances_apply_before_their_node(gltf, tmp_path):
    instancing = {"attributes": {"TRANSLATION": gltf.accessor([(1, 0, 0), (2, 0, 0)])}}
    gltf.add("nodes", mesh=gltf.mesh(), scale=[3, 3, 3], extensions={"EXT_mesh_gpu_instancing": instancing})
    assert [each.transform[0, 3] for each in gltf.load(tmp_path).objects] == [3, 6]


def test_the_chosen_scene_is_shown(gltf, tmp_path):
    for name in "day", "night":
        gltf.add("scenes", name=name, nodes=[gltf.add("nodes", mesh=gltf.mesh(), name=name)])
    gltf.json["scene"] = 1
    for choice, name in (None, "night"), ("day", "day"), (0, "day"):
        assert [each.name for each in gltf.load(tmp_path, gltf_scene=choice).objects] == [name]
    with pytest.raises(SceneError, match="did you mean 'night'"):
        gltf.load(tmp_path, gltf_scene="nigth")


def test_hidden_nodes_hide_their_children(gltf, tmp_path):
    gltf.add("nodes", children=[gltf.shown()], extensions={"KHR_node_visibility": {"visible": False}})
    gltf.add("nodes", mesh=0, name="seen")
    assert [each.name for each in gltf.load(tmp_path).objects] == ["seen"]


def test_cameras_and_lights(gltf, tmp_path):
    gltf.shown()
    spot = {"type": "spot", "intensity": 5, "range": 2, "spot": {"outerConeAngle": np.pi / 6}}
    gltf.json["extensions"] = {"KHR_lights_punctual": {"lights": [spot, {"type": "directional"}]}}
    lenses = {"perspective": {"yfov": np.pi / 3, "znear": 0.1}}, {"orthographic": {"ymag": 2, "znear": 0}}
    for index, lens in enumerate(lenses):
        pose = {"translation": [1, 2, 3], "rotation": QUARTER_TURN_ABOUT_Y, "scale": [2, 2, 2]}
        gltf.add(
            "nodes", camera=gltf.add("cameras", **lens), extensions={"KHR_lights_punctual": {"light": index}}, **pose
        )
    scene = gltf.load(tmp_path)
    (perspective, orthographic), (spot, sun) = scene.cameras, scene.lights
    assert (perspective.fov, perspective.near, orthographic.ortho_height) == pytest.approx((60, 0.1, 4))
    assert (*spot.position, spot.intensity, spot.range, spot.outer_angle) == pytest.approx((1, 2, 3, 5, 2, 30))
    assert isinstance(sun, pellucid.SunLight)
    assert_allclose([perspective.forward, spot.direction, sun.direction], [(-1, 0, 0)] * 3, atol=1e-12)


def test_gltf_stays_flat_unless_a_crease_angle_is_given(gltf, tmp_path):
    gltf.shown()
    assert gltf.load(tmp_path).objects[0].mesh.normals is None
    assert_allclose(gltf.load(tmp_path, crease_angle=30).objects[0].mesh.normals, [(0, 0, 1)] * 3)


@pytest.mark.parametrize(
    ("uri", "name"),
    [("my%20%E2%9D%A4.bin", "my ❤.bin"), ("my ❤.bin", "my ❤.bin"), ("50%25.bin", "50%25.bin"), ("a\\b.bin", "a/b.bin")],
)
def test_side_files_as_people_name_and_save_them(gltf, tmp_path, uri, name):
    gltf.add("nodes", mesh=gltf.mesh(), name="杯")
    text = "\ufeff" + gltf.text(uri).replace("\n", "\r\n")
    (only,) = load_text(tmp_path, {"Modèle.GLTF": text, name: gltf.binary}).objects
    assert only.name == "杯"
    assert_array_equal(only.mesh.positions, TRIANGLE)


def test_data_uri(gltf, tmp_path):
    gltf.shown()
    assert_array_equal(load_text(tmp_path, {"a.gltf": gltf.text()}).objects[0].mesh.positions, TRIANGLE)


@pytest.mark.parametrize("extension", ["EXT_meshopt_compression", "KHR_meshopt_compression"])
def test_meshopt(gltf, tmp_path, extension):
    data = pytest.importorskip("meshopt").encode_gltf_buffer(TRIANGLE, "ATTRIBUTES")
    gltf.view(data)
    packed = {"buffer": 0, "byteLength": len(data), "byteStride": 12, "count": 3, "mode": "ATTRIBUTES"}
    view = gltf.add("bufferViews", buffer=1, byteLength=36, extensions={extension: packed})
    gltf.shown(gltf.add("accessors", bufferView=view, componentType=5126, type="VEC3", count=3))
    assert_array_equal(gltf.load(tmp_path).objects[0].mesh.positions, TRIANGLE)


def test_draco(gltf, tmp_path):
    data = pytest.importorskip("DracoPy").encode(QUAD, np.array([(0, 1, 2), (0, 2, 3)]))
    draco = {"KHR_draco_mesh_compression": {"bufferView": gltf.view(data), "attributes": {"POSITION": 0}}}
    primitive = gltf.primitive(gltf.add("accessors", componentType=5126, type="VEC3", count=4), extensions=draco)
    primitive["indices"] = gltf.add("accessors", componentType=5123, type="SCALAR", count=6)
    gltf.add("nodes", mesh=gltf.add("meshes", primitives=[primitive]))
    mesh = gltf.load(tmp_path).objects[0].mesh
    assert_allclose(area_vectors(mesh.positions[mesh.triangles]), [(0, 0, 0.5)] * 2, atol=1e-3)
