"""The media that a ray is in (Schmidt and Budge 2002).

Solids are numbered so that where they overlap the highest number fills the space. Number 0 is air.
"""

from pellucid.dsl.intrinsics import maximum, minimum
from pellucid.dsl.language import Record, Table, Vec3
from pellucid.kernel.math.functions import TINY, max_component, min_component

AIR = 0


class Medium(Record):
    absorption: Vec3  # The absorption coefficient, per metre and in base 2.
    ior: float
    low: Vec3
    dispersion: float
    high: Vec3
    substance: int  # Media of one substance have no interface between them.
    tint: Vec3  # At a boundary with another solid. Against air, the face that is hit gives it, with its textures.
    closed: bool  # Whether the mesh has no holes.
    is_slender: bool  # Whether it is a rod or a fibre.
    first_face: int  # With `end_face`, its flat faces among the lights' deflectors.
    end_face: int
    pane_thickness: float  # If it is nothing but panes, that of the thickest. Otherwise 0.


class Media(Record):
    """Up to four solids, the highest first. A solid that overlaps itself is listed once for each layer."""

    top: int
    second: int
    third: int
    fourth: int


def contains(media: Media, solid: int) -> bool:
    return (media.top == solid) | (media.second == solid) | (media.third == solid) | (media.fourth == solid)


def enter(media: Media, solid: int) -> None:
    """If the list is full, the lowest is forgotten."""
    media.fourth = max(media.fourth, min(media.third, solid))
    media.third = max(media.third, min(media.second, solid))
    media.second = max(media.second, min(media.top, solid))
    media.top = max(media.top, solid)


def leave(media: Media, solid: int) -> None:
    if contains(media, solid):
        media.top = media.top if media.top > solid else media.second
        media.second = media.second if media.second > solid else media.third
        media.third = media.third if media.third > solid else media.fourth
        media.fourth = AIR


def cross_face(table: Table[Medium], before: Media, after: Media, solid: int, entering: bool) -> None:
    """Updates `after` for one face, and corrects `before` if the face shows that the ray came by a hole."""
    if entering:
        if contains(before, solid) and not table[solid].closed:
            leave(before, solid)
        else:
            enter(after, solid)
    elif contains(after, solid):
        leave(after, solid)
    else:
        enter(before, solid)


def distance_inside(low: Vec3, high: Vec3, origin: Vec3, direction: Vec3) -> float:
    """How far a ray goes before it leaves a box. It is 0 if the ray starts outside."""
    if max_component(maximum(low - origin, origin - high)) > 0.0:
        return 0.0
    inverse = 1.0 / maximum(abs(direction), TINY)
    to_centre = ((low + high) * 0.5 - origin) * (direction * inverse)
    return min_component(minimum((to_centre + (high - low) * 0.5) * inverse, 1.0 / TINY))
