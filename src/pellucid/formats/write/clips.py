"""Video and numbered pictures out, written whole or not at all."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from pellucid.errors import OutputError
from pellucid.formats.libraries import import_extra
from pellucid.formats.write import output
from pellucid.formats.write.drafts import replacing

VIDEO_SUFFIX = ".mp4"
NUMBER = re.compile("##+")  # One alone is too often part of a plain name.
H264_OPTIONS = {"crf": "17", "preset": "medium"}
BT709, SRGB_CURVE, LIMITED_RANGE = 1, 13, 1  # FFmpeg's numbers. Players guess at the colours of an untagged video.

Append = Callable[[Any], None]  # Takes the next frame.


def is_clip(path: str | os.PathLike[str]) -> bool:
    """Whether `path` names a video, or numbered pictures such as `frame-####.png`."""
    return is_video(path) or bool(NUMBER.search(Path(path).name))


def is_video(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == VIDEO_SUFFIX


def open_clip(path: str | os.PathLike[str], count: int, fps: float) -> AbstractContextManager[Append]:
    """Takes `count` frames. Nothing appears at `path`, and nothing there is lost, unless all of them arrive."""
    if not is_clip(path):
        raise OutputError(f"cannot write a clip to {os.fspath(path)!r}: name an .mp4, or pictures such as f-####.png")
    return _video(path, fps) if is_video(path) else _sequence(Path(path), count)


@contextmanager
def _video(path: str | os.PathLike[str], fps: float) -> Iterator[Append]:
    """H.264 in 4:2:0, with its index first, which is what browsers play."""
    av = import_extra("av", "video", "Writing video")
    # Moving the index to the front reads the file again, so FFmpeg needs its name.
    with replacing(path) as draft, av.open(draft.name, "w", "mp4", {"movflags": "+faststart"}) as container:
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), H264_OPTIONS)
        codec = stream.codec_context
        codec.pix_fmt, codec.color_range = "yuv420p", LIMITED_RANGE
        codec.colorspace, codec.color_primaries, codec.color_trc = BT709, BT709, SRGB_CURVE

        def append(picture: output.Picture) -> None:
            pixels = picture.to_srgb()
            pixels = np.pad(pixels, [(0, len(pixels) % 2), (0, pixels.shape[1] % 2), (0, 0)], "edge")  # For 4:2:0.
            if not codec.is_open:
                codec.height, codec.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG")
            container.mux(stream.encode(frame))

        try:
            yield append
            container.mux(stream.encode(None))
        except av.FFmpegError as error:
            raise OSError(error.strerror) from None


@contextmanager
def _sequence(pattern: Path, count: int) -> Iterator[Append]:
    """Numbered from 0. The pictures wait in a hidden folder until the last is written."""
    run = list(NUMBER.finditer(pattern.name))[-1]
    before, after = pattern.name[: run.start()], pattern.name[run.end() :]
    names = [f"{before}{number:0{len(run[0])}}{after}" for number in range(count)]
    for name in names:
        output.check_output(pattern.with_name(name))
    with OutputError.naming(pattern), TemporaryDirectory(prefix=".pellucid-", dir=pattern.parent) as folder:
        drafts = (Path(folder, name) for name in names)
        yield lambda picture: picture.save(next(drafts))
        for draft in Path(folder).iterdir():
            draft.replace(pattern.with_name(draft.name))
