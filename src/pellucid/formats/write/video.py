"""Encodes pictures as H.264 video."""

import os
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from pellucid.formats.libraries import import_extra

H264_OPTIONS = {"crf": "17", "preset": "medium"}
BT709, SRGB_CURVE, LIMITED_RANGE = 1, 13, 1  # FFmpeg's numbers. Players guess at the colours of an untagged video.


def import_encoder() -> ModuleType:
    return import_extra("av", "video", "Writing video")


def write_video(pictures: Iterable[NDArray[np.uint8]], path: Path, fps: float) -> None:
    """An MP4 of sRGB pictures, in 4:2:0 and with its index first, which is what browsers play. Raises `OSError`."""
    av = import_encoder()
    try:
        # Moving the index to the front reads the file again, so FFmpeg needs its name.
        with av.open(str(path.absolute()), "w", "mp4", {"movflags": "+faststart"}) as container:
            stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), H264_OPTIONS)
            codec = stream.codec_context
            codec.pix_fmt, codec.color_range = "yuv420p", LIMITED_RANGE
            codec.colorspace, codec.color_primaries, codec.color_trc = BT709, BT709, SRGB_CURVE
            for pixels in pictures:
                pixels = np.pad(pixels, [(0, len(pixels) % 2), (0, pixels.shape[1] % 2), (0, 0)], "edge")  # For 4:2:0.
                if not codec.is_open:
                    codec.height, codec.width = pixels.shape[:2]
                frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
                frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG")
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
    except av.FFmpegError as error:
        raise OSError(error.strerror) from None
    with path.open("r+b") as file:
        os.fsync(file.fileno())
