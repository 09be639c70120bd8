"""Compares renders with exact answers, within the noise that independent seeds show."""

import numpy as np

ROUNDING = 1e-4  # Relative: float32 along a path of some dozens of hits.
CUT_OFF = 1 / 256  # The weight below which `realtime` estimates a branch.
PHOTON_NOISE = 0.03
SEEDS = 8
STANDARD_ERRORS = 6  # Student's t with 7 degrees of freedom passes this once in 2,000 times.
NOISIEST = 0.1  # Of the answer. A wider margin would prove little.


def mean_color(color):
    return color.mean(axis=(0, 1), dtype=float)


def by_seed(renderer, measure=mean_color, **settings):
    """One measurement from each of several independent renders."""
    return np.array([measure(renderer.render(seed=seed, **settings).color) for seed in range(SEEDS)], float)


def assert_agree(measurements, expected, bias=0.0):
    """`bias` is what the method is known to leave out, as a share of the largest expected value."""
    mean, scale = measurements.mean(axis=0), np.max(expected) or 1.0
    noise = STANDARD_ERRORS * measurements.std(axis=0, ddof=1) / np.sqrt(len(measurements))
    assert (abs(mean - expected) <= noise + (bias + ROUNDING) * scale).all(), f"{mean} ± {noise}, not {expected}"
    assert noise.max() <= NOISIEST * scale, f"{mean} ± {noise} is too noisy to compare with {expected}"


def assert_mean(renderer, expected, bias=0.0, **settings):
    assert_agree(by_seed(renderer, **settings), expected, bias)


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
