"""The two-level BVH, as far as all back ends share it. The format of a node is each back end's own.

- A link refers to a child, as Embree's `NodeRef` does: a node, a leaf or an instance.
- A leaf is a structure of arrays, with a column for each triangle: `LEAF_ROWS` rows of `leaf_width()` numbers, which
  are nine coordinates and then the triangle's index in its mesh.
- A slot is a triangle's index in leaf order: its leaf times the width, plus its column.
- A part is the triangles of one object that have one material, like an Embree geometry.
"""

from pellucid.dsl.intrinsics import advance, bits_of, uses
from pellucid.dsl.language import Record, Table, Vec3, u32
from pellucid.kernel.features import INSTANCES
from pellucid.kernel.math.transform import Affine

LEAF_ROWS = 12  # The last two are unused. They align the leaves for vector loads.
FACE_ROW = 9

# A link of 0 or more is a node. Otherwise its complement holds a leaf or an instance and, in its lowest bit, which.
KIND_BITS, LEAF = 1, 1
FINISHED = -(2**31)

MAX_LEVELS = 20  # Of one tree. The builder holds to it, which bounds the stack.
BOX_PADDING = 2.0**-21  # Relative. It keeps the box test conservative under rounding (Ize 2013).


class Face(Record):
    """What shading needs of the triangle in a slot. It is small because reading it mostly misses the cache."""

    normal_a: u32  # Octahedral, as `kernel.math.octahedral.packed_normal` gives it.
    normal_b: u32
    normal_c: u32
    part: int


class Vertex(Record):
    """What textured materials need of a vertex."""

    u: float
    v: float
    u2: float
    v2: float
    tangent: Vec3
    handedness: float
    color: Vec3
    alpha: float


class Instance(Record):
    """A BLAS with its transform. Static objects are merged into instance 0."""

    to_mesh: Affine
    to_world: Affine
    nodes: Table[float]
    leaves: Table[float]
    faces: Table[Face]
    vertices: Table[Vertex]
    indices: Table[int]  # Three vertices for each face.
    root: int
    first_part: int
    handedness: float  # -1 where the transform mirrors.


class Bvh(Record):
    """Both levels of the tree. `nodes` is the TLAS or, without INSTANCES, the BLAS of the only instance."""

    nodes: Table[float]
    leaves: Table[float]
    instances: Table[Instance]
    blocks: Table[bool]  # For each part, whether it stops all light.
    twin_window: float  # How far behind the nearest hit a second one may still belong to the same interface.


def node_width() -> int:
    """How many children a node has. The back end supplies it."""
    raise NotImplementedError


def leaf_width() -> int:
    """How many triangles a leaf has. The back end supplies it."""
    raise NotImplementedError


def is_placed(instance: int) -> bool:
    """Whether an instance has a transform. Instance 0 is in world space."""
    return uses(INSTANCES) and instance > 0


def is_instance(link: int) -> bool:
    """For a link that is not a node."""
    return uses(INSTANCES) and ~link & LEAF == 0


def slot_start(slot: int) -> int:
    """Where a triangle's first row is in the leaves."""
    return slot // leaf_width() * (leaf_width() * LEAF_ROWS) + slot % leaf_width()


def corners_of(leaves: Table[float], slot: int) -> tuple[Vec3, Vec3, Vec3]:
    """A triangle's vertices, in object space. A back end may bind a version that suits its loads."""
    rows, step = advance(leaves, slot_start(slot)), leaf_width()
    return (
        Vec3(rows[0], rows[step], rows[2 * step]),
        Vec3(rows[3 * step], rows[4 * step], rows[5 * step]),
        Vec3(rows[6 * step], rows[7 * step], rows[8 * step]),
    )


def face_of(instance: Instance, slot: int) -> int:
    """The index of a slot's triangle in `Instance.indices`."""
    return bits_of(advance(instance.leaves, slot_start(slot))[FACE_ROW * leaf_width()])


def part_of(instance: Instance, slot: int) -> int:
    return instance.first_part + instance.faces[slot].part
