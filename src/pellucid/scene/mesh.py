"""Triangle meshes."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.errors import SceneError
from pellucid.scene.checks import frozen_array, store
from pellucid.scene.frozen import Immutable, frozen
from pellucid.scene.topology import Indices, group_keys

VERTEX_ATTRIBUTES = {"normals": 3, "tangents": 4, "uvs": 2, "uvs2": 2, "colors": 4}


@dataclass(frozen=True, eq=False, repr=False)
class Mesh(Immutable):
    """Triangles, wound counter-clockwise as seen from outside. Objects may share one mesh.

    A mesh never changes. To deform one, use `dataclasses.replace(mesh, positions=..., normals=...)`.

    Attributes:
        positions: (vertices, 3). Float64 input keeps its precision.
        triangles: (triangles, 3) vertex indices.
        normals: (vertices, 3). Faces are flat where these are missing or zero.
        tangents: (vertices, 4), with the handedness last, as in glTF.
        uvs: (vertices, 2). The origin is an image's top left corner, as in glTF.
        uvs2: (vertices, 2), the second set.
        colors: (vertices, 4) linear RGBA, which multiplies the base colour and alpha.
        slots: (triangles,). Which of its object's materials each triangle has. The default is the first.
    """

    positions: NDArray[np.floating]
    triangles: NDArray[np.int32]
    normals: NDArray[np.float32] | None = None
    _: KW_ONLY
    tangents: NDArray[np.float32] | None = None
    uvs: NDArray[np.float32] | None = None
    uvs2: NDArray[np.float32] | None = None
    colors: NDArray[np.float32] | None = None
    slots: NDArray[np.int32] | None = None
    name: str = ""

    def __post_init__(self) -> None:
        what = f"mesh {self.name!r}:" if self.name else "mesh"
        precision = np.float32 if getattr(self.positions, "dtype", None) == np.float32 else np.float64
        positions = frozen_array(f"{what} positions", self.positions, (None, 3), precision)
        triangles = _indices(f"{what} triangles", self.triangles, (None, 3), len(positions))
        if not len(triangles):
            raise SceneError(f"{what} has no triangles")
        store(self, positions=positions, triangles=triangles)
        for name, width in VERTEX_ATTRIBUTES.items():
            if (values := getattr(self, name)) is not None:
                store(self, **{name: frozen_array(f"{what} {name}", values, (len(positions), width), np.float32)})
        if self.slots is not None:
            store(self, slots=_indices(f"{what} slots", self.slots, (len(triangles),), 2**31))

    def __repr__(self) -> str:
        return f"<Mesh {self.name!r}: {len(self.positions)} vertices, {len(self.triangles)} triangles>"

    @classmethod
    def joined(cls, parts: Sequence["Mesh"], name: str = "") -> "Mesh":
        """One mesh in which each of `parts` is a slot."""
        if len(parts) == 1:
            return replace(parts[0], slots=None, name=name)
        sizes = [len(part.positions) for part in parts]
        starts = np.cumsum([0, *sizes], dtype=np.int32)
        arrays: dict[str, Any] = {
            "positions": np.concatenate([part.positions for part in parts]),
            "triangles": np.concatenate([part.triangles + start for part, start in zip(parts, starts, strict=False)]),
            "slots": np.repeat(np.arange(len(parts), dtype=np.int32), [len(part.triangles) for part in parts]),
        }
        for attribute, width in VERTEX_ATTRIBUTES.items():
            for part, start in zip(parts, starts, strict=False):
                if (values := getattr(part, attribute)) is not None:
                    if attribute not in arrays:
                        arrays[attribute] = np.full((starts[-1], width), attribute == "colors", np.float32)
                    arrays[attribute][start : start + len(values)] = values
        return cls(**arrays, name=name)

    def split_by(self, groups: Indices) -> tuple["Mesh", Indices]:
        """The same faces, where corners share a vertex only within their group, and one corner of each vertex.

        Corner 3t + c is corner c of triangle t.
        """
        vertices = self.triangles.ravel()
        split, corners = group_keys(vertices.astype(np.int64) << 32 | groups)
        present = (name for name in ("positions", *VERTEX_ATTRIBUTES) if getattr(self, name) is not None)
        arrays: dict[str, Any] = {name: getattr(self, name)[vertices[corners]] for name in present}
        return replace(self, triangles=split.reshape(-1, 3).astype(np.int32), **arrays), corners

    @cached_property
    def bounds(self) -> NDArray[np.float64]:
        """The lowest and the highest corner of the vertices, shape (2, 3)."""
        return frozen(np.array([(axis.min(), axis.max()) for axis in self.positions.T], np.float64).T)

    @property
    def face_slots(self) -> NDArray[np.int32]:
        """`slots`, which are all 0 if none were given."""
        return np.zeros(len(self.triangles), np.int32) if self.slots is None else self.slots

    @cached_property
    def slot_count(self) -> int:
        """How many materials an object with this mesh needs."""
        return 1 if self.slots is None else int(self.slots.max()) + 1


def _indices(what: str, values: Any, shape: tuple[int | None, ...], count: int) -> NDArray[np.int32]:
    given = frozen_array(what, values, shape, None)
    if given.size and given.dtype.kind not in "iu":
        raise SceneError(f"{what} must be integers, not {given.dtype}")
    if given.size and not 0 <= given.min() <= given.max() < count:
        raise SceneError(f"{what} must lie from 0 to {count - 1}, but run from {given.min()} to {given.max()}")
    return frozen_array(what, given, shape, np.int32)
