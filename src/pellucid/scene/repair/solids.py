"""Gives objects repaired meshes for their glass. `glass` finds the faults, once for each mesh."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from weakref import WeakKeyDictionary

from pellucid.errors import Notice
from pellucid.scene.mesh import Mesh
from pellucid.scene.object import Object
from pellucid.scene.repair.glass import Repair, plan_repair

WATERY_IOR = (1.32, 1.37)

_repairs: WeakKeyDictionary[Mesh, dict[object, Repair]] = WeakKeyDictionary()  # So that instances keep one mesh.


def repair_solids(objects: Sequence[Object]) -> None:
    """Gives each object whose glass is faulty a sound mesh. Each fault is one `Notice`, however many share the mesh."""
    thinned = cache(lambda material: replace(material, solid=False, double_sided=True))
    for each, repair in zip(objects, planned_repairs(objects), strict=True):
        findings, repair.findings = repair.findings, ()
        for finding in findings:
            warnings.warn(f"mesh {each.mesh.name or each.name!r}: {finding}", Notice, stacklevel=3)
        if repair.mesh:
            used = each.materials[: each.mesh.slot_count]
            each.mesh, each.materials = repair.mesh, (*used, *(thinned(used[slot]) for slot in repair.thin_slots))


def planned_repairs(objects: Sequence[Object]) -> list[Repair]:
    """What each object needs. A mesh is examined only once."""
    keys = [(each.mesh, *map(id, each.materials)) for each in objects]
    plans = {key: _plan(each) for key, each in dict(zip(keys, objects, strict=True)).items()}
    return [plans[key] for key in keys]


def _plan(source: Object) -> Repair:
    used = source.materials[: source.mesh.slot_count]
    first_slots: dict[object, int] = {None: -1}
    media = tuple(first_slots.setdefault(each.medium, slot) for slot, each in enumerate(used))
    if max(media) < 0:
        return Repair()
    watery = tuple(WATERY_IOR[0] <= each.ior <= WATERY_IOR[1] for each in used)
    known = _repairs.setdefault(source.mesh, {})
    if (media, watery) not in known:
        known[media, watery] = plan_repair(source.mesh, media, watery, up=source.transform[1, :3])
    return known[media, watery]
