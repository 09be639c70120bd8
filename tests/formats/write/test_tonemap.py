"""Tone maps and sRGB encoding."""

import numpy as np
import pytest

from pellucid import Frame
from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work
from pellucid.formats.write import tonemap
from pellucid.kernel.film.tonemap import neutral
from tests.formats.write.frames import frame_of
from tests.kernel.launching import run


class CurveJob(Record):
    light: Table[Vec3]
    shown: Buffer[Vec3]


def map_neutrally(job: CurveJob, work: Work):
    for i in work:
        job.shown[i] = neutral(job.light[i])


@pytest.mark.parametrize(
    ("light", "shown"),
    [
        ((0.54, 0.34, 0.14), (0.5, 0.3, 0.1)),  # A base colour and its Fresnel highlight come back as that colour.
        ((0.04, 0.04, 0.04), (0.01, 0.01, 0.01)),
        ((1.04, 1.04, 1.04), (0.88, 0.88, 0.88)),
        ((1, 0, 0), (0.88, 0.88 * 0.018 / 1.018, 0.88 * 0.018 / 1.018)),
    ],
)
def test_neutral_follows_the_khronos_formulas(backend, light, shown):
    got = run(backend, map_neutrally, 1, light=[light])
    np.testing.assert_allclose(got.shown[0], shown, atol=1e-6)


@pytest.mark.parametrize("name", tonemap.CURVES)
def test_tone_maps_rise_from_black_to_white(name):
    ramp = np.concatenate([[-1, 0], np.geomspace(1e-5, 1e30, 2000), [np.inf]])
    shades = frame_of(np.dstack([ramp] * 3), tonemap=name).to_srgb()[0, :, 0].astype(int)
    assert (shades[0], shades[-1]) == (0, 255)
    assert (np.diff(shades) >= 0).all()


@pytest.mark.parametrize("name", tonemap.CURVES)
def test_what_is_not_a_number_spoils_only_its_own_pixel(frame, name):
    color = frame.color.copy()
    color[0, :3] = np.diag([np.nan] * 3)
    spoilt, whole = (frame_of(each, tonemap=name).to_srgb() for each in (color, frame.color))
    np.testing.assert_array_equal(spoilt[:, 3:], whole[:, 3:])


def test_a_view_of_another_type_is_shown_as_its_copy(frame):
    view = np.float64(frame.color)[::-2, 5:, ::-1]
    shown = Frame(view, None, frame.stats).to_srgb()
    np.testing.assert_array_equal(shown, frame_of(view.copy()).to_srgb())


def test_exposure_comes_before_srgb_encoding():
    assert frame_of([[(0.001, 0.09, 0.4)]], exposure=2, tonemap="none").to_srgb().tolist() == [[[7, 118, 231]]]
