"""The files that frames are made from, and their digests."""

import hashlib
from pathlib import Path

import pellucid
from pellucid import Job, Scene, SceneError, Settings

Inputs = dict[str, str]  # The digest of each file, by its path under the scene's root.


def file_digest(path: Path) -> str:
    try:
        if not path.is_file():
            raise OSError("there is no such file")
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError as error:
        raise SceneError(f"cannot read {str(path)!r}: {error.strerror or error}") from None


def environment_files(job: Job) -> list[Path]:
    """The panoramas that the job itself names."""
    choices = [Settings.of({"env": each}).env for each in job.environments or [job.settings.get("env")]]
    return [each for each in choices if isinstance(each, Path)]


def root_of(job: Job, index: int) -> Path:
    """The folder that a scene's side files lie under."""
    entry = job.scenes[index]
    return Path(entry.options.get("root") or entry.file.parent).resolve()


def load_with_inputs(job: Job) -> tuple[Scene, Inputs]:
    """A job's one scene, and the files that it was read from: models, buffers, materials, textures and environment."""
    entry, root = job.scenes[0], root_of(job, 0)
    scene = pellucid.load(entry.file, **entry.options)
    paths = set(scene.files)
    if not job.environments and "env" not in job.settings and isinstance(env := scene.settings.get("env"), Path):
        paths.add(env.resolve())
    names = sorted(each.relative_to(root) for each in paths if each.is_relative_to(root) and each.is_file())
    return scene, {each.as_posix(): file_digest(root / each) for each in names}
