"""What ties a model's animations to the objects, lights and cameras of a scene."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.errors import SceneError
from pellucid.scene.animation.deformation import Deformation
from pellucid.scene.animation.hierarchy import Hierarchy
from pellucid.scene.animation.keyframes import Animation, Track, merged
from pellucid.scene.camera import Camera
from pellucid.scene.lights import Light
from pellucid.scene.mesh import Mesh
from pellucid.scene.object import Object
from pellucid.scene.transforms import Floats, compose, moved


@dataclass(eq=False)
class Attachment:
    """An object, light or camera that is parented to a node.

    Attributes:
        item: What stands for it in the scene now.
        local: A light or a camera in the node's space. For an object, its transform there if it has one.
    """

    node: int
    item: Any
    local: Any = None


@dataclass(eq=False)
class Deformer:
    """The objects of a node that is skinned or morphed. The mesh that they have when first posed is the rest shape.

    Attributes:
        triangles: Those of the mesh whose vertices `deformation` is for.
    """

    objects: list[Object]
    deformation: Deformation
    triangles: NDArray[np.int32]
    rest: Mesh | None = None
    state: bytes | None = None

    def follow_split_vertices(self) -> None:
        """Follows the objects' mesh, if its vertices were split to give it the tangents that a material needs."""
        mesh = self.objects[0].mesh
        if not np.array_equal(mesh.triangles, self.triangles):
            sources = np.zeros(len(mesh.positions), np.intp)
            sources[mesh.triangles] = self.triangles
            self.deformation, self.triangles = self.deformation.for_vertices(sources), mesh.triangles

    def pose(self, world: Floats, weights: Mapping[int, NDArray[np.floating]]) -> None:
        """Gives the objects a new mesh, unless the joints and weights are as they were."""
        deformation = self.deformation
        matrices = deformation.skin.matrices(world) if deformation.skin else None
        own_weights = weights.get(deformation.node, deformation.weights)
        state = own_weights.tobytes() + (b"" if matrices is None else matrices.tobytes())
        if state != self.state:
            self.rest, self.state = self.rest or self.objects[0].mesh, None
            mesh = deformation.apply(self.rest, own_weights, matrices)
            for each in self.objects:
                each.mesh = mesh
            self.state = state


@dataclass(eq=False, repr=False)
class Rig:
    """One model's nodes and animations, and the parts of a scene that follow them.

    Attributes:
        playing: The animations that `pose` applies.
        placement: From the model to the scene.
        world: Each node's transform to the model in the last pose.
    """

    hierarchy: Hierarchy
    animations: tuple[Animation, ...]
    playing: tuple[Animation, ...]
    world: Floats
    attachments: list[Attachment] = field(default_factory=list)
    deformers: list[Deformer] = field(default_factory=list)
    placement: Floats = field(default_factory=lambda: np.eye(4))
    _merged: tuple[tuple[Animation, ...], tuple[Track, ...]] = ((), ())

    @cached_property
    def moving(self) -> NDArray[np.bool_]:
        """A mask of the nodes that any animation can move."""
        return self.hierarchy.with_descendants(self._animated)

    @cached_property
    def _animated(self) -> list[int]:
        return sorted({node for each in self.animations for node, part in each.targets if part != "weights"})

    @property
    def objects(self) -> list[Object]:
        """The objects that it moves or deforms."""
        moved_objects = [attachment.item for attachment in self.attachments if isinstance(attachment.item, Object)]
        return moved_objects + [each for deformer in self.deformers for each in deformer.objects]

    def pose(self, time: float | None, lights: list[Light], cameras: list[Camera]) -> None:
        """Moves what has changed since the last pose. A time of None is the rest pose."""
        world, weights = self._sample(time)
        changed = (world != self.world).any(axis=(1, 2)).tolist()
        self.world = np.where(world == self.world, world, np.nan)  # If this pose is cut short, the next redoes it.
        placed = self.placement @ world
        for attachment in self.attachments:
            if not changed[attachment.node]:
                continue
            matrix = placed[attachment.node]
            if isinstance(attachment.item, Object):
                attachment.item.transform = matrix if attachment.local is None else matrix @ attachment.local
            else:
                _move_in_list(attachment, matrix, cameras if isinstance(attachment.item, Camera) else lights)
        for deformer in self.deformers:
            deformer.pose(world, weights)
        self.world = world

    def copied(self, transform: Floats, copies: Mapping[int, Any]) -> "Rig":
        """A rig for copies of what it moves, placed by `transform`. `copies` has each under its original's `id`."""
        attachments = [
            replace(each, item=copies[id(each.item)]) for each in self.attachments if id(each.item) in copies
        ]
        deformers = [
            replace(deformer, objects=objects)
            for deformer in self.deformers
            if (objects := [copies[id(each)] for each in deformer.objects if id(each) in copies])
        ]
        return replace(self, attachments=attachments, deformers=deformers, placement=transform @ self.placement)

    def _playing_tracks(self) -> tuple[Track, ...]:
        if self._merged[0] is not self.playing:
            self._merged = self.playing, merged([track for each in self.playing for track in each.tracks])
        return self._merged[1]

    def _sample(self, time: float | None) -> tuple[Floats, dict[int, NDArray[np.floating]]]:
        hierarchy, animated = self.hierarchy, np.array(self._animated, np.intp)
        parts = {name: values[animated] for name, values in hierarchy.parts.items()}
        weights: dict[int, NDArray[np.floating]] = {}
        local, sampled = hierarchy.local.copy(), np.zeros(len(animated), bool)
        for track in () if time is None else self._playing_tracks():
            values = track.sample(time or 0.0)
            if track.part == "weights":
                weights |= zip(track.nodes, values, strict=True)
            else:
                rows = animated.searchsorted(track.nodes)
                parts[track.part][rows], sampled[rows] = values, True
        local[animated[sampled]] = compose(**parts)[sampled]
        return hierarchy.world(local), weights


def compatible(animations: tuple[Animation, ...]) -> tuple[Animation, ...]:
    """Those that share no target with an earlier one: all of a machine's parts, but one of a character's gaits."""
    chosen: list[Animation] = []
    taken: set[tuple[int, str]] = set()
    for animation in animations:
        if taken.isdisjoint(animation.targets):
            chosen.append(animation)
            taken |= animation.targets
    return tuple(chosen)


def _move_in_list(attachment: Attachment, matrix: Floats, entries: list[Any]) -> None:
    """Lights and cameras never change, so the entry is replaced. One that the user has replaced is left alone."""
    for index, entry in enumerate(entries):
        if entry is attachment.item:
            with suppress(SceneError):  # A camera whose node is scaled to nothing stays where it was.
                entries[index] = attachment.item = moved(attachment.local, matrix)
            return
