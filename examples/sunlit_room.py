"""The sun shines in through double glazing, past window bars. The exposure follows the light in the room.

python examples/sunlit_room.py [WxH]
"""

import sys

import numpy as np

import pellucid
from pellucid import Camera, Material, SunLight, placement, shapes

scene = pellucid.Scene(lights=[SunLight(direction=(1, -0.62, -0.25), intensity=30, color=(1, 0.93, 0.82), radius=0.27)])
plaster, paint, iron = Material.matte((0.78, 0.76, 0.72)), Material.matte(0.8), Material.matte(0.08)


def add_box(size, centre, material):
    scene.add(shapes.box(*size), material, placement(centre))


add_box((5, 0.1, 5), (0, -0.05, 0), Material(base_color=(0.42, 0.29, 0.18), roughness=0.35))
add_box((5, 0.1, 5), (0, 2.75, 0), plaster)
add_box((0.1, 2.7, 5), (2.45, 1.35, 0), plaster)
for z in -2.45, 2.45:
    add_box((5, 2.7, 0.1), (0, 1.35, z), plaster)

# The wall around the window, its two panes, and its bars.
for height, width, y, z in (0.8, 5, 0.4, 0), (0.4, 5, 2.5, 0), (1.5, 1, 1.55, -2), (1.5, 2, 1.55, 1.5):
    add_box((0.2, height, width), (-2.4, y, z), plaster)
for x in -2.43, -2.41:
    add_box((0.004, 1.5, 2), (x, 1.55, -0.5), Material.glass())
for z in np.linspace(-1.5, 0.5, 5):
    add_box((0.04, 1.5, 0.035), (-2.38, 1.55, z), paint)
for y in 1.3, 1.8:
    add_box((0.04, 0.035, 2), (-2.38, y, -0.5), paint)

add_box((0.9, 0.04, 0.9), (-1, 0.72, -0.9), Material.matte((0.1, 0.22, 0.25)))
for x in -1.4, -0.6:
    for z in -1.3, -0.5:
        add_box((0.04, 0.7, 0.04), (x, 0.35, z), iron)
scene.add(shapes.sphere(0.13), Material.glass(), placement((-1.1, 0.87, -0.9)))
add_box((1, 1.3, 0.01), (-1.1, 1.5, -2.39), Material.mirror())

camera = Camera.look_at((1.6, 1.4, 2.1), (-0.8, 0.9, -1), fov=48)
size = sys.argv[1] if len(sys.argv) > 1 else "640x360"
pellucid.render(scene, camera=camera, env=(0.8, 1.1, 1.7), size=size).save("sunlit_room.jpg")
