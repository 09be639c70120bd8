"""glTF's meshes. All the primitives of one become the slots of one `Mesh`."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pellucid.errors import Notice, SceneError
from pellucid.formats.libraries import error_context
from pellucid.formats.read.gltf.accessors import read_floats, read_indices
from pellucid.formats.read.gltf.compression import decode_draco
from pellucid.formats.read.gltf.document import Document
from pellucid.formats.read.gltf.materials import BoundMaterial
from pellucid.formats.read.gltf.schema import Primitive, label, pick
from pellucid.scene.material import Material
from pellucid.scene.mesh import Mesh
from pellucid.scene.normals import with_normals
from pellucid.scene.tangents import with_tangents
from pellucid.scene.topology import Indices

TRIANGLES, STRIP, FAN = 4, 5, 6

# What moves each vertex, by attribute name, or by morph target and attribute name.
Influences = dict[str | tuple[int, str], np.ndarray]


class Model(NamedTuple):
    """A mesh with the material of each slot, and the influences on each slot's vertices with their count."""

    mesh: Mesh
    materials: tuple[Material, ...]
    influences: list[tuple[int, Influences]]


def material_index(primitive: Primitive, variant: int | None) -> int | None:
    """The primitive's material under a variant."""
    mappings = primitive.extensions.variants.mappings
    return next((each.material for each in mappings if variant in each.variants), primitive.material)


def triangle_count(document: Document, primitive: Primitive) -> int:
    """How many triangles the JSON says that a primitive has."""
    if primitive.mode < TRIANGLES or "POSITION" not in primitive.attributes:
        return 0
    accessor = primitive.attributes["POSITION"] if primitive.indices is None else primitive.indices
    count = pick(document.gltf.accessors, accessor, "accessor").count
    return count // 3 if primitive.mode == TRIANGLES else max(count - 2, 0)


def read_model(
    document: Document,
    index: int,
    materials: dict[int | None, BoundMaterial],
    variant: int | None,
    crease_angle: float | None,
) -> Model | None:
    """A mesh of the file, or None if it has no triangles."""
    source = document.gltf.meshes[index]
    what = label("mesh", index, source.name)
    if any(each.mode < TRIANGLES for each in source.primitives):
        warnings.warn(f"{what}: points and lines have no surface, and were skipped", Notice, stacklevel=2)
    primitives = [each for each in source.primitives if triangle_count(document, each)]
    if not primitives:
        return None
    bound = [materials[material_index(each, variant)] for each in primitives]
    with error_context(what):
        parts = [
            _read_primitive(document, each, material, crease_angle)
            for each, material in zip(primitives, bound, strict=True)
        ]
    return Model(
        Mesh.joined([mesh for mesh, _ in parts], source.name or ""),
        tuple(each.material for each in bound),
        [(len(mesh.positions), influences) for mesh, influences in parts],
    )


class _Vertices:
    """Reads a primitive, compressed or not. Some exporters give all primitives every vertex, so unused ones go."""

    def __init__(self, document: Document, primitive: Primitive) -> None:
        self._document, self._attributes = document, primitive.attributes
        draco = primitive.extensions.draco
        faces, decoded = decode_draco(document.view(draco.buffer_view), draco) if draco else (None, {})
        self._decoded: dict[str, np.ndarray] = decoded
        positions = read_floats(document, self._attributes["POSITION"], ["VEC3"], self._decoded.get("POSITION"))
        self._count = len(positions)
        self._used: Indices | None = None
        self.triangles = _triangles(document, primitive, self._count) if faces is None else faces
        if faces is None and primitive.indices is not None:
            used = np.zeros(self._count, bool)
            used[self.triangles.ravel()] = True
            if not used.all():
                self._used = np.flatnonzero(used)
                self.triangles = self._used.searchsorted(self.triangles)
        self.positions = self._matching(self._attributes["POSITION"], positions)

    def floats(self, name: str, *types: str) -> NDArray[np.float32] | None:
        if name not in self._attributes:
            return None
        # Exporters write NaN normals and tangents on faces with no area, which is no reason to refuse the model.
        index = self._attributes[name]
        return self._matching(index, read_floats(self._document, index, types, self._decoded.get(name), mend=True))

    def joints(self, name: str) -> NDArray[np.int32]:
        index = self._attributes[name]
        return self._matching(index, read_indices(self._document, index, "VEC4", 2**31, self._decoded.get(name)))

    def displacements(self, index: int) -> NDArray[np.float32]:
        return self._matching(index, read_floats(self._document, index, ["VEC3", "VEC4"], mend=True))[:, :3]

    def _matching(self, index: int, values: np.ndarray) -> np.ndarray:
        if len(values) != self._count:
            raise SceneError(f"accessor {index} has {len(values):,} elements for {self._count:,} vertices")
        values = values if self._used is None else values[self._used]
        self._document.budget.spend(f"accessor {index}", values.nbytes)  # The mesh holds a copy for each primitive.
        return values


def _read_primitive(
    document: Document, primitive: Primitive, bound: BoundMaterial, crease_angle: float | None
) -> tuple[Mesh, Influences]:
    vertices = _Vertices(document, primitive)
    uvs = [vertices.floats(f"TEXCOORD_{each}", "VEC2") for each in bound.uv_sets] + [None]
    normals = vertices.floats("NORMAL", "VEC3")
    colors = vertices.floats("COLOR_0", "VEC3", "VEC4")
    if colors is not None:
        colors = np.pad(colors.clip(0, 1), ((0, 0), (0, 4 - colors.shape[1])), constant_values=1)
    tangents = None if normals is None else vertices.floats("TANGENT", "VEC4")
    extras: dict = {"tangents": tangents, "uvs": uvs[0], "uvs2": uvs[1], "colors": colors}
    mesh = Mesh(vertices.positions, vertices.triangles, normals, **extras)

    influences = _influences(primitive, vertices)
    if normals is None and crease_angle is not None:
        mesh, sources = with_normals(mesh, crease_angle)
        influences = {name: values[sources] for name, values in influences.items()}
    uv_set = bound.material.tangent_uv_set
    guide = None if uv_set is None else (mesh.uvs, mesh.uvs2)[uv_set]
    if guide is not None and (tangents is None or not tangents[:, :3].any()):
        mesh, sources = with_tangents(mesh, guide)
        influences = {name: values[sources] for name, values in influences.items()}
    return mesh, influences


def _triangles(document: Document, primitive: Primitive, vertex_count: int) -> np.ndarray:
    if primitive.indices is None:
        indices = np.arange(vertex_count, dtype=np.int32)
    else:
        indices = read_indices(document, primitive.indices, "SCALAR", vertex_count)[:, 0]
    if primitive.mode == TRIANGLES:
        return indices[: len(indices) // 3 * 3].reshape(-1, 3)
    if primitive.mode == FAN:
        return np.column_stack([indices[1:-1], indices[2:], np.full(len(indices) - 2, indices[0])])
    strip = np.column_stack([indices[:-2], indices[1:-1], indices[2:]])
    strip[1::2] = strip[1::2, [0, 2, 1]]
    return strip


def _influences(primitive: Primitive, vertices: _Vertices) -> Influences:
    influences: Influences = {}
    for name in primitive.attributes:
        weights_name = name.replace("JOINTS_", "WEIGHTS_")
        if name.startswith("JOINTS_") and (weights := vertices.floats(weights_name, "VEC4")) is not None:
            influences |= {name: vertices.joints(name), weights_name: weights}
    for target, attributes in enumerate(primitive.targets):
        for name in attributes.keys() & {"POSITION", "NORMAL", "TANGENT"}:
            influences[target, name] = vertices.displacements(attributes[name])
    return influences
