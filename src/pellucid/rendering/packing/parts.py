"""Packs each object's parts, and ranks its solids by priority for nested dielectrics (Schmidt and Budge 2002)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pellucid.kernel.features import DISPERSION, LIT, TEXTURES
from pellucid.kernel.material.media import Medium
from pellucid.kernel.world import Part
from pellucid.rendering.packing.geometry import Geometry
from pellucid.rendering.packing.materials import blocks_light, casts_caustics, features_of
from pellucid.rendering.packing.matrices import determinants_of
from pellucid.scene.material import Material
from pellucid.scene.mesh import Mesh
from pellucid.scene.object import Object
from pellucid.scene.scene import enclosing, placed_boxes
from pellucid.scene.topology import welded
from pellucid.scene.transforms import Floats

CONTACT_TOLERANCE = 1e-5  # Of a solid's size. Faces this near each other are one interface.
# How far behind a hit a coincident face is sought, in tolerances. It finds one down to a cosine of 1/16.
TWIN_WINDOW = 16
THINNEST_CONTACT = 0.05  # Caps the tolerance, as a share of a solid's thickness, so that a wide pane keeps both faces.
SHEET_OPENNESS = 0.6  # An open mesh is a sheet if its net area vector is more than this share of its area.
SLENDER = 0.25  # A solid is a rod, and so a light pipe, if its area is less than this times its diagonal squared.
BOX_MARGIN = 1e-3  # Of a solid's size. A ray this near its box has not left it.
VOLUME_BITS = 16  # Volumes that agree this far are equal, whatever rounding has done to them.
DARKEST_ATTENUATION = 1e-30


class Shape(NamedTuple):
    """What a body keeps when its mesh deforms.

    Attributes:
        thickness: Twice its volume over its area, which for a pane is its thickness. It is infinite if not `closed`.
        facing: For a sheet, the way that it faces, and otherwise zero.
    """

    closed: bool
    thickness: float
    area: float
    facing: Floats


@dataclass(frozen=True)
class Body:
    """The faces of a mesh that enclose one medium."""

    mesh: Mesh
    triangles: NDArray[np.int32]
    bounds: Floats
    shape: Shape

    @cached_property
    def volume(self) -> float:
        return _measures(self.mesh, self.triangles)[0]


Bodies = dict[Any, Body]


class Parts:
    """One part for each slot of each object, in the geometry's order.

    Attributes:
        materials: Each distinct material. The table's `material` counts through these.
        holders, slots: For each part, its place in the geometry's objects, and its slot there.
        media: By rank, once `place` has been called.
    """

    def __init__(self, geometry: Geometry, listed: Sequence[Object], earlier: "Parts | None") -> None:
        objects = geometry.objects
        distinct = {id(material): material for each in objects for material in each.materials}
        self.materials = list(distinct.values())
        numbers = {key: number for number, key in enumerate(distinct)}
        counts = np.diff(geometry.first_parts)
        self.holders = np.repeat(np.arange(len(objects)), counts)
        self.slots = np.arange(len(self.holders)) - geometry.first_parts[self.holders]
        self.table = np.zeros(len(self.holders), Part.dtype)
        self.table["material"] = [
            numbers[id(material)] for x in objects for material in x.materials[: x.mesh.slot_count]
        ]
        places = {each: place for place, each in enumerate(listed)}
        self.table["owner"] = np.array([places[each] for each in objects], int)[self.holders]
        self.table["casts_caustics"] = self.by_part([casts_caustics(each) for each in self.materials], bool)
        self.blocks = self.by_part([blocks_light(each) for each in self.materials], bool)
        self.features = int(np.bitwise_or.reduce([0, *map(features_of, self.materials)]))
        if any(each.mesh.colors is not None for each in objects):
            self.features |= TEXTURES | LIT
        if any(each.medium and each.dispersion for each in self.materials):
            self.features |= DISPERSION
        self._bodies: Bodies = {}
        self._find_solids(objects, earlier._bodies if earlier else {})

    def by_part(self, values: Sequence[Any], dtype: Any = float) -> NDArray[Any]:
        """A value for each part, from one for each of `materials`."""
        return np.array(values, dtype)[self.table["material"]]

    def place(self, geometry: Geometry) -> None:
        """Ranks and bounds the solids where they now are."""
        first = self._solid_parts
        transforms = geometry.transforms[self.holders[first]]
        boxes = placed_boxes(self._bounds, transforms)
        sizes = np.linalg.norm(
            np.einsum("nij,nj->ni", transforms[:, :3, :3], np.diff(self._bounds, axis=1)[:, 0]), axis=1
        )
        fraction, exponent = np.frexp(self._volumes * np.abs(determinants_of(transforms[:, :3, :3])))
        volumes = np.ldexp(np.rint(np.ldexp(fraction, VOLUME_BITS)), exponent)
        order = np.lexsort((-self.table["owner"][first], -volumes, self._priorities))
        ranks = np.empty(len(order) + 1, np.int32)
        ranks[order], ranks[-1] = np.arange(1, len(order) + 1), 0
        self.table["solid"] = ranks[self._solid_of]
        # A scale thins a solid as it thins its box.
        placed = np.linalg.norm(transforms[:, :3, :3], axis=1) * self._extents
        thicknesses = self._thicknesses * (_thickness_of(placed) / _thickness_of(self._extents))
        tolerances = np.minimum(sizes * CONTACT_TOLERANCE, thicknesses * THINNEST_CONTACT)
        self.table["tolerance"] = np.append(tolerances, 0)[self._solid_of]
        self.twin_window = TWIN_WINDOW * float(self.table["tolerance"].max(initial=0))

        # A sheet that faces up is a pool's surface, and its water reaches to the bottom of the scene.
        is_pool = np.einsum("ni,ni->n", transforms[:, 1, :3], self._facings) > 0
        boxes[is_pool, 0, 1], self.has_pools = geometry.boxes[:, 0, 1].min(initial=np.inf), bool(is_pool.any())
        margins = BOX_MARGIN * sizes + 1e-5 * np.abs(boxes).max(axis=(1, 2), initial=0)
        self.solid_boxes = boxes + margins[:, None, None] * [[-1], [1]]
        self.media = np.zeros(len(order) + 1, Medium.dtype)
        self.media[1:] = self._media[order]
        areas = self._areas * (_half_area_of(placed) / _half_area_of(self._extents))
        self.media["is_slender"][1:] = (areas < SLENDER * sizes**2)[order]
        self.media["low"][1:], self.media["high"][1:] = self.solid_boxes[order].transpose(1, 0, 2)
        air = self.media[0]
        air["ior"], air["tint"], (air["low"], air["high"]) = 1, 1, enclosing(self.solid_boxes)

    def may_enclose(self, boxes: Floats) -> NDArray[np.bool_]:
        """For each of these boxes, shape (N, 2, 3), whether a solid may reach into it."""
        solids = self.solid_boxes if len(boxes) * len(self.solid_boxes) < 1e6 else enclosing(self.solid_boxes)[None]
        apart = (boxes[:, None, 1] < solids[:, 0]) | (boxes[:, None, 0] > solids[:, 1])
        return np.asarray(np.any(~apart.any(axis=2), axis=1))

    def _find_solids(self, objects: Sequence[Object], earlier: Bodies) -> None:
        """A solid is the parts of one object that have the same medium."""
        substances: dict[Any, int] = {None: 0}
        of_material = [substances.setdefault(each.medium, len(substances)) for each in self.materials]
        substance = self.by_part(of_material, int)
        solid = np.flatnonzero(substance)
        _, first, inverse = np.unique(self.holders[solid] * len(substances) + substance[solid], True, True)
        self._solid_parts, self._solid_of = solid[first], np.full(len(substance), -1)
        self._solid_of[solid] = inverse

        bodies, known = [], {}
        for holder, wanted in zip(self.holders[solid[first]].tolist(), substance[solid[first]].tolist(), strict=True):
            each = objects[holder]
            key = each.mesh, wanted, *map(id, each.materials)
            if key not in known:
                slots = [substances[material.medium] == wanted for material in each.materials]
                known[key] = self._body(each.mesh, tuple(slots[: each.mesh.slot_count]), earlier)
            bodies.append(known[key])
        # Among solids of one substance it does not matter which fills the space.
        self._volumes = np.array([body.volume if len(substances) > 2 else 0.0 for body in bodies])
        self._bounds = np.array([body.bounds for body in bodies]).reshape(-1, 2, 3)
        materials = self.table["material"][self._solid_parts]
        self._priorities = np.array([each.priority for each in self.materials])[materials]
        self._media = Medium.table([*map(_medium, self.materials, of_material)])[materials]
        self._media["closed"] = [body.shape.closed for body in bodies]
        self._extents = self._bounds[:, 1] - self._bounds[:, 0]
        self._thicknesses = np.array([body.shape.thickness for body in bodies])
        self._areas = np.array([body.shape.area for body in bodies])
        self._facings = np.array([body.shape.facing for body in bodies]).reshape(-1, 3)

    def _body(self, mesh: Mesh, slots: tuple[bool, ...], earlier: Bodies) -> Body:
        """The body of some of a mesh's material slots. A deformed mesh keeps its `Shape`, to save the hole test."""
        key = id(mesh.triangles), id(mesh.slots), slots
        body = self._bodies.get(key) or earlier.get(key)
        if body is None or body.mesh is not mesh:
            triangles, bounds = mesh.triangles, mesh.bounds
            if not all(slots):
                triangles = triangles[np.array(slots)[mesh.slots]]
                corners = mesh.positions[triangles.ravel()]
                bounds = np.array([corners.min(axis=0), corners.max(axis=0)], float) if len(corners) else bounds
            body = Body(mesh, triangles, bounds, body.shape if body else _shape(mesh, triangles))
        self._bodies[key] = body
        return body


def _shape(mesh: Mesh, triangles: NDArray[np.int32]) -> Shape:
    closed, (volume, area, net_area) = _is_closed(welded(mesh.positions)[0][triangles]), _measures(mesh, triangles)
    is_sheet = not closed and np.linalg.norm(net_area) > SHEET_OPENNESS * area
    return Shape(closed, 2 * volume / area if closed and volume else math.inf, area, net_area * is_sheet)


def _measures(mesh: Mesh, triangles: NDArray[np.int32]) -> tuple[float, float, Floats]:
    """The volume, the area, and the sum of the triangles' area vectors."""
    size = np.ptp(mesh.bounds, axis=0).max() or 1
    points = np.array((mesh.positions - mesh.bounds.mean(axis=0)).T / size, np.float32, order="C")
    a, b, c = (points.take(corner, axis=1) for corner in triangles.T)
    (ux, uy, uz), (vx, vy, vz) = b - a, c - a
    x, y, z = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
    volume = abs(((a[0] + b[0] + c[0]) * x).sum(dtype=float)) / 6 * size**3
    net_area = np.array([each.sum(dtype=float) for each in (x, y, z)])
    return volume, np.sqrt(x * x + y * y + z * z).sum(dtype=float) / 2 * size**2, net_area / 2 * size**2


def _half_area_of(extents: Floats) -> Floats:
    return np.maximum((extents * np.roll(extents, 1, axis=1)).sum(axis=1), 1e-300)


def _thickness_of(extents: Floats) -> Floats:
    """Of boxes with these sides: their volume over half their area."""
    return 1 / (1 / np.maximum(extents, 1e-30)).sum(axis=1)


def _is_closed(triangles: NDArray[np.intp]) -> bool:
    """Whether each edge occurs equally often in both directions. Sums of edge hashes show that without a sort."""
    starts = triangles.astype(np.uint64)
    starts *= np.uint64(0x9E3779B97F4A7C15)
    starts ^= starts >> np.uint64(29)
    ends = np.roll(starts, 1, axis=1)
    return bool((starts * ends * starts).sum() == (starts * ends * ends).sum())


def _medium(material: Material, substance: int) -> Medium:
    halvings = [-math.log2(max(each, DARKEST_ATTENUATION)) for each in material.attenuation_color]
    return Medium(
        absorption=[each / material.attenuation_distance for each in halvings],
        ior=material.ior,
        dispersion=material.dispersion,
        substance=substance,
        tint=[math.sqrt(each) for each in material.base_color],
    )
