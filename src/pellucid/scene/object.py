"""A mesh in its place, with its materials."""

from collections.abc import Sequence
from threading import RLock
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pellucid.errors import SceneError
from pellucid.scene.checks import frozen_transforms
from pellucid.scene.frozen import frozen
from pellucid.scene.material import Material
from pellucid.scene.mesh import Mesh
from pellucid.scene.tangents import with_needed_tangents

IDENTITY = frozen_transforms("identity", np.eye(4))
DEFAULT_MATERIAL = Material()

# The mesh, materials, transform and name. Each edit replaces the whole tuple, so a reader never sees half of one.
ObjectState = tuple[Mesh, tuple[Material, ...], NDArray[np.float64], str]

_editing = RLock()  # Or two threads that assign to one object could undo each other's edits.


class Object:
    """A mesh, placed by a 4×4 `transform`, with one material for each of its slots.

    Assign to `mesh`, `material`, `materials` or `transform` to change it, from any thread. The next frame shows the
    change. If a material needs tangents, the object gets a copy of its mesh that has them.
    """

    __slots__ = ("_state",)
    _state: ObjectState

    def __init__(
        self,
        mesh: Mesh,
        material: Material | Sequence[Material] = DEFAULT_MATERIAL,
        transform: ArrayLike = IDENTITY,
        name: str = "",
    ) -> None:
        self._state = _checked(mesh), (), IDENTITY, name or mesh.name
        self.materials = material if isinstance(material, Sequence) else (material,) * mesh.slot_count
        self.transform = transform

    def __repr__(self) -> str:
        return f"<Object {self.name!r}: {len(self.mesh.triangles)} triangles>"

    def __setstate__(self, state: tuple[dict[str, Any] | None, dict[str, Any]]) -> None:
        """Copies and pickles leave the transform writable."""
        of_subclass, slots = state
        for name, value in ((of_subclass or {}) | slots).items():
            setattr(self, name, value)
        mesh, materials, transform, name = self._state
        self._state = mesh, materials, frozen(transform), name

    @property
    def name(self) -> str:
        """What labels and messages call it."""
        return self._state[3]

    @name.setter
    def name(self, name: str) -> None:
        with _editing:
            self._state = *self._state[:3], name

    @property
    def mesh(self) -> Mesh:
        """The shape. If a new one has more slots, they get the first material."""
        return self._state[0]

    @mesh.setter
    def mesh(self, mesh: Mesh) -> None:
        with _editing:
            _, materials, transform, name = self._state
            materials += materials[:1] * (_checked(mesh).slot_count - len(materials))
            self._state = with_needed_tangents(mesh, materials), materials, transform, name

    @property
    def transform(self) -> NDArray[np.float64]:
        """From the mesh's space to the world's. It is read-only: assign a new one."""
        return self._state[2]

    @transform.setter
    def transform(self, matrix: ArrayLike) -> None:
        with _editing:
            mesh, materials, _, name = self._state
            self._state = mesh, materials, frozen_transforms(f"object {name!r}: transform", matrix), name

    @property
    def materials(self) -> tuple[Material, ...]:
        """The material of each slot."""
        return self._state[1]

    @materials.setter
    def materials(self, given: Sequence[Material]) -> None:
        with _editing:
            (mesh, _, transform, name), materials = self._state, tuple(given)
            if len(materials) < mesh.slot_count or not all(isinstance(each, Material) for each in materials):
                raise SceneError(f"object {name!r} needs {mesh.slot_count} Material(s), not {given!r}")
            self._state = with_needed_tangents(mesh, materials), materials, transform, name

    @property
    def material(self) -> Material:
        """The first material. Assigning one gives it to every slot."""
        return self._state[1][0]

    @material.setter
    def material(self, material: Material) -> None:
        with _editing:
            self.materials = (material,) * self.mesh.slot_count


def _checked(mesh: Mesh) -> Mesh:
    if not isinstance(mesh, Mesh):
        raise SceneError(f"an object needs a Mesh, not {type(mesh).__name__}")
    return mesh
