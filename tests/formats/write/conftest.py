"""Fixtures for the writers' tests."""

import numpy as np
import pytest

from tests.formats.write.frames import frame_of


@pytest.fixture
def frame():
    return frame_of(np.random.default_rng(0).exponential(size=(150, 130, 3)))
