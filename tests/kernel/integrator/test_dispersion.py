"""Prisms, against Snell's and Cauchy's laws."""

import numpy as np
import pytest

from pellucid import Environment, Material
from tests.kernel.integrator.formulas import reflectance, through
from tests.kernel.integrator.measuring import ROUNDING, assert_agree, assert_mean, by_seed, mean_color
from tests.kernel.integrator.props import bench, panes, prism

APEX = np.radians(25)
C_LINE, D_LINE, F_LINE = 656.3, 587.6, 486.1
BANDS = np.array([(590, 520, 440), (650, 570, 490)])  # Nanometres: where any red, green and blue have their middles.


def measured_indices(renderer, **glass):
    """The view enters a wedge head-on, and leaves it for a sky whose radiance is its angle from -Z."""
    scene, slope = bench(None), np.tan(APEX)
    scene.add(prism([(-1, 0), (1, 0), (1, -2 * slope)]), Material.glass(specular=0, **glass))
    angles = abs((np.arange(720) + 0.5) / 720 - 0.5) * 2 * np.pi
    sky = Environment(np.broadcast_to(angles[:, None], (2, 720, 3)))
    return by_seed(renderer(scene, env=sky), lambda color: np.sin(APEX + mean_color(color)) / np.sin(APEX))


def cauchy(ior, abbe, wavelength):
    return ior + (ior - 1) / abbe * (wavelength**-2.0 - D_LINE**-2) / (F_LINE**-2 - C_LINE**-2)


@pytest.mark.parametrize("ior", [1.2, 1.5, 2.2])
def test_a_prism_bends_by_snells_law(renderer, ior):
    assert_agree(measured_indices(renderer, ior=ior), ior)


@pytest.mark.parametrize("abbe", [20, 60])
def test_a_prism_spreads_colours_by_its_abbe_number(renderer, abbe):
    indices = measured_indices(renderer, ior=1.6, abbe=abbe).mean(axis=0)
    highest, lowest = cauchy(1.6, abbe, BANDS)
    assert (lowest < indices).all()
    assert (indices < highest).all()


def test_vanishing_dispersion_stays_neutral_through_ten_panes(renderer, unbiased):
    scene = panes(10, Material.glass(dispersion=1e-4))
    assert_mean(renderer(scene, size=(8, 8), **unbiased), through(*[1.5, 1] * 10), noise=0.01)


def test_vanishing_dispersion_stays_neutral_in_realtime(picture):
    color = picture(panes(10, Material.glass(dispersion=1e-4)), quality="realtime")
    assert color.min() > (1 - reflectance(1.5)) ** 20
    assert np.ptp(color, axis=2).max() < ROUNDING
