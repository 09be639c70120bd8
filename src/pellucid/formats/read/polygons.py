"""Polygon triangulation."""

import numpy as np
from numpy.typing import NDArray

from pellucid.formats.read.limits import MAX_TRIANGLES, check_limit
from pellucid.scene.topology import Indices, run_starts
from pellucid.scene.transforms import normalized

COLLINEAR_SINE = 1e-6  # The sine of a turn so slight that it is only rounding.


def triangulate(points: NDArray[np.floating], vertices: Indices, sizes: Indices) -> tuple[Indices, Indices]:
    """Triangles of corner indices, and each triangle's polygon. Polygons may be concave.

    Their corners lie one after another, and `vertices` gives the point at each. Those of under three yield nothing.
    """
    counts = np.maximum(sizes - 2, 0)
    check_limit("the model", int(counts.sum()), "triangles", MAX_TRIANGLES)
    if sizes.max(initial=0) <= 3:
        polygons = np.flatnonzero(counts)
        return run_starts(sizes)[polygons, None] + np.arange(3), polygons
    owners = np.repeat(np.arange(len(sizes)), sizes)
    starts = run_starts(sizes)
    positions: Indices = np.arange(len(owners), dtype=np.intp) - starts[owners]
    following: Indices = starts[owners] + (positions + 1) % sizes[owners]
    corners = points[vertices] - points[vertices[starts[owners]]]
    normals = np.zeros((len(sizes), 3))
    normals[sizes > 0] = normalized(np.add.reduceat(np.cross(corners, corners[following]), starts[sizes > 0]))
    edges = normalized(corners[following] - corners)
    reflex = following[np.einsum("ij,ij->i", np.cross(edges, edges[following]), normals[owners]) < -COLLINEAR_SINE]

    # A polygon with one reflex vertex is a fan around it. Those with more are rare, and go to ear clipping.
    apexes = np.zeros(len(sizes), np.intp)
    apexes[owners[reflex]] = positions[reflex]
    triangles, polygons = _fans(sizes, counts, apexes)
    firsts = run_starts(counts)
    for polygon in np.flatnonzero(np.bincount(owners[reflex]) > 1):
        start, size = starts[polygon], sizes[polygon]
        triangles[firsts[polygon] :][: size - 2] = start + _clip_ears(corners[start : start + size], normals[polygon])
    return triangles, polygons


def _fans(sizes: Indices, counts: Indices, apexes: Indices) -> tuple[Indices, Indices]:
    """Fan triangulation: `counts` triangles for each polygon, around the corner that `apexes` gives."""
    polygons = np.repeat(np.arange(len(sizes)), counts)
    steps = np.arange(len(polygons)) - run_starts(counts)[polygons]
    turns = np.column_stack([np.zeros_like(steps), steps + 1, steps + 2]) + apexes[polygons, None]
    return run_starts(sizes)[polygons, None] + turns % sizes[polygons, None], polygons


def _clip_ears(corners: NDArray[np.floating], normal: NDArray[np.floating]) -> Indices:
    """Ear clipping: n − 2 triangles, wound as the polygon is. Any that are not needed are degenerate."""
    import mapbox_earcut

    flat = np.ascontiguousarray(np.delete(corners, np.abs(normal).argmax(), axis=1), np.float64)
    cut = mapbox_earcut.triangulate_float64(flat, np.array([len(flat)], np.uint32)).reshape(-1, 3)[: len(flat) - 2]
    a, b, c = corners[cut.T]
    triangles = np.zeros((len(flat) - 2, 3), np.intp)
    triangles[: len(cut)] = cut if np.cross(b - a, c - a).sum(axis=0) @ normal >= 0 else cut[:, ::-1]
    return triangles
