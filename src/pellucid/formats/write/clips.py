"""Video and numbered pictures out. Frames are staged in a folder beside the output, so that a clip can be resumed."""

import os
import re
import shutil
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pellucid.errors import Notice, OutputError
from pellucid.formats.passes import PASSES
from pellucid.formats.write import output, video
from pellucid.formats.write.drafts import check_writable, move_into_place
from pellucid.guards import locked_folder, protect_inputs

VIDEO_SUFFIX = ".mp4"
NUMBER = re.compile("##+")  # One alone is too often part of a plain name.
KEYS = "[0-9a-f]" * 16  # A glob for the staging folders.
MOVING = "moving"  # A marker file: all frames were rendered, and some may be at their destination already.
SIDECAR = rf"\.(?:names\.json|(?:{'|'.join(PASSES)})\.(?:preview\.png|png|npy|flo))"
MOST_NAMES = 12  # In one notice.
ENCODING = "Encoding video"


def is_clip(path: str | os.PathLike[str]) -> bool:
    """Whether `path` names a video, or numbered pictures such as `frame-####.png`."""
    return is_video(path) or bool(NUMBER.search(Path(path).name))


def is_video(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == VIDEO_SUFFIX


class ClipWriter:
    """Stages frames in `OUTPUT.partial/KEY`, and replaces nothing at `path` until all `count` of them are there.

    `key` is 16 hex digits that identify the scene and the settings. Frames under other keys stay until a clip is
    finished, so a mistyped rerun loses nothing.
    """

    def __init__(self, path: Path, count: int, fps: float, passes: Collection[str], largest_id: int, key: str) -> None:
        if not is_clip(path):
            raise OutputError(f"cannot write a clip to {str(path)!r}: name an .mp4, or pictures such as f-####.png")
        self._is_video = is_video(path)
        # A rename cannot cross file systems, so a linked video is staged beside the link's target.
        self._path = Path(os.path.realpath(path)) if self._is_video and path.is_symlink() else path
        self._count, self._fps, self._passes, self._largest_id = count, fps, passes, largest_id
        self._partial = self._path.with_name(f"{self._path.name}.partial")
        self._staging = self._partial / key
        pattern = "######.png" if self._is_video else path.name
        run = list(NUMBER.finditer(pattern))[-1]
        self._before, self._digits, self._after = pattern[: run.start()], len(run[0]), pattern[run.end() :]

    def check(self, inputs: Iterable[Path]) -> None:
        """Raises `PellucidError` now if the clip could not be written, or would destroy one of `inputs`."""
        if self._is_video:
            video.import_encoder()
        paths = [self._path] if self._is_video else list(self._destinations())
        protect_inputs(chain(paths, self._partial.glob(f"{KEYS}/*")), inputs)
        check_writable(paths)

    @contextmanager
    def open(self) -> Iterator[None]:
        """Locks the staging folder. An error that ends the block gains a note of where the finished frames are."""
        try:
            with locked_folder(self._partial):
                if not self._staging.exists() and any(self._partial.glob(KEYS)):
                    message = f"the frames in {str(self._partial)!r} are of another scene or other settings"
                    warnings.warn(f"{message}, so the clip starts afresh", Notice, stacklevel=4)
                with OutputError.naming(self._partial):
                    self._staging.mkdir(exist_ok=True)
                try:
                    yield
                except BaseException as error:
                    self._note_kept_frames(error)
                    raise
                for folder in self._partial.glob(KEYS):
                    shutil.rmtree(folder, ignore_errors=True)
        finally:
            with suppress(OSError):
                self._partial.rmdir()  # Only if it is empty.
        if not self._is_video:
            self._notice_stale_files()

    def missing(self) -> list[int]:
        """The numbers of the frames that are still to be rendered. A file appears only once it is complete."""
        folders = [self._staging, self._path.parent] if (self._staging / MOVING).exists() else [self._staging]
        present = {each.name for folder in folders for each in folder.iterdir()}
        return [number for number in range(self._count) if not present.issuperset(self._names(number))]

    def save(self, number: int, picture: output.Picture) -> None:
        """Stages one frame. Several threads may call it at once."""
        output.save(picture, self._staging / self._name(number))

    def finish(self, progress: Callable[[str, float | None], None]) -> None:
        """Puts the clip in its place."""
        with OutputError.naming(self._path):
            if self._is_video:
                video.write_video(self._staged_pixels(progress), self._staging / "video.mp4", self._fps)
                move_into_place(self._staging / "video.mp4", self._path)
                return
            if missing := self.missing():
                raise OSError(f"frame {missing[0]} has gone from {str(self._staging)!r}")
            for marker in self._partial.glob(f"{KEYS}/{MOVING}"):
                marker.unlink()  # What another clip had moved is about to be replaced.
            (self._staging / MOVING).touch()
            for path in self._destinations():
                if (self._staging / path.name).exists():
                    move_into_place(self._staging / path.name, path)

    def _name(self, number: int) -> str:
        return f"{self._before}{number:0{self._digits}}{self._after}"

    def _names(self, number: int) -> list[str]:
        """Of a frame's picture and its sidecar files."""
        files = output.output_files(Path(self._name(number)), self._passes, self._largest_id, None)
        return [each.path.name for each in files]

    def _destinations(self) -> Iterator[Path]:
        return (self._path.with_name(name) for number in range(self._count) for name in self._names(number))

    def _staged_pixels(self, progress: Callable[[str, float | None], None]) -> Iterator[NDArray[np.uint8]]:
        from PIL import Image

        for number in range(self._count):
            progress(ENCODING, number / self._count)
            path = self._staging / self._name(number)
            try:
                with Image.open(path) as image:
                    pixels = np.asarray(image.convert("RGB"))
            except (OSError, SyntaxError):
                raise OSError(f"the frame {str(path)!r} is damaged: remove it, and it is rendered again") from None
            yield pixels

    def _note_kept_frames(self, error: BaseException) -> None:
        with suppress(OSError):
            if kept := self._count - len(self.missing()):
                where = f"{kept} of {self._count} frames are kept in {str(self._partial)!r}"
                error.add_note(f"{where}: run the same again to carry on from them")
            else:
                shutil.rmtree(self._staging)

    def _notice_stale_files(self) -> None:
        """Frames of a longer clip, or passes of an earlier one, would be taken for part of this one."""
        stem, dot, suffix = self._after.rpartition(".")
        before, stem, suffix = map(re.escape, (self._before, stem, dot + suffix))
        number = rf"(?:\d{{{self._digits}}}|[1-9]\d{{{self._digits},}})"
        belongs = re.compile(f"{before}{number}{stem}(?:{suffix}|{SIDECAR})").fullmatch
        others = {each.name for each in self._path.parent.iterdir()} - {each.name for each in self._destinations()}
        if stale := sorted(filter(belongs, others)):
            listed = stale if len(stale) <= MOST_NAMES else [*stale[: MOST_NAMES - 1], "...", stale[-1]]
            message = f"{len(stale)} file(s) of an earlier clip remain beside this one: {', '.join(listed)}"
            warnings.warn(message, Notice, stacklevel=5)
