"""Scenes for rendering tests. On the bench, a narrow beam of parallel rays runs down the Z axis from z = 5."""

from dataclasses import replace

import numpy as np

from pellucid import Camera, Material, Mesh, PointLight, Scene, placement, shapes

GLASS, MIRROR, GLOW = Material.glass(), Material.mirror(), Material.emitter(1.0)
RED, GREEN, BLUE = np.eye(3)
TINT = np.array([0.5, 0.25, 0.8])


def bench(backdrop=GLOW, width=0.2, **lens):
    scene = Scene(cameras=[Camera(placement((0, 0, 5)), ortho_height=width, **lens)])
    if backdrop:
        add_sheet(scene, -5, backdrop)
    return scene


def add_sheet(scene, z, material, size=8.0, turn=0.0, x=0.0):
    """A square that faces the camera, until it is turned about Y."""
    return scene.add(shapes.plane(size, size), material, placement((x, 0, z), (90, turn, 0)))


def add_slab(scene, front, back, material=GLASS, width=2.0, turn=0.0):
    box = shapes.box(width, width, front - back)
    return scene.add(box, material, placement((0, 0, (front + back) / 2), (0, turn, 0)))


def panes(count, material=GLASS):
    """Panes of thickness 0.1 on the bench."""
    scene = bench()
    for index in range(count):
        add_slab(scene, -0.2 * index, -0.2 * index - 0.1, material)
    return scene


def absorbing(color, distance, **changes):
    return Material.glass(attenuation_color=color, attenuation_distance=distance, **changes)


def prism(outline, height=2.0):
    """A solid whose cross-section has these three (x, z) corners, counter-clockwise from above."""
    positions = [(x, y, z) for y in (height / 2, -height / 2) for x, z in outline]
    sides = [face for i, j in ((0, 1), (1, 2), (2, 0)) for face in ((i, i + 3, j + 3), (i, j + 3, j))]
    return Mesh(np.array(positions, float), np.array([(0, 1, 2), (5, 4, 3), *sides]))


def reflection(point, normal):
    """The transform that mirrors space in a plane."""
    normal, matrix = np.divide(normal, np.linalg.norm(normal)), np.eye(4)
    matrix[:3] -= 2 * np.outer(normal, [*normal, -normal @ point])
    return matrix


def in_mirror(scene):
    """Turns the bench's camera aside, so that it has the same view by way of a mirror at z = 3."""
    add_sheet(scene, 3, MIRROR, size=3, turn=135)
    camera = scene.cameras[0]
    scene.cameras[0] = replace(camera, transform=reflection((0, 0, 3), (1, 0, -1)) @ camera.transform)
    return scene


def moved(scene, position=0.0, rotation=0.0, scale=1.0):
    """The same scene and view elsewhere, and at another size. It must have no lamps."""
    result = Scene()
    result.include(scene, placement(position, rotation, scale))
    size = np.abs(scale).max()
    result.cameras = [replace(each, ortho_height=each.ortho_height * size) for each in result.cameras]
    for each in result.objects:
        each.material = replace(each.material, attenuation_distance=each.material.attenuation_distance * size)
    return result


def instanced(renderer, scene, **settings):
    """A renderer in which every object has moved since it was built, and so is an instance."""
    transforms = [each.transform for each in scene.objects]
    for each in scene.objects:
        each.transform = each.transform @ placement(scale=1 + 1e-9)
    built = renderer(scene, **settings)
    for each, transform in zip(scene.objects, transforms, strict=True):
        each.transform = transform
    return built


def ground(albedo, lights=(), view=0.02, height=0.01):
    """A matte plane at y = 0, of which the camera sees a square from just above, with +X to the right."""
    camera = Camera(placement((0, height, 0), (-90, 0, 0)), ortho_height=view)
    scene = Scene(lights=list(lights), cameras=[camera])
    scene.add(shapes.plane(20, 20), Material.matte(albedo))
    return scene


def skylit_room(sun, opening):
    """A cube 2 m wide inside, whose roof has a gap of this width along Z."""
    scene, paint = Scene(lights=[sun]), Material.matte(0.6)
    for axis, side in (0, -1), (0, 1), (2, -1), (2, 1), (1, -1):
        scene.add(shapes.box(*2.2 - 2.1 * np.eye(3)[axis]), paint, placement(1.05 * side * np.eye(3)[axis]))
    width = (2.2 - opening) / 2
    for side in -1, 1:
        scene.add(shapes.box(width, 0.1, 2.2), paint, placement((side * (opening + width) / 2, 1.05, 0)))
    return scene


def still_life(lit):
    """Glass and a mirror among other things, which are `lit` by a lamp or else glow."""
    paint = Material.matte if lit else Material.emitter
    scene = Scene(cameras=[Camera.look_at((0.4, 1.3, 4), (0, 0.4, 0))])
    scene.add(shapes.plane(5, 5), paint((0.6, 0.5, 0.4)), placement((0, -0.01, 0)))
    scene.add(shapes.sphere(0.5, 24), GLASS, placement((-0.5, 0.5, 0.3)))
    scene.add(shapes.box(0.6, 0.9, 0.4), absorbing(TINT, 0.5), placement((0.6, 0.5, 0.2), (0, 25, 0)))
    scene.add(shapes.box(0.4, 0.8, 0.4), paint((0.1, 0.3, 0.8)), placement((0, 0.41, -0.7), (0, 40, 0)))
    scene.add(shapes.plane(3, 2), MIRROR, placement((0, 1, -1.4), (90, 10, 0)))
    if lit:
        scene.lights.append(PointLight(position=(1.5, 3, 1), intensity=8))
    return scene
