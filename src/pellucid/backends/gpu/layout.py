"""Writes a tree's nodes in the GPU's compressed format."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.accel.binned_sah import Box
from pellucid.accel.collapse import NO_CHILD
from pellucid.accel.layout import BvhLayout
from pellucid.accel.refit import NodeJob, child_box
from pellucid.backends.gpu.nodes import GRID_STEPS, PRESENT, WIDTH, Bounds, Node
from pellucid.dsl.intrinsics import advance, floor, fma, local, reinterpret
from pellucid.dsl.language import Buffer, Kernel, Vec3, Work
from pellucid.kernel.geometry.bvh import KIND_BITS, LEAF
from pellucid.kernel.math.functions import clamp, dot, max_component

MIN_SIZE = 1e-18  # Of a node, so that no point on its grid overflows.
MAX_PASSES = 4


class CompressedLayout(BvhLayout):
    """The nodes of `backends.gpu.nodes`."""

    wraps_instances = True

    def storage(self, node_count: int) -> tuple[Any, int]:
        return Node, node_count

    def writer(self) -> Kernel:
        return write_compressed

    def link_merged(self, nodes: NDArray[Any], links: NDArray[np.int32], merged_nodes: NDArray[Any]) -> None:
        index = np.argmax(links[::WIDTH] == ~0)
        nodes[index] = merged_nodes[0]
        nodes["scale"][index] *= -1


LAYOUT = CompressedLayout(node_width=WIDTH, leaf_width=2)


def corner_of(octant: int) -> Vec3:
    return Vec3(octant & 1, octant >> 1 & 1, octant >> 2)


def assign_octants(columns: Buffer[int], offsets: Buffer[Vec3]) -> None:
    """Swaps pairs of children for as long as that brings their centres nearer to their octants' corners."""
    for _ in range(MAX_PASSES):
        has_swapped = False
        for octant in range(1, WIDTH):
            for other in range(octant):
                if dot(offsets[columns[octant]] - offsets[columns[other]], corner_of(octant) - corner_of(other)) < 0.0:
                    columns[octant], columns[other], has_swapped = columns[other], columns[octant], True
        if not has_swapped:
            return


def put_bounds(bounds: Bounds, octant: int, low: int, high: int) -> None:
    both = (low | high << 16) << 4 * (octant & 2)
    bounds.at_0_2 |= both if octant & 5 == 0 else 0
    bounds.at_4_6 |= both if octant & 5 == 4 else 0
    bounds.at_1_3 |= both if octant & 5 == 1 else 0
    bounds.at_5_7 |= both if octant & 5 == 5 else 0


def put_child(node: Node, octant: int, link: int, box: Box) -> None:
    low = clamp(floor(fma(box.low, node.scale, node.shift)), 0.0, GRID_STEPS)
    high = clamp(-floor(-fma(box.high, node.scale, node.shift)), 0.0, GRID_STEPS)
    put_bounds(node.x, octant, int(low.x), int(high.x))
    put_bounds(node.y, octant, int(low.y), int(high.y))
    put_bounds(node.z, octant, int(low.z), int(high.z))
    if link >= 0:
        node.nodes |= (PRESENT | link - node.first_node) << 4 * octant
    else:
        node.leaves |= (PRESENT | (~link >> KIND_BITS) - node.first_leaf) << 4 * octant


def write_compressed(job: NodeJob, work: Work) -> None:
    """Writes each node. Its child nodes are consecutive, as are its leaves, and only the nodes need an order."""
    columns, offsets = local(int, WIDTH), local(Vec3, WIDTH)
    for index in work:
        links, whole = advance(job.links, index * WIDTH), job.node_boxes[index]
        if links[0] != NO_CHILD and links[0] < 0 and ~links[0] & LEAF == 0:
            reinterpret(job.nodes, Node)[index] = Node(first_node=~links[0] >> KIND_BITS)
            continue
        scale = GRID_STEPS / max(max_component(whole.high - whole.low), MIN_SIZE)
        node = Node(-whole.low * scale, scale)
        for done in range(WIDTH):
            column = WIDTH - 1 - done
            link, columns[column], offsets[column] = links[column], column, Vec3(0.0)
            if link >= 0:
                box = job.node_boxes[link]
                node.first_node, offsets[column] = link, (box.low - whole.low) + (box.high - whole.high)
            elif link != NO_CHILD:
                node.first_leaf = ~link >> KIND_BITS
        if node.first_node > 0:
            assign_octants(columns, offsets)
        for octant in range(WIDTH):
            link = links[columns[octant]]
            if link != NO_CHILD:
                put_child(node, octant, link, child_box(job, link))
        reinterpret(job.nodes, Node)[index] = node
