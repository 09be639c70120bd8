"""PLY models."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from pellucid.errors import SceneError
from pellucid.formats.read.files import SideFiles, read_file
from pellucid.formats.read.images import read_images
from pellucid.formats.read.limits import MemoryBudget
from pellucid.formats.read.options import LoadOptions
from pellucid.formats.read.ply.elements import Columns, PlyFile
from pellucid.formats.read.polygons import triangulate
from pellucid.scene.checks import finite_or_zero
from pellucid.scene.conversion import PAINTED, linear_colors, top_down_uvs, with_face_colors
from pellucid.scene.mesh import Mesh
from pellucid.scene.normals import with_normals
from pellucid.scene.object import DEFAULT_MATERIAL, Object
from pellucid.scene.scene import Scene
from pellucid.scene.texture import Texture
from pellucid.scene.topology import Indices, group_rows

# The ways in which exporters name a group of properties.
COLORS = ("red green blue alpha", "red green blue", "diffuse_red diffuse_green diffuse_blue", "r g b")
UVS = ("texture_u texture_v", "u v", "s t")
TEXTURE_FILE = re.compile(r"comment\s+TextureFile\s+(.+)", re.IGNORECASE)


def read_ply(path: Path, options: LoadOptions) -> Scene:
    """Reads a text or binary `.ply` file, with its colours or its texture."""
    file = PlyFile(read_file(path))
    named = [match[1] for match in map(TEXTURE_FILE.match, file.header) if match]
    image = SideFiles(path, options.root).find(named[0]) if named else None
    vertices, faces = file.read("vertex", "face")
    mesh = _mesh(vertices, faces, path.stem)
    material = DEFAULT_MATERIAL if mesh.colors is None else PAINTED
    if image and mesh.uvs is not None:
        # Scanners store the same picture in both, so the colours must not multiply the texture.
        mesh = replace(mesh, colors=None)
        material = replace(PAINTED, base_color_texture=Texture(read_images([image], MemoryBudget())[image]))
    return Scene([Object(with_normals(mesh, options.smoothing)[0] if mesh.normals is None else mesh, material)])


def _mesh(vertices: Columns, faces: Columns, name: str) -> Mesh:
    if not faces:
        raise SceneError("it has only points, and no faces: mesh the point cloud first")
    if (positions := _stacked(vertices, "x y z")) is None:
        raise SceneError("its vertices have no x, y and z")
    indices, sizes = _polygons(faces, len(positions))
    corners, polygons = triangulate(positions, indices, sizes)
    normals, uvs, colors = _stacked(vertices, "nx ny nz"), _stacked(vertices, *UVS), _stacked(vertices, *COLORS)
    mesh = Mesh(
        positions,
        indices[corners].astype(np.int32),
        normals if normals is not None and (normals := finite_or_zero(normals)).any() else None,
        uvs=None if uvs is None else top_down_uvs(finite_or_zero(uvs)),
        colors=None if colors is None else linear_colors(colors),
        name=name,
    )
    if colors is None and (colors := _stacked(faces, *COLORS)) is not None:
        mesh = with_face_colors(mesh, linear_colors(colors)[polygons])
    if (corner_uvs := _corner_uvs(faces, sizes)) is not None:
        corner_uvs = corner_uvs[corners.ravel()]
        mesh, kept = mesh.split_by(group_rows(corner_uvs)[0])
        mesh = replace(mesh, uvs=corner_uvs[kept])
    return mesh


def _stacked(columns: Columns, *spellings: str) -> np.ndarray | None:
    """The first of these groups of properties that the element has, side by side."""
    for names in map(str.split, spellings):
        if all(name in columns and columns[name].sizes is None for name in names):
            return np.column_stack([columns[name].values for name in names])
    return None


def _polygons(faces: Columns, vertex_count: int) -> tuple[Indices, Indices]:
    """The vertex at each corner, and each face's number of corners."""
    indices, sizes = faces.get("vertex_indices") or faces.get("vertex_index") or next(iter(faces.values()))
    if sizes is None:
        raise SceneError("its faces have no list of 'vertex_indices'")
    if (wrong := indices[~((indices >= 0) & (indices < vertex_count) & (indices == indices.round()))]).size:
        raise SceneError(f"a face names vertex {wrong[0]:.10g}, which does not exist: there are {vertex_count:,}")
    return indices.astype(np.intp), sizes


def _corner_uvs(faces: Columns, sizes: Indices) -> np.ndarray | None:
    """The UV of each corner, if the faces list them. A face with no texture may have an empty list."""
    values, counts = faces.get("texcoord", (None, None))
    if values is None or counts is None or not (mapped := counts == 2 * sizes).any():
        return None
    uvs = np.zeros((sizes.sum(), 2))
    uvs[np.repeat(mapped, sizes)] = values[np.repeat(mapped, counts)].reshape(-1, 2)
    return top_down_uvs(finite_or_zero(uvs))
