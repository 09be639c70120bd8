"""The kernels that make wide nodes of a binary tree, at the least cost (Ylitie, Karras and Laine 2017).

A fork can be one child of a wide node, as a leaf or as a node of its own, or it can hand several of that node's
columns on to its own children. `Fork.shares` has four bits for each number of columns that it may be given, which say
how many of them go to its left child, or are 0 if it takes just one.
"""

from pellucid.accel.split import BinaryNode, Box, empty_box, enclose
from pellucid.dsl.intrinsics import advance, local, trailing_zeros
from pellucid.dsl.language import Buffer, Record, Table, Work, u64
from pellucid.kernel.geometry.bvh import FINISHED, KIND_BITS, MOST_LEVELS, PACK

MOST_COLUMNS = 16
NO_CHILD = FINISHED  # No ray follows this link.
NODES, PACKS = 0, 1  # The totals.


class Place(Record):
    """A fork, and how many columns it is given."""

    fork: int
    columns: int


class CollapseJob(Record):
    boxes: Table[Box]
    forks: Buffer[BinaryNode]
    costs: Buffer[float]  # For each fork, with each number of columns.
    sources: Buffer[int]  # The fork of each node.
    links: Buffer[int]  # `width` for each node.
    order: Buffer[int]  # The item in each slot of the packs, or -1.
    pack_boxes: Buffer[Box]
    totals: Buffer[int]
    fork_count: int
    root_count: int
    width: int
    pack_size: int  # 0 if the items are instances.
    wraps_instances: bool  # Whether each is the only child of a node.


def is_leaf(job: CollapseJob, fork: BinaryNode) -> bool:
    return fork.end - fork.begin <= max(job.pack_size, 1)


def weigh(job: CollapseJob, index: int) -> None:
    """Finds a fork's costs and shares from its children's. A visit to a node or to a pack costs its area."""
    fork, costs = job.forks[index], advance(job.costs, index * job.width)
    alone = fork.area
    if fork.left != 0:
        left, right = advance(job.costs, fork.left * job.width), advance(job.costs, (fork.left + 1) * job.width)
        fork.height = 1 + max(job.forks[fork.left].height, job.forks[fork.left + 1].height)
        for columns in range(2, job.width + 1):
            best, share = left[0] + right[columns - 2], 1
            for tried in range(2, columns):
                cost = left[tried - 1] + right[columns - tried - 1]
                best, share = min(best, cost), tried if cost < best else share
            costs[columns - 1] = best
            fork.shares |= u64(share) << 4 * (columns - 1)
        alone = alone if is_leaf(job, fork) else fork.area + costs[job.width - 1]
    costs[0] = alone
    for column in range(1, job.width):
        if fork.left == 0 or (is_leaf(job, fork) and alone <= costs[column]):
            costs[column] = alone
            fork.shares &= ~(u64(15) << 4 * column)


def link_to(job: CollapseJob, index: int, parent: int) -> int:
    """Makes a leaf or a node of a fork."""
    fork = job.forks[index]
    if not is_leaf(job, fork) or (job.wraps_instances and index != parent):
        job.sources[job.totals[NODES]] = index
        job.totals[NODES] += 1
        return job.totals[NODES] - 1
    if job.pack_size == 0:
        return ~(job.boxes[fork.begin].item << KIND_BITS)
    pack, box = job.totals[PACKS], empty_box()
    for column in range(job.pack_size):
        member = job.boxes[min(fork.begin + column, fork.end - 1)]
        job.order[pack * job.pack_size + column] = member.item if fork.begin + column < fork.end else -1
        enclose(box, member.low, member.high)
    job.totals[PACKS], job.pack_boxes[pack] = pack + 1, box
    return ~(pack << KIND_BITS | PACK)


def fill_node(job: CollapseJob, node: int, level: int) -> None:
    """Links a node to its children. Where the tree could get too deep, columns are shared evenly whatever the cost."""
    is_even = job.forks[job.sources[node]].height - 1 > (MOST_LEVELS - 1 - level) * trailing_zeros(job.width)
    waiting, count, links, filled = local(Place, MOST_COLUMNS), 1, advance(job.links, node * job.width), 0
    waiting[0] = Place(job.sources[node], job.width)
    while count > 0:
        count -= 1
        index, columns = waiting[count].fork, waiting[count].columns
        fork = job.forks[index]
        share = int(fork.shares >> 4 * (columns - 1)) & 15
        share = columns // 2 if is_even and not is_leaf(job, fork) else share
        if share == 0:
            links[filled], filled = link_to(job, index, job.sources[node]), filled + 1
        else:
            waiting[count], waiting[count + 1] = Place(fork.left + 1, columns - share), Place(fork.left, share)
            count += 2
    for column in range(filled, job.width):
        links[column] = NO_CHILD


def collapse(job: CollapseJob, work: Work) -> None:
    """Lists the nodes level by level, with the roots first. It has one item, being quick beside the cutting."""
    for _ in work:
        for done in range(job.fork_count):
            weigh(job, job.fork_count - 1 - done)
        for root in range(job.root_count):
            job.sources[root] = root
        job.totals[NODES], job.totals[PACKS] = job.root_count, 0
        begin, level = 0, 0
        while begin < job.totals[NODES]:
            end = job.totals[NODES]
            for node in range(begin, end):
                fill_node(job, node, level)
            begin, level = end, level + 1
