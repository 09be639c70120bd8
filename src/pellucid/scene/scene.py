"""A scene: objects, lights and cameras."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pellucid.errors import SceneError
from pellucid.scene.animation.keyframes import Animation
from pellucid.scene.animation.rig import Rig
from pellucid.scene.camera import Camera
from pellucid.scene.checks import frozen_transforms, number
from pellucid.scene.conversion import mesh_from_trimesh
from pellucid.scene.lights import Light
from pellucid.scene.material import Material
from pellucid.scene.mesh import Mesh
from pellucid.scene.names import find_named
from pellucid.scene.object import DEFAULT_MATERIAL, IDENTITY, Object
from pellucid.scene.repair.solids import repair_solids
from pellucid.scene.transforms import Floats, moved


@dataclass(eq=False, repr=False)
class Scene:
    """Everything to be pictured. The three lists are yours to edit.

    Attributes:
        settings: Render settings that the scene brings along, by name. Those given to `render` replace them.
        rigs: One for each model that has animations, skins or morph targets.
        files: Those that `load` read it from: models, buffers, materials and textures.
    """

    objects: list[Object] = field(default_factory=list)
    lights: list[Light] = field(default_factory=list)
    cameras: list[Camera] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    rigs: list[Rig] = field(default_factory=list)
    files: tuple[Path, ...] = ()

    def __repr__(self) -> str:
        return f"<Scene: {len(self.objects)} objects, {len(self.lights)} lights, {len(self.cameras)} cameras>"

    def add(
        self,
        mesh: Mesh | Any,
        material: Material | Sequence[Material] = DEFAULT_MATERIAL,
        transform: ArrayLike = IDENTITY,
        name: str = "",
    ) -> Object:
        """Places a `Mesh` or a `trimesh.Trimesh` in the scene, and returns the new object.

        The object gets a copy of the mesh if that needs tangents, or if its glass needs repair, which gives a `Notice`.
        """
        added = Object(mesh if isinstance(mesh, Mesh) else mesh_from_trimesh(mesh), material, transform, name)
        repair_solids([added])
        self.objects.append(added)
        return added

    def include(self, other: "Scene", transform: ArrayLike = IDENTITY) -> list[Object]:
        """Adds copies of another scene's objects, lights, cameras and animations. Returns the new objects."""
        check_scene(other)
        matrix = frozen_transforms("transform", transform)
        objects = [Object(each.mesh, each.materials, matrix @ each.transform, each.name) for each in other.objects]
        lights = [moved(each, matrix) for each in other.lights]
        cameras = [moved(each, matrix) for each in other.cameras]
        originals = map(id, [*other.objects, *other.lights, *other.cameras])
        copies = dict(zip(originals, [*objects, *lights, *cameras], strict=True))
        self.rigs += [rig.copied(matrix, copies) for rig in other.rigs]
        self.objects += objects
        self.lights += lights
        self.cameras += cameras
        return objects

    @property
    def animations(self) -> list[Animation]:
        """All the animations, playing or not."""
        return [animation for rig in self.rigs for animation in rig.animations]

    @property
    def duration(self) -> float:
        """How many seconds the animations that are playing last. It is 0 for a still scene."""
        return max((animation.duration for rig in self.rigs for animation in rig.playing), default=0.0)

    def play(self, animation: str | int) -> None:
        """Makes one of `animations`, by name or index, the only one that `pose` applies to its model.

        At first, every animation plays that does not move the same things as an earlier one.
        """
        chosen = self.animations[find_named("animation", animation, [each.name for each in self.animations])]
        for rig in self.rigs:
            if chosen in rig.animations:
                rig.playing = (chosen,)

    def pose(self, time: float | None) -> None:
        """Sets what is animated to its state at `time` seconds, or with None to its rest pose.

        Only what has changed is assigned: transforms, meshes over the same `triangles`, lights and cameras.
        """
        for rig in self.rigs:
            rig.pose(None if time is None else number("time", time), self.lights, self.cameras)

    @property
    def bounds(self) -> NDArray[np.float64]:
        """The lowest and the highest corner of a box around all objects, shape (2, 3)."""
        return enclosing(object_boxes(self.objects))


def check_scene(scene: Scene) -> None:
    """Raises `SceneError` unless this is a scene whose lists, which anyone may edit, still hold what they should."""
    if not isinstance(scene, Scene):
        raise SceneError(f"expected a Scene, not {type(scene).__name__}: read a file with pellucid.load")
    for name, kind in ("objects", Object), ("lights", Light), ("cameras", Camera):
        items = getattr(scene, name)
        if not isinstance(items, list | tuple):
            raise SceneError(f"scene.{name} must be a list, not {type(items).__name__}")
        for found in set(map(type, items)):
            if not issubclass(found, kind):
                raise SceneError(f"scene.{name} must hold only {kind.__name__}s, not a {found.__name__}")


def enclosing(boxes: Floats) -> Floats:
    """One box, shape (2, 3), around these."""
    return np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)]) if len(boxes) else np.zeros((2, 3))


def object_boxes(objects: Sequence[Object]) -> Floats:
    """An axis-aligned box around each object, shape (N, 2, 3)."""
    bounds, transforms = (
        np.array([each.mesh.bounds for each in objects]),
        np.array([each.transform for each in objects]),
    )
    return placed_boxes(bounds.reshape(-1, 2, 3), transforms.reshape(-1, 4, 4))


def placed_boxes(boxes: NDArray[np.float64], transforms: NDArray[np.float64]) -> NDArray[np.float64]:
    """Axis-aligned boxes, shape (N, 2, 3), around `boxes` after their `transforms`."""
    linear = transforms[:, :3, :3]
    centres = np.einsum("nij,nj->ni", linear, boxes[:, 0] + boxes[:, 1]) / 2 + transforms[:, :3, 3]
    half_sizes = np.einsum("nij,nj->ni", np.abs(linear), boxes[:, 1] - boxes[:, 0]) / 2
    return np.stack([centres - half_sizes, centres + half_sizes], axis=1)
