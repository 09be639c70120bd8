"""Damaged files give a picture or a one-line error. Set PELLUCID_FUZZ_ROUNDS for a longer run."""

import json
import os
import random
import re
import warnings

import numpy as np
import pytest
import trimesh

import pellucid
from pellucid import Notice, PellucidError, shapes
from tests.formats.read.files import GLASS, QUAD, QUAD_UVS, TETRAHEDRON, Gltf, image_bytes, load_text
from tests.formats.read.gltf.test_animation import add_arm
from tests.formats.read.ply.test_reader import ply
from tests.formats.read.test_scene_file import SCENE, SIDE_FILES

ROUNDS = int(os.environ.get("PELLUCID_FUZZ_ROUNDS", 150))
RENDERED_ROUNDS = ROUNDS // 4
ODD_VALUES = [None, True, -1, 0, 1, 2, 3, 5, 0.5, 255, 5121, 5126, 2**31, 2**47, 10**30, 1e17, 1e300, -1e300, 1e-300]
ODD_VALUES += ["", "x\n\x1b", "VEC4", "weights", "CUBICSPLINE", "data:,", [], [0], [0, 0, 0], [[]], {}, {"index": 0}]
ODD_WORDS = [
    b"",
    b"0",
    b"-1",
    b"7",
    b"1e39",
    b"1e999",
    b"nan",
    b"9" * 30,
    b"99999999",
    b"/",
    b"#",
    b"\\",
    b"\n",
    b"\xff",
]
ODD_WORDS += [b"true", b"[]", b"{}", b'"x"', b"[[1]]", b"1979-05-27"]


def busy_gltf():
    """A small file that uses most of the reader."""
    gltf, box = Gltf(), shapes.box()
    add_arm(gltf)
    info = {"index": gltf.texture(image_bytes((1, 2, 3)), sampler=gltf.add("samplers", wrapS=33071)), "texCoord": 0}
    moved = info | {"extensions": {"KHR_texture_transform": {"rotation": 1, "scale": [1, 2]}}}
    old = {"KHR_materials_pbrSpecularGlossiness": {"glossinessFactor": 0.5, "specularGlossinessTexture": moved}}
    bumpy = gltf.add("materials", normalTexture=info | {"scale": 1}, extensions=old, extras={"priority": 1})
    glass = gltf.add("materials", **json.loads(json.dumps(GLASS)))
    indices = {"bufferView": gltf.view(bytes([1, 2])), "componentType": 5121}
    sparse = {"count": 2, "indices": indices, "values": {"bufferView": gltf.view(QUAD[:2].tobytes())}}
    target = {"POSITION": gltf.add("accessors", componentType=5126, type="VEC3", count=4, sparse=sparse)}
    fan = gltf.primitive(QUAD, TEXCOORD_0=QUAD_UVS, COLOR_0=QUAD, mode=6, material=bumpy, targets=[target])
    solid = gltf.primitive(box.positions, box.triangles, NORMAL=box.normals, material=glass)
    instances = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": gltf.accessor(QUAD)}}}
    node = gltf.add("nodes", mesh=gltf.add("meshes", primitives=[fan, solid], weights=[0.5]), extensions=instances)
    gltf.animate(node, "weights", [0, 1], [0, 0, 1, 1, 1, 0], "CUBICSPLINE")
    spot = {"type": "spot", "intensity": 9, "range": 9, "color": [1, 1, 1], "spot": {"outerConeAngle": 1}}
    gltf.json["extensions"] = {"KHR_lights_punctual": {"lights": [spot]}}
    camera = gltf.add("cameras", perspective={"yfov": 1, "znear": 0.1})
    light = {"KHR_lights_punctual": {"light": 0}}
    eye = gltf.add("nodes", camera=camera, extensions=light, matrix=pellucid.placement((0, 0, 7)).T.ravel().tolist())
    root = gltf.add("nodes", children=[node, eye], scale=[1, 1, 1], rotation=[0, 0, 0, 1])
    gltf.animate(root, "scale", [0, 1], [(1, 1, 1), (2, 1, 1)])
    gltf.add("scenes", nodes=[1, 2, root])
    return gltf


def places(value):
    """Each (container, key) in some JSON."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


def with_odd_json(chance):
    gltf = busy_gltf()
    for _ in range(chance.randint(1, 3)):
        container, key = chance.choice(list(places(gltf.json)))
        if chance.random() < 0.2:
            del container[key]
        else:
            like = [
                each for each in ODD_VALUES if isinstance(each, int | float) == isinstance(container[key], int | float)
            ]
            container[key] = json.loads(json.dumps(chance.choice(chance.choice([like, like, ODD_VALUES]))))
    return {"a.glb": gltf.glb()}


def with_odd_binary(chance):
    gltf = busy_gltf()
    gltf.binary = damaged(gltf.binary, chance).ljust(len(gltf.binary))
    return {"a.glb": gltf.glb()}


def damaged(data, chance):
    data = bytearray(data.encode() if isinstance(data, str) else data)
    kind = chance.random()
    if kind < 0.2:
        return bytes(data[: chance.randrange(len(data))])
    for _ in range(chance.randint(1, 3)):
        if kind < 0.5:
            data[chance.randrange(len(data))] = chance.randrange(256)
        else:
            word = chance.choice(list(re.finditer(rb'"[^"\n]*"|[\w.-]+|\Z', bytes(data))))
            data[word.start() : word.end()] = chance.choice(ODD_WORDS)
    return bytes(data)


def with_one_damaged(files):
    def make(chance):
        name = chance.choice(list(files))
        return files | {name: damaged(files[name], chance)}

    return make


MIXED_FACES = [(3, 1, 4, 2), (4, 0, 1, 2, 3)]
OBJ = {
    "a.obj": f"mtllib a.mtl\no cup\nusemtl m\n{TETRAHEDRON}vt 0 1\nvn 0 0 1\nusemtl n\nf -1/1/1 1/1/1 2/1/1 3/1/1",
    "a.mtl": "newmtl m\nillum 7\nNi 1.5\nTf 1 1 1\nd 0.5\nnewmtl n\nKd 1 0 0\nNs 9\nmap_Kd -s 1 2 a.png\nmap_d a.png",
    "a.png": image_bytes((1, 2, 3)),
}
MUTATORS = {
    "gltf json": with_odd_json,
    "gltf binary": with_odd_binary,
    "glb": with_one_damaged({"a.glb": busy_gltf().glb()}),
    "gltf": with_one_damaged({"a.gltf": busy_gltf().text()}),
    "obj": with_one_damaged(OBJ),
    "text ply": with_one_damaged({"a.ply": ply("ascii", MIXED_FACES)}),
    "binary ply": with_one_damaged({"a.ply": ply("binary_little_endian", MIXED_FACES)}),
    "text stl": with_one_damaged({"a.stl": trimesh.creation.box().export(file_type="stl_ascii")}),
    "binary stl": with_one_damaged({"a.stl": trimesh.creation.box().export(file_type="stl")}),
    "toml": with_one_damaged({"a.toml": SCENE} | SIDE_FILES),
}


def survivors(kind, folder, rounds):
    """The damaged files that still load and pose. The others must be refused in one printable line."""
    for seed in range(rounds):
        files = MUTATORS[kind](random.Random(seed))
        try:
            with warnings.catch_warnings(action="error"):
                warnings.simplefilter("ignore", Notice)
                scene = load_text(folder, files)
                scene.pose(0.5)
        except PellucidError as error:
            assert str(error).isprintable(), f"seed {seed}"
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
        else:
            yield scene


@pytest.mark.parametrize("kind", MUTATORS)
def test_damaged_files_load_or_are_refused(kind, tmp_path):
    assert 0 < sum(1 for _ in survivors(kind, tmp_path, ROUNDS)) < ROUNDS


@pytest.mark.parametrize("kind", ["gltf json", "gltf binary", "obj", "binary stl"])
def test_what_loads_renders(kind, tmp_path):
    for scene in survivors(kind, tmp_path, RENDERED_ROUNDS):
        with warnings.catch_warnings(action="ignore", category=Notice):
            frame = pellucid.render(scene, size=(8, 8), quality="realtime", device="cpu", threads=1)
        assert np.isfinite(frame.color).all()
