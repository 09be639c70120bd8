"""Builds a binary BVH from the top down, by the binned surface area heuristic (SAH; Wald 2007)."""

from pellucid.dsl.intrinsics import atomic_add, copy, lane, local, maximum, minimum
from pellucid.dsl.language import Buffer, Lanes, Record, Table, Vec3, Work, u64
from pellucid.kernel.geometry.bvh import MAX_LEVELS
from pellucid.kernel.math.functions import FAR, TINY, dot

BINS = 64  # On each axis, at most.
ALL_BINS = 3 * BINS
MAX_DEPTH = 2 * MAX_LEVELS  # The narrowest nodes hold two levels of this tree.
STACK_SIZE = MAX_DEPTH + 1
MAX_SERIAL_SIZE = 4096  # Boxes. One thread builds a whole subtree of up to this many.
FEW_LEAVES = 3  # A subtree this small is split to fill the fewest leaves. In a larger one that would harm the tree.
LARGE_LEAF_RATIO = 4  # A leaf is split further if a balanced tree would have this many there: its boxes are large.
NEXT_SUBTREE, NEXT_TASK = 0, 1  # The counters.


class Box(Record):
    low: Vec3
    item: int  # What it bounds or, in a bin, how many boxes there are.
    high: Vec3


class BinaryNode(Record):
    """A node of the binary tree. Its children come after it in the table."""

    begin: int  # With `end`, its range of boxes.
    end: int
    left: int  # The right child is next to it. 0 if there are none.
    area: float
    # `collapse` fills these in.
    height: int
    splits: u64


class BuildTask(Record):
    """A node that has yet to be split."""

    subtree: int
    depth: int
    balanced_size: int  # How many boxes it would have in a balanced tree.


class Binning(Record):
    """A range of boxes with their bounds, and the map from their doubled centroids to bins."""

    bounds: Box
    low: Vec3
    begin: int
    scale: Vec3
    end: int
    bins: int


class SplitJob(Record):
    boxes: Buffer[Box]
    subtrees: Buffer[BinaryNode]
    tasks: Table[BuildTask]
    next_tasks: Buffer[BuildTask]  # For the next launch.
    counters: Buffer[int]
    leaf_width: int


def empty_box() -> Box:
    return Box(Vec3(FAR), 0, Vec3(-FAR))


def enclose(box: Box, low: Vec3, high: Vec3) -> None:
    box.low, box.high = minimum(box.low, low), maximum(box.high, high)


def half_area(box: Box) -> float:
    size = maximum(box.high - box.low, 0.0)
    return dot(size, Vec3(size.y, size.z, size.x))


def make_binning(boxes: Buffer[Box], begin: int, end: int) -> Binning:
    bounds, centres, bins = empty_box(), empty_box(), min(BINS, 2 + (end - begin) // 3)
    for index in range(begin, end):
        box = boxes[index]
        enclose(bounds, box.low, box.high)
        enclose(centres, box.low + box.high, box.low + box.high)
    return Binning(bounds, centres.low, begin, (bins - 0.01) / maximum(centres.high - centres.low, TINY), end, bins)


def bins_of(binning: Binning, box: Box) -> Lanes:
    """A box's bin on each axis."""
    return int((box.low + box.high - binning.low) * binning.scale)  # type: ignore[call-overload]


def find_split(job: SplitJob, binning: Binning) -> tuple[int, int]:
    """The split of least SAH cost: its axis, and the first bin on its right. That is 0 if the centroids coincide."""
    bins, right_costs, used, size = local(Box, ALL_BINS), local(float, BINS), binning.bins, binning.end - binning.begin
    for index in range(3 * used):
        bins[index] = empty_box()
    for index in range(binning.begin, binning.end):
        box = copy(job.boxes[index])
        places = bins_of(binning, box)
        for axis in range(3):
            chosen = bins[axis * used + lane(places, axis)]
            enclose(chosen, box.low, box.high)
            chosen.item += 1
    unit = job.leaf_width if size <= FEW_LEAVES * job.leaf_width else 1
    best_cost, best_axis, best_bin = FAR, 0, 0
    for axis in range(3):
        swept = empty_box()
        for offset in range(used - 1):
            right_costs[used - 1 - offset] = sweep(swept, bins[axis * used + used - 1 - offset], unit)
        swept = empty_box()
        for index in range(1, used):
            cost = sweep(swept, bins[axis * used + index - 1], unit) + right_costs[index]
            if cost < best_cost and 0 < swept.item < size:
                best_cost, best_axis, best_bin = cost, axis, index
    return best_axis, best_bin


def sweep(swept: Box, added: Box, unit: int) -> float:
    """Adds a bin to one side of a split, and returns that side's SAH cost, with boxes counted in groups of `unit`."""
    enclose(swept, added.low, added.high)
    swept.item += added.item
    return half_area(swept) * (swept.item if unit == 1 else (swept.item + unit - 1) // unit)


def partition(boxes: Buffer[Box], binning: Binning, axis: int, first_bin: int) -> int:
    """Moves the boxes of earlier bins to the front, and returns where the others start."""
    middle = binning.begin
    for index in range(binning.begin, binning.end):
        box = copy(boxes[index])
        boxes[index] = boxes[middle]
        boxes[middle] = box
        middle += int(lane(bins_of(binning, box), axis) < first_bin)
    return middle


def split(job: SplitJob, binning: Binning, depth: int) -> int:
    """Partitions the boxes, and returns where the right child starts. Near the depth limit it splits by count."""
    size, middle = binning.end - binning.begin, binning.begin
    if 2 < size <= 1 << min(MAX_DEPTH - 1 - depth, 30):
        axis, first_bin = find_split(job, binning)
        middle = partition(job.boxes, binning, axis, first_bin)
    return middle if binning.begin < middle < binning.end else binning.begin + size // 2


def split_subtrees(job: SplitJob, work: Work) -> None:
    """Splits each large subtree once, leaving its children to the next launch, and builds each small one whole."""
    stack = local(BuildTask, STACK_SIZE)
    for item in work:
        stack[0], count = job.tasks[item], 1
        while count > 0:
            count -= 1
            task = copy(stack[count])
            subtree = job.subtrees[task.subtree]
            binning, size = make_binning(job.boxes, subtree.begin, subtree.end), subtree.end - subtree.begin
            subtree.area = half_area(binning.bounds)
            if size <= (1 if task.balanced_size >= LARGE_LEAF_RATIO * job.leaf_width else job.leaf_width):
                continue
            middle, subtree.left = split(job, binning, task.depth), atomic_add(job.counters, NEXT_SUBTREE, 2)
            job.subtrees[subtree.left], job.subtrees[subtree.left + 1] = (
                BinaryNode(subtree.begin, middle),
                BinaryNode(middle, subtree.end),
            )
            for side in range(2):
                child = BuildTask(subtree.left + side, task.depth + 1, task.balanced_size >> 1)
                if size > MAX_SERIAL_SIZE:
                    job.next_tasks[atomic_add(job.counters, NEXT_TASK, 1)] = child
                else:
                    stack[count], count = child, count + 1
