"""Packs emissive triangles as area lights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.kernel.light.records import CAUSTIC, SHARP, TRIANGLE, Light
from pellucid.kernel.math.functions import TINY
from pellucid.rendering.packing.casters import faces_in_slot
from pellucid.rendering.packing.environment import SUN_RADIANCE, SUN_SOLID_ANGLE
from pellucid.rendering.packing.geometry import Geometry
from pellucid.rendering.packing.materials import srgb_table
from pellucid.rendering.packing.parts import Parts
from pellucid.scene.material import Material
from pellucid.scene.mesh import Mesh
from pellucid.scene.normals import area_vectors
from pellucid.scene.transforms import Floats

# Beyond these, the dimmest emitters light the scene only through the rays that happen to hit them.
MOST_EMITTING_PARTS, MOST_EMITTING_FACES = 20_000, 1_000_000
CAUSTIC_RADIANCE = 4.0  # Times display white. Bouncing rays find dimmer emitters through glass with little noise.
DARK_TEXEL_SHARE = 0.05  # A triangle whose few tested texels are dark may still glow between them.
TESTED_POINTS = np.array([[4, 1, 1], [1, 4, 1], [1, 1, 4], [2, 2, 2]]) / 6


def emitting_triangles(geometry: Geometry, parts: Parts, exposure: float) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """A `Light` for each, with its intensity as its colour, and the light of each face. Marks the parts as lights."""
    radiance = parts.by_part([0 if each.unlit else max(each.emission) for each in parts.materials])
    glowing = np.flatnonzero(radiance)
    lights, of_faces, light_count, face_count = [np.zeros(0, Light.dtype)], [np.zeros(0, np.int32)], 0, 0
    for part in glowing[np.argsort(-radiance[glowing], kind="stable")][:MOST_EMITTING_PARTS]:
        holder, row = parts.holders[part], parts.table[part]
        mesh, transform = geometry.objects[holder].mesh, geometry.transforms[holder]
        faces = faces_in_slot(mesh, parts.slots[part])
        if not len(faces) or light_count + len(faces) > MOST_EMITTING_FACES:
            continue
        blas, instance = geometry.blas_and_instance(holder)
        is_mirrored = np.linalg.det(transform[:3, :3]) < 0
        triangles = mesh.triangles[faces, :: -1 if is_mirrored and instance == 0 else 1]  # As merging has left them.
        corners = mesh.positions[triangles] @ transform[:3, :3].T + transform[:3, 3]
        areas = np.linalg.norm(area_vectors(corners), axis=1) / 2
        table = np.zeros(len(faces), Light.dtype)
        table["position"] = corners[:, 0]
        table["edge_b"], table["edge_c"] = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
        table["kind"], table["face"], table["instance"] = TRIANGLE, blas.first_face + faces, instance
        table["material"], table["winding"] = row["material"], -1 if is_mirrored and instance else 1
        table["color"] = (areas * _glow(parts.materials[row["material"]], mesh, triangles) / 2)[:, None]
        angle, brightness = _solid_angle(areas, corners, geometry.boxes), radiance[part] * exposure
        if brightness > SUN_RADIANCE and angle < SUN_SOLID_ANGLE:
            table["flags"] = CAUSTIC | SHARP
        elif brightness > CAUSTIC_RADIANCE:
            table["flags"] = CAUSTIC
        row["is_light"], row["lights"] = True, face_count - blas.first_face - faces[0]
        of_faces.append(np.zeros(faces[-1] - faces[0] + 1, np.int32))
        of_faces[-1][faces - faces[0]] = light_count + np.arange(len(faces))
        lights.append(table)
        light_count, face_count = light_count + len(faces), face_count + len(of_faces[-1])
    return np.concatenate(lights, out=np.zeros(light_count, Light.dtype)), np.concatenate(of_faces)


def _glow(material: Material, mesh: Mesh, triangles: NDArray[np.int32]) -> Floats | float:
    """About the mean radiance of each triangle."""
    texture = material.emission_texture
    uvs = mesh.uvs2 if texture and texture.uv_set and mesh.uvs2 is not None else mesh.uvs
    if not texture or uvs is None or (texture.offset, texture.rotation, texture.scale) != ((0, 0), 0, (1, 1)):
        return sum(material.emission) / 3
    height, width, _ = texture.pixels.shape
    x, y = np.moveaxis(((TESTED_POINTS @ uvs[triangles]) % 1 * (width, height)).astype(int), 2, 0)
    glow = (srgb_table()[texture.pixels[y % height, x % width, :3]] @ material.emission).mean(axis=1) / 3
    return glow + DARK_TEXEL_SHARE * max(glow.mean(), 0.01 * max(material.emission))


def _solid_angle(areas: Floats, corners: Floats, subject: Floats) -> float:
    """About the solid angle of an emitter, from the median distance of the boxes in `subject`."""
    boxes = subject[:: len(subject) // 64 + 1]
    offsets = np.maximum(np.abs(boxes.mean(axis=1) - corners.mean(axis=(0, 1))), (boxes[:, 1] - boxes[:, 0]) / 2)
    return float(areas.sum() / 2 / max(np.median((offsets**2).sum(axis=1)), TINY))
