"""Bottom-level BVHs (BLASes) on a device."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pellucid.accel.build import BlasSet, Triangles
from pellucid.backends.cpu.device import Cpu
from pellucid.backends.device import Device, Memory
from pellucid.kernel.geometry.bvh import Vertex
from pellucid.rendering.packing.matrices import mirrors, normal_matrix, unit_scaled
from pellucid.scene.mesh import Mesh
from pellucid.scene.object import IDENTITY
from pellucid.scene.transforms import Floats


class BlasMesh(NamedTuple):
    """A mesh as it goes into a BLAS: transformed, and with its material slots counted from `first_part`."""

    mesh: Mesh
    transform: Floats
    first_part: int = 0


class BlasGroup:
    """BLASes that are built and uploaded together: one for all the members if they are `merged`, or else one each."""

    def __init__(
        self, cpu: Cpu, device: Device, members: Sequence[BlasMesh], merged: bool, deforms: bool = False
    ) -> None:
        self.members, self._device = members, device
        self.first_faces = np.cumsum([0, *(len(member.mesh.triangles) for member in members)])
        self._starts = self.first_faces[[0, -1]] if merged else self.first_faces
        triangles = self._triangles()
        self.blases = BlasSet(cpu, device.target.layout, triangles, deforms)
        self.can_deform = len(members) == 1 and self.blases.can_refit
        self.buffers = [device.upload(each.read()) for each in self._host_buffers()]
        self.buffers.append(device.upload(triangles.indices))

    def deform(self, mesh: Mesh) -> None:
        """Refits a group that `can_deform` to a mesh with the same triangles."""
        self.members = [self.members[0]._replace(mesh=mesh)]
        self.blases.refit(self._triangles())
        for memory, host in zip(self.buffers, self._host_buffers(), strict=False):
            if memory.address != host.address:
                memory.write(host.read())
        vars(self).pop("vertices", None)

    @cached_property
    def slots(self) -> NDArray[np.int32]:
        """Each triangle's index in leaf order."""
        return self.blases.slots()

    @cached_property
    def vertices(self) -> Memory:
        """Only textured scenes need these."""
        table = np.zeros(sum(len(member.mesh.positions) for member in self.members), Vertex.dtype)
        table["color"] = table["alpha"] = table["handedness"] = 1
        start = 0
        for mesh, transform, _ in self.members:
            rows, start = table[start : start + len(mesh.positions)], start + len(mesh.positions)
            if mesh.uvs is not None:
                rows["u"], rows["v"] = mesh.uvs.T
            if (second := mesh.uvs if mesh.uvs2 is None else mesh.uvs2) is not None:
                rows["u2"], rows["v2"] = second.T
            if mesh.colors is not None:
                rows["color"], rows["alpha"] = mesh.colors[:, :3], mesh.colors[:, 3]
            if mesh.tangents is not None:
                rows["tangent"] = mesh.tangents[:, :3] @ unit_scaled(transform[:3, :3]).T
                rows["handedness"] = np.copysign(1, mesh.tangents[:, 3]) * (-1 if mirrors(transform) else 1)
        return self._device.upload(table)

    def _host_buffers(self) -> tuple[Memory, ...]:
        return self.blases.nodes, self.blases.leaves, self.blases.faces

    def _triangles(self) -> Triangles:
        positions, normals = np.zeros((2, sum(len(member.mesh.positions) for member in self.members), 3), np.float32)
        indices, parts = np.empty((self.first_faces[-1], 3), np.int32), np.empty(self.first_faces[-1], np.int32)
        start = 0
        for (mesh, transform, first_part), first in zip(self.members, self.first_faces, strict=False):
            vertices, faces = slice(start, start + len(mesh.positions)), slice(first, first + len(mesh.triangles))
            linear = transform[:3, :3]
            moves_only = (linear == IDENTITY[:3, :3]).all()
            np.add(mesh.positions if moves_only else mesh.positions @ linear.T, transform[:3, 3], positions[vertices])
            if mesh.normals is not None:
                normals[vertices] = mesh.normals if moves_only else mesh.normals @ normal_matrix(linear).T
            np.add(mesh.triangles[:, ::-1] if mirrors(transform) else mesh.triangles, start, indices[faces])
            parts[faces] = first_part + (0 if mesh.slots is None else mesh.slots)
            start = vertices.stop
        return Triangles(positions, normals, indices, parts, self._starts)


class BlasRef(NamedTuple):
    """A mesh's BLAS: its group, and its index among that group's members."""

    group: BlasGroup
    member: int

    @property
    def first_face(self) -> int:
        return int(self.group.first_faces[self.member])
