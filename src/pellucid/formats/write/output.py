"""Pictures out, with their passes."""

import io
import json
import os
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from pellucid.errors import OutputError
from pellucid.formats.passes import PASSES
from pellucid.formats.write import pass_files
from pellucid.formats.write.drafts import Encoder, write_files
from pellucid.formats.write.previews import preview

SAMPLE_COUNT, SAMPLE_BYTES = 61, 2048  # A prime count keeps the samples out of step with the rows.
WORTH_DEFLATING = 0.8  # The compression ratio that an array must reach.


class Picture(Protocol):
    """What the writers need of a frame."""

    @property
    def passes(self) -> Mapping[str, NDArray[Any]]: ...

    @property
    def names(self) -> Sequence[str]: ...

    def to_linear(self) -> NDArray[np.float32]: ...

    def to_srgb(self) -> NDArray[np.uint8]: ...


def write_png(picture: Picture, file: BinaryIO) -> None:
    """8-bit sRGB, with straight alpha."""
    pass_files.write_pixels(picture.to_srgb(), file)


def write_jpeg(picture: Picture, file: BinaryIO) -> None:
    """8-bit sRGB. JPEG has no alpha, so a transparent picture is laid over white."""
    from PIL import Image

    image = Image.fromarray(picture.to_srgb())
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    image.save(file, "JPEG", quality=95, subsampling="4:4:4")


def write_exr(picture: Picture, file: BinaryIO) -> None:
    """Linear float32, with premultiplied alpha, and a layer for each pass."""
    import OpenEXR

    pixels = picture.to_linear()
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    channels = {"RGBA"[: pixels.shape[2]]: pixels}
    for name, values in picture.passes.items():
        planes = np.moveaxis(np.atleast_3d(values), 2, 0)
        parts = [f"{layer:03}" for layer in range(len(planes))] if PASSES[name].layered else PASSES[name].channels
        stored = np.float32 if planes.dtype.kind == "f" else np.uint32
        channels |= {f"{name}.{part}": np.ascontiguousarray(x, stored) for part, x in zip(parts, planes, strict=True)}
    if picture.names:
        header["names"] = json.dumps(list(picture.names))
    OpenEXR.File(header, channels).write(file)


def write_npz(picture: Picture, file: BinaryIO) -> None:
    """`color`, `alpha` if there is one, each pass by its name, and the `names` of the ids."""
    import zipfile

    pixels = picture.to_linear()
    arrays: dict[str, Any] = {"color": pixels[..., :3]} | ({"alpha": pixels[..., 3]} if pixels.shape[2] > 3 else {})
    arrays |= {**picture.passes, "names": picture.names} if picture.passes else {}
    # `savez_compressed` has no choice of level or of members, and is many times slower for files little smaller.
    with zipfile.ZipFile(file, "w") as archive:
        for name, values in arrays.items():
            np.save(member := io.BytesIO(), np.asarray(values))
            data = member.getvalue()
            method = zipfile.ZIP_DEFLATED if _deflates_well(data) else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), data, method, compresslevel=1)


def _deflates_well(data: bytes) -> bool:
    """Judged by samples. Ids shrink to almost nothing, but the noise in float colour takes long and hardly shrinks."""
    step = max(len(data) // SAMPLE_COUNT, SAMPLE_BYTES)
    sample = b"".join(data[start : start + SAMPLE_BYTES] for start in range(0, len(data), step))
    return len(zlib.compress(sample, 1)) < WORTH_DEFLATING * len(sample)


def write_npy(picture: Picture, file: BinaryIO) -> None:
    """Linear float32, with premultiplied alpha."""
    np.save(file, picture.to_linear())


DISPLAY_WRITERS = {".png": write_png, ".jpg": write_jpeg, ".jpeg": write_jpeg}
LAYERED_WRITERS = {".exr": write_exr, ".npz": write_npz}
WRITERS = DISPLAY_WRITERS | LAYERED_WRITERS | {".npy": write_npy}


class OutputFile(NamedTuple):
    """One of the files that a frame is saved to. `name` is that of the pass which it holds or previews."""

    path: Path
    kind: Literal["picture", "pass", "preview", "names"]
    name: str = ""


def output_files(path: Path, passes: Collection[str], largest_id: int, previews: bool | None) -> list[OutputFile]:
    """The picture, and then sidecar files for what its format cannot hold. A bad suffix raises `OutputError`."""
    write, files = _writer(path), [OutputFile(path, "picture")]
    is_layered = write in LAYERED_WRITERS.values()
    for name in passes:
        if not is_layered:
            suffix = pass_files.default_suffix(name, largest_id)
            files.append(OutputFile(path.with_suffix(f".{name}{suffix}"), "pass", name))
        if write in DISPLAY_WRITERS.values() if previews is None else previews:
            files.append(OutputFile(path.with_suffix(f".{name}.preview.png"), "preview", name))
    if not is_layered and any(PASSES[name].meaning == "id" for name in passes):
        files.append(OutputFile(path.with_suffix(".names.json"), "names"))
    return files


def save(picture: Picture, path: str | os.PathLike[str], previews: bool | None = None) -> list[Path]:
    """Writes the picture in the format that the suffix of `path` names, with its sidecars. Returns the files."""
    files = output_files(Path(path), picture.passes, len(picture.names) - 1, previews)
    write_files({each.path: _encoder(picture, each) for each in files})
    return [each.path for each in files]


def _encoder(picture: Picture, output: OutputFile) -> Encoder:
    path, kind, name = output
    if kind == "picture":
        return partial(_writer(path), picture)
    if kind == "names":
        return lambda file: file.write(json.dumps(list(picture.names)).encode())
    values = np.asarray(picture.passes[name])
    if kind == "preview":
        return lambda file: pass_files.write_pixels(preview(name, values), file)
    return partial(pass_files.writer(name, path), values)


def _writer(path: Path) -> Callable[[Picture, BinaryIO], None]:
    suffix = path.suffix.lower()
    if suffix not in WRITERS:
        raise OutputError(f"cannot write {str(path)!r}: its suffix must be one of {', '.join(WRITERS)}")
    return WRITERS[suffix]
