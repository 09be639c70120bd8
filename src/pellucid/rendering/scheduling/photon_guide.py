"""Aims photons where they help the picture, after Grittmann et al. (2018), "Lightweight photon mapping".

The casters' surfaces are cut into targets. Pilot photons tell how much variance each target adds to what is in view,
and the targets that matter most are cut finer for the next pass. Until a pilot photon has reached the view, nearness
to it leads the way, which finds the few square metres of a lake that count.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.kernel.cache.hash_grid import CellSize
from pellucid.kernel.cache.importance import Importance, count_points
from pellucid.kernel.cache.photon_map import PhotonMap
from pellucid.kernel.integrator.photon import PhotonJob, Score, Target
from pellucid.kernel.integrator.state import TraceJob
from pellucid.rendering.packing.casters import Casters
from pellucid.rendering.packing.environment import cumulative
from pellucid.rendering.scheduling.grids import empty_grid
from pellucid.rendering.scheduling.launcher import Launcher

PILOT_PHOTONS, PILOTS_PER_TARGET = 1 << 14, 4  # In a pass, at least.
MOST_PASSES, PILOT_BUDGET = 10, 1 << 19
HEAVY = 1 / 64  # A target with a larger share of the photons is subdivided.
VOXELS_ACROSS = 24  # The resolution of the visual importance grid, across the picture.
# The mixture that targets are sampled from. The last two are defensive: they bound a photon's weight where the pilot
# photons have missed something.
AS_LEARNT, BY_PRIOR, EVENLY = 0.75, 0.22, 0.03
INHERITED = 4.0  # A subdivided target's estimates count as this many pilot photons in each piece.


class PhotonGuide:
    """The targets for one view, and the share of the photons that each gets.

    Attributes:
        job, broad_job: They aim photons for what is in view, and for all that bounces light into it.
        variance: The picture's mean squared error in display units, if there were one photon.
        deposits: How often a photon leaves light, on average.
    """

    def __init__(self, launcher: Launcher, casters: Casters, points: NDArray[np.float32], cells: CellSize) -> None:
        self._launcher, self._casters = launcher, casters
        self._targets = np.zeros(len(casters.counts), Target.dtype)
        self._targets["caster"], self._targets["end"], self._targets["scale"] = (
            np.arange(len(casters.counts)),
            casters.counts,
            1,
        )
        # For each target: the sums of `Score.prior`, `variance` and `nearby_flux`, with the probability of picking the
        # target taken out, and the count of its photons.
        self._sums = np.zeros((len(self._targets), 4))
        self._shares = self._broad_shares = np.full(len(self._targets), 1 / len(self._targets))
        self.variance, self.deposits = 0.0, 1.0
        if len(points):
            self._learn(
                launcher.shot.scouting_job().changed(photons=PhotonMap(cells=cells, count=1)),
                _importance(launcher, points),
            )
        self.job, self.broad_job = self._job(self._shares), self._job(self._broad_shares)

    def _learn(self, job: TraceJob, importance: Importance) -> None:
        launcher, spent = self._launcher, 0
        for number in range(MOST_PASSES):
            is_final = number and not (self._shares > HEAVY).any()
            if is_final or spent > PILOT_BUDGET:
                break
            self._cut()
            count = max(PILOT_PHOTONS, 1 << math.ceil(math.log2(PILOTS_PER_TARGET * len(self._targets))))
            shares, memory = (self._shares + 1 / len(self._shares)) / 2, launcher.device.empty(Score, count)
            pilot = self._job(shares).changed(trace=job, importance=importance, scores=memory, is_pilot=True)
            launcher.total += count
            launcher.photons(pilot.changed(first_index=2**31 + spent), count)
            self._note(memory.read(), shares)
            spent += count

    def _note(self, scores: NDArray[Any], shares: NDArray[np.float64]) -> None:
        def summed(values: NDArray[Any] | None) -> NDArray[Any]:
            return np.bincount(scores["target"], values if values is None else np.nan_to_num(values), len(shares))

        priors, variances, fluxes = (summed(scores[name]) for name in ("prior", "variance", "nearby_flux"))
        self._sums += np.column_stack([priors * shares, variances * shares**2, fluxes * shares, summed(None)])
        prior, variance, flux = (self._sums[:, :3] / np.maximum(self._sums[:, 3:], 1)).T
        self._shares, self._broad_shares = _mixed(np.sqrt(variance), prior), _mixed(flux, prior)
        self.variance = float((variance / self._shares).sum())
        self.deposits = float(self._shares @ (summed(scores["deposits"]) / np.maximum(summed(None), 1)))

    def _cut(self) -> None:
        """Cuts each heavy target in four, and the heaviest of the pieces again."""
        for least in HEAVY, 2 * HEAVY, 2 * HEAVY:
            targets, triangles = self._targets, self._targets["end"] - self._targets["first"]
            pieces = np.where(self._shares > least, np.where(triangles > 1, np.minimum(triangles, 4), 4), 1)
            parent = np.repeat(np.arange(len(targets)), pieces)
            place, count, run = (
                np.arange(len(parent)) - (np.cumsum(pieces) - pieces)[parent],
                pieces[parent],
                triangles[parent],
            )
            cut = targets[parent]
            first, is_quartered = cut["first"].copy(), (run == 1) & (count > 1)
            cut["first"], cut["end"] = first + run * place // count, first + np.maximum(run * (place + 1) // count, 1)
            half = cut["scale"] / 2 * is_quartered
            cut["b"] += half * (place & 1)
            cut["c"] += half * (place >> 1)
            cut["scale"] = np.where(is_quartered, np.where(place == 3, -half, half), cut["scale"])
            sums = self._sums[parent]
            worth = np.where(count > 1, np.minimum(INHERITED / np.maximum(sums[:, 3], 1), 1), 1)
            self._sums = sums * worth[:, None] / count[:, None] ** np.array([1, 2, 1, 0])
            self._targets, self._shares = cut, self._shares[parent] / count

    def _job(self, shares: NDArray[np.float64]) -> PhotonJob:
        upload = self._launcher.device.upload
        targets, cdf = upload(self._targets), upload(cumulative(shares))
        return PhotonJob(casters=self._casters.table, targets=targets, target_cdf=cdf, target_count=len(shares))


def _mixed(learnt: NDArray[np.float64], prior: NDArray[np.float64]) -> NDArray[np.float64]:
    return _normalised(AS_LEARNT * _normalised(learnt) + BY_PRIOR * _normalised(prior) + EVENLY / len(prior))


def _normalised(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return values / (values.sum() or 1)


def _importance(launcher: Launcher, points: NDArray[np.float32]) -> Importance:
    device, shot = launcher.device, launcher.shot
    voxels = shot.cell_size(math.sqrt(math.prod(shot.size)) / VOXELS_ACROSS)
    if len(shot.views) > 1:  # Free rays can lie in any pattern.
        voxels.width = max(
            float(np.ptp(np.quantile(points, [0.1, 0.9], axis=0), axis=0).max()) / VOXELS_ACROSS,
            shot.cell_size(8).width,
        )
    grid = empty_grid(device, len(points), shot.exposure)
    importance = Importance(grid, voxels, device.upload(points), device.zeros(int, grid.mask + 1), len(points))
    device.launch(count_points, importance, len(points))
    return importance
