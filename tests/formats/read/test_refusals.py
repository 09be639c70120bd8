"""Bad files get one line that names the cause, and nothing outside a model's folder is read."""

import os
import struct
import sys
import zlib

import numpy as np
import pytest

import pellucid
from pellucid import MissingExtraError, Notice, SceneError
from pellucid.formats.read import limits
from tests.formats.read.files import TRIANGLE, image_bytes, load_text


def test_missing_empty_and_unknown_files(tmp_path):
    with pytest.raises(SceneError, match=r"gone\.glb.*cannot read"):
        pellucid.load(tmp_path / "gone.glb")
    with pytest.raises(SceneError, match="is empty"):
        load_text(tmp_path, {"a.obj": ""})
    with pytest.raises(SceneError, match=r"not supported.*\.glb"):
        load_text(tmp_path, {"a.fbx": "x"})
    with pytest.raises(SceneError, match="save it as UTF-8"):
        load_text(tmp_path, {"a.obj": "v 0 0 0".encode("utf-16")})
    with pytest.raises(SceneError, match="did you mean 'material'"):
        pellucid.load("a.glb", materail="glass")


def test_truncated_glb(gltf, tmp_path):
    gltf.shown()
    with pytest.raises(SceneError, match="truncated"):
        load_text(tmp_path, {"a.glb": gltf.glb()[:-5]})


def test_unknown_extensions(gltf, tmp_path):
    gltf.shown()
    gltf.json["extensionsUsed"] = ["ACME_magic"]
    with pytest.warns(Notice, match="ACME_magic"):
        gltf.load(tmp_path)
    gltf.json["extensionsRequired"] = ["ACME_magic"]
    with pytest.raises(SceneError, match=r"requires.*ACME_magic"):
        gltf.load(tmp_path)


def huge_png():
    header = b"IHDR" + struct.pack(">II5B", 17000, 17000, 8, 2, 0, 0, 0)
    png = image_bytes((0, 0, 0))
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


def textured(gltf, data):
    gltf.shown(material=gltf.add("materials", emissiveTexture={"index": gltf.texture(data)}))


def zeros(gltf, count):
    return gltf.add("accessors", componentType=5126, type="VEC3", count=count)


def instanced(gltf, count):
    instancing = {"EXT_mesh_gpu_instancing": {"attributes": {"SCALE": zeros(gltf, count)}}}
    gltf.add("nodes", mesh=gltf.mesh(), extensions=instancing)


FAULTS = {
    r"accessor 0: element 2 is NaN": lambda g: g.shown(TRIANGLE * [[1], [1], [np.nan]]),
    r"accessor 1: index 3 is out of range": lambda g: g.shown(TRIANGLE, [0, 1, 3]),
    r"accessor 1 has 2 elements for 3 vertices": lambda g: g.shown(NORMAL=TRIANGLE[:2]),
    r"accessor 0: it ends at byte 48": lambda g: g.shown(g.accessor(TRIANGLE, byteOffset=12)),
    r"material 4 does not exist": lambda g: g.shown(material=4),
    r"node 0 \('loop'\) is its own ancestor": lambda g: g.add("nodes", name="loop", children=[0]),
    r"node 0 has two parents": lambda g: [g.shown(), g.add("nodes", children=[0]), g.add("nodes", children=[0])],
    r"10,001 levels": lambda g: [g.add("nodes", children=[i - 1] if i else []) for i in range(10_001)],
    r"node 0.*transform must be finite": lambda g: g.add("nodes", mesh=g.mesh(), scale=[1e300, 1, 1]),
    r"1,000,000,000 triangles": lambda g: g.shown(zeros(g, 3 * 10**9)),
    r"bytes of decoded data": lambda g: g.shown(zeros(g, 10**10), [0, 1, 2]),
    r"1,000,000,000 objects": lambda g: instanced(g, 10**9),
    r"image 0 has 289,000,000 pixels": lambda g: textured(g, huge_png()),
    r"image 0 is damaged": lambda g: textured(g, b"not a picture"),
    r"at `\$\.nodes\[0\]\.mesh`": lambda g: g.add("nodes", mesh=-1),
    r"version '1\.0'": lambda g: g.json.update(asset={"version": "1.0"}, nodes={}),
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults_are_named(gltf, tmp_path, message):
    FAULTS[message](gltf)
    with pytest.raises(SceneError, match=message):
        gltf.load(tmp_path)


def test_images_count_towards_the_decoded_size(gltf, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DECODED_BYTES", 10_000)
    textured(gltf, image_bytes((0, 0, 0), size=(64, 64)))
    with pytest.raises(SceneError, match=r"image 0.*decoded data"):
        gltf.load(tmp_path)


def test_a_missing_extra_says_how_to_install_it(gltf, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "opengl_basisu", None)
    textured(gltf, b"\xabKTX 20\xbb")
    with pytest.raises(MissingExtraError, match=r"pip install.*compressed"):
        gltf.load(tmp_path)


@pytest.mark.parametrize("uri", ["../data.bin", "..%2Fdata.bin", "..\\data.bin", "{folder}/data.bin"])
def test_side_files_outside_the_folder_need_root(gltf, tmp_path, uri):
    gltf.shown()
    files = {"model/a.gltf": gltf.text(uri.format(folder=tmp_path.as_posix())), "data.bin": gltf.binary}
    with pytest.raises(SceneError, match="--root"):
        load_text(tmp_path, files)
    assert len(load_text(tmp_path, files, root=tmp_path).objects) == 1


@pytest.mark.parametrize(
    "files",
    [
        {"in/a.obj": "mtllib ../a.mtl\nv 0 0 0\nf 1 1 1"},
        {"in/a.obj": "mtllib a.mtl\nusemtl m\nv 0 0 0\nf 1 1 1", "in/a.mtl": "newmtl m\nmap_Kd ../a.png"},
        {"in/a.ply": "ply\ncomment TextureFile ../a.png\nend_header\n"},
        {"in/a.toml": "[[objects]]\nmodel = '../a.obj'"},
        {"in/a.toml": "[settings]\nenv = '../a.hdr'"},
        {"in/a.toml": "[materials.m]\nbase_color_texture = '../a.png'"},
    ],
)
def test_every_format_keeps_to_its_folder(tmp_path, files):
    with pytest.raises(SceneError, match="--root"):
        load_text(tmp_path, files)


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_links_out_and_pipes_are_refused(gltf, tmp_path):
    gltf.shown()
    (tmp_path / "in").mkdir()
    (tmp_path / "in/link.bin").symlink_to(tmp_path / "data.bin")
    os.mkfifo(tmp_path / "in/pipe.bin")
    with pytest.raises(SceneError, match="--root"):
        load_text(tmp_path, {"in/a.gltf": gltf.text("link.bin"), "data.bin": gltf.binary})
    with pytest.raises(SceneError, match="not a regular file"):
        load_text(tmp_path, {"in/a.gltf": gltf.text("pipe.bin")})


@pytest.mark.parametrize("uri", ["https://host.invalid/a.bin", "//host.invalid/share/a.bin"])
def test_addresses_are_refused(gltf, tmp_path, uri):
    gltf.shown()
    with pytest.raises(SceneError, match="network"):
        load_text(tmp_path, {"a.gltf": gltf.text(uri)})
