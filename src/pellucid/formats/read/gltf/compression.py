"""Compressed geometry: meshopt and Draco."""

import numpy as np

from pellucid.errors import SceneError
from pellucid.formats.libraries import decoding, import_extra
from pellucid.formats.read.gltf.schema import Draco, Meshopt
from pellucid.formats.read.limits import MAX_TRIANGLES, MemoryBudget, check_limit

# The strides that the extension allows. The decoder takes them on trust.
MESHOPT_STRIDES = {
    ("ATTRIBUTES", "NONE"): range(4, 257, 4),
    ("ATTRIBUTES", "EXPONENTIAL"): range(4, 257, 4),
    ("ATTRIBUTES", "OCTAHEDRAL"): (4, 8),
    ("ATTRIBUTES", "COLOR"): (4, 8),
    ("ATTRIBUTES", "QUATERNION"): (8,),
    ("TRIANGLES", "NONE"): (2, 4),
    ("INDICES", "NONE"): (2, 4),
}


def decode_meshopt(data: memoryview, layout: Meshopt, budget: MemoryBudget) -> memoryview:
    """The bytes of a compressed buffer view."""
    meshopt = import_extra("meshopt", "compressed", "Reading meshopt compression")
    if layout.byte_stride not in MESHOPT_STRIDES.get((layout.mode, layout.filter), ()):
        raise SceneError(f"meshopt {layout.mode} cannot have filter {layout.filter} and stride {layout.byte_stride}")
    if layout.mode == "TRIANGLES" and layout.count % 3:
        raise SceneError(f"{layout.count} meshopt indices do not make whole triangles")
    budget.spend("its meshopt data", layout.count * layout.byte_stride)
    with decoding("its meshopt data"):
        rows = meshopt.decode_gltf_buffer(bytes(data), layout.count, layout.byte_stride, layout.mode, layout.filter)
    return rows.reshape(-1).view(np.uint8).data.toreadonly()


def decode_draco(data: memoryview, layout: Draco) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The triangles of a compressed primitive, and its attributes as they are stored."""
    draco = import_extra("DracoPy", "compressed", "Reading Draco compression")
    with decoding("its Draco data"):
        mesh = draco.decode(bytes(data))
        stored = {each["unique_id"]: each["data"] for each in mesh.attributes}
        triangles = np.asarray(mesh.faces)
    check_limit("its Draco data", len(triangles), "triangles", MAX_TRIANGLES)
    for name, unique_id in layout.attributes.items():
        if stored.get(unique_id) is None:
            raise SceneError(f"its Draco data has no attribute {name!r}")
    return triangles, {name: np.asarray(stored[unique_id]) for name, unique_id in layout.attributes.items()}
