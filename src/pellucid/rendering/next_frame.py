"""What the `motion` pass is measured against."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pellucid.backends.device import Device, Memory
from pellucid.errors import SceneError
from pellucid.kernel.integrator.passes import Move
from pellucid.rendering.packing.geometry import Geometry
from pellucid.rendering.packing.matrices import affines
from pellucid.rendering.packing.view import Cameras
from pellucid.scene.camera import Camera
from pellucid.scene.checks import frozen_transforms
from pellucid.scene.mesh import Mesh
from pellucid.scene.object import Object
from pellucid.scene.transforms import Floats


@dataclass(frozen=True, kw_only=True)
class NextFrame:
    """How things will stand in the next frame. Whatever it leaves out follows its animation, or stays still.

    Attributes:
        camera: For `render_views`, as many cameras or transforms as there are views.
        transforms: The next 4×4 transform of each object that moves.
        meshes: The next mesh of each object that deforms. It has the same vertices, in other places.
    """

    camera: Camera | Cameras | None = None
    transforms: Mapping[Object, ArrayLike] = field(default_factory=dict)
    meshes: Mapping[Object, Mesh] = field(default_factory=dict)

    @classmethod
    def of(cls, objects: Sequence[Object], camera: Camera | Cameras | None = None) -> "NextFrame":
        """A record of these objects as they are now."""
        return cls(camera=camera, transforms={x: x.transform for x in objects}, meshes={x: x.mesh for x in objects})

    def over(self, other: "NextFrame") -> "NextFrame":
        """This, with `other` for what it leaves out."""
        return NextFrame(
            camera=other.camera if self.camera is None else self.camera,
            transforms={**other.transforms, **self.transforms},
            meshes={**other.meshes, **self.meshes},
        )


def for_copies(next_frame: NextFrame, copies: Mapping[Object, Object]) -> NextFrame:
    """The same next frame, for a snapshot's copies of the objects."""
    transforms = {copies.get(each, each): value for each, value in list(next_frame.transforms.items())}
    meshes = {copies.get(each, each): value for each, value in list(next_frame.meshes.items())}
    return NextFrame(camera=next_frame.camera, transforms=transforms, meshes=meshes)


def pack_inverses(objects: Sequence[Object], origin: Floats) -> NDArray[Any]:
    """A table of `Affine` from the kernel's space to that of each object's mesh."""
    transforms = np.array([each.transform[:3] for each in objects]).reshape(-1, 3, 4)
    inverses = np.linalg.pinv(transforms[..., :3])  # An object may be scaled flat.
    return affines(np.concatenate([inverses, inverses @ (origin - transforms[..., 3])[..., None]], axis=2))


def pack_moves(device: Device, geometry: Geometry, objects: Sequence[Object], next_frame: NextFrame) -> list[Memory]:
    """A table of `Move` for the objects, and then the memory that it points to."""
    moves, held = np.zeros(len(objects), Move.dtype), []
    places = {each: place for place, each in enumerate(objects)}
    rigid: dict[int, tuple[Floats, Floats]] = {}
    for each in {**next_frame.transforms, **next_frame.meshes}:
        if each not in places:
            raise SceneError(f"the next frame has {each!r}, which is not an object of the scene")
        given, mesh = next_frame.transforms.get(each, each.transform), next_frame.meshes.get(each, each.mesh)
        what = f"object {each.name!r}: next"
        transform = given if given is each.transform else frozen_transforms(f"{what} transform", given)
        if mesh is not each.mesh:
            if not isinstance(mesh, Mesh) or mesh.positions.shape != each.mesh.positions.shape:
                raise SceneError(f"{what} mesh must be a Mesh of {len(each.mesh.positions)} vertices, not {mesh!r}")
            held.append(device.upload((_placed(mesh, transform) - _placed(each.mesh, each.transform)).astype("f4")))
            move = moves[places[each]]
            move["shifts"], move["first_vertex"], move["deforms"] = held[-1].address, _first_vertex(geometry, each), 1
        elif transform is not each.transform:
            rigid[places[each]] = each.transform, transform
    if rigid:
        now, later = np.array(list(rigid.values()))[:, :, :3].transpose(1, 0, 2, 3)
        change = later - now
        linear = change[..., :3] @ np.linalg.pinv(now[..., :3])
        offset = change[..., 3:] + linear @ (geometry.origin - now[..., 3])[..., None]
        moves["rigid"][list(rigid)] = affines(np.concatenate([linear, offset], axis=2))
    return [device.upload(moves), *held]


def _placed(mesh: Mesh, transform: Any) -> Floats:
    return mesh.positions @ transform[:3, :3].T + transform[:3, 3]


def _first_vertex(geometry: Geometry, placed: Object) -> int:
    (group, member), _ = geometry.blas_and_instance(geometry.objects.index(placed))
    return sum(len(each.mesh.positions) for each in group.members[:member])
