"""Builds the files that the tests read."""

import base64
import io
import json
import struct

import numpy as np
from PIL import Image

import pellucid
from pellucid.scene.normals import area_vectors

TRIANGLE = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0)], np.float32)
QUAD = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], np.float32)
QUAD_UVS = np.array([(0, 1), (1, 1), (1, 0), (0, 0)], np.float32)
GLASS = {
    "pbrMetallicRoughness": {"metallicFactor": 0, "roughnessFactor": 0},
    "extensions": {
        "KHR_materials_transmission": {"transmissionFactor": 1},
        "KHR_materials_volume": {"thicknessFactor": 1},
    },
}
COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


def image_bytes(color, format="PNG", size=(2, 2)):
    stream = io.BytesIO()
    Image.new("RGBA" if len(color) == 4 else "RGB", size, color).save(stream, format, lossless=True)
    return stream.getvalue()


def volume(mesh):
    """The signed volume that a mesh encloses."""
    return np.linalg.det(mesh.positions[mesh.triangles].astype(float)).sum() / 6


def world_positions(placed):
    return placed.mesh.positions @ placed.transform[:3, :3].T + placed.transform[:3, 3]


def load_text(folder, files, **options):
    """Writes `files`, by name, and loads the first."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return pellucid.load(folder / next(iter(files)), **options)


class Gltf:
    """A glTF file under construction. Each method adds an item and returns its index."""

    def __init__(self):
        self.json = {"asset": {"version": "2.0"}}
        self.binary = b""

    def add(self, kind, **item):
        self.json.setdefault(kind, []).append(item)
        return len(self.json[kind]) - 1

    def view(self, data, **more):
        start = len(self.binary)
        self.binary += data + bytes(-len(data) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=start, byteLength=len(data), **more)

    def accessor(self, values, dtype=np.float32, **more):
        values = np.array(values, dtype).reshape(len(values), -1)
        layout = {"componentType": COMPONENTS[values.dtype.name], "count": len(values), "type": TYPES[values.shape[1]]}
        return self.add("accessors", bufferView=self.view(values.tobytes()), **layout, **more)

    def primitive(self, positions=TRIANGLE, indices=None, **more):
        """Not an index, but the primitive itself. Keywords in capitals are attributes."""
        attributes = {"POSITION": positions} | {name: more.pop(name) for name in list(more) if name.isupper()}
        stored = {name: each if isinstance(each, int) else self.accessor(each) for name, each in attributes.items()}
        if indices is not None:
            more["indices"] = self.accessor(np.ravel(indices), np.uint32)
        return {"attributes": stored, **more}

    def mesh(self, *args, **more):
        return self.add("meshes", primitives=[self.primitive(*args, **more)])

    def shown(self, *args, **more):
        """A node with a new mesh."""
        return self.add("nodes", mesh=self.mesh(*args, **more))

    def texture(self, data, **more):
        return self.add("textures", source=self.add("images", bufferView=self.view(data)), **more)

    def animate(self, node, path, times, values, interpolation="LINEAR", name=""):
        sampler = {"input": self.accessor(times), "output": self.accessor(values), "interpolation": interpolation}
        channel = {"sampler": 0, "target": {"node": node, "path": path}}
        return self.add("animations", name=name, samplers=[sampler], channels=[channel])

    def glb(self):
        text = json.dumps({"buffers": [{"byteLength": len(self.binary)}]} | self.json).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(self.binary), b"BIN\0")
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks) + len(self.binary)) + chunks + self.binary

    def text(self, uri=None):
        uri = uri or "data:application/octet-stream;base64," + base64.b64encode(self.binary).decode()
        buffers = [{"byteLength": len(self.binary), "uri": uri}]
        return json.dumps({"buffers": buffers} | self.json, indent=1, ensure_ascii=False)

    def load(self, folder, **options):
        return load_text(folder, {"model.glb": self.glb()}, **options)


CORNERS = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
TETRAHEDRON = CORNERS + "v 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


def areas(mesh):
    return area_vectors(mesh.positions[mesh.triangles])


SLIDER = """{"asset": {"version": "2.0"}, "nodes": [{"mesh": 0}],
 "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "material": 0}]}],
 "materials": [{"emissiveFactor": [1, 1, 1], "doubleSided": true, "extensions": {"KHR_materials_unlit": {}}}],
 "animations": [{"samplers": [{"input": 1, "output": 2}],
                 "channels": [{"sampler": 0, "target": {"node": 0, "path": "translation"}}]}],
 "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"},
               {"bufferView": 0, "byteOffset": 36, "componentType": 5126, "count": 2, "type": "SCALAR"},
               {"bufferView": 0, "byteOffset": 44, "componentType": 5126, "count": 2, "type": "VEC3"}],
 "bufferViews": [{"buffer": 0, "byteLength": 68}], "buffers": [{"uri": "slider.bin", "byteLength": 68}]}"""


def write_slider(folder):
    """A white triangle that slides four times its width in a second."""
    np.array([0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 4, 0, 0], "<f4").tofile(folder / "slider.bin")
    (folder / "slider.gltf").write_text(SLIDER)
    return folder / "slider.gltf"
