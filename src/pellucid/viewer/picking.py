"""A picked pixel: its ray tree, and the materials along it that can be edited."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pellucid import Camera, Material, Object, RayTree, Scene, SettingsError
from pellucid.viewer.commands import Edit

GAMMA = 2.2  # Between a colour picker and linear light.
MOST_LINES = 400
# Tracing a pixel first fills the irradiance cache for its whole picture, so a pick traces a small patch instead.
PATCH_RADIUS = 16  # Pixels to each side.
PATCH_MIDDLE, PATCH_SIDE = (PATCH_RADIUS, PATCH_RADIUS), 2 * PATCH_RADIUS + 1


def patch_view(camera: Camera, size: tuple[int, int], pixel: tuple[int, int]) -> dict[str, Any]:
    """The size and the camera, as settings, of the part of a picture that has this pixel at `PATCH_MIDDLE`."""
    scale = PATCH_SIDE / size[1]
    x, y = (np.add(camera.shift, 0.5) * size - np.add(pixel, 0.5)) / PATCH_SIDE
    fov = math.degrees(2 * math.atan(scale * math.tan(math.radians(camera.fov) / 2)))
    camera = replace(camera, fov=fov, ortho_height=camera.ortho_height * scale, shift=(x, y))
    return {"size": (PATCH_SIDE, PATCH_SIDE), "camera": camera}


@dataclass
class Picked:
    """
    Attributes:
        view: The patch that was clicked, as settings. The rays stay where they were when the camera moves on.
        is_stale: Whether the scene has changed since `tree` was traced.
        surfaces: Each object and slot that the rays met, those of heavy rays first.
    """

    pixel: tuple[int, int]
    view: dict[str, Any]
    tree: RayTree | None = None
    is_stale: bool = True
    surfaces: list[tuple[Object, int]] = field(default_factory=list)
    selected: int = 0

    def take(self, tree: RayTree, scene: Scene) -> None:
        """Keeps a new tree. The surfaces listed so far stay, so that an edit does not move the selection."""
        self.tree, self.is_stale = tree, False
        rays = sorted((ray for ray in tree.rays if ray.kind != "shadow"), key=lambda ray: -round(sum(ray.weight), 4))
        hits = (ray.hit for ray in rays if ray.hit and ray.hit.object_index < len(scene.objects))
        met = [(scene.objects[hit.object_index], hit.slot) for hit in hits]
        self.surfaces = list(dict.fromkeys(self.surfaces + met))

    def edit(self, command: Edit) -> None:
        """Changes the selected material wherever its object has it, so that a solid stays one solid."""
        if not self.surfaces:
            raise SettingsError("pick an object first")
        changes: dict[str, Any] = {"ior": command.ior, "roughness": command.roughness}
        if command.tint:
            changes["base_color"] = tuple((each / 255) ** GAMMA for each in bytes.fromhex(command.tint[1:]))
        owner, slot = self.surfaces[self.selected]
        old = owner.materials[slot]
        new = replace(old, **{name: value for name, value in changes.items() if value is not None})
        owner.materials = [new if each is old else each for each in owner.materials]

    def describe(self) -> dict[str, Any] | None:
        """What the page shows of it."""
        if self.tree is None:
            return None
        return {
            "pixel": self.pixel,
            "color": self.tree.color,
            "closing": self.tree.closing,
            "rays": len(self.tree.rays),
            "lines": list(self.tree.outline())[:MOST_LINES],
            "surfaces": [_surface(owner, owner.materials[slot]) for owner, slot in self.surfaces],
            "selected": self.selected,
        }


def _surface(owner: Object, material: Material) -> dict[str, Any]:
    tint = np.rint(255 * np.power(material.base_color, 1 / GAMMA)).astype(np.uint8)
    name = " · ".join(dict.fromkeys(filter(None, [owner.name, material.name]))) or "Unnamed object"
    return {"name": name, "ior": material.ior, "roughness": material.roughness, "tint": f"#{tint.tobytes().hex()}"}
