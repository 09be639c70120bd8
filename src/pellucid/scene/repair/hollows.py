"""Shows the outside of opaque objects that were modelled inside out.

A camera sees through their near side to an interior that no light reaches. Raster viewers cast no shadows there, so
their authors never noticed. Rooms, sky domes and outlines face inwards on purpose, but they hold something.
"""

import warnings
from dataclasses import replace
from functools import cache

import numpy as np

from pellucid.errors import Notice
from pellucid.scene.lights import PointLight
from pellucid.scene.material import Material
from pellucid.scene.mesh import Mesh
from pellucid.scene.repair.shells import Shells, is_watertight
from pellucid.scene.scene import Scene, object_boxes
from pellucid.scene.topology import welded

MAX_HOLLOWS = 1000  # Each is compared with every object.


def show_hollows(scene: Scene) -> None:
    """Makes closed, inward, single-sided objects that hold no object, light or camera double-sided."""
    is_hollow = cache(_is_hollow)
    suspects = [i for i, each in enumerate(scene.objects) if _goes_dark(each.material) and is_hollow(each.mesh)]
    if not suspects:
        return
    boxes = object_boxes(scene.objects)
    points = [each.eye for each in scene.cameras]
    points += [np.array(each.position) for each in scene.lights if isinstance(each, PointLight)]
    centres = np.vstack([boxes.mean(axis=1), *points])
    sizes = np.pad(np.ptp(boxes, axis=1).sum(axis=1), (0, len(points)))
    for index in suspects[:MAX_HOLLOWS]:
        (low, high), hollow = boxes[index], scene.objects[index]
        held = ((low <= centres) & (centres <= high)).all(axis=1) & (sizes <= sizes[index])
        if held.sum() == 1:
            hollow.material = replace(hollow.material, double_sided=True)
            name = hollow.mesh.name or hollow.name
            warnings.warn(f"mesh {name!r}: it is inside out, and is drawn double-sided", Notice, stacklevel=3)


def _goes_dark(material: Material) -> bool:
    lets_light_in = material.transmits or material.alpha_mode != "opaque"
    return not (material.double_sided or material.unlit or any(material.emission) or lets_light_in)


def _is_hollow(mesh: Mesh) -> bool:
    if mesh.slot_count > 1 or mesh.normals is None:
        return False
    # The normal at the rightmost vertex clears nearly every mesh at once.
    vertex = mesh.positions[:, 0].argmax()
    if mesh.normals[vertex] @ (mesh.positions[vertex] - mesh.bounds.mean(axis=0)) >= 0:
        return False
    place, members = welded(mesh.positions)
    triangles = place.take(mesh.triangles)
    triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    if not len(triangles) or not is_watertight(triangles):
        return False
    shells = Shells(mesh.positions[members].astype(np.float64), triangles)
    return shells.count == 1 and shells.volumes()[0] < 0
