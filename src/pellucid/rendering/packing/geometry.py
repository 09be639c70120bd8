"""Decides which objects are merged and which are instanced, and keeps their BLASes and the TLAS on the device."""

import operator
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from pellucid.accel.build import build_tlas
from pellucid.backends.cpu.device import Cpu
from pellucid.backends.device import Device, Memory
from pellucid.errors import SceneError
from pellucid.kernel.geometry.bvh import Instance
from pellucid.rendering.packing.blas import BlasGroup, BlasMesh, BlasRef
from pellucid.rendering.packing.matrices import affines, inverted, translation
from pellucid.scene.checks import LARGEST_VALUE
from pellucid.scene.mesh import Mesh
from pellucid.scene.object import IDENTITY, Object
from pellucid.scene.scene import enclosing, object_boxes, placed_boxes
from pellucid.scene.topology import group_rows, run_starts
from pellucid.scene.transforms import Floats

MAX_COPIED = 200_000  # Triangles that merging may add by copying shared meshes.
NEAR_ORIGIN = 16  # In sizes of the detailed part of the scene. That far from zero, float32 serves as it is.
FAR_FROM_ORIGIN = 1024  # In the same sizes. Objects that have moved this far need a new origin.
MAX_COINCIDENT = 2  # A ray sees at most two faces at one point: its hit, and that hit's twin.
EMPTY_MESH = Mesh(np.zeros((1, 3)), np.zeros((1, 3), np.int32))


class Geometry:
    """The BVH of a changing list of objects.

    Objects are merged into one BLAS in world space, which is the fastest to trace, unless they share a large mesh.
    One that changes becomes an instance, so that later changes cost little.

    Attributes:
        origin: The floating origin: the point of the world that kernels call zero, so that float32 stays precise.
        objects: The merged ones, then the instances. The arrays below are in this order.
        transforms, boxes: Of each object, about `origin`.
    """

    def __init__(self, cpu: Cpu, device: Device, objects: list[Object]) -> None:
        self._cpu, self._device = cpu, device
        centre, size = _detail_bounds(objects)
        self.origin = np.round(centre / size) * size if np.abs(centre).max() > NEAR_ORIGIN * size else np.zeros(3)
        self._blas_of: dict[Mesh, BlasRef] = {}
        self._has_unmerged = False
        merged = _worth_merging(objects)
        _check_extent(merged, object_boxes(merged) - self.origin)
        self._merge(merged)
        self._scene_objects: list[Object] | None = None
        self._meshes: list[Mesh] = []
        self._matrices: list[Floats] = []
        self._is_textured = False
        self._instance_memory: Memory | None = None
        self._tlas: Memory

    def update(self, objects: list[Object]) -> tuple[bool, bool]:
        """Applies the objects' changes. Returns whether the list or a mesh has changed, and whether anything has."""
        meshes, matrices = [each.mesh for each in objects], [each.transform for each in objects]
        is_new = objects != self._scene_objects or meshes != self._meshes
        moved = list(compress(range(len(objects)), map(operator.is_not, matrices, self._matrices)))
        if not (is_new or moved):
            return False, False
        is_new |= self._unmerge_changed(set(objects) if is_new else None)
        if is_new:
            self._lay_out_instances(objects, dict(zip(self._scene_objects or [], self._meshes, strict=True)))
        self._scene_objects, self._meshes, self._matrices = list(objects), meshes, matrices
        if is_new:
            places = {each: place for place, each in enumerate(objects)}
            self._order = np.array([places[each] for each in self.objects], np.intp)
            self._given = np.array(matrices).reshape(-1, 4, 4)
        else:
            self._given[moved] = [matrices[index] for index in moved]
        self.transforms = self._given[self._order]
        self.transforms[:, :3, 3] -= self.origin
        self.boxes = placed_boxes(self._mesh_bounds, self.transforms)
        _check_extent(self.objects, self.boxes)
        self._build_tlas()
        return is_new, True

    def has_strayed(self) -> bool:
        """Whether the objects have gone so far from the origin that they lose precision."""
        least_size = (self.boxes[:, 1] - self.boxes[:, 0]).max(axis=1).min(initial=np.inf) / 2
        if np.abs(self.boxes).max(initial=0) < FAR_FROM_ORIGIN * least_size:
            return False
        centre, size = _detail_bounds(self._scene_objects or [])
        return bool(np.abs(centre - self.origin).max() > FAR_FROM_ORIGIN * size)

    def blas_and_instance(self, index: int) -> tuple[BlasRef, int]:
        """The BLAS of one of `objects`, and the index of its instance."""
        if index < len(self._merged):
            return BlasRef(self._merged_group, index), 0
        return self._blas_of[self.objects[index].mesh], index - len(self._merged) + 1

    @property
    def has_instances(self) -> bool:
        return len(self.objects) > len(self._merged)

    def tables(self, is_textured: bool) -> dict[str, Memory]:
        """The geometry's fields of `kernel.geometry.bvh.Bvh`."""
        if self._instance_memory is None or is_textured != self._is_textured:
            if is_textured:
                addresses = [group.vertices.address for group in self._groups]
                self._instances["vertices"] = np.array(addresses, np.uint64)[self._group_of]
            self._instance_memory, self._is_textured = self._device.upload(self._instances), is_textured
        return {"nodes": self._tlas, "leaves": self._merged_group.buffers[1], "instances": self._instance_memory}

    def _merge(self, objects: list[Object]) -> None:
        self._merged = [(each, each.mesh, each.transform) for each in objects]
        first_parts = np.cumsum([0, *(each.mesh.slot_count for each in objects)]).tolist()
        about_origin = translation(-self.origin)
        members = [
            BlasMesh(x.mesh, about_origin @ x.transform, first) for x, first in zip(objects, first_parts, strict=False)
        ]
        self._merged_group = BlasGroup(
            self._cpu, self._device, members or [BlasMesh(EMPTY_MESH, IDENTITY)], merged=True
        )

    def _unmerge_changed(self, present: set[Object] | None) -> bool:
        kept = [
            each
            for each, mesh, transform in self._merged
            if each.mesh is mesh
            and (each.transform is transform or np.array_equal(each.transform, transform))
            and (present is None or each in present)
        ]
        if len(kept) == len(self._merged):
            return False
        # A second change suggests more to come, and each would rebuild the merged tree.
        self._merge([] if self._has_unmerged else kept)
        self._has_unmerged = True
        return True

    def _lay_out_instances(self, objects: list[Object], earlier: dict[Object, Mesh]) -> None:
        """Gives each instanced mesh a BLAS, and fills in all that does not depend on the transforms."""
        merged = dict.fromkeys(each for each, _, _ in self._merged)
        instanced = [each for each in dict.fromkeys(objects) if each not in merged]
        self.objects = [*merged, *instanced]
        in_use = dict.fromkeys(each.mesh for each in instanced)
        for each in instanced:
            before = earlier.get(each)
            if each.mesh not in self._blas_of and before is not None and before.triangles is each.mesh.triangles:
                self._deform(before, each.mesh, may_refit=before not in in_use)
        self._build_blases([mesh for mesh in in_use if mesh not in self._blas_of])
        self._blas_of = {mesh: self._blas_of[mesh] for mesh in in_use}

        self.first_parts = np.cumsum([0, *(each.mesh.slot_count for each in self.objects)])
        refs = [BlasRef(self._merged_group, 0), *self._blas_of.values()]
        blas_numbers = {mesh: number for number, mesh in enumerate(self._blas_of, 1)}
        blas_index = self._blas_index = np.array([0, *(blas_numbers[each.mesh] for each in instanced)])
        self._groups = list(dict.fromkeys(ref.group for ref in refs))
        group_numbers = {group: number for number, group in enumerate(self._groups)}
        self._group_of = np.array([group_numbers[ref.group] for ref in refs])[blas_index]
        self._centres = np.array([-ref.group.members[ref.member].transform[:3, 3] for ref in refs])[blas_index[1:]]
        self._mesh_bounds = np.array([each.mesh.bounds for each in self.objects]).reshape(-1, 2, 3)
        self._instances = np.zeros(len(blas_index), Instance.dtype)
        addresses = np.array([[memory.address for memory in group.buffers] for group in self._groups], np.uint64)
        for name, column in zip(("nodes", "leaves", "faces", "indices"), addresses[self._group_of].T, strict=True):
            self._instances[name] = column
        self._instances["root"] = np.array([ref.member for ref in refs])[blas_index]
        self._instances["first_part"][1:] = self.first_parts[len(merged) : -1]

    def _deform(self, before: Mesh, mesh: Mesh, may_refit: bool) -> None:
        ref = self._blas_of.get(before)
        if may_refit and ref and ref.group.can_deform and len(before.positions) == len(mesh.positions):
            ref.group.deform(mesh)
            self._blas_of[mesh] = self._blas_of.pop(before)
        else:
            self._build_blases([mesh], deforms=True)  # Alone, so that the next change refits nothing else.

    def _build_blases(self, meshes: list[Mesh], deforms: bool = False) -> None:
        if meshes:
            members = [BlasMesh(mesh, translation(-mesh.bounds.mean(axis=0))) for mesh in meshes]
            group = BlasGroup(self._cpu, self._device, members, merged=False, deforms=deforms)
            self._blas_of |= {mesh: BlasRef(group, index) for index, mesh in enumerate(meshes)}

    def _build_tlas(self) -> None:
        """Sets the instances' transforms, and builds the TLAS over them."""
        count = len(self._merged)
        to_world = np.concatenate([IDENTITY[None, :3], self.transforms[count:, :3]])
        to_world[1:, :, 3] += np.einsum("nij,nj->ni", to_world[1:, :, :3], self._centres)
        to_mesh, handedness = inverted(to_world)
        self._instances["to_world"], self._instances["to_mesh"] = affines(to_world), affines(to_mesh)
        self._instances["handedness"] = handedness
        self._instance_memory = None
        self._tlas = self._merged_group.buffers[0]
        if self.has_instances:
            merged = enclosing(self.boxes[: max(count, 1)])
            bounds = np.concatenate([[merged], self.boxes[count:]])
            included = np.flatnonzero(np.append(count > 0, ~_redundant(self._blas_index[1:], self.transforms[count:])))
            blases = self._merged_group.blases if count else None
            self._tlas = self._device.upload(
                build_tlas(self._cpu, self._device.target.layout, bounds, included, blases)
            )


def _check_extent(objects: Sequence[Object], boxes: Floats) -> None:
    """A mesh and a transform that are each in range can together overflow the BVH's float32."""
    if np.abs(boxes).max(initial=0) >= LARGEST_VALUE:
        name = objects[np.abs(boxes).max(axis=(1, 2)).argmax()].name
        raise SceneError(f"object {name!r} is too large or too far away: keep the scene within {LARGEST_VALUE:g}")


def _detail_bounds(objects: Sequence[Object]) -> tuple[Floats, float]:
    """The centre of the smaller half of the objects, which need the most precision, and their size as a power of 2."""
    sample = objects[:: len(objects) // 32 + 1] or [Object(EMPTY_MESH)]
    boxes = object_boxes(sample)
    smaller = boxes[np.argsort((boxes[:, 1] - boxes[:, 0]).sum(axis=1), kind="stable")[: (len(boxes) + 1) // 2]]
    centre = np.sort(smaller.mean(axis=1), axis=0)[(len(smaller) - 1) // 2]
    radius = np.sort(np.abs(smaller - centre).max(axis=(1, 2)))[len(smaller) // 2]
    return centre, 2.0 ** np.frexp(radius)[1]


def _worth_merging(objects: list[Object]) -> list[Object]:
    """Those with a mesh of their own, and those whose shared mesh is the cheapest to copy."""
    unique = list(dict.fromkeys(objects))
    copies = {mesh: (uses - 1) * (len(mesh.triangles) + 100) for mesh, uses in Counter(x.mesh for x in unique).items()}
    meshes = sorted(copies, key=copies.__getitem__)
    chosen = set(meshes[: np.searchsorted(np.cumsum([copies[mesh] for mesh in meshes]), MAX_COPIED, "right")])
    cheap = [each for each in unique if each.mesh in chosen]
    hidden = _redundant(np.array([id(each.mesh) for each in cheap]), np.array([each.transform for each in cheap]))
    stacked = {cheap[index].mesh for index in np.flatnonzero(hidden)}  # Only instances can be left out of the BVH.
    return [each for each in cheap if each.mesh not in stacked]


def _redundant(meshes: NDArray[np.intp], transforms: Floats) -> NDArray[np.bool_]:
    """A mask of the objects that coincide with `MAX_COINCIDENT` earlier ones. No BVH could cull those."""
    redundant = np.zeros(len(meshes), bool)
    if len(meshes) > MAX_COINCIDENT:
        x, y, z = transforms[:, :3, 3].T
        places = np.sort(x + y * 2**0.5 + z * np.pi)
        if (places[MAX_COINCIDENT:] == places[:-MAX_COINCIDENT]).any():  # A quick test, which most scenes fail.
            groups, _ = group_rows(meshes, transforms[:, :3])
            order = np.argsort(groups, kind="stable")
            redundant[order] = np.arange(len(order)) - run_starts(np.bincount(groups))[groups[order]] >= MAX_COINCIDENT
    return redundant
