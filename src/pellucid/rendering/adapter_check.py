"""The check of an adapter on its first use. As a program, it prints the fault that it finds, or "", as JSON."""

import json
import sys

import numpy as np

from pellucid.errors import DeviceError
from pellucid.rendering.renderer import Renderer, render
from pellucid.scene import shapes
from pellucid.scene.camera import Camera
from pellucid.scene.material import Material
from pellucid.scene.placement import placement
from pellucid.scene.scene import Scene

ALBEDO, IOR = 0.5, 1.5
REFLECTANCE = ((IOR - 1) / (IOR + 1)) ** 2
EXPECTED = ALBEDO, 2 * REFLECTANCE / (1 + REFLECTANCE)  # The second is that of both of a slab's faces.
TOLERANCE = 0.05  # Relative.
TIMED_SIZE, TIMED_SAMPLES, TIMINGS = (640, 360), 4, 3


def find_fault(device: str) -> str:
    try:
        return wrong_answer(device) or slowness(device)
    except DeviceError as error:
        return str(error)


def wrong_answer(device: str) -> str:
    """Under a white sky, looks down on a matte tile, and on a slab of glass over a black one."""
    scene, tile = Scene(), shapes.box(1, 0.01, 1)
    scene.add(tile, Material.matte(ALBEDO), placement((-0.5, 0, 0)))
    scene.add(tile, Material.glass(ior=IOR), placement((0.51, 0, 0)))
    scene.add(tile, Material.emitter(0), placement((0.51, -0.02, 0)))
    camera = Camera.look_at((0, 1, 0), (0, 0, 0), up=(0, 0, -1), ortho_height=0.5)
    color = render(scene, device=device, camera=camera, size=(48, 16), env=1, stage="none", denoise=False).color
    found = np.mean(color[:, :16]), np.mean(color[:, -16:])
    if np.allclose(found, EXPECTED, rtol=TOLERANCE):
        return ""
    return "it rendered a test scene wrongly: {:.3f} and {:.3f}, for {:.3f} and {:.3f}".format(*found, *EXPECTED)


def slowness(device: str) -> str:
    ratio = _seconds(device) / _seconds("cpu")
    return f"it took {ratio:.1f} times as long as the CPU for a test scene" if ratio > 1 else ""


def _seconds(device: str) -> float:
    """For a wall of glass balls."""
    scene, ball = Scene(), shapes.sphere(0.45)
    for x, y in np.ndindex(5, 3):
        scene.add(ball, Material.glass(), placement((x - 2, y - 1, 0)))
    camera = Camera.look_at((0, 0, 3), (0, 0, 0), ortho_height=3)
    settings = {"size": TIMED_SIZE, "samples": TIMED_SAMPLES, "quality": "realtime", "env": 1, "stage": "none"}
    renderer = Renderer(scene, progress=None, device=device, camera=camera, **settings)
    return min(renderer.render().stats.seconds for _ in range(TIMINGS))


if __name__ == "__main__":
    print(json.dumps(find_fault(sys.argv[1])), flush=True)
