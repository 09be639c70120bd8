"""Replacing a model's materials by name."""

from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

import numpy as np

from pellucid.errors import SceneError
from pellucid.scene.material import PRESETS, Material
from pellucid.scene.mesh import Mesh
from pellucid.scene.names import composed, folded, suggestion
from pellucid.scene.object import Object

# A pattern of names, and the material for whatever it matches.
Rule = tuple[str, Material]


def parse_rules(given: Any, named: Mapping[str, Material] | None = None) -> list[Rule]:
    """Rules from a material, "PRESET", "PATTERN=PRESET", a mapping from patterns, or a list of any of these.

    The materials in `named` may stand where presets do.
    """
    if isinstance(given, list | tuple):
        return [rule for each in given for rule in parse_rules(each, named)]
    if isinstance(given, Mapping):
        return [(str(pattern), find_material(material, named)) for pattern, material in given.items()]
    if isinstance(given, str) and "=" in given:
        pattern, _, name = given.rpartition("=")
        return [(pattern.strip(), find_material(name.strip(), named))]
    return [("*", find_material(given, named))]


def find_material(name: Any, named: Mapping[str, Material] | None = None) -> Material:
    """A material itself, or the preset or the one in `named` that has this name. The keys of `named` are `composed`."""
    if isinstance(name, Material):
        return name
    if not isinstance(name, str):
        raise SceneError(f"a material must be a Material or a name, not {name!r}")
    if named and composed(name) in named:
        return named[composed(name)]
    try:
        return Material.preset(name)
    except SceneError:
        raise SceneError(f"there is no material {name!r}: {suggestion(name, [*(named or ()), *PRESETS])}") from None


def apply_rules(objects: list[Object], rules: list[Rule]) -> None:
    """Gives each slot the material of the last rule that matches the name of its object, mesh or material."""
    used: set[int] = set()

    @cache
    def last_match(name: str) -> int:
        found = [index for index, (pattern, _) in enumerate(rules) if matches(name, pattern)]
        used.update(found)
        return max(found, default=-1)

    names = {name for each in objects for name in (each.name, each.mesh.name, *(m.name for m in each.materials))}
    unpainted = cache(_unpainted)  # So that instances keep one mesh.
    for each in objects:
        whole = max(last_match(each.name), last_match(each.mesh.name))
        chosen = [max(whole, last_match(material.name)) for material in each.materials]
        each.mesh = unpainted(each.mesh, tuple(index >= 0 for index in chosen))
        each.materials = [old if i < 0 else rules[i][1] for old, i in zip(each.materials, chosen, strict=True)]
    for index, (pattern, _) in enumerate(rules):
        if index not in used and objects:
            raise SceneError(f"no object or material is called {pattern!r}: {suggestion(pattern, sorted(names))}")


def matches(name: str, pattern: str) -> bool:
    """Whether a name fits a pattern such as "Cup*", in any letter case."""
    return name == pattern or fnmatchcase(folded(name), folded(pattern))


def _unpainted(mesh: Mesh, replaced: tuple[bool, ...]) -> Mesh:
    """`mesh` without the vertex colours of the replaced slots, which belong to the old look."""
    if mesh.colors is None or not any(replaced):
        return mesh
    if all(replaced) or mesh.slots is None:
        return replace(mesh, colors=None)
    colors = mesh.colors.copy()
    colors[mesh.triangles[np.array(replaced)[mesh.slots]]] = 1
    return replace(mesh, colors=colors)
