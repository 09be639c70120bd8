"""PLY models."""

import struct

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pellucid import SceneError
from tests.formats.read.files import areas, image_bytes, load_text

PLY_POINTS = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (2, 0, 0)]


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
