"""Compares renders with exact answers, over independent seeds."""

import numpy as np

ROUNDING = 1e-4  # Relative: float32 along a path of some dozens of hits.
CUT_OFF = 1 / 256  # The weight below which `realtime` estimates a branch.
PHOTON_NOISE = 0.03
SEEDS = 8


def mean_color(color):
    return color.mean(axis=(0, 1), dtype=float)


def by_seed(renderer, measure=mean_color, **settings):
    """One measurement from each of several independent renders."""
    return np.array([measure(renderer.render(seed=seed, **settings).color) for seed in range(SEEDS)], float)


def assert_agree(measurements, expected, bias=0.0, noise=0.0):
    """`bias` is what the method is known to leave out, and `noise` is about six standard errors of the mean as they
    should be. Both are shares of the largest expected value, and are fixed beforehand, so more noise fails the test."""
    mean, scale = measurements.mean(axis=0), np.max(expected) or 1.0
    assert (abs(mean - expected) <= (noise + bias + ROUNDING) * scale).all(), f"{mean}, not {expected}"
    standard_error = measurements.std(axis=0, ddof=1).max() / np.sqrt(len(measurements))
    assert standard_error <= (noise / 3 + ROUNDING) * scale, f"{mean} ± {standard_error} is noisier than it was"


def assert_mean(renderer, expected, bias=0.0, noise=0.0, **settings):
    assert_agree(by_seed(renderer, **settings), expected, bias, noise)


def cut_off(preset):
    """The bias of a tree in which one branch is too light to follow."""
    return CUT_OFF if preset["quality"] == "realtime" else 0.0


def assert_same_picture(one, other, has_photons=False):
    """Equal up to rounding, which may tip a rare ray over an edge, or a branch over the cut-off.

    It can also change where pilots aim the photons, and so their faint noise.
    """
    assert one.std() > 0
    differs = (abs(one - other) > (PHOTON_NOISE if has_photons else CUT_OFF) * np.maximum(one, one.mean())).any(axis=2)
    assert differs.mean() <= 0.01, f"{differs.mean():.1%} of the pixels differ, by up to {abs(one - other).max()}"
