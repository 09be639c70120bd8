"""Repairs the glass of one mesh, since a ray tells entering a solid from leaving it by the winding of its faces."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pellucid.scene.mesh import Mesh
from pellucid.scene.normals import area_vectors
from pellucid.scene.repair.shells import Mask, Shells, is_watertight, patches
from pellucid.scene.topology import Indices, group_rows, sum_by_group, welded
from pellucid.scene.transforms import Floats

# Of a shell's openness. A box with no lid has 1/5 and is a solid; a hemisphere has 1/2 and is a sheet.
SHEET_OPENNESS = 1 / 3
HOLE_OPENNESS = 1e-3  # Smaller gaps are cracks, and not worth a notice.
FLAT_VOLUME = 1e-18  # Of a cube around the mesh. Under it, the sign of a volume is only rounding.
LEVEL_COSINE = 0.95

# For each slot, the first slot that has the same medium, or -1 if it has none.
Media = tuple[int, ...]


@dataclass
class Repair:
    """What the glass of one mesh needs.

    Attributes:
        mesh: A better mesh, if anything has to change.
        thin_slots: The old slot of each slot that the better mesh adds for its thin walls.
        is_open: Whether the glass has holes or sheets.
        findings: The notices that have not been given yet.
    """

    mesh: Mesh | None = None
    thin_slots: Sequence[int] = ()
    thin_faces: int = 0
    is_open: bool = False
    findings: Sequence[str] = ()


def plan_repair(mesh: Mesh, media: Media, watery: Sequence[bool], up: Floats) -> Repair:
    """What the glass of `mesh` needs. `watery` says which slots could be a pool, and `up` is in the mesh's space."""
    surface = _Surface(mesh, media)
    leaky = [faces for faces in surface.faces_by_medium() if not is_watertight(surface.triangles.take(faces, axis=0))]
    for faces in leaky:
        _unify_winding(surface, _drop_duplicates(surface, faces))
    if leaky:
        _find_caps(surface)
        _find_sheets(surface, watery, up)
    for faces in surface.faces_by_medium():
        _orient_outwards(surface, faces)
    repair = Repair(None, (), int(surface.thin.sum()), surface.is_open, list(dict.fromkeys(surface.findings)))
    if (surface.dropped | surface.flipped | surface.thin).any():
        repair.mesh, repair.thin_slots = _rebuilt(mesh, surface)
    return repair


class _Surface:
    """The faces of a mesh's solids, over welded vertices, and the changes planned for them."""

    def __init__(self, mesh: Mesh, media: Media) -> None:
        self.slots = mesh.face_slots
        place, members = welded(mesh.positions)
        self.points = (mesh.positions[members] - mesh.bounds[0]) / (np.ptp(mesh.bounds, axis=0).max() or 1)
        self.triangles = place.take(mesh.triangles)
        self.medium = np.array(media)[self.slots]
        a, b, c = self.triangles.T
        self.solid = (self.medium >= 0) & (a != b) & (b != c) & (c != a)
        self.dropped, self.flipped, self.thin, self.two_sided, self.caps = np.zeros((5, len(a)), bool)
        self.is_open = False
        self.findings: list[str] = []

    def flip(self, faces: Indices) -> None:
        self.flipped[faces] ^= True
        self.triangles[faces] = self.triangles[faces, ::-1]

    def faces_by_medium(self) -> list[Indices]:
        media = np.flatnonzero(np.bincount(self.medium[self.solid]))
        return [np.flatnonzero(self.solid & (self.medium == medium)) for medium in media]


def _drop_duplicates(surface: _Surface, faces: Indices) -> Indices:
    """Keeps one of the faces that share their corners, and returns those that are left of `faces`."""
    triangles = surface.triangles[faces]
    twins, kept = group_rows(np.sort(triangles, axis=1))
    if len(kept) == len(faces):
        return faces
    rising = (triangles < np.roll(triangles, -1, axis=1)).sum(axis=1) == 2
    opposed = (np.bincount(twins, rising) > 0) & (np.bincount(twins, ~rising) > 0)
    wall = _inner_walls(triangles[kept], opposed, len(surface.points))
    if len(kept) + wall.sum() < len(faces):
        surface.findings.append(f"{len(faces) - len(kept) - wall.sum()} duplicated faces of its glass were removed")
    left = faces[kept[~wall]]
    surface.two_sided[faces[kept]] = opposed
    surface.dropped[faces] = True
    surface.dropped[left] = False
    surface.solid &= ~surface.dropped
    return left


def _inner_walls(triangles: Indices, opposed: Mask, point_count: int) -> Mask:
    """Opposed faces that span a solid from within, where two of its parts touch. Both sides of them can go."""
    patch, _, sharing = patches(triangles)
    on_solid = np.bincount(triangles[~opposed].ravel(), minlength=point_count) > 0
    loose = (sharing == 1) | ((sharing > 2) & ~on_solid[triangles])
    branches = np.bincount(patch, sharing.max(axis=1) > 2) > 0
    return (branches & (np.bincount(patch, ~opposed | loose.any(axis=1)) == 0))[patch]


def _unify_winding(surface: _Surface, faces: Indices) -> None:
    """Makes the winding consistent, by flipping the faces that are in the minority."""
    if not len(faces):
        return
    patch, side, _ = patches(surface.triangles[faces])
    has_winding = ~surface.two_sided[faces]
    turned = side != (np.bincount(patch, np.where(side, 1, -1) * has_winding) > 0)[patch]
    surface.flip(faces[turned])
    if count := (turned & has_winding).sum():
        surface.findings.append(f"{count} faces of its glass were wound against their neighbours, and were turned")


def _find_caps(surface: _Surface) -> None:
    """Marks opaque faces that close a shell that is mostly glass, as a bowl's gilt rim does, but not a car's body."""
    faces = np.flatnonzero(surface.solid | (surface.medium < 0))
    solid = surface.solid[faces]
    if solid.any() and not solid.all():
        shells = Shells(surface.points, surface.triangles[faces])
        surplus = np.bincount(shells.of_face, np.linalg.norm(shells.face_areas, axis=1) * np.where(solid, 1, -1))
        surface.caps[faces] = ~solid & (surplus > 0)[shells.of_face]


def _find_sheets(surface: _Surface, watery: Sequence[bool], up: Floats) -> None:
    """Marks shells that enclose nothing. All media count together, as they may close each other's holes."""
    faces = np.flatnonzero(surface.solid | surface.caps)
    if not len(faces):
        return
    shells = Shells(surface.points, surface.triangles[faces])
    openness = shells.openness()
    sheet = openness > SHEET_OPENNESS
    level = shells.facings() @ up > LEVEL_COSINE * np.linalg.norm(up)
    areas = np.linalg.norm(shells.face_areas, axis=1)
    mostly_water = np.bincount(shells.of_face, areas * np.array(watery)[surface.slots[faces]]) > areas.sum() / 2
    liquid = sheet & level & mostly_water
    surface.is_open = bool((openness > HOLE_OPENNESS).any())
    surface.thin[faces] = (sheet & ~liquid)[shells.of_face] & surface.solid[faces]
    surface.solid[faces] &= ~sheet[shells.of_face]
    surface.caps[faces] &= ~sheet[shells.of_face]
    if liquid.any():
        surface.findings.append("it is an open, level sheet of water, and is taken as the surface of a pool")
    if surface.thin.any():
        surface.findings.append("an open sheet is marked as a solid, and is drawn as a thin wall")
    if (~sheet & (openness > HOLE_OPENNESS)).any():
        surface.findings.append("its glass has holes, and is taken as a closed solid")


def _orient_outwards(surface: _Surface, faces: Indices) -> None:
    """Flips inside-out shells, with all that they contain. An inward shell inside an outward one is a bubble."""
    faces = np.concatenate([faces, np.flatnonzero(surface.caps)])
    shells = Shells(surface.points, surface.triangles.take(faces, axis=0))
    volumes = shells.volumes()
    inward = volumes < -FLAT_VOLUME
    unknown = np.bincount(shells.of_face, ~surface.two_sided[faces]) == 0
    if not (inward | unknown).any():
        return
    containers = shells.containers(np.where(np.abs(volumes) > FLAT_VOLUME, np.abs(volumes), 0))
    outermost, nested_oddly = np.arange(shells.count), np.zeros(shells.count, bool)
    while (held := containers[outermost] >= 0).any():
        outermost, nested_oddly = np.where(held, containers[outermost], outermost), nested_oddly ^ held
    turned = np.where(unknown, inward != nested_oddly, (inward & ~unknown)[outermost])
    chosen = turned[shells.of_face] & surface.solid[faces]
    surface.flip(faces[chosen])
    if not unknown[shells.of_face[chosen]].all():
        surface.findings.append("its glass was inside out, and was turned")


def _rebuilt(mesh: Mesh, surface: _Surface) -> tuple[Mesh, list[int]]:
    """The mesh after the planned changes. It keeps its vertices, so that skins and morph targets still fit."""
    kept = ~surface.dropped
    triangles = np.where(surface.flipped[:, None], mesh.triangles[:, ::-1], mesh.triangles)
    thin_slots, thin_places = np.unique(surface.slots[surface.thin], return_inverse=True)
    slots = surface.slots.copy()
    slots[surface.thin] = mesh.slot_count + thin_places
    backward = _backward_normals(mesh, triangles[surface.flipped & kept])[:, None]
    normals = None if mesh.normals is None else np.where(backward, -mesh.normals, mesh.normals)
    tangents = None if mesh.tangents is None else np.where(backward & [0, 0, 0, 1], -mesh.tangents, mesh.tangents)
    better = replace(mesh, triangles=triangles[kept], slots=slots[kept], normals=normals, tangents=tangents)
    return better, thin_slots.tolist()


def _backward_normals(mesh: Mesh, turned: Indices) -> Mask:
    """The vertices whose normals point against the faces that were turned."""
    if mesh.normals is None:
        return np.zeros(len(mesh.positions), bool)
    areas = np.repeat(area_vectors(mesh.positions[turned].astype(np.float64)), 3, axis=0)
    return (sum_by_group(turned.ravel(), areas, len(mesh.positions)) * mesh.normals).sum(axis=1) < 0
