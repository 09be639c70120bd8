"""Wine, a gem and a glass ball before two mirrors."""

import numpy as np

from pellucid.demo import props
from pellucid.scene import shapes
from pellucid.scene.camera import Camera
from pellucid.scene.environment import Environment
from pellucid.scene.lights import SpotLight
from pellucid.scene.material import Material
from pellucid.scene.placement import placement
from pellucid.scene.scene import Scene
from pellucid.scene.staging.studio import studio

CRYSTAL = Material.glass(name="crystal", ior=1.52, priority=1)
WINE = Material.glass(name="wine", ior=1.345, attenuation_color=(0.8, 0.03, 0.06), attenuation_distance=0.05)
DIAMOND = Material.preset("diamond")
SILVER = Material.mirror(name="silver", base_color=0.93)
BRASS = Material(name="brass", base_color=(0.9, 0.68, 0.34), metallic=1, roughness=0.35)
STONE = Material.matte((0.66, 0.59, 0.53), name="stone")
PLASTER = Material.matte((0.07, 0.16, 0.18), name="plaster")

LIFT = 1e-4  # Of things above the table, in metres.
BALL_RADIUS = 0.034
ROOM_LIGHT = np.array([0.48, 0.51, 0.57], np.float32)  # Dim and cool, so that the warm lamp's caustics stand out.


def demo_scene() -> Scene:
    """The scene of `pellucid demo`, at its real size, with its own camera, light and settings."""
    lamp = SpotLight(
        name="lamp",
        position=(-0.85, 0.68, 0.2),
        direction=(0.85, -0.61, -0.25),
        intensity=4.4,
        color=(1, 0.94, 0.85),
        radius=0.015,
        inner_angle=8,
        outer_angle=30,
    )
    camera = Camera.look_at((0, 0.27, 0.85), (0, 0.083, -0.02), fov=21.5, name="still life")
    scene = Scene(lights=[lamp], cameras=[camera], settings={"env": Environment(studio().pixels * ROOM_LIGHT)})
    scene.add(shapes.plane(30, 30), STONE, name="table")
    scene.add(shapes.plane(6, 0.6), PLASTER, placement((0, 0.3, -0.34), rotation=(90, 0, 0)), "wall")

    stand = placement((0, LIFT, 0))
    scene.add(props.wine_glass(), CRYSTAL, stand)
    scene.add(props.wine(), WINE, stand)
    ball = shapes.sphere(BALL_RADIUS, props.SEGMENTS)
    scene.add(ball, CRYSTAL, placement((-0.112, BALL_RADIUS + LIFT, 0.03)), "ball")
    on_its_side = placement((0.066, LIFT, 0.135), rotation=(props.PAVILION_ANGLE, -18, 0))
    scene.add(props.brilliant(0.028), DIAMOND, on_its_side)

    for side, name in (-1, "left"), (1, "right"):
        place = placement((side * 0.17, 0, -0.16), rotation=(0, -side * 29, 0))
        scene.add(props.arch(0.21, 0.235, 0.008), BRASS, place, f"{name} frame")
        scene.add(props.arch(0.203, 0.228, 0.001), SILVER, place @ placement((0, 0.0035, 0.0005)), f"{name} mirror")
    return scene
