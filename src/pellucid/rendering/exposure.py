"""Chooses a scene's exposure from its lights, and corrects that for the light in one view."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pellucid.rendering.packing.materials import features_of
from pellucid.scene.environment import Environment
from pellucid.scene.lights import PointLight, SpotLight, SunLight
from pellucid.scene.object import Object
from pellucid.scene.scene import Scene
from pellucid.scene.staging.stage import is_stage
from pellucid.scene.staging.subject import hull_points

# A level is the radiance of a white surface that faces the light. Between these, a scene is left as it is.
DARKEST_LEVEL, BRIGHTEST_LEVEL = 0.03, 1.5
METER_POINTS = 256
METER_QUANTILE = 0.75  # Expose for the well-lit parts, but not for those that touch a lamp.
INWARD_SHARES = (0.3, 0.1)
METERED_EMITTERS = 256


# The same for what a view shows. Darker views are brought up to the first, unless that takes their bright parts over
# the second. Brighter views are brought down to the second.
KEY_LEVEL, HIGHLIGHT_LEVEL = 0.5, 1.3
# The share of the picture that must not be clipped. Patches of daylight may be, but what a lamp picks out may not.
UNCLIPPED_BY_DAY, UNCLIPPED = 0.7, 0.93
DAYLIGHT = 0.25  # The level that suns and the environment must give by themselves.
UNLIT = 1 / 300  # Of the brightest level. Darker parts, such as all round a spot's beam, stay dark whatever is done.
LEAST_METERED = 0.05  # The share of the picture that must show lit diffuse surfaces.
LARGEST_GAIN = 64.0


class Lighting(NamedTuple):
    """What a scene's lights say about its exposure.

    Attributes:
        exposure: The multiplier for display, before any view is metered.
        open_level: The radiance of the environment, if that is uniform and the only light. Otherwise 1.
    """

    exposure: float
    open_level: float
    is_daylit: bool


def lighting_of(scene: Scene, environment: Environment) -> Lighting:
    exposure = default_exposure(scene, environment)
    is_only = environment.pixels.size == 3 and not scene.lights and not any(map(_glows, scene.objects))
    sunlight = sum(x.intensity * max(x.color) / np.pi for x in scene.lights if isinstance(x, SunLight))
    is_daylit = (sunlight + _environment_level(environment)) * exposure >= DAYLIGHT
    return Lighting(exposure, float(environment.pixels.mean()) if is_only else 1.0, is_daylit or is_only)


def view_gain(lighting: Lighting, levels: NDArray[np.float64], weights: NDArray[np.float64]) -> float:
    """Incident metering: a factor on the exposure, from the levels of a view's parts and their areas.

    It goes by the light and not by the picture, so dark things stay dark.
    """
    lit = (levels > UNLIT * levels.max(initial=0)) & (weights > 0)
    levels, weights = levels[lit] * lighting.exposure, weights[lit]
    if weights.sum() < LEAST_METERED:
        return 1.0
    key = math.exp(np.average(np.log(levels), weights=weights))
    highlight = float(
        np.quantile(
            levels, UNCLIPPED_BY_DAY if lighting.is_daylit else UNCLIPPED, weights=weights, method="inverted_cdf"
        )
    )
    # Whoever asks for one radiance means that shade, so only what keeps its light out is made up for.
    lowest, highest = KEY_LEVEL * min(lighting.open_level, 1), HIGHLIGHT_LEVEL * max(lighting.open_level, 1)
    most = highest / highlight
    return most if most < 1 else min(max(lowest / key, 1), most, LARGEST_GAIN)


def default_exposure(scene: Scene, environment: Environment) -> float:
    """The multiplier for display: 1, unless the scene's light would then give a white or a black picture."""
    scene = Scene([each for each in scene.objects if not is_stage(each)], scene.lights)
    lit = [each for each in scene.objects if not _glows(each) and any(map(features_of, each.materials))]
    points = hull_points(Scene(lit or scene.objects))
    points = points[:, :: math.ceil(points.shape[1] / METER_POINTS)].T
    level = _metered(scene, environment, points)
    if level >= DARKEST_LEVEL or not lit:  # Glass and mirrors show the lights themselves, which need no brightening.
        return min(BRIGHTEST_LEVEL / level, 1.0)
    # A wide floor has no points but its far corners, so look towards the middle before calling the scene dark.
    middle = points.mean(axis=0)
    level = max(level, *(_metered(scene, environment, middle + (points - middle) * share) for share in INWARD_SHARES))
    return 1 / level if level < DARKEST_LEVEL else 1.0


def _metered(scene: Scene, environment: Environment, points: NDArray[np.float64]) -> float:
    levels = np.full(len(points), _environment_level(environment))
    for added in _levels(scene, points):
        levels += added
    lit = levels[levels > 0]
    return float(np.quantile(lit, METER_QUANTILE)) if len(lit) else 1.0


def _environment_level(environment: Environment) -> float:
    rows = environment.pixels.mean(axis=1, dtype=np.float64).mean(axis=1)
    level = float(np.average(rows, weights=np.sin((np.arange(len(rows)) + 0.5) * np.pi / len(rows))))
    # Whoever asks for one radiance means that shade, so it never moves the exposure by itself.
    return min(max(level, DARKEST_LEVEL), 1.0) if level and environment.pixels.size == 3 else level


def _levels(scene: Scene, points: NDArray[np.float64]) -> Iterator[NDArray[np.float64] | float]:
    """The level that each light and emitter gives at the points, with no shadows."""
    nearest = 1e-3 * np.ptp(points, axis=0).max() or 1.0
    for light in scene.lights:
        level = light.intensity * max(light.color) / np.pi
        if isinstance(light, SunLight):
            yield level
        elif isinstance(light, PointLight):
            offsets = points - light.position
            distances = np.maximum(np.linalg.norm(offsets, axis=1), max(light.radius, nearest))
            reached = distances < (light.range or np.inf)
            if isinstance(light, SpotLight):
                in_cone = offsets @ light.direction >= distances * np.cos(np.radians(light.outer_angle))
                reached &= in_cone | ~in_cone.any()  # A narrow beam may fall between the points.
            yield reached * level / distances**2
    emitters = list(filter(_glows, scene.objects))
    step = math.ceil(len(emitters) / METERED_EMITTERS) or 1
    for emitter in emitters[::step]:
        yield step * _emitter_level(emitter, points)


def _glows(placed: Object) -> bool:
    return any(any(material.emission) for material in placed.materials)


def _emitter_level(emitter: Object, points: NDArray[np.float64]) -> NDArray[np.float64] | float:
    """As if its glowing triangles were one ball of the same area and power."""
    mesh, radiances = emitter.mesh, []
    for material in emitter.materials:
        texture = material.emission_texture
        shade = 1.0 if texture is None else ((texture.pixels[::4, ::4, :3] / 255) ** 2.2).mean(axis=(0, 1))
        radiances.append(np.multiply(material.emission, shade).max())
    radiance = np.take(radiances, np.zeros(len(mesh.triangles), int) if mesh.slots is None else mesh.slots)
    corners = (mesh.positions @ emitter.transform[:3, :3].T + emitter.transform[:3, 3])[mesh.triangles[radiance > 0]]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1) / 2
    if not areas.any():
        return 0.0
    squared_distances = ((points - np.average(corners.mean(axis=1), axis=0, weights=areas)) ** 2).sum(axis=1)
    return areas @ radiance[radiance > 0] / np.maximum(4 * np.pi * squared_distances, areas.sum())
