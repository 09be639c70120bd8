"""Checking settings."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pellucid import Settings, SettingsError


@pytest.mark.parametrize(
    ("name", "given", "plain"),
    [
        ("size", "64x32", (64, 32)),
        ("size", [np.int64(64), 32], (64, 32)),
        ("samples", "8", 8),
        ("env", 0, (0, 0, 0)),
        ("env", "0.5", (0.5, 0.5, 0.5)),
        ("env", "1,2,3", (1, 2, 3)),
        ("env", np.array([1, 2, 3]), (1, 2, 3)),
        ("env", "studio", "studio"),
        ("env", "sky, late.hdr", Path("sky, late.hdr")),
        ("env", Path("studio"), Path("studio")),
        ("eye", "-1, 2,3", (-1, 2, 3)),
        ("denoise", None, None),
    ],
)
def test_values_and_flag_text_take_one_plain_form(name, given, plain):
    settings = Settings.of({name: given})
    assert getattr(settings, name) == plain
    assert hash(replace(settings)) == hash(settings)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("size", "640"),
        ("size", (0, 4)),
        ("size", (4.5, 4)),
        ("size", (10**6, 4)),
        ("size", None),
        ("quality", "best"),
        ("samples", 0),
        ("falloff", 0),
        ("falloff", 1.1),
        ("env", -1),
        ("env", "1,2"),
        ("env", "nan"),
        ("eye", "1,2"),
        ("eye", "1"),
        ("fov", 180),
        ("camera", -1),
        ("exposure", float("nan")),
        ("transparent", "no"),
        ("transparent", np.zeros(2)),
        ("seed", -1),
    ],
)
def test_a_bad_value_names_its_setting(name, value):
    with pytest.raises(SettingsError, match=f"^{name}"):
        Settings.of({name: value})


def test_a_misspelt_name_gets_its_nearest_match():
    with pytest.raises(SettingsError, match="did you mean 'samples'"):
        Settings.of({"smaples": 4})


def test_eye_and_target_must_differ():
    with pytest.raises(SettingsError, match="must differ"):
        Settings(eye=(1, 2, 3), target="1,2,3")
