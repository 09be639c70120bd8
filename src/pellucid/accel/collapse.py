"""Collapses a binary BVH into the wide one of least SAH cost, by dynamic programming (Ylitie, Karras and Laine 2017).

A wide node has a column for each child. A subtree of the binary BVH takes one column, as a leaf or as a node of its
own, or shares several between its two children. `BinaryNode.splits` has four bits for each number of columns that it
may be given, which say how many of them go to its left child, or are 0 if it takes just one.
"""

from pellucid.accel.binned_sah import BinaryNode, Box, empty_box, enclose
from pellucid.dsl.intrinsics import advance, local, trailing_zeros
from pellucid.dsl.language import Buffer, Record, Table, Work, u64
from pellucid.kernel.geometry.bvh import FINISHED, KIND_BITS, LEAF, MAX_LEVELS

MAX_WIDTH = 16
NO_CHILD = FINISHED  # No ray follows this link.
NODES, LEAVES = 0, 1  # The totals.


class Assignment(Record):
    """A subtree, and how many columns it is given."""

    subtree: int
    columns: int


class CollapseJob(Record):
    boxes: Table[Box]
    subtrees: Buffer[BinaryNode]
    costs: Buffer[float]  # For each subtree, with each number of columns.
    sources: Buffer[int]  # The subtree that each wide node is made from.
    links: Buffer[int]  # `width` for each node.
    order: Buffer[int]  # The triangle in each slot of the leaves, or -1.
    leaf_boxes: Buffer[Box]
    totals: Buffer[int]
    subtree_count: int
    root_count: int
    width: int
    leaf_width: int  # 0 if the items are instances.
    wraps_instances: bool  # Whether each is the only child of a node.


def is_leaf(job: CollapseJob, subtree: BinaryNode) -> bool:
    return subtree.end - subtree.begin <= max(job.leaf_width, 1)


def compute_costs(job: CollapseJob, index: int) -> None:
    """Finds a subtree's costs and splits from its children's. A visit to a node or to a leaf costs its area."""
    subtree, costs = job.subtrees[index], advance(job.costs, index * job.width)
    single_cost = subtree.area
    if subtree.left != 0:
        left, right = advance(job.costs, subtree.left * job.width), advance(job.costs, (subtree.left + 1) * job.width)
        subtree.height = 1 + max(job.subtrees[subtree.left].height, job.subtrees[subtree.left + 1].height)
        for columns in range(2, job.width + 1):
            best, to_left = left[0] + right[columns - 2], 1
            for tried in range(2, columns):
                cost = left[tried - 1] + right[columns - tried - 1]
                best, to_left = min(best, cost), tried if cost < best else to_left
            costs[columns - 1] = best
            subtree.splits |= u64(to_left) << 4 * (columns - 1)
        single_cost = single_cost if is_leaf(job, subtree) else subtree.area + costs[job.width - 1]
    costs[0] = single_cost
    for column in range(1, job.width):
        if subtree.left == 0 or (is_leaf(job, subtree) and single_cost <= costs[column]):
            costs[column] = single_cost
            subtree.splits &= ~(u64(15) << 4 * column)


def link_to(job: CollapseJob, index: int, parent: int) -> int:
    """Makes a subtree into a leaf or a wide node, and returns the link to it."""
    subtree = job.subtrees[index]
    if not is_leaf(job, subtree) or (job.wraps_instances and index != parent):
        job.sources[job.totals[NODES]] = index
        job.totals[NODES] += 1
        return job.totals[NODES] - 1
    if job.leaf_width == 0:
        return ~(job.boxes[subtree.begin].item << KIND_BITS)
    leaf, box = job.totals[LEAVES], empty_box()
    for column in range(job.leaf_width):
        member = job.boxes[min(subtree.begin + column, subtree.end - 1)]
        job.order[leaf * job.leaf_width + column] = member.item if subtree.begin + column < subtree.end else -1
        enclose(box, member.low, member.high)
    job.totals[LEAVES], job.leaf_boxes[leaf] = leaf + 1, box
    return ~(leaf << KIND_BITS | LEAF)


def fill_node(job: CollapseJob, node: int, level: int) -> None:
    """Links a node to its children. Where the tree could get too deep, columns are shared evenly whatever the cost."""
    is_balanced = job.subtrees[job.sources[node]].height - 1 > (MAX_LEVELS - 1 - level) * trailing_zeros(job.width)
    stack, count, links, filled = local(Assignment, MAX_WIDTH), 1, advance(job.links, node * job.width), 0
    stack[0] = Assignment(job.sources[node], job.width)
    while count > 0:
        count -= 1
        index, columns = stack[count].subtree, stack[count].columns
        subtree = job.subtrees[index]
        to_left = int(subtree.splits >> 4 * (columns - 1)) & 15
        to_left = columns // 2 if is_balanced and not is_leaf(job, subtree) else to_left
        if to_left == 0:
            links[filled], filled = link_to(job, index, job.sources[node]), filled + 1
        else:
            stack[count], stack[count + 1] = (
                Assignment(subtree.left + 1, columns - to_left),
                Assignment(subtree.left, to_left),
            )
            count += 2
    for column in range(filled, job.width):
        links[column] = NO_CHILD


def collapse(job: CollapseJob, work: Work) -> None:
    """Lists the wide nodes breadth first. It runs on one thread, being quick beside the binary build."""
    for _ in work:
        for done in range(job.subtree_count):
            compute_costs(job, job.subtree_count - 1 - done)
        for root in range(job.root_count):
            job.sources[root] = root
        job.totals[NODES], job.totals[LEAVES] = job.root_count, 0
        begin, level = 0, 0
        while begin < job.totals[NODES]:
            end = job.totals[NODES]
            for node in range(begin, end):
                fill_node(job, node, level)
            begin, level = end, level + 1
