"""Writes a tree's nodes in the GPU's compressed format."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.accel.collapse import NO_CHILD
from pellucid.accel.fit import NodeJob, child_box
from pellucid.accel.layout import BvhLayout
from pellucid.accel.split import Box
from pellucid.backends.cuda.nodes import PLACES, PRESENT, STEPS, Bounds, Node
from pellucid.dsl.intrinsics import advance, floor, fma, local, reinterpret
from pellucid.dsl.language import Buffer, Kernel, Vec3, Work
from pellucid.kernel.geometry.bvh import KIND_BITS, PACK
from pellucid.kernel.math.functions import clamp, dot, max_component

LEAST_SIZE = 1e-18  # Of a node, so that no point on its grid overflows.
MOST_PASSES = 4


class CompressedLayout(BvhLayout):
    """The nodes of `backends.cuda.nodes`."""

    wraps_instances = True

    def storage(self, node_count: int) -> tuple[Any, int]:
        return Node, node_count

    def writer(self) -> Kernel:
        return write_compact

    def link_merged(self, nodes: NDArray[Any], links: NDArray[np.int32], merged_nodes: NDArray[Any]) -> None:
        place = np.argmax(links[::PLACES] == ~0)
        nodes[place] = merged_nodes[0]
        nodes["scale"][place] *= -1


LAYOUT = CompressedLayout(node_width=PLACES, leaf_width=2)


def corner_of(place: int) -> Vec3:
    return Vec3(place & 1, place >> 1 & 1, place >> 2)


def arrange(columns: Buffer[int], offsets: Buffer[Vec3]) -> None:
    """Swaps the columns in two places for as long as that puts their offsets nearer to those corners."""
    for _ in range(MOST_PASSES):
        has_swapped = False
        for place in range(1, PLACES):
            for other in range(place):
                if dot(offsets[columns[place]] - offsets[columns[other]], corner_of(place) - corner_of(other)) < 0.0:
                    columns[place], columns[other], has_swapped = columns[other], columns[place], True
        if not has_swapped:
            return


def put_bounds(bounds: Bounds, place: int, low: int, high: int) -> None:
    both = (low | high << 16) << 4 * (place & 2)
    bounds.at_0_2 |= both if place & 5 == 0 else 0
    bounds.at_4_6 |= both if place & 5 == 4 else 0
    bounds.at_1_3 |= both if place & 5 == 1 else 0
    bounds.at_5_7 |= both if place & 5 == 5 else 0


def put_child(node: Node, place: int, link: int, box: Box) -> None:
    low = clamp(floor(fma(box.low, node.scale, node.shift)), 0.0, STEPS)
    high = clamp(-floor(-fma(box.high, node.scale, node.shift)), 0.0, STEPS)
    put_bounds(node.x, place, int(low.x), int(high.x))
    put_bounds(node.y, place, int(low.y), int(high.y))
    put_bounds(node.z, place, int(low.z), int(high.z))
    if link >= 0:
        node.nodes |= (PRESENT | link - node.first_node) << 4 * place
    else:
        node.packs |= (PRESENT | (~link >> KIND_BITS) - node.first_pack) << 4 * place


def write_compact(job: NodeJob, work: Work) -> None:
    """Writes each node. Its nodes have numbers in a row, as have its packs, and only the nodes need an order."""
    columns, offsets = local(int, PLACES), local(Vec3, PLACES)
    for index in work:
        links, whole = advance(job.links, index * PLACES), job.node_boxes[index]
        if links[0] != NO_CHILD and links[0] < 0 and ~links[0] & PACK == 0:
            reinterpret(job.nodes, Node)[index] = Node(first_node=~links[0] >> KIND_BITS)
            continue
        scale = STEPS / max(max_component(whole.high - whole.low), LEAST_SIZE)
        node = Node(-whole.low * scale, scale)
        for done in range(PLACES):
            column = PLACES - 1 - done
            link, columns[column], offsets[column] = links[column], column, Vec3(0.0)
            if link >= 0:
                box = job.node_boxes[link]
                node.first_node, offsets[column] = link, (box.low - whole.low) + (box.high - whole.high)
            elif link != NO_CHILD:
                node.first_pack = ~link >> KIND_BITS
        if node.first_node > 0:
            arrange(columns, offsets)
        for place in range(PLACES):
            link = links[columns[place]]
            if link != NO_CHILD:
                put_child(node, place, link, child_box(job, link))
        reinterpret(job.nodes, Node)[index] = node
