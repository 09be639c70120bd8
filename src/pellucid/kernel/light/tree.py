"""Picks a light by descending a light tree (Conty Estevez and Kulla 2018)."""

from pellucid.dsl.intrinsics import bits_of
from pellucid.dsl.language import Vec3, u32
from pellucid.kernel.light.records import SHARP, SHARP_SET, SOFT_SET, Light, LightNode, Lights, LightSet
from pellucid.kernel.math.functions import dot
from pellucid.kernel.math.sampler import choose, hash32, unit_float

FEW_BITS_LEFT = 1e-3  # Below this pmf the remapped sample has too little precision left, so it is hashed anew.


def importance(node: LightNode, point: Vec3) -> float:
    offset = node.centre - point
    return node.illuminance + node.intensity / max(dot(offset, offset), node.radius_squared, 1e-18)


def left_probability(lights: LightSet, node: int, point: Vec3) -> float:
    left = importance(lights.nodes[2 * node], point)
    right = importance(lights.nodes[2 * node + 1], point)
    return 1.0 if right == 0.0 else left / (left + right)


def pick_light(lights: LightSet, point: Vec3, u: float) -> tuple[int, float, float]:
    """A light, or -1; its pmf at the point; and `u`, remapped to [0, 1)."""
    node, pmf, given = 1, 1.0, u
    while node < lights.leaves:
        share = left_probability(lights, node, point)
        left, u = choose(u, share)
        node, pmf = 2 * node + int(not left), pmf * (share if left else 1.0 - share)
    return lights.nodes[node].light, pmf, unit_float(hash32(u32(bits_of(given)))) if pmf < FEW_BITS_LEFT else u


def pick_pmf(all_lights: Lights, light: Light, point: Vec3) -> float:
    """The probability that a hit at the point samples this light."""
    lights = all_lights.sets[SHARP_SET if light.flags & SHARP != 0 else SOFT_SET]
    node, pmf = light.leaf, float(light.leaf > 0)
    while node > 1 and lights.picks == 1:
        share = left_probability(lights, node >> 1, point)
        node, pmf = node >> 1, pmf * (share if node & 1 == 0 else 1.0 - share)
    return pmf
