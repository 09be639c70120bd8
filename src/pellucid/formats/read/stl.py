"""STL models."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pellucid.errors import SceneError
from pellucid.formats.read.files import read_file
from pellucid.formats.read.limits import MAX_OBJECTS, MAX_TRIANGLES, check_limit
from pellucid.formats.read.numerals import first_faulty, parse_numbers
from pellucid.formats.read.options import LoadOptions
from pellucid.scene.mesh import Mesh
from pellucid.scene.normals import with_normals
from pellucid.scene.object import Object
from pellucid.scene.scene import Scene
from pellucid.scene.topology import group_rows

HEADER_BYTES = 84
FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
# Binary files may begin with "solid" too, but no facet follows it.
TEXT_START = re.compile(rb"\W*solid[^\r\n\0]*[\r\n]\s*(facet|color|endsolid)", re.IGNORECASE)
SOLID = re.compile(rb"solid([^\r\n]*)")
END_SOLID = re.compile(rb"endsolid[^\r\n]*")
VERTEX = re.compile(rb"vertex(\s+\S+\s+\S+\s+\S+)")
PIECE_BYTES = 1 << 20  # Text is parsed in pieces, since its matches take several times its own memory.

Solid = tuple[str, NDArray[np.floating]]  # Its name, and the corners of its facets, three by three.


def read_stl(path: Path, options: LoadOptions) -> Scene:
    """Reads a text or binary `.stl` file. Each `solid` becomes an object."""
    solids = [solid for solid in _solids(read_file(path)) if len(solid[1])]
    if not solids:
        raise SceneError("it has no faces")
    check_limit("the model", len(solids), "objects", MAX_OBJECTS)
    check_limit("the model", sum(len(corners) for _, corners in solids) // 3, "triangles", MAX_TRIANGLES)
    scene = Scene()
    for name, corners in solids:
        vertices, members = group_rows(corners)
        mesh = Mesh(corners[members], vertices.reshape(-1, 3).astype(np.int32), name=name or path.stem)
        scene.objects.append(Object(with_normals(mesh, options.smoothing)[0]))
    return scene


def _solids(data: bytes) -> Iterator[Solid]:
    if not TEXT_START.match(data[:1024]):
        yield "", _binary_corners(data)
        return
    text, start = data.lower(), 0
    while opening := SOLID.search(text, start):
        if not (closing := END_SOLID.search(text, opening.end())):
            raise SceneError("the file is truncated: it has no 'endsolid'")
        name = data[opening.start(1) : opening.end()].decode(errors="replace").strip()
        yield name, _text_corners(text, opening.end(), closing.start())
        start = closing.end()


def _text_corners(text: bytes, start: int, end: int) -> NDArray[np.floating]:
    pieces = []
    while (cut := text.find(b"endfacet", start + PIECE_BYTES, end)) >= 0:
        pieces.append(_parse_facets(text[start:cut]))
        start = cut
    return np.concatenate([*pieces, _parse_facets(text[start:end])])


def _parse_facets(text: bytes) -> NDArray[np.floating]:
    vertices = VERTEX.findall(text)
    if len(vertices) != 3 * text.count(b"endloop"):
        raise SceneError("a facet does not have three vertices")
    numbers = parse_numbers(b"".join(vertices), np.float64, 3 * len(vertices))
    if numbers is None:
        faulty = b" ".join(vertices[first_faulty(vertices, np.float64)].split())[:80]
        raise SceneError(f"the vertex {faulty.decode(errors='replace')!r} is not three numbers")
    return numbers.reshape(-1, 3)


def _binary_corners(data: bytes) -> NDArray[np.floating]:
    count = int.from_bytes(data[HEADER_BYTES - 4 : HEADER_BYTES], "little")
    size = HEADER_BYTES + count * FACET.itemsize
    if len(data) < size:
        raise SceneError(f"the file is truncated, or is not STL: it has {len(data):,} bytes, and claims {size:,}")
    return np.frombuffer(data, FACET, count, HEADER_BYTES)["corners"].reshape(-1, 3)
