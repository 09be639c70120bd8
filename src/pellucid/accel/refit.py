"""Fills a BVH's leaves with triangles, and bounds its nodes. Running these kernels again refits it."""

from pellucid.accel.binned_sah import Box, empty_box, enclose
from pellucid.accel.collapse import NO_CHILD
from pellucid.dsl.intrinsics import advance, float_from, lane, maximum
from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work
from pellucid.kernel.geometry.bvh import BOX_PADDING, FACE_ROW, KIND_BITS, LEAF_ROWS, Face
from pellucid.kernel.math.functions import max_component
from pellucid.kernel.math.octahedral import packed_normal


class TriangleJob(Record):
    positions: Table[Vec3]
    normals: Table[Vec3]
    indices: Table[int]
    parts: Table[int]
    boxes: Buffer[Box]
    faces: Buffer[Face]
    order: Table[int]
    leaves: Buffer[float]
    leaf_width: int


class NodeJob(Record):
    links: Table[int]
    boxes: Table[Box]  # Of each leaf, or of each instance.
    nodes: Buffer[float]
    node_boxes: Buffer[Box]
    count: int
    width: int


def corners(job: TriangleJob, face: int) -> tuple[int, int, int]:
    return job.indices[3 * face], job.indices[3 * face + 1], job.indices[3 * face + 2]


def fill_leaves(job: TriangleJob, work: Work) -> None:
    """Writes each leaf's triangles, their shading data, and its box. Spare columns hold degenerate triangles."""
    size = job.leaf_width
    for leaf in work:
        box = empty_box()
        for column in range(size):
            rows = advance(job.leaves, leaf * size * LEAF_ROWS + column)
            face = job.order[leaf * size + column]
            for row in range(LEAF_ROWS):
                rows[row * size] = 0.0
            if face >= 0:
                for corner in range(3):
                    position = job.positions[job.indices[3 * face + corner]]
                    enclose(box, position, position)
                    for axis in range(3):
                        rows[(3 * corner + axis) * size] = lane(position, axis)
                rows[FACE_ROW * size] = float_from(face)
                i, j, k = corners(job, face)
                at_a, at_b, at_c = job.normals[i], job.normals[j], job.normals[k]
                job.faces[leaf * size + column] = Face(
                    packed_normal(at_a), packed_normal(at_b), packed_normal(at_c), job.parts[face]
                )
        job.boxes[leaf] = box


def child_box(job: NodeJob, link: int) -> Box:
    if link >= 0:
        return Box(job.node_boxes[link].low, 0, job.node_boxes[link].high)
    if link == NO_CHILD:
        return empty_box()
    low, high = job.boxes[~link >> KIND_BITS].low, job.boxes[~link >> KIND_BITS].high
    padding = max_component(maximum(abs(low), abs(high))) * BOX_PADDING
    return Box(low - padding, 0, high + padding)


def bound_nodes(job: NodeJob, work: Work) -> None:
    """Bounds the nodes bottom up, on one thread. A node's children come after it in the table."""
    for _ in work:
        for done in range(job.count):
            node, whole = job.count - 1 - done, empty_box()
            for column in range(job.width):
                box = child_box(job, job.links[node * job.width + column])
                enclose(whole, box.low, box.high)
            job.node_boxes[node] = whole
