"""Packs all the lights of a scene, and sorts them into the sets that kernels sample."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.backends.device import Device
from pellucid.errors import SceneError
from pellucid.kernel.light.records import (
    CAUSTIC,
    LAMP,
    MOST_EXHAUSTIVE,
    SHARP,
    SKY,
    SUN,
    TRIANGLE,
    Light,
    LightNode,
    Lights,
    LightSet,
)
from pellucid.kernel.math.functions import FAR
from pellucid.rendering.packing.environment import PackedEnvironment
from pellucid.rendering.packing.light_tree import light_tree
from pellucid.rendering.packing.parts import Parts
from pellucid.scene import lights as described
from pellucid.scene.transforms import Floats


class PackedLights:
    """The lights on a device.

    A deterministic tree cannot pick among lights, so only the few strongest lamps and suns are sharp there.
    """

    def __init__(
        self,
        device: Device,
        punctual: Sequence[described.Light],
        triangles: tuple[NDArray[Any], NDArray[np.int32]],
        environment_map: PackedEnvironment,
        parts: Parts,
        media: NDArray[Any],
        origin: Floats,
        deterministic: bool,
    ) -> None:
        self._device = device
        bands = [
            Light(kind=SKY, band=i, color=lux, flags=(CAUSTIC | SHARP) * i)
            for i, lux in enumerate(environment_map.illuminances)
            if lux
        ]
        listed = bands + [_punctual(each, origin) for each in punctual if each.intensity * max(each.color) > 0]
        listed.sort(key=lambda light: light.kind == LAMP)
        emitters, of_faces = triangles
        table = np.concatenate([Light.table(listed), emitters], dtype=Light.dtype)
        kind, leaves = table["kind"], _leaves(table)
        # A deterministic tree has unrefracted shadows in place of caustics, and those suit only small lights.
        is_caustic = table["flags"] & (SHARP if deterministic else CAUSTIC) > 0
        radii = np.sqrt(leaves["radius_squared"][is_caustic, None, None])
        self._triangles, self._origin = triangles, origin
        self._boxes = leaves["centre"][is_caustic, None] + radii * [[-1], [1]]
        self._surroundings = _surroundings(parts, media, self._boxes)
        table["enclosed"][is_caustic], table["solid"][is_caustic] = self._surroundings
        for name in "enclosed", "solid":
            table[name] *= (kind == LAMP) | (kind == TRIANGLE)

        is_sharp = _strongest(leaves, (kind == LAMP) | (kind == SUN)) if deterministic else table["flags"] & SHARP > 0
        table["flags"] = CAUSTIC * is_caustic | SHARP * is_sharp
        # A uniform sky gets no light samples, since BSDF sampling is already ideal for it.
        is_soft = ~is_sharp & ~((kind == SKY) & environment_map.is_uniform)
        sharp, table["leaf"][is_sharp] = self._set(leaves[is_sharp])
        soft, table["leaf"][is_soft] = self._set(leaves[is_soft])
        sharp.picks = sharp.leaves if sharp.leaves <= MOST_EXHAUSTIVE else 1
        self._sets = sharp, soft
        self.has_caustic = bool(is_caustic.any())
        self.record = Lights(
            all=device.upload(table),
            sets=device.upload(LightSet.table(self._sets)),
            of_faces=device.upload(of_faces + len(listed)),
            bands=environment_map.band_table,
            spheres=self._set(leaves[(kind == LAMP) & (table["radius"] > 0)])[0],
            caustic=self._set(leaves[is_caustic])[0],
            distant_count=sum(light.kind != LAMP for light in listed),
        )

    def still_hold(
        self, triangles: tuple[NDArray[Any], NDArray[np.int32]], parts: Parts, media: NDArray[Any], origin: Floats
    ) -> bool:
        """Whether these tables are still valid after the objects have changed."""
        is_same = all(old.tobytes() == new.tobytes() for old, new in zip(self._triangles, triangles, strict=True))
        return (
            is_same
            and origin is self._origin
            and np.array_equal(_surroundings(parts, media, self._boxes), self._surroundings)
        )

    def _set(self, leaves: NDArray[Any]) -> tuple[LightSet, NDArray[np.intp]]:
        if not len(leaves):
            return LightSet(leaves=0, picks=0), np.zeros(0, np.intp)
        nodes, places = light_tree(leaves)
        return LightSet(self._device.upload(nodes), len(nodes) // 2, 1), places


def _punctual(light: described.Light, origin: Floats) -> Light:
    if not isinstance(light, described.SunLight | described.PointLight):
        raise SceneError(f"a scene's lights must be PointLight, SpotLight or SunLight, not {type(light).__name__}")
    packed = Light(color=[each * light.intensity for each in light.color], flags=CAUSTIC | SHARP, cone_offset=1)
    if isinstance(light, described.SunLight):
        opening = 2 * math.sin(math.radians(light.radius) / 2) ** 2
        return packed.changed(kind=SUN, direction=light.direction, opening=opening if opening > 1e-12 else 0)
    packed = packed.changed(kind=LAMP, position=light.position - origin, radius=light.radius, range=light.range or FAR)
    if isinstance(light, described.SpotLight):
        inner, outer = (math.cos(math.radians(angle)) for angle in (light.inner_angle, light.outer_angle))
        scale = 1 / max(inner - outer, 0.001)
        return packed.changed(direction=light.direction, cone_scale=scale, cone_offset=-outer * scale)
    return packed


def _surroundings(parts: Parts, media: NDArray[Any], boxes: Floats) -> tuple[NDArray[np.bool_], NDArray[np.int32]]:
    """For each light's box, whether a solid may reach into it, and the smallest solid with flat faces that holds it."""
    enclosed, solids, centres = parts.may_enclose(boxes), np.zeros(len(boxes), np.int32), boxes.mean(axis=1)
    flat = np.flatnonzero(media["end_face"] > media["first_face"]) if enclosed.any() else np.zeros(0, int)
    for solid in flat[np.argsort(-(media["high"] - media["low"])[flat].prod(axis=1))]:
        solids[((media["low"][solid] < centres) & (centres < media["high"][solid])).all(axis=1)] = solid
    return enclosed, solids


def _leaves(table: NDArray[Any]) -> NDArray[Any]:
    """Each light as a `LightNode`."""
    is_near = np.isin(table["kind"], (LAMP, TRIANGLE))
    edges = np.stack([table["edge_b"], table["edge_c"]], axis=1)
    leaves = np.zeros(len(table), LightNode.dtype)
    leaves["centre"], leaves["light"] = table["position"] + edges.sum(axis=1) / 3, np.arange(len(table))
    leaves["radius_squared"] = table["radius"] ** 2 + (edges**2).sum(axis=(1, 2)) / 2
    strength = table["color"].mean(axis=1)
    leaves["intensity"], leaves["illuminance"] = strength * is_near, strength * ~is_near
    if is_near.any():
        leaves["centre"][~is_near] = leaves["centre"][is_near][0]  # Where they stretch no bounds.
    return leaves


def _strongest(leaves: NDArray[Any], eligible: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A mask of the MOST_EXHAUSTIVE eligible lights that give the most illuminance at the floating origin."""
    strength = leaves["illuminance"] + leaves["intensity"] / ((leaves["centre"] ** 2).sum(axis=1) + 1e-12)
    chosen = np.zeros(len(leaves), bool)
    chosen[np.argsort(-strength * eligible)[:MOST_EXHAUSTIVE]] = True
    return chosen & eligible
