"""Packs the caustic casters: the glass and the mirrors, at which photons are aimed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.backends.device import Device, Memory
from pellucid.kernel.integrator.photon import Caster
from pellucid.rendering.packing.environment import cumulative
from pellucid.rendering.packing.geometry import Geometry
from pellucid.rendering.packing.parts import Parts
from pellucid.scene.mesh import Mesh
from pellucid.scene.normals import area_vectors


class Casters:
    """Tables for sampling points on them, which last while no mesh changes.

    Attributes:
        table: A `Caster` for each.
        counts: How many triangles each has.
    """

    def __init__(self, device: Device, geometry: Geometry, parts: Parts) -> None:
        self._memories: dict[Any, tuple[Memory, Memory] | None] = {}
        casters, counts = [], []
        for part in np.flatnonzero(parts.table["casts_caustics"]):
            holder, slot = int(parts.holders[part]), int(parts.slots[part])
            (blas, instance), mesh = geometry.blas_and_instance(holder), geometry.objects[holder].mesh
            if (blas, slot) not in self._memories:
                faces = faces_in_slot(mesh, slot)
                slots = blas.group.slots[blas.first_face + faces]
                order = np.argsort(slots)  # The BVH keeps neighbours together.
                areas = np.linalg.norm(area_vectors(mesh.positions[mesh.triangles[faces[order]]].astype(float)), axis=1)
                self._memories[blas, slot] = (
                    (device.upload(cumulative(areas)), device.upload(slots[order])) if areas.any() else None
                )
            if memories := self._memories[blas, slot]:
                casters.append(Caster(*memories, instance))
                counts.append(memories[1].length)
        self.table, self.counts = device.upload(Caster.table(casters)), np.array(counts, int)


def faces_in_slot(mesh: Mesh, slot: int) -> NDArray[np.intp]:
    return np.arange(len(mesh.triangles)) if mesh.slots is None else np.flatnonzero(mesh.slots == slot)
