"""OBJ with MTL, PLY, STL, and meshes from memory."""

import struct

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

from pellucid import Material, Notice, Scene, SceneError, shapes
from pellucid.scene.normals import area_vectors
from tests.formats.read.files import image_bytes, load_text, volume, world_positions

CORNERS = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
TETRAHEDRON = CORNERS + "v 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
PLY_POINTS = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (2, 0, 0)]


def areas(mesh):
    return area_vectors(mesh.positions[mesh.triangles])


def mtl(folder, statements, header="", **images):
    files = {
        "a.obj": "mtllib a.mtl\nusemtl m\n" + TETRAHEDRON,
        "a.mtl": f"{header}newmtl m\n" + statements.replace(";", "\n"),
    }
    return load_text(folder, files | images).objects[0].material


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


ENCODINGS = ["ascii", "binary_little_endian", "binary_big_endian"]


def ply(encoding, faces, more="", packing=""):
    """`more` declares what follows a face's indices, and `packing` gives its `struct` codes."""
    header = (
        f"ply\nformat {encoding} 1.0\ncomment café\nelement vertex 5\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\n{more}end_header\n"
    ).encode()
    if encoding == "ascii":
        return header + "".join(" ".join(map(str, row)) + "\n" for row in PLY_POINTS + faces).encode()
    order = ">" if "big" in encoding else "<"
    rows = [struct.pack(f"{order}3f", *each) for each in PLY_POINTS]
    for each in faces:
        rows.append(struct.pack(f"{order}B{each[0]}i{packing.format(uvs=2 * each[0])}", *each))
    return header + b"".join(rows)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    ("faces", "area"), [([(4, 0, 1, 2, 3)], 1), ([(3, 1, 4, 2), (4, 0, 1, 2, 3), (3, 1, 4, 2)], 2)]
)
def test_ply_polygons(tmp_path, encoding, faces, area):
    mesh = load_text(tmp_path, {"a.ply": ply(encoding, faces)}).objects[0].mesh
    assert_allclose(areas(mesh).sum(axis=0), (0, 0, area))
    with pytest.raises(SceneError, match="truncated"):
        load_text(tmp_path, {"a.ply": ply(encoding, faces)[:-4]})


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_ply_face_colours_are_srgb(tmp_path, encoding):
    colors = "property uchar red\nproperty uchar green\nproperty uchar blue\n"
    data = ply(encoding, [(3, 1, 4, 2, 255, 0, 0), (4, 0, 1, 2, 3, 0, 188, 0)], colors, "3B")
    mesh = load_text(tmp_path, {"a.ply": data}).objects[0].mesh
    red, green = [(1, 0, 0, 1)] * 3, [(0, 0.503, 0, 1)] * 3
    assert_allclose(mesh.colors[mesh.triangles], [red, green, green], atol=1e-3)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_ply_texture(tmp_path, encoding):
    more = "property list uchar float texcoord\ncomment TextureFile skin.png\n"
    faces = [(3, 1, 4, 2, 6, 0.5, 0, 1, 0, 0.5, 0.25), (4, 0, 1, 2, 3, 8, 0, 0, 1, 0, 1, 1, 0, 1)]
    files = {"a.ply": ply(encoding, faces, more, "B{uvs}f"), "skin.png": image_bytes((1, 2, 3))}
    (only,) = load_text(tmp_path, files).objects
    assert_allclose(only.mesh.uvs[only.mesh.triangles[:2]], [[(0.5, 1), (1, 1), (0.5, 0.75)], [(0, 1), (1, 1), (1, 0)]])
    assert only.material.base_color_texture.pixels[0, 0, 2] == 3


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_concave_ply_polygon_among_triangles_is_covered_once(tmp_path, encoding):
    mesh = (
        load_text(tmp_path, {"a.ply": ply(encoding, [(3, 0, 1, 3), (4, 4, 2, 3, 1), (4, 3, 1, 4, 2)])}).objects[0].mesh
    )
    assert areas(mesh)[:, 2].min() >= 0
    assert areas(mesh)[:, 2].sum() == pytest.approx(2.5)


SCAN = """ply
format ascii 1.0
comment TextureFile skin.png
element camera 1
property list uint8 float32 view
element vertex 3
property float x
property float y
property float z
property float nx
property float ny
property float nz
property uchar diffuse_red
property uchar diffuse_green
property uchar diffuse_blue
property float s
property float t
element face 1
property uchar flags
property list uchar uint vertex_index
element edge 7
property int vertex1
end_header
2 0.5 0.5
5000000.25 0 0  0 1 0  255 0 0  0 0

5000001.25 0 0  0 1 0  255 0 0  1 0
5000000.25 1 0  0 1 0  255 0 0  0 0.25
9 3 0 1 2"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_ply_vertex_properties(tmp_path, line_end):
    text = SCAN.replace("\n", line_end)
    mesh = load_text(tmp_path, {"a.ply": text, "skin.png": image_bytes((1, 2, 3))}).objects[0].mesh
    assert_array_equal(mesh.positions[mesh.triangles[0], 0], [5000000.25, 5000001.25, 5000000.25])
    assert_array_equal(mesh.normals, [(0, 1, 0)] * 3)
    assert_array_equal(mesh.uvs, [(0, 1), (1, 1), (0, 0.75)])
    assert mesh.colors is None
    for red in "255 0 0", "1.0 0.0 -0.5":  # The second does not fit its declared type.
        mesh = load_text(tmp_path, {"a.ply": text.replace("TextureFile", "").replace("255 0 0", red)}).objects[0].mesh
        assert_array_equal(mesh.colors, [(1, 0, 0, 1)] * 3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("float y", "real y", "line 8, 'property real y', is not valid"),
        ("0 0.25", "0 0,25", "line 28.*not a number"),
        ("0 0.25", "0", "line 28.*too short for a 'vertex'"),
        ("9 3 0 1 2", "9 3 0 1 1.5", r"vertex 1\.5, which does not exist"),
        ("9 3 0 1 2", "9 3 0 1 3", "vertex 3, which does not exist"),
        ("face 1", "face 99999999999999999999", "truncated"),
        ("float z", "float w", "no x, y and z"),
    ],
)
def test_ply_faults_are_named(tmp_path, old, new, message):
    with pytest.raises(SceneError, match=message):
        load_text(tmp_path, {"a.ply": SCAN.replace("TextureFile", "").replace(old, new)})


def test_a_point_cloud_says_so(tmp_path):
    with pytest.raises(SceneError, match="only points"):
        load_text(tmp_path, {"a.ply": ply("ascii", [])})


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


def test_trimesh_objects_can_be_added():
    source = trimesh.creation.icosphere(2)
    source.visual.vertex_colors = (255, 0, 0, 255)
    mesh = Scene().add(source, Material.glass()).mesh
    assert volume(mesh) == pytest.approx(source.volume)
    assert_allclose(mesh.normals, mesh.positions, atol=0.03)
    assert_array_equal(mesh.colors[0], (1, 0, 0, 1))
    with pytest.raises(SceneError, match="not list"):
        Scene().add([1, 2, 3])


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
