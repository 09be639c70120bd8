"""A digest of all that decides a clip's frames, so that only the same clip carries on from them."""

import hashlib
import pickle
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from pellucid.rendering.environment import choose_environment
from pellucid.rendering.settings import Settings
from pellucid.scene.object import Object
from pellucid.scene.scene import Scene

MACHINE_SETTINGS = "device", "threads", "on_device"  # A clip may be finished on another machine.


def fingerprint(scene: Scene, settings: Settings, timeline: object) -> str:
    """16 hex digits for a scene in its first frame's pose.

    It hashes the data in memory and not the files, so it also covers scenes that are built or edited in Python.
    """
    chosen = {name: value for name, value in vars(settings).items() if name not in MACHINE_SETTINGS}
    chosen["env"] = choose_environment(scene, settings)
    content = [_version(), scene.objects, scene.lights, scene.cameras, scene.rigs, chosen, timeline]
    return _digest(content, {}).hex()[:16]


def _version() -> str | None:
    """Another release may light the scene differently, which would show as a jump."""
    from importlib.metadata import PackageNotFoundError, version

    with suppress(PackageNotFoundError):
        return version("pellucid")
    return None


def _digest(value: Any, seen: dict[int, tuple[Any, bytes]]) -> bytes:
    """A Merkle hash. `seen` hashes shared meshes and textures once, and keeps them alive so that ids stay unique.

    A pickle of the whole would not do: it differs with cached properties, and with which equal values are shared.
    """
    if id(value) in seen:
        return seen[id(value)][1]
    if isinstance(value, np.ndarray):
        hasher = hashlib.sha256(f"{value.dtype} {value.shape}".encode())
        hasher.update(np.ascontiguousarray(value).data)
    elif (parts := _parts(value)) is not None:
        hasher = hashlib.sha256(b"".join([type(value).__name__.encode(), *(_digest(each, seen) for each in parts)]))
    else:
        return hashlib.sha256(pickle.dumps(value, 5)).digest()
    seen[id(value)] = value, hasher.digest()
    return seen[id(value)][1]


def _parts(value: Any) -> list[Any] | None:
    """What a compound value is made of, without its private caches. None for a plain value."""
    if isinstance(value, Object):
        return [value.mesh, value.materials, value.transform, value.name]
    if is_dataclass(value):
        return [getattr(value, each.name) for each in fields(value) if not each.name.startswith("_")]
    if isinstance(value, Mapping):
        return sorted(value.items())
    return list(value) if isinstance(value, list | tuple) else None
