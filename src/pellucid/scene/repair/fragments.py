"""Joins a solid that an exporter has cut into several objects, by material or to fit 16-bit indices."""

import warnings
from collections.abc import Container
from dataclasses import replace

import numpy as np

from pellucid.errors import Notice
from pellucid.scene.mesh import Mesh
from pellucid.scene.object import Object
from pellucid.scene.repair.solids import planned_repairs
from pellucid.scene.topology import connected_groups, welded


def with_fragments_joined(objects: list[Object], animated: Container[Object]) -> list[Object]:
    """`objects`, where those that meet and close each other's glass have become one, in the place of the first."""
    groups: dict[object, list[Object]] = {}
    for each, repair in zip(objects, planned_repairs(objects), strict=True):
        if repair.is_open and each not in animated:
            media = frozenset(material.medium for material in each.materials) - {None}
            groups.setdefault((each.transform.tobytes(), media), []).append(each)

    replacements: dict[Object, Object | None] = {}
    for parts in (parts for group in groups.values() if len(group) > 1 for parts in _touching(group)):
        whole = _joined(parts)
        joined, *apart = planned_repairs([whole, *parts])
        if not joined.is_open or joined.thin_faces < sum(each.thin_faces for each in apart):
            names = ", ".join(repr(each.name) for each in parts[:4]) + ", ..." * (len(parts) > 4)
            warnings.warn(f"objects {names} are pieces of one solid, and were joined", Notice, stacklevel=3)
            replacements |= dict.fromkeys(parts) | {parts[0]: whole}
    return [kept for each in objects if (kept := replacements.get(each, each))]


def _touching(objects: list[Object]) -> list[list[Object]]:
    """The sets of two or more of `objects` that share points. Copies of one mesh are no pieces of anything."""
    objects = list({each.mesh: each for each in objects}.values())
    owners = np.repeat(np.arange(len(objects)), [len(each.mesh.positions) for each in objects])
    places, members = welded(np.concatenate([each.mesh.positions for each in objects]))
    clusters: dict[int, list[Object]] = {}
    for each, cluster in zip(objects, connected_groups(len(objects), owners, owners[members[places]])[0], strict=True):
        clusters.setdefault(cluster, []).append(each)
    return [parts for parts in clusters.values() if len(parts) > 1]


def _joined(parts: list[Object]) -> Object:
    starts = np.cumsum([0, *(len(each.materials) for each in parts)])
    slots = np.concatenate([start + each.mesh.face_slots for each, start in zip(parts, starts, strict=False)])
    mesh = replace(Mesh.joined([each.mesh for each in parts], parts[0].mesh.name), slots=slots)
    return Object(mesh, [material for each in parts for material in each.materials], parts[0].transform, parts[0].name)
