"""What a render gives back."""

import io
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.errors import OutputError
from pellucid.formats.write import output, pass_files
from pellucid.formats.write.drafts import write_files
from pellucid.formats.write.previews import preview
from pellucid.formats.write.tonemap import to_srgb
from pellucid.rendering.settings import ToneMap
from pellucid.scene.camera import Camera


@dataclass(frozen=True)
class Stats:
    """What a frame cost.

    Attributes:
        rays: How many rays were traced for the colour.
        seconds: The wall time of the render.
        samples: The mean number of samples a pixel.
        device: Where it was rendered.
    """

    rays: int
    seconds: float
    samples: float
    device: str


@dataclass(frozen=True, eq=False, repr=False)
class _Pictures:
    color: NDArray[np.float32]
    alpha: NDArray[np.float32] | None
    stats: Stats
    exposure: float = 1.0
    tonemap: ToneMap = "neutral"
    passes: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    names: Sequence[str] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Frame(_Pictures):
    """A rendered picture. Row 0 is the top. With `on_device`, each array is a `DeviceArray`.

    Attributes:
        color: Linear float32, shape (height, width, 3), premultiplied by `alpha`.
        alpha: Shape (height, width), or None unless the render was `transparent`.
        exposure: What display formats multiply `color` by, before `tonemap`.
        passes: The labels that were asked for, by name.
        names: The name of the object with each id, if there are passes. Id 0 is a miss.
        camera: The one that it was seen from.
    """

    camera: Camera | None = None

    def __repr__(self) -> str:
        return f"<Frame {self.color.shape[1]}×{self.color.shape[0]}: {self.stats}>"

    def to_linear(self) -> NDArray[np.float32]:
        """`color`, with `alpha` as a fourth channel if there is one."""
        return np.ascontiguousarray(self.color if self.alpha is None else np.dstack([self.color, self.alpha]))

    def to_srgb(self) -> NDArray[np.uint8]:
        """The picture as a display shows it: RGB, or straight RGBA if it has alpha."""
        alpha = None if self.alpha is None else np.asarray(self.alpha)
        return to_srgb(np.asarray(self.color), alpha, self.exposure, self.tonemap)

    def preview(self, name: str) -> NDArray[np.uint8]:
        """One of the passes as an RGB picture to look at."""
        return preview(name, self._pass(name))

    def save(self, path: str | os.PathLike[str], *, previews: bool | None = None) -> list[Path]:
        """Writes `.png` or `.jpg` for display, or linear `.exr`, `.npz` or `.npy`. Returns all the files written.

        `.exr` and `.npz` hold the passes. With the others each goes beside the picture, as `NAME.depth.png` does.
        `previews` adds `NAME.depth.preview.png` and so on, by default for display formats.
        A failure leaves an earlier file whole.
        """
        return output.save(self, path, previews)

    def save_pass(self, name: str, path: str | os.PathLike[str]) -> None:
        """Writes one pass: any as `.npy`, flows as `.flo`, and ids or distances in millimetres as 16-bit `.png`."""
        values, write = self._pass(name), pass_files.writer(name, path)
        write_files({Path(path): lambda file: write(values, file)})

    def _pass(self, name: str) -> NDArray[Any]:
        if name not in self.passes:
            raise OutputError(f"this frame has no pass {name!r}: render it with passes=[{name!r}]")
        return np.asarray(self.passes[name])

    def _repr_png_(self) -> bytes:
        """The preview that notebooks show."""
        file = io.BytesIO()
        output.write_png(self, file)
        return file.getvalue()


@dataclass(frozen=True, eq=False, repr=False)
class Frames(_Pictures):
    """The pictures of many cameras. Its fields are those of `Frame`, with a first axis that counts the cameras.

    Indexing or looping gives a `Frame` on the host for each camera. `stats` is for them all.
    """

    cameras: Sequence[Camera] = ()

    def __repr__(self) -> str:
        return f"<Frames: {len(self)} of {self.color.shape[2]}×{self.color.shape[1]}: {self.stats}>"

    def __len__(self) -> int:
        return len(self.color)

    def __getitem__(self, index: int) -> Frame:
        return next(self._frames([range(len(self))[index]]))

    def __iter__(self) -> Iterator[Frame]:
        return self._frames(range(len(self)))

    def _frames(self, indices: Sequence[int]) -> Iterator[Frame]:
        color, alpha = np.asarray(self.color), None if self.alpha is None else np.asarray(self.alpha)
        labels = {name: np.asarray(values) for name, values in self.passes.items()}
        for i in indices:
            own, coverage = {name: values[i] for name, values in labels.items()}, None if alpha is None else alpha[i]
            yield Frame(color[i], coverage, self.stats, self.exposure, self.tonemap, own, self.names, self.cameras[i])


@dataclass(frozen=True, eq=False)
class Hits:
    """What some rays found. Arrays have the shape that the rays had, and mean what they do in a `Frame`."""

    color: NDArray[np.float32] | None
    passes: Mapping[str, NDArray[Any]]
    names: Sequence[str]
