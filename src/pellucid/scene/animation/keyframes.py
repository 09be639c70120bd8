"""Keyframed animation, as in glTF."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pellucid.scene.transforms import Floats, normalized

Interpolation = Literal["step", "linear", "cubicspline"]


@dataclass(frozen=True, eq=False, repr=False)
class Track:
    """How one property of some nodes changes.

    Attributes:
        part: "translation", "rotation" as (x, y, z, w) quaternions, "scale", or the "weights" of morph targets.
        times: (keys,) seconds, in order.
        values: (keys, nodes, width). For a cubic spline, each key has three rows: tangent in, value, tangent out.
    """

    nodes: tuple[int, ...]
    part: str
    interpolation: Interpolation
    times: Floats
    values: NDArray[np.floating]

    def sample(self, time: float) -> NDArray[np.floating]:
        """The values at `time`, shape (nodes, width). Before the first key and after the last, they hold still."""
        cubic = self.interpolation == "cubicspline"
        points = self.values[1::3] if cubic else self.values
        key = int(self.times.searchsorted(time, "right")) - 1
        if not 0 <= key < len(self.times) - 1 or self.interpolation == "step":
            return points[max(key, 0)]
        span = self.times[key + 1] - self.times[key]
        t = (time - self.times[key]) / span
        start, end = points[key : key + 2].astype(np.float64)
        if cubic:
            leaving, arriving = span * self.values[3 * key + 2 : 3 * key + 4]
            return start + t * t * (3 - 2 * t) * (end - start) + t * (1 - t) * ((1 - t) * leaving - t * arriving)
        return _slerp(start, end, t) if self.part == "rotation" else start + t * (end - start)


@dataclass(frozen=True, eq=False, repr=False)
class Animation:
    """Tracks that play together."""

    name: str
    tracks: tuple[Track, ...]

    def __repr__(self) -> str:
        return f"<Animation {self.name!r}: {self.duration:g} s>"

    @cached_property
    def duration(self) -> float:
        """The time of the last key, in seconds."""
        return max((float(track.times[-1]) for track in self.tracks), default=0.0)

    @cached_property
    def targets(self) -> frozenset[tuple[int, str]]:
        """Each (node, part) that it changes."""
        return frozenset((node, track.part) for track in self.tracks for node in track.nodes)


def merged(tracks: list[Track]) -> tuple[Track, ...]:
    """The same motion in fewer tracks: those with the same keys are sampled as one."""
    groups: dict[object, list[Track]] = {}
    for track in tracks:
        keys = track.part, track.interpolation, track.times.tobytes(), track.values.shape
        groups.setdefault(keys, []).append(track)
    return tuple(
        replace(
            group[0],
            nodes=tuple(node for track in group for node in track.nodes),
            values=np.concatenate([track.values for track in group], axis=1),
        )
        for group in groups.values()
    )


def _slerp(start: Floats, end: Floats, t: float) -> NDArray[np.floating]:
    """Spherical linear interpolation of quaternions (Shoemake 1985), along the shorter arc."""
    first, last = normalized(start), normalized(end)
    cosine = (first * last).sum(axis=1, keepdims=True)
    half_turns = np.arccos(np.minimum(np.abs(cosine), 1)) / np.pi
    # sinc keeps the ratio of sines finite where the angle is 0.
    from_first, from_last = (share * np.sinc(share * half_turns) for share in (1 - t, t))
    return normalized(from_first * first + np.copysign(from_last, cosine) * last)
