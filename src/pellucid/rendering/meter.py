"""Holds a renderer's exposure still, so that it does not flicker as things move."""

from dataclasses import replace
from functools import lru_cache, partial

from pellucid.kernel.features import LIT
from pellucid.rendering.exposure import lighting_of, view_gain
from pellucid.rendering.scheduling.launcher import Launcher
from pellucid.rendering.scheduling.survey import survey
from pellucid.rendering.shot import Shot
from pellucid.scene.environment import Environment
from pellucid.scene.scene import Scene

REMEMBERED = 8  # Environments.


class Meter:
    """Meters a scene once for each environment, and its first view once for each environment and stage."""

    def __init__(self, scene: Scene) -> None:
        self.of_lights = lru_cache(REMEMBERED)(partial(lighting_of, scene))
        self._gains = lru_cache(REMEMBERED)(lambda environment: dict[str, float]())

    def gain(self, shot: Shot, environment: Environment) -> float:
        """The factor on the shot's exposure for display. It changes no linear result."""
        gains, stage = self._gains(environment), shot.settings.stage
        if not shot.packed.features & LIT:
            return gains.get(stage, 1.0)
        if stage not in gains:
            found = survey(Launcher(replace(shot, views=shot.views[:1]), (0.0, 0.0)))
            gains[stage] = view_gain(shot.lighting, found.levels, found.weights)
        return gains[stage]
