"""Packs the planes that light samples are solved through: flat mirrors, slabs of glass, and the faces of solids."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.kernel.integrator.surface import ROUNDING
from pellucid.kernel.light.records import Deflector
from pellucid.kernel.material.media import AIR
from pellucid.kernel.material.microfacets import SMOOTH
from pellucid.kernel.math.functions import FAR
from pellucid.rendering.packing.casters import faces_in_slot
from pellucid.rendering.packing.geometry import Geometry
from pellucid.rendering.packing.parts import Parts
from pellucid.rendering.packing.planes import Plane, flat_faces
from pellucid.scene.material import Material

# Each light sample tests all the mirrors and slabs. Photons carry the light of the smaller ones that are left out.
MOST_MIRRORS = MOST_SLABS = 32
MOST_EXAMINED = 128  # Only this many of the largest mirrors, and of the largest solids, are searched for planes.
SLAB_TOLERANCE = 0.25  # Of its thickness. The water in a tank ends somewhere within the tank's walls.
# A solid is a pane if thin slabs have more than PANE_SHARE of its area. A slab is thin below PANE_THICKNESS of its
# width.
PANE_SHARE, PANE_THICKNESS = 0.9, 0.1


class Deflectors:
    """Finds a scene's deflectors. It caches each mesh's planes for as long as the mesh is in use."""

    def __init__(self) -> None:
        self._known: dict[Any, list[Plane]] = {}

    def pack(self, geometry: Geometry, parts: Parts, media: NDArray[Any]) -> tuple[NDArray[Any], int, int]:
        """A table of `Deflector`, and how many mirrors and slabs it starts with. Gives `media` their faces."""
        self._earlier, self._known = self._known, {}
        sizes = np.linalg.norm(geometry.boxes[:, 1] - geometry.boxes[:, 0], axis=1)[parts.holders]
        is_mirror = parts.table["casts_caustics"] & parts.by_part([*map(_can_be_mirror, parts.materials)], bool)
        mirrors = [
            (plane.area, _deflector(plane, part=part))
            for part in _largest(np.flatnonzero(is_mirror), sizes)
            for plane in _both_sides(self._planes(geometry, parts, np.array([part])))
        ]
        slabs: list[tuple[float, Deflector]] = []
        faces: list[Deflector] = []
        solids, first_parts = np.unique(parts.table["solid"], return_index=True)
        for part in _largest(first_parts[solids != AIR], sizes):
            solid = parts.table["solid"][part]
            medium, planes = (
                media[solid],
                self._planes(geometry, parts, np.flatnonzero(parts.table["solid"] == solid)),
            )
            pairs = list(_slabs(planes))
            for plane, thickness in pairs:
                tolerance = SLAB_TOLERANCE * thickness
                slabs.append(
                    (
                        plane.area * thickness,
                        _deflector(plane._replace(tolerance=tolerance), thickness=thickness, ior=medium["ior"]),
                    )
                )
            panes = [(plane, thickness) for plane, thickness in pairs if thickness < PANE_THICKNESS * plane.area**0.5]
            if 2 * sum(plane.share for plane, _ in panes) > PANE_SHARE:
                medium["pane_thickness"] = max(thickness for _, thickness in panes)
            medium["first_face"] = len(faces)
            # Parallel faces would each claim the other's paths, since those are told apart by direction alone.
            faces += [
                _deflector(x, thickness=FAR, ior=medium["ior"]) for x in planes if sum(map(x.is_parallel, planes)) == 1
            ]
            medium["end_face"] = len(faces)
        listed_mirrors = _heaviest(mirrors, MOST_MIRRORS)
        listed_slabs = sorted(_heaviest(slabs, MOST_SLABS), key=lambda slab: -slab.thickness)
        for name in "first_face", "end_face":
            media[name] += len(listed_mirrors) + len(listed_slabs)
        return Deflector.table(listed_mirrors + listed_slabs + faces), len(listed_mirrors), len(listed_slabs)

    def _planes(self, geometry: Geometry, parts: Parts, chosen: NDArray[np.intp]) -> list[Plane]:
        """The planes of some parts of one object, in world space."""
        holder, slots = parts.holders[chosen[0]], parts.slots[chosen].tolist()
        mesh = geometry.objects[holder].mesh
        key = mesh, *slots
        if key not in self._known:
            faces = np.concatenate([faces_in_slot(mesh, slot) for slot in slots])
            self._known[key] = self._earlier[key] if key in self._earlier else flat_faces(mesh, mesh.triangles[faces])
        placed = (plane.placed(geometry.transforms[holder]) for plane in self._known[key])
        return [plane for plane in placed if plane.area > 0]


def _can_be_mirror(material: Material) -> bool:
    """Whether it may have one lobe, a perfectly smooth reflection."""
    is_smooth = material.roughness**2 < SMOOTH or material.metallic_roughness_texture is not None
    return is_smooth and not (material.transmits or material.clearcoat)


def _largest(chosen: NDArray[np.intp], sizes: NDArray[np.floating]) -> list[int]:
    return chosen[np.argsort(-sizes[chosen], kind="stable")[:MOST_EXAMINED]].tolist()


def _heaviest(weighted: list[tuple[float, Deflector]], count: int) -> list[Deflector]:
    return [deflector for _, deflector in sorted(weighted, key=lambda pair: -pair[0])[:count]]


def _both_sides(planes: list[Plane]) -> list[Plane]:
    """A sheet reflects on its back too, but the faces of a box do not."""
    return planes + [x.flipped() for x in planes if not any(x.is_parallel(other, -1) for other in planes)]


def _slabs(planes: list[Plane]) -> Iterator[tuple[Plane, float]]:
    """The larger face and the thickness of each pair of faces that lie back to back."""
    for place, plane in enumerate(planes):
        behind = [
            (depth, number)
            for number, other in enumerate(planes)
            if plane.is_parallel(other, -1) and (depth := float((plane.centre - other.centre) @ plane.normal)) > 0
        ]
        if behind and min(behind)[1] > place:
            yield plane, min(behind)[0]


def _deflector(plane: Plane, **fields: Any) -> Deflector:
    dual_u, dual_v = plane.duals
    rounding = 8 * ROUNDING * np.abs(plane.centre * plane.normal).sum()
    return Deflector(
        normal=plane.normal,
        centre=plane.centre,
        dual_u=dual_u,
        dual_v=dual_v,
        tolerance=plane.tolerance + rounding,
        **fields,
    )
