"""Frames made from arrays."""

import numpy as np

from pellucid import Frame, Stats


def frame_of(color, alpha=None, **film):
    alpha = None if alpha is None else np.float32(alpha)
    return Frame(np.float32(color), alpha, Stats(rays=1, seconds=1, samples=1, device="cpu"), **film)
