"""Render settings. Each is declared once here, and reaches Python, the command line and TOML from here."""

# ruff: noqa: RUF009  (`_setting` and `_choice` make dataclass fields, not shared defaults.)

import operator
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from pellucid.errors import SceneError, SettingsError
from pellucid.formats.passes import PASSES
from pellucid.scene.camera import Camera
from pellucid.scene.checks import LARGEST_VALUE, Triple, number, store, triple
from pellucid.scene.environment import Environment
from pellucid.scene.names import check_names
from pellucid.scene.staging.stage import StageKind

Quality = Literal["realtime", "standard", "reference"]
Follow = Literal["all", "first", "refracted"]
Metering = Literal["view", "lights"]
ToneMap = Literal["neutral", "filmic", "none"]

LONGEST_SIDE = 16384
MOST_SAMPLES = 2**24  # Float32 counts no further.

# Takes a setting's name and its value, or the text of its flag. Returns the value in its plain form.
Check = Callable[[str, Any], Any]


def _real(low: float = -LARGEST_VALUE, high: float = LARGEST_VALUE) -> Check:
    return lambda name, value: number(name, value, low, high)


def _whole(low: int, high: int) -> Check:
    def check(name: str, value: Any) -> int:
        try:
            result = int(value) if isinstance(value, str) else operator.index(value)
        except (TypeError, ValueError):
            result = low - 1
        if not low <= result <= high:
            raise SettingsError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
        return result

    return check


def _switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise SettingsError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def _size(name: str, value: Any) -> tuple[int, int]:
    try:
        width, height = re.split("[xX×]", value) if isinstance(value, str) else value
    except (TypeError, ValueError):
        raise SettingsError(f"{name} must be a width and a height, such as 960x540, not {value!r}") from None
    side = _whole(1, LONGEST_SIDE)
    return side(f"{name}: width", width), side(f"{name}: height", height)


def check_pixel(value: Any, size: tuple[int, int]) -> tuple[int, int]:
    """The column and row of a pixel of a picture of this size, from two numbers or from text such as "3,4"."""
    try:
        x, y = value.split(",") if isinstance(value, str) else value
    except (TypeError, ValueError):
        raise SettingsError(f"pixel must be a column and a row, such as 480,270, not {value!r}") from None
    return _whole(0, size[0] - 1)("pixel: x", x), _whole(0, size[1] - 1)("pixel: y", y)


def _point(name: str, value: Any) -> Triple:
    return triple(name, value.split(",") if isinstance(value, str) else value)


def _env(name: str, value: Any) -> Environment | Path | Triple | str:
    if isinstance(value, str):
        if value == "studio":
            return value
        try:
            numbers = [float(part) for part in value.split(",")]
        except ValueError:
            return Path(value)
        value = numbers[0] if len(numbers) == 1 else numbers
    if isinstance(value, os.PathLike):
        return Path(value)
    return value if isinstance(value, Environment) else triple(name, value, 0)


def _camera(name: str, value: Any) -> Camera | str | int:
    return value if isinstance(value, Camera | str) else _whole(0, 2**31 - 1)(f"{name} index", value)


def _device(name: str, value: Any) -> str:
    if not (isinstance(value, str) and re.fullmatch("auto|cpu|(cuda|wgpu)(:(0|[1-9][0-9]{0,5}))?", value)):
        raise SettingsError(f"{name} must be auto, cpu, cuda or wgpu, or a numbered GPU such as cuda:1, not {value!r}")
    return value


def _passes(name: str, value: Any) -> tuple[str, ...]:
    listed = [each.strip() for each in value.split(",") if each.strip()] if isinstance(value, str) else value
    names = list(listed) if np.iterable(listed) else [listed]
    if not all(isinstance(each, str) for each in names):
        raise SettingsError(f"{name} must be a list of names, such as depth,id, not {value!r}")
    check_names("pass", names, ["all", *PASSES])
    return tuple(PASSES if "all" in names else dict.fromkeys(names))


def _setting(default: Any, check: Check, form: str, doc: str, is_flag: bool = True) -> Any:
    """`form` is how the value is written on the command line. A switch has none."""
    return field(default=default, metadata={"check": check, "form": form, "doc": doc, "is_flag": is_flag})


def _choice(default: str, kind: Any, doc: str) -> Any:
    choices = get_args(kind)
    listed = f"{', '.join(choices[:-1])} or {choices[-1]}"

    def check(name: str, value: Any) -> str:
        if not isinstance(value, str) or value not in choices:
            raise SettingsError(f"{name} must be {listed}, not {value!r}")
        return value

    return _setting(default, check, "NAME", f"{listed}. {doc}")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to render a scene. Each field's metadata has its `doc`, which `pellucid render --help` prints."""

    size: tuple[int, int] = _setting((960, 540), _size, "WxH", "The picture's width and height, in pixels.")
    quality: Quality = _choice(
        "standard", Quality, "The preset: one quick frame, a clean picture in seconds, or the unbiased answer."
    )
    samples: int | None = _setting(
        None, _whole(1, MOST_SAMPLES), "N", "The mean number of samples a pixel. By default, the preset's."
    )
    follow: Follow = _choice(
        "all", Follow, "Where glass's reflected rays are followed: everywhere, at the first glass only, or nowhere."
    )
    falloff: float = _setting(
        1.0, _real(1 / LARGEST_VALUE, 1), "F", "Multiplies both rays at every interface of glass. Above 0, at most 1."
    )
    denoise: bool | None = _setting(
        None, _switch, "", "Clean the picture with Open Image Denoise. By default, as the preset does."
    )
    env: Environment | Path | Triple | Literal["studio"] | None = _setting(
        None,
        _env,
        "FILE|studio|VALUE|R,G,B",
        "The surrounding light: an .hdr or .exr panorama, the built-in studio, or one radiance. "
        "By default the studio, or black if the scene has lights.",
    )
    env_rotation: float = _setting(0.0, _real(), "DEG", "Turns the environment counter-clockwise, seen from above.")
    stage: StageKind = _choice("none", StageKind, "Sets the model on a floor, without or with two mirrors.")
    camera: Camera | str | int | None = _setting(
        None,
        _camera,
        "NAME|INDEX|auto",
        "One of the scene's cameras, or automatic framing. By default the first, unless the stage is mirrors.",
    )
    eye: Triple | None = _setting(None, _point, "X,Y,Z", "Puts the camera here.")
    target: Triple | None = _setting(None, _point, "X,Y,Z", "Points the camera here.")
    fov: float | None = _setting(None, _real(1e-6, 179.9), "DEG", "The vertical field of view.")
    aperture: float = _setting(0.0, _real(0), "METRES", "The radius of the lens. Above 0 it gives depth of field.")
    focus: float | None = _setting(
        None,
        _real(1 / LARGEST_VALUE),
        "METRES",
        "The distance that is sharp. By default that of the target, or of the middle of the scene.",
    )
    time: float | None = _setting(
        None, _real(), "SECONDS", "Poses the scene's animations at this instant. By default it stays as it is."
    )
    exposure: float = _setting(
        0.0, _real(-40, 40), "STOPS", "Brightens PNG and JPEG pictures, from the exposure chosen for the scene."
    )
    metering: Metering = _choice(
        "view", Metering, "What that exposure is chosen from: the light on what is first seen, or the lights alone."
    )
    tonemap: ToneMap = _choice("neutral", ToneMap, "How PNG and JPEG pictures fit bright light into their range.")
    transparent: bool = _setting(False, _switch, "", "Leave the background out, and write an alpha channel.")
    passes: tuple[str, ...] = _setting(
        (),
        _passes,
        "A,B,...",
        f"Labels for each pixel: all, or any of {', '.join(PASSES)}. An .npz or .exr file holds them. "
        "With other formats they are written beside the picture.",
    )
    layer_count: int = _setting(8, _whole(1, 256), "K", "How many surfaces the passes layers and layer_ids hold.")
    motion_step: float = _setting(
        1 / 30, _real(), "SECONDS", "How long after --time the next frame comes, for the pass motion."
    )
    device: str = _setting(
        "auto", _device, "NAME", "auto, cpu, cuda, wgpu, or cuda:N or wgpu:N. auto takes a usable GPU, or else the CPU."
    )
    threads: int | None = _setting(None, _whole(1, 4096), "N", "CPU threads. By default, one for each usable core.")
    seed: int = _setting(0, _whole(0, 2**32 - 1), "N", "Picks the random numbers. The same seed, the same picture.")
    history: bool = _setting(False, _switch, "", "Reuse the light and pixels of earlier frames.", is_flag=False)
    on_device: bool = _setting(False, _switch, "", "Leave results on the device, for DLPack.", is_flag=False)

    def __post_init__(self) -> None:
        given = vars(self)
        try:
            checked = {name: check(name, given[name]) for name, default, check in _RULES if given[name] is not default}
        except SceneError as error:  # The checks of numbers are shared with scenes.
            raise SettingsError(str(error)) from None
        store(self, **checked)
        if self.eye is not None and self.eye == self.target:
            raise SettingsError(f"eye and target must differ, but both are {self.eye}")

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Settings":
        """Settings from names and values, which may be text as on the command line. Raises `SettingsError`."""
        try:
            check_names("setting", values, _NAMES)
        except SceneError as error:
            raise SettingsError(str(error)) from None
        return cls(**values)


_RULES = [(each.name, each.default, each.metadata["check"]) for each in fields(Settings)]
_NAMES = dict.fromkeys(each.name for each in fields(Settings))
