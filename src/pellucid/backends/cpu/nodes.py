"""The CPU's wide BVH nodes, and the slab test of a ray against all their children at once (Wald et al. 2008).

A node is a structure of arrays: `NODE_ROWS` rows of `node_width()` numbers, with a column for each child. The rows
are the low and the high bound on x, on y and on z, and then the link to the child.
"""

from pellucid.dsl.intrinsics import advance, bits_of, float_from, fma, load_lanes, maximum, minimum
from pellucid.dsl.language import Lanes, Table
from pellucid.kernel.geometry.bvh import node_width
from pellucid.kernel.geometry.traversal import TraversalState

NODE_ROWS = 8  # The last is unused. It makes a node's size a power of two.
LINK_ROW = 6


def intersect_slabs(nodes: Table[float], near_row: int, inverse: float, near: float, far: float) -> tuple[Lanes, Lanes]:
    """The ray's t at both planes on one axis, as bits. Compared as integers, those keep their order and are quicker."""
    near_bounds, far_bounds = load_lanes(nodes, near_row), load_lanes(nodes, near_row ^ node_width())
    return bits_of(fma(near_bounds, inverse, near)), bits_of(fma(far_bounds, inverse, far))


def intersect_children(state: TraversalState) -> tuple[Lanes, Lanes, Lanes]:
    """For each child of the current node: the t at which the ray enters its box, whether it hits it, and its link."""
    nodes, ray, start = state.nodes, state.ray, state.link * (NODE_ROWS * node_width())
    near_x, far_x = intersect_slabs(nodes, start | ray.near_x, ray.inverse.x, ray.near_shift.x, ray.far_shift.x)
    near_y, far_y = intersect_slabs(nodes, start | ray.near_y, ray.inverse.y, ray.near_shift.y, ray.far_shift.y)
    near_z, far_z = intersect_slabs(nodes, start | ray.near_z, ray.inverse.z, ray.near_shift.z, ray.far_shift.z)
    near = maximum(maximum(maximum(near_x, near_y), near_z), 0)
    far = minimum(minimum(minimum(far_x, far_y), far_z), bits_of(state.t_max))
    return float_from(near), near <= far, bits_of(load_lanes(advance(nodes, start), LINK_ROW * node_width()))
