"""Builds and refits the BVH on the CPU, in any back end's layout.

It has two levels: a bottom-level tree (BLAS) over each mesh's triangles, and a top-level one (TLAS) over instances.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pellucid.accel import binned_sah, collapse, presplit, refit
from pellucid.accel.layout import BvhLayout
from pellucid.accel.refit import TriangleJob
from pellucid.dsl.language import Kernel, Record
from pellucid.errors import SceneError
from pellucid.kernel.geometry.bvh import KIND_BITS, LEAF_ROWS, Face

MIN_SLICE_BUDGET = 1 << 17  # Boxes that slicing may add, however few the triangles.
MIN_SLIVERS = 200  # Slicing pays only where many of their boxes overlap.
MAX_INDEX = 2**31 - 1
TOO_LARGE = "the scene has too many triangles: share meshes between objects, or simplify them"


Memory: TypeAlias = Any  # An array of the builder's, with `read()` to see it as NumPy does.


class Builder(Protocol):
    """A device whose memory is the host's, on which the building kernels run."""

    def empty(self, item: Any, length: int) -> Memory: ...
    def zeros(self, item: Any, length: int) -> Memory: ...
    def upload(self, items: NDArray[Any]) -> Memory: ...
    def launch(self, kernel: Kernel, job: Record, count: int) -> None: ...


@dataclass(frozen=True)
class Triangles:
    """The geometry of several meshes, end to end. `starts` has each one's first triangle, and then the total."""

    positions: NDArray[np.float32]
    normals: NDArray[np.float32]
    indices: NDArray[np.int32]
    parts: NDArray[np.int32]
    starts: NDArray[np.int64]


class _Topology:
    """The links and leaves of one wide tree over each range of boxes. Tree `i` has node `i` as its root."""

    def __init__(
        self, cpu: Builder, boxes: Memory, starts: NDArray[np.int64], layout: BvhLayout, leaf_width: int
    ) -> None:
        width = layout.node_width
        subtrees, subtree_count = _binary_trees(cpu, boxes, starts, max(leaf_width, 1))
        if subtree_count * width > MAX_INDEX:
            raise SceneError(TOO_LARGE)
        # These have room for the worst case. Untouched pages cost nothing.
        job: Any = collapse.CollapseJob(
            boxes,
            subtrees,
            costs=cpu.empty(float, subtree_count * width),
            sources=cpu.empty(int, subtree_count),
            links=cpu.empty(int, subtree_count * width),
            order=cpu.empty(int, subtree_count * leaf_width),
            leaf_boxes=cpu.empty(binned_sah.Box, subtree_count),
            totals=cpu.empty(int, 2),
            subtree_count=subtree_count,
            root_count=len(starts) - 1,
            width=width,
            leaf_width=leaf_width,
            wraps_instances=layout.wraps_instances and not leaf_width,
        )
        cpu.launch(collapse.collapse, job, 1)
        node_count, leaf_count = job.totals.read().tolist()
        self.links, self.order = job.links.read()[: node_count * width], job.order.read()[: leaf_count * leaf_width]
        if len(self.order) * LEAF_ROWS > MAX_INDEX:
            raise SceneError(TOO_LARGE)
        self.leaf_boxes = job.leaf_boxes


def _empty_nodes(cpu: Builder, layout: BvhLayout, links: NDArray[np.int32]) -> Memory:
    item, length = layout.storage(len(links) // layout.node_width)
    if length > MAX_INDEX:
        raise SceneError(TOO_LARGE)
    return cpu.empty(item, length)


def _write_nodes(cpu: Builder, layout: BvhLayout, links: NDArray[np.int32], leaf_boxes: Memory, nodes: Memory) -> None:
    """Writes the nodes that have these links, from the boxes of the leaves or instances."""
    count = len(links) // layout.node_width
    job = refit.NodeJob(
        cpu.upload(links), leaf_boxes, nodes, cpu.empty(binned_sah.Box, count), count, layout.node_width
    )
    cpu.launch(refit.bound_nodes, job, 1)
    cpu.launch(layout.writer(), job, count)


def _binary_trees(cpu: Builder, boxes: Memory, starts: NDArray[np.int64], leaf_width: int) -> tuple[Memory, int]:
    """A table of `BinaryNode` that begins with the roots, and how much of it is used. The boxes are reordered."""
    root_count = len(starts) - 1
    subtrees, counters = cpu.empty(binned_sah.BinaryNode, 2 * boxes.length + root_count), cpu.zeros(int, 2)
    roots, tasks, counts = (
        subtrees.read()[:root_count],
        np.zeros(root_count, binned_sah.BuildTask.dtype),
        counters.read(),
    )
    roots[:], counts[binned_sah.NEXT_SUBTREE] = 0, root_count
    roots["begin"], roots["end"] = starts[:-1], starts[1:]
    tasks["subtree"], tasks["balanced_size"] = np.arange(root_count), np.diff(starts)
    while len(tasks):
        next_tasks, counts[binned_sah.NEXT_TASK] = cpu.empty(binned_sah.BuildTask, 2 * len(tasks)), 0
        job = binned_sah.SplitJob(boxes, subtrees, cpu.upload(tasks), next_tasks, counters, leaf_width)
        cpu.launch(binned_sah.split_subtrees, job, len(tasks))
        tasks = next_tasks.read()[: counts[binned_sah.NEXT_TASK]]
    return subtrees, int(counts[binned_sah.NEXT_SUBTREE])


class BlasSet:
    """The BLASes of several meshes, built together. Mesh `i` has node `i` as its root.

    Attributes:
        nodes, leaves, faces: As the layout and `kernel.geometry.bvh` have them.
        can_refit: Whether no triangle was split into slices. That is never done to a mesh that `deforms`.
    """

    def __init__(self, cpu: Builder, layout: BvhLayout, triangles: Triangles, deforms: bool = False) -> None:
        self._cpu, self._layout, self._count = cpu, layout, len(triangles.indices)
        boxes, starts = self._boxes(triangles, 0 if deforms else max(self._count // 2, MIN_SLICE_BUDGET))
        self.can_refit = boxes.length == self._count
        self._topology = _Topology(cpu, boxes, starts, layout, layout.leaf_width)
        del boxes
        self.nodes = _empty_nodes(cpu, layout, self._topology.links)
        self.leaves = cpu.empty(float, len(self._topology.order) * LEAF_ROWS)
        self.faces = cpu.empty(Face, len(self._topology.order))
        _write_nodes(self._cpu, self._layout, self._topology.links, self._topology.leaf_boxes, self.nodes)
        self._fill(triangles)

    def refit(self, triangles: Triangles) -> None:
        """Takes new positions and normals for the same triangles."""
        self._fill(triangles)
        _write_nodes(self._cpu, self._layout, self._topology.links, self._topology.leaf_boxes, self.nodes)

    def slots(self) -> NDArray[np.int32]:
        """A slot of each triangle."""
        used, slots = np.flatnonzero(self._topology.order >= 0), np.empty(self._count, np.int32)
        slots[self._topology.order[used]] = used
        return slots

    def _boxes(self, triangles: Triangles, budget: int) -> tuple[Memory, NDArray[np.int64]]:
        """A box for each triangle or slice, with about `budget` more than triangles at most, and each mesh's start."""
        cpu, ends = self._cpu, self._cpu.zeros(int, self._count + 1)
        job = presplit.SliceJob(
            self._job(triangles), ends, fineness=presplit.FINENESS / self._layout.leaf_width**0.5 * bool(budget)
        )
        while True:
            cpu.launch(presplit.count_slices, job, self._count)
            extra, slivers = ends.read().sum(dtype=np.int64) - self._count, np.count_nonzero(ends.read() > 1)
            if extra == 0 or (extra <= budget and slivers >= MIN_SLIVERS):
                break
            job.fineness *= min(budget / extra, 0.7) * (slivers >= MIN_SLIVERS)
        np.cumsum(ends.read(), out=ends.read())
        boxes = job.triangles.boxes = cpu.empty(binned_sah.Box, self._count + extra)
        cpu.launch(presplit.box_slices, job, self._count)
        return boxes, ends.read()[triangles.starts]

    def _fill(self, triangles: Triangles) -> None:
        topology, outputs = self._topology, {"faces": self.faces, "leaves": self.leaves}
        job = self._job(triangles, boxes=topology.leaf_boxes, order=self._cpu.upload(topology.order), **outputs)
        self._cpu.launch(refit.fill_leaves, job, len(topology.order) // self._layout.leaf_width)

    def _job(self, triangles: Triangles, **outputs: Memory) -> TriangleJob:
        arrays = triangles.positions, triangles.normals, triangles.indices, triangles.parts
        return TriangleJob(*map(self._cpu.upload, arrays), leaf_width=self._layout.leaf_width, **outputs)


def build_tlas(
    cpu: Builder, layout: BvhLayout, bounds: NDArray[np.float64], included: NDArray[np.intp], merged: BlasSet | None
) -> NDArray[Any]:
    """The nodes of a tree over the `included` instances. `bounds` has shape (N, 2, 3). Instance 0 is `merged`."""
    boxes = np.zeros(len(bounds), binned_sah.Box.dtype)
    boxes["low"], boxes["high"], boxes["item"] = bounds[:, 0], bounds[:, 1], np.arange(len(bounds))
    if len(included) <= layout.node_width:
        links = _flat_links(tuple(included.tolist()), layout.node_width, layout.wraps_instances)
    else:
        links = _Topology(cpu, cpu.upload(boxes.take(included)), np.array([0, len(included)]), layout, 0).links
    memory = _empty_nodes(cpu, layout, links)
    _write_nodes(cpu, layout, links, cpu.upload(boxes), memory)
    nodes = memory.read()
    if merged:
        layout.link_merged(nodes, links, merged.nodes.read())
    return nodes


@lru_cache
def _flat_links(instances: tuple[int, ...], width: int, wraps_instances: bool) -> NDArray[np.int32]:
    """The links of a TLAS whose root has room for all the instances, which needs no SAH build."""
    links = np.full((1 + len(instances) * wraps_instances, width), collapse.NO_CHILD, np.int32)
    links[0, : len(instances)] = ~(np.array(instances) << KIND_BITS)
    if wraps_instances:
        links[1:, 0], links[0, : len(instances)] = links[0, : len(instances)].copy(), np.arange(1, len(links))
    return links.ravel()
