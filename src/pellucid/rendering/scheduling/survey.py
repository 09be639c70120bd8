"""A pre-pass of a few probes, for metering and photon guiding: the visible diffuse points and their irradiance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pellucid.kernel.integrator.probe import FOR_SURVEY, ProbeJob, Reading
from pellucid.kernel.math.functions import FAR
from pellucid.rendering.scheduling.launcher import Launcher

SURVEY_PROBES = 1 << 13
PATCH = 32  # Probes that are neighbours in the picture, whose mean is one reading of the light.


class Survey(NamedTuple):
    """What the probes found.

    Attributes:
        points: Where they landed.
        levels: The irradiance over π in each patch of the picture.
        weights: The share of the picture for which each level stands.
    """

    points: NDArray[np.float32]
    levels: NDArray[np.float64]
    weights: NDArray[np.float64]


def survey(launcher: Launcher) -> Survey:
    """Runs the pre-pass, which ignores the seed, samples and resolution. Unrefracted shadows stand in for photons."""
    job, count = launcher.shot.scouting_job(), launcher.probe_count(SURVEY_PROBES)
    policy = job.policy.changed(straight_shadows=True, sharpness=0, indirect_clamp=FAR)
    memory = launcher.device.zeros(Reading, count)
    launcher.total += count
    launcher.probes(ProbeJob(job.changed(policy=policy, seed=0), memory, FOR_SURVEY), SURVEY_PROBES)
    readings = memory.read()
    landed, sums = (readings[name].reshape(-1, PATCH).sum(axis=1, dtype=float) for name in ("has_landed", "level"))
    return Survey(readings["point"][readings["has_landed"]], sums / np.maximum(landed, 1), landed / count)
