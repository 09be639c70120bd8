"""The kernel that builds a binary tree from the top down, by the binned surface area heuristic."""

from pellucid.dsl.intrinsics import atomic_add, copy, lane, local, maximum, minimum
from pellucid.dsl.language import Buffer, Lanes, Record, Table, Vec3, Work, u64
from pellucid.kernel.geometry.bvh import MOST_LEVELS
from pellucid.kernel.math.functions import FAR, TINY, dot

BINS = 64  # On each axis, at most.
ALL_BINS = 3 * BINS
DEEPEST = 2 * MOST_LEVELS  # The narrowest nodes hold two levels of this tree.
MOST_WAITING = DEEPEST + 1
LONGEST_ALONE = 4096  # Boxes. One thread builds all that is under so many.
FEW_PACKS = 3  # A run this short is cut where it fills the fewest packs. In a longer one that would cost more shape.
EARLY = 4  # A leaf is cut further if an even tree would have this many leaves in its place: its triangles are large.
NEXT_FORK, NEXT_RUN = 0, 1  # The counters.


class Box(Record):
    low: Vec3
    item: int  # What it bounds or, in a bin, how many boxes there are.
    high: Vec3


class BinaryNode(Record):
    """A node of the binary tree. Its children come after it in the table."""

    begin: int  # With `end`, its run of boxes.
    end: int
    left: int  # The right child is next to it. 0 if there are none.
    area: float
    # `collapse` fills these in.
    height: int
    shares: u64


class Run(Record):
    """A fork that has yet to be cut."""

    fork: int
    depth: int
    even_size: int  # How many boxes it would have in an even tree.


class Span(Record):
    """A run of boxes with their bounds, and how their doubled centres fall into bins."""

    bounds: Box
    low: Vec3
    begin: int
    scale: Vec3
    end: int
    bins: int


class SplitJob(Record):
    boxes: Buffer[Box]
    forks: Buffer[BinaryNode]
    runs: Table[Run]
    next_runs: Buffer[Run]  # For the next launch.
    counters: Buffer[int]
    pack_size: int


def empty_box() -> Box:
    return Box(Vec3(FAR), 0, Vec3(-FAR))


def enclose(box: Box, low: Vec3, high: Vec3) -> None:
    box.low, box.high = minimum(box.low, low), maximum(box.high, high)


def half_area(box: Box) -> float:
    size = maximum(box.high - box.low, 0.0)
    return dot(size, Vec3(size.y, size.z, size.x))


def measured(boxes: Buffer[Box], begin: int, end: int) -> Span:
    bounds, centres, bins = empty_box(), empty_box(), min(BINS, 2 + (end - begin) // 3)
    for index in range(begin, end):
        box = boxes[index]
        enclose(bounds, box.low, box.high)
        enclose(centres, box.low + box.high, box.low + box.high)
    return Span(bounds, centres.low, begin, (bins - 0.01) / maximum(centres.high - centres.low, TINY), end, bins)


def bins_of(span: Span, box: Box) -> Lanes:
    """A box's bin on each axis."""
    return int((box.low + box.high - span.low) * span.scale)  # type: ignore[call-overload]


def cheapest_cut(job: SplitJob, span: Span) -> tuple[int, int]:
    """The axis, and the first bin of the second lot. That is 0 if the boxes are all alike."""
    bins, right_costs, used, size = local(Box, ALL_BINS), local(float, BINS), span.bins, span.end - span.begin
    for index in range(3 * used):
        bins[index] = empty_box()
    for index in range(span.begin, span.end):
        box = copy(job.boxes[index])
        places = bins_of(span, box)
        for axis in range(3):
            chosen = bins[axis * used + lane(places, axis)]
            enclose(chosen, box.low, box.high)
            chosen.item += 1
    unit = job.pack_size if size <= FEW_PACKS * job.pack_size else 1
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
    """Takes in one more bin, and returns the cost of all that have been swept, if boxes come in groups of `unit`."""
    enclose(swept, added.low, added.high)
    swept.item += added.item
    return half_area(swept) * (swept.item if unit == 1 else (swept.item + unit - 1) // unit)


def partition(boxes: Buffer[Box], span: Span, axis: int, first_bin: int) -> int:
    """Moves the boxes of earlier bins to the front, and returns where the others start."""
    middle = span.begin
    for index in range(span.begin, span.end):
        box = copy(boxes[index])
        boxes[index] = boxes[middle]
        boxes[middle] = box
        middle += int(lane(bins_of(span, box), axis) < first_bin)
    return middle


def cut(job: SplitJob, span: Span, depth: int) -> int:
    """Parts a span's boxes, and returns where the second lot starts. In too deep a tree they are halved."""
    size, middle = span.end - span.begin, span.begin
    if 2 < size <= 1 << min(DEEPEST - 1 - depth, 30):
        axis, first_bin = cheapest_cut(job, span)
        middle = partition(job.boxes, span, axis, first_bin)
    return middle if span.begin < middle < span.end else span.begin + size // 2


def split_runs(job: SplitJob, work: Work) -> None:
    """Cuts each long run once, and each short one down to its leaves."""
    waiting = local(Run, MOST_WAITING)
    for item in work:
        waiting[0], count = job.runs[item], 1
        while count > 0:
            count -= 1
            run = copy(waiting[count])
            fork = job.forks[run.fork]
            span, size = measured(job.boxes, fork.begin, fork.end), fork.end - fork.begin
            fork.area = half_area(span.bounds)
            if size <= (1 if run.even_size >= EARLY * job.pack_size else job.pack_size):
                continue
            middle, fork.left = cut(job, span, run.depth), atomic_add(job.counters, NEXT_FORK, 2)
            job.forks[fork.left], job.forks[fork.left + 1] = (
                BinaryNode(fork.begin, middle),
                BinaryNode(middle, fork.end),
            )
            for side in range(2):
                child = Run(fork.left + side, run.depth + 1, run.even_size >> 1)
                if size > LONGEST_ALONE:
                    job.next_runs[atomic_add(job.counters, NEXT_RUN, 1)] = child
                else:
                    waiting[count], count = child, count + 1
