"""Wavefront OBJ models."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from pellucid.errors import Notice, SceneError
from pellucid.formats.read.files import SideFiles, read_file
from pellucid.formats.read.limits import MAX_OBJECTS, check_limit
from pellucid.formats.read.obj.mtl import read_materials
from pellucid.formats.read.obj.statements import ObjText, Rows
from pellucid.formats.read.options import LoadOptions
from pellucid.formats.read.polygons import triangulate
from pellucid.scene.checks import LARGEST_VALUE, finite_or_zero
from pellucid.scene.conversion import PAINTED, linear_colors, top_down_uvs
from pellucid.scene.mesh import Mesh
from pellucid.scene.names import composed
from pellucid.scene.normals import with_normals
from pellucid.scene.object import DEFAULT_MATERIAL, Object
from pellucid.scene.scene import Scene
from pellucid.scene.topology import Indices, group_rows
from pellucid.scene.transforms import normalized


def read_obj(path: Path, options: LoadOptions) -> Scene:
    """Reads an `.obj` file and its MTL files. Each `o` becomes an object, or each `g` if there is at most one `o`."""
    text = ObjText(read_file(path))
    vertices = _Vertices(text)
    lines, sizes, written = text.faces()
    if not len(lines):
        raise SceneError("it has no faces")
    if len(text.lines("l")) or len(text.lines("p")):
        warnings.warn("points and lines have no surface, and were skipped", Notice, stacklevel=2)
    corners = vertices.resolve(written, np.repeat(lines, sizes))
    triangles, polygons = triangulate(vertices.positions, corners[:, 0], sizes)
    lines = lines[polygons]

    by_group = len(text.lines("o")) <= 1 and len(text.lines("g")) > len(text.lines("o"))
    object_names, object_of = _in_force(text, "g" if by_group else "o", lines)
    check_limit("the model", len(object_names), "objects", MAX_OBJECTS)
    material_names, material_of = _in_force(text, "usemtl", lines)
    used = [composed(material_names[each]) for each in np.unique(material_of)]
    library = read_materials(text.names("mtllib")[1], used, SideFiles(path, options.root))
    plain = DEFAULT_MATERIAL if vertices.colors is None else PAINTED
    materials = [library.get(composed(name)) or replace(plain, name=name) for name in material_names]

    scene, order = Scene(), np.argsort(object_of, kind="stable")
    for faces in np.split(order, np.flatnonzero(np.diff(object_of[order])) + 1):
        own, slots = np.unique(material_of[faces], return_inverse=True)
        name = object_names[object_of[faces[0]]] or path.stem
        mesh = vertices.mesh(corners[triangles[faces].ravel()], slots, name, options.smoothing)
        scene.objects.append(Object(mesh, [materials[each] for each in own]))
    return scene


def _in_force(text: ObjText, keyword: str, lines: Indices) -> tuple[list[str], Indices]:
    """The distinct names that a keyword sets, with "" first, and which of them is in force on each line."""
    where, names = text.names(keyword)
    numbers: dict[str, int] = {}
    settings = np.array([numbers.setdefault(name, len(numbers)) for name in ("", *names)])
    return list(numbers), settings[where.searchsorted(lines)]


class _Vertices:
    """The file's positions, UVs and normals, which faces index separately."""

    def __init__(self, text: ObjText) -> None:
        self._text = text
        points, uvs, normals = self._rows = text.rows("v", 3), text.rows("vt", 1), text.rows("vn", 3)
        self.positions = points.columns(0, 3, 0)
        text.refuse(points.lines[~(np.abs(self.positions) < LARGEST_VALUE).all(axis=1)], "is not finite")
        painted = (points.sizes >= 6).any()
        self.colors = linear_colors(points.columns(3, 3, 1)) if painted else None
        self._uvs = top_down_uvs(_with_zero_row(uvs, 2))
        self._normals = normalized(_with_zero_row(normals, 3)).astype(np.float32)

    def resolve(self, written: Indices, lines: Indices) -> Indices:
        """Each corner's three indices, counted from 0. A UV or a normal that is not given is -1."""
        corners = np.full_like(written, -1)
        for field, (rows, kind) in enumerate(zip(self._rows, ("vertex", "UV", "normal"), strict=True)):
            given = written[:, field]
            if field and not len(rows.lines):  # Some exporters index UVs and normals that they never write.
                continue
            corners[:, field] = np.where(given < 0, given + rows.lines.searchsorted(lines), given - 1)
            wrong = (corners[:, field] < 0) | (corners[:, field] >= len(rows.lines))
            self._text.refuse(lines[wrong & ((given != 0) | (field == 0))], f"names a {kind} that does not exist")
        return corners

    def mesh(self, corners: Indices, slots: Indices, name: str, crease_angle: float) -> Mesh:
        """The mesh of triangles that have these corners, three by three."""
        triangles, members = group_rows(corners)
        points, uvs, normals = corners[members].T
        mesh = Mesh(
            self.positions[points],
            triangles.reshape(-1, 3).astype(np.int32),
            self._normals[normals],
            uvs=self._uvs[uvs] if uvs.max() >= 0 else None,
            colors=None if self.colors is None else self.colors[points],
            slots=slots.astype(np.int32) if slots.any() else None,
            name=name,
        )
        return mesh if normals.min() >= 0 else with_normals(mesh, crease_angle)[0]


def _with_zero_row(rows: Rows, width: int) -> np.ndarray:
    """A table whose last row, for the index -1, is zero. So is whatever is not finite."""
    return finite_or_zero(np.vstack([rows.columns(0, width, 0), np.zeros(width)]))
