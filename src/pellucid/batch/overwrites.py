"""Refuses a run that would write over a file that it reads."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pellucid import Job, Notice, PellucidError
from pellucid.batch.inputs import environment_files, load_with_inputs, root_of
from pellucid.batch.manifest import MANIFEST, TRANSFORMS, Manifest
from pellucid.guards import protect_inputs

FRAME_FILE = re.compile(r"(\d{6,})\.")


def check_overwrites(job: Job, job_files: Sequence[Path], manifest: Manifest) -> None:
    """Raises `OutputError` if a file that the run may write is one of the job's inputs."""
    outputs, has_foreign_files = [job.output / MANIFEST], False
    for scene in job.scenes:
        folder = job.output / scene.name
        outputs += (found := list(_to_be_replaced(folder, job, manifest)))
        is_own = bool(manifest.finished[scene.name]) and not folder.is_symlink()
        has_foreign_files |= any(not is_own or each.is_symlink() for each in found)
    inputs = [*job_files, *environment_files(job)]
    for index, scene in enumerate(job.scenes):
        # Only loading a scene finds its side files. That is slow, so it is skipped if a run meets just its own files.
        names = manifest.inputs.get(scene.name) or (_side_files(job, index) if has_foreign_files else ())
        inputs += [scene.file, *(root_of(job, index) / name for name in names)]
    protect_inputs(outputs, inputs)


def _to_be_replaced(folder: Path, job: Job, manifest: Manifest) -> Iterator[Path]:
    """What is already in a scene's folder under the name of its cameras or of a missing frame."""
    finished = manifest.finished[folder.name]
    for path in folder.glob("*"):
        found = FRAME_FILE.match(path.name)
        if path.name == TRANSFORMS or (found and int(found[1]) < job.frames and int(found[1]) not in finished):
            yield path


def _side_files(job: Job, index: int) -> list[str]:
    """The scene's worker reports its notices and errors."""
    with suppress(PellucidError), warnings.catch_warnings(action="ignore", category=Notice):
        return list(load_with_inputs(replace(job, scenes=(job.scenes[index],)))[1])
    return []
