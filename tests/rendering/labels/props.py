"""Plain scenes before a camera at the origin that looks down -Z."""

import numpy as np

import pellucid
from pellucid import Camera, Material, placement, shapes

GLASS, MIRROR, GLOW = Material.glass(), Material.mirror(), Material.emitter((0.2, 0.5, 0.8))
MIDDLE = 4, 4
QUICK = {"size": (9, 9), "quality": "realtime", "env": 0.5, "threads": 1}


def empty(**lens):
    return pellucid.Scene(cameras=[Camera(**lens)])


def wall(scene, depth, material=GLOW, name="wall", size=40.0, turn=0.0):
    """A square that faces the camera, before its `turn` about Y."""
    return scene.add(shapes.plane(size, size), material, placement((0, 0, -depth), (90, turn, 0)), name)


def slab(scene, near, far, material=GLASS, name="slab", size=20.0, turn=0.0):
    place = placement((0, 0, -(near + far) / 2), (0, turn, 0))
    return scene.add(shapes.box(size, size, far - near), material, place, name)


def labels(scene, device, passes="all", **settings):
    return pellucid.render(scene, passes=passes, device=device, **QUICK | settings)


def at_middle(frame):
    """The passes of the ray along the axis, with names for ids."""
    found = {name: values[MIDDLE] for name, values in frame.passes.items()}
    return found | {name: np.array(frame.names)[found[name]].tolist() for name in found if "id" in name}


def projected(camera, size, points):
    """OpenCV's pixel coordinates of points in the world."""
    local = points @ camera.world_to_camera[:3, :3].T + camera.world_to_camera[:3, 3]
    pixels = local @ camera.intrinsics(size).T
    return pixels[..., :2] / pixels[..., 2:]


def pixel_grid(size):
    return np.dstack(np.meshgrid(*map(np.arange, size)))


def glassware():
    """A ball, a pane and a mirror on a glowing floor, in a view that has some sky."""
    scene = pellucid.Scene(cameras=[Camera.look_at((0.3, 1, 3), (0, 0.4, 0))])
    scene.add(shapes.plane(6, 6), GLOW, name="floor")
    scene.add(shapes.sphere(0.4, 24), GLASS, placement((-0.3, 0.45, 0)), "ball")
    scene.add(shapes.box(0.6, 0.8, 0.1), GLASS, placement((0.4, 0.45, 0.5), (0, 30, 0)), "pane")
    scene.add(shapes.plane(2, 1), MIRROR, placement((0, 0.5, -1), (90, 10, 0)), "mirror")
    return scene
