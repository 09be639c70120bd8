"""The record of a data set: a line of JSON about the job, and then one for each finished frame."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from pellucid import Camera, Job, Material, OutputError, Settings, save_transforms
from pellucid.batch.inputs import Inputs

MANIFEST, TRANSFORMS = "manifest.jsonl", "transforms.json"
FORMAT, VERSION = "pellucid manifest", 1
MACHINE_SETTINGS = "device", "threads"  # Left out of the fingerprint, so a job can resume on another machine.
DRAFTS = ".pellucid-*.tmp"  # What a worker leaves if it is killed while it saves.

Record = dict[str, Any]


class Manifest:
    """Only the process that runs the job writes to it, and only by appending, so a crash can tear just its last line.

    Attributes:
        finished: For the name of each scene, the records of the frames whose files are all there, by number.
        inputs: For the name of each scene that has such frames, the files that they were made from.
        metering: That of those frames, which further ones must share.
        length: Of its whole lines, in bytes.
    """

    def __init__(self, job: Job) -> None:
        self._job, self._path = job, job.output / MANIFEST
        self._header: Record = {"format": FORMAT, "version": VERSION, "job": _described(job)}
        self._fingerprint = _digest(self._header)
        self.finished: defaultdict[str, dict[int, Record]] = defaultdict(dict)
        self.inputs: dict[str, Inputs] = {}
        self.metering: str = Settings().metering
        with OutputError.naming(self._job.output):
            if not self._path.exists() and any(not each.name.startswith(".") for each in job.output.iterdir()):
                raise OSError("it has other files in it, and no manifest: choose a new or empty folder")
            self.length = self._read() if self._path.exists() else 0
            if not self.length:
                self._path.touch()
                self.append([self._header])

    def source(self, index: int, digests: Sequence[str]) -> str:
        """A digest of the job and of a scene's main files. It must match that of the scene's finished frames."""
        scene = self._job.scenes[index]
        source = _digest([self._fingerprint, index, digests])
        if any(each["source"] != source for each in self.finished[scene.name].values()):
            raise self._changed(scene.name, f"{str(scene.file)!r} or an environment")
        return source

    def check_inputs(self, name: str, inputs: Inputs) -> None:
        """A scene's files must be those that its finished frames were made from."""
        if differing := self.inputs.get(name, inputs).items() ^ inputs.items():
            raise self._changed(name, repr(min(differing)[0]))

    def append(self, records: Sequence[Record]) -> None:
        """Appends records, over any torn last line, and syncs them to the disk."""
        lines = b"".join(map(_line, records))
        with OutputError.naming(self._job.output), self._path.open("r+b") as file:
            file.truncate(self.length)
            file.seek(self.length)
            file.write(lines)
            file.flush()
            os.fsync(file.fileno())
        self.length += len(lines)
        for record in records:
            if "frame" in record:
                self._keep(record)

    def finish(self, name: str) -> None:
        """Lists the cameras of a scene's finished frames in its `transforms.json`, and tidies its folder."""
        records = [record for _, record in sorted(self.finished[name].items())]
        views, folder = [view for record in records for view in record["views"]], self._job.output / name
        cameras = [Camera(**view["camera"]) for view in views]
        if cameras and not any(each.ortho_height for each in cameras):
            files = [next(iter(view["files"])) for view in views]
            depths = [file for view in views for file in view["files"] if file.endswith(".depth.png")]
            save_transforms(folder / TRANSFORMS, cameras, records[0]["size"], files, depths)
        if len(records) == self._job.frames:
            with suppress(OSError):
                for draft in folder.glob(DRAFTS):
                    draft.unlink()

    def _read(self) -> int:
        """Takes in the finished frames. Returns the length of the whole lines, or 0 if the file may start again."""
        header: Record = {}
        length = 0
        with self._path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):
                    break
                try:
                    record = json.loads(line)
                    if not header:
                        header = _checked_header(record)
                    elif _is_whole(self._job.output, record):
                        self._keep(record)
                except (ValueError, KeyError, TypeError, AttributeError):
                    raise OSError(f"line {number} of {MANIFEST} is damaged") from None
                length += len(line)
        if header == self._header:
            return length
        if self.finished:
            ours, theirs = self._header["job"], header["job"]
            differing = ", ".join(key for key in ours | theirs if ours.get(key) != theirs.get(key))
            raise OSError(f"it holds frames of another job, which differs in {differing}: choose another folder")
        return 0

    def _keep(self, record: Record) -> None:
        kept = {"source": record["source"], "views": record["views"], "size": record["settings"]["size"]}
        self.finished[record["scene"]][record["frame"]] = kept
        if "inputs" in record:
            self.inputs[record["scene"]] = dict(record["inputs"])
        self.metering = record["settings"].get("metering", "lights")  # 0.1.0 had no other, and did not record it.

    def _changed(self, name: str, what: str) -> OutputError:
        folder = str(self._job.output / name)
        return OutputError(
            f"{what} has changed since the frames in {folder!r} were made: remove that folder, or choose another output"
        )


def recorded_since(folder: Path, length: int) -> set[tuple[str, int]]:
    """The scene and the number of each frame that a manifest has gained since it had this length."""
    with (folder / MANIFEST).open("rb") as file:
        file.seek(length)
        records = [json.loads(line) for line in file if line.endswith(b"\n")]
    return {(each["scene"], each["frame"]) for each in records}


def _described(job: Job) -> Record:
    """All that decides the frames. Files go by their names, so that a job can move: their contents are digested."""

    def plain(value: Any) -> Any:
        if isinstance(value, Path | Material):
            return value.name
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else vars(value)

    settings = {name: value for name, value in job.settings.items() if name not in MACHINE_SETTINGS}
    described = {name: value for name, value in vars(job).items() if name != "output"} | {"settings": settings}
    return json.loads(json.dumps(described, default=plain))


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _line(record: Record) -> bytes:
    return json.dumps(record, default=str, separators=(",", ":")).encode() + b"\n"


def _checked_header(record: Record) -> Record:
    if record.get("format") != FORMAT:
        raise OSError(f"its {MANIFEST} is not Pellucid's")
    if record["version"] != VERSION:
        raise OSError(f"its {MANIFEST} has version {record['version']!r}, and this Pellucid reads only {VERSION}")
    return record | {"job": dict(record["job"])}


def _is_whole(folder: Path, record: Record) -> bool:
    sizes = {name: size for view in record["views"] for name, size in view["files"].items()}
    try:
        return all((folder / record["scene"] / name).stat().st_size == size for name, size in sizes.items())
    except FileNotFoundError:
        return False
