"""A pixel's ray tree, as data, text and JSON."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np

from pellucid.scene.checks import Triple

RayKind = Literal["camera", "reflected", "refracted", "scattered", "dispersed", "straight", "shadow"]
Interface = Literal["opaque", "solid", "thin", "none"]
Ending = Literal["environment", "not followed", "light", "blocked", "surface", "too light", "too deep", "absorbed"]

JSON_VERSION = 1
LEAST_SHOWN = 0.01
ENDINGS: dict[Ending, str] = {
    "environment": "reaches the environment",
    "not followed": "not followed: looks up the environment",
    "light": "reaches its light",
    "blocked": "blocked",
    "surface": "takes the surface's light",
    "too light": "cut off: too light",
    "too deep": "cut off: too deep",
    "absorbed": "absorbed, or lost at roulette",
}


@dataclass(frozen=True)
class RayHit:
    """Where a ray meets a surface.

    Attributes:
        object_index: Its place in `scene.objects`. The stage's objects are counted after those.
        slot: Which of the object's materials is there.
        normal: The geometric one, facing the ray.
        media: What the ray is in, and what lies beyond the surface. A thin wall has the same on both sides.
        eta: The index of refraction beyond the surface over that before it.
        interface: The face of "solid" glass, a "thin" wall, "opaque", or "none" where the ray stays in one medium.
        reflectance, transmittance: The Fresnel split, before any tint. For a rough surface, that of its mean facet.
    """

    object: str
    object_index: int
    material: str
    slot: int
    point: Triple
    normal: Triple
    distance: float
    media: tuple[str, str]
    eta: float
    interface: Interface
    reflectance: float
    transmittance: float


@dataclass(frozen=True)
class TracedRay:
    """One ray of a tree.

    Attributes:
        parent: The place in `RayTree.rays` of the ray that it follows from. The camera's ray has None.
        weight: At its origin. A shadow ray's weight is the light that it brings if nothing is in the way.
        contribution: The light that it adds to the pixel, without that of the rays after it.
        cut: The weight of the branches that were given up at its hit.
        ending: Why no ray follows from it, or None if some do.
    """

    parent: int | None
    kind: RayKind
    origin: Triple
    direction: Triple
    weight: Triple
    contribution: Triple
    cut: Triple
    hit: RayHit | None
    ending: Ending | None


@dataclass(frozen=True, repr=False)
class RayTree:
    """The rays of one sample of a pixel. Their contributions and `closing` add up to `color`.

    Attributes:
        rays: In the order of tracing, so each is followed by all that descend from it.
        closing: The estimate of what the branches that were cut off would have found.
    """

    pixel: tuple[int, int]
    color: Triple
    closing: Triple
    rays: tuple[TracedRay, ...]

    def __repr__(self) -> str:
        return f"<RayTree of pixel {self.pixel}: {len(self.rays)} rays>"

    def __str__(self) -> str:
        return self.to_text()

    def to_json(self) -> str:
        """Everything, under the names of the attributes."""
        return json.dumps({"version": JSON_VERSION, **asdict(self)})

    def to_text(self, least: float = LEAST_SHOWN) -> str:
        """A line for each ray. A branch is folded into one line if its weight and its share are both under `least`."""
        lines = [f"{'weight':>7}  {'red':>8} {'green':>8} {'blue':>8}  ray"]
        lines += [f"{weight:>7}  {_columns(light)}  {text}" for weight, light, text in self.outline(least)]
        if any(self.closing):
            lines.append(f"{'':7}  {_columns(self.closing)}  estimate for the branches that were cut off")
        lines.append(f"{'':7}  {_columns(self.color)}  pixel {self.pixel[0]},{self.pixel[1]}: {len(self.rays)} rays")
        return "\n".join(lines)

    def outline(self, least: float = LEAST_SHOWN) -> Iterator[tuple[str, Triple, str]]:
        """The weight, the contribution and the description of each line of `to_text`."""
        totals, counts = np.array([ray.contribution for ray in self.rays]), [1] * len(self.rays)
        last_children: dict[int, int] = {}
        for index, ray in reversed(list(enumerate(self.rays))):
            if ray.parent is not None:
                totals[ray.parent] += totals[index]
                counts[ray.parent] += counts[index]
                last_children.setdefault(ray.parent, index)
        indents: dict[int, str] = {}
        index = 0
        while index < len(self.rays):
            ray = self.rays[index]
            stem = indents[index] = ""
            if ray.parent is not None:
                fork, trunk = ("└ ", "  ") if last_children[ray.parent] == index else ("├ ", "│ ")
                stem, indents[index] = indents[ray.parent] + fork, indents[ray.parent] + trunk
            weight = "" if ray.kind == "shadow" else f"{np.mean(ray.weight):.4f}"
            is_slight = np.mean(ray.weight) < least and totals[index].sum() <= least * sum(self.color)
            if is_slight and counts[index] > 1:
                yield weight, tuple(totals[index].tolist()), f"{stem}{ray.kind} … {counts[index]} rays"
                index += counts[index]
            else:
                yield weight, ray.contribution, stem + _describe(ray)
                index += 1


def _columns(color: Triple) -> str:
    return " ".join(f"{each:8.4f}" if each else f"{'·':>8}" for each in color)


def _describe(ray: TracedRay) -> str:
    """Names come from files, so they are quoted, which spells out any terminal escapes."""
    hit, notes = ray.hit, []
    if hit and ray.kind != "shadow":
        notes += _optics(hit)
    if ray.ending:
        notes.append(ENDINGS[ray.ending])
    elif any(ray.cut):
        notes.append(f"{np.mean(ray.cut):.2g} cut off")
    return ray.kind + (f" → {hit.object!r}" if hit else "") + (f": {', '.join(notes)}" if notes else "")


def _optics(hit: RayHit) -> list[str]:
    if hit.interface == "none":
        return [f"no interface, still in {_medium(hit.media[0])}"]
    reflects = f"reflects {hit.reflectance:.1%}"
    if hit.interface == "opaque":
        return [reflects] if hit.reflectance else []
    crossing = "thin wall" if hit.interface == "thin" else " into ".join(map(_medium, hit.media))
    if not hit.transmittance:
        return [crossing, "total internal reflection"]
    return [crossing, reflects, f"refracts {hit.transmittance:.1%}"]


def _medium(name: str) -> str:
    return name if name == "air" else repr(name)
