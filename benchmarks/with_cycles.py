"""Cycles as a contender. Blender needs an environment of its own, so `cycles_worker.py` runs there."""

import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import pellucid
from benchmarks.method import Image, Job
from benchmarks.scenes import write_glb
from pellucid.rendering.environment import choose_environment
from pellucid.rendering.view import choose_camera
from pellucid.scene.staging.stage import stage_objects

WORKER = Path(__file__).with_name("cycles_worker.py")


class Cycles:
    """Cycles, on Blender's own import of the scene. `python` is an interpreter that has `bpy`."""

    def __init__(self, job: Job, python: Path) -> None:
        scene, settings = pellucid.load(job.scene), pellucid.Settings.of(job.settings)
        self._folder = TemporaryDirectory()
        self._picture, sky, stage = (Path(self._folder.name, name) for name in ("picture.npy", "sky.npy", "stage.glb"))
        np.save(sky, choose_environment(scene, settings).pixels)
        props = stage_objects(scene, settings.stage)
        files = [job.scene, *([write_glb(pellucid.Scene(props), stage)] if props else [])]
        camera = choose_camera(scene, settings)
        view = {"transform": camera.transform.tolist(), "fov": camera.fov, "near": camera.near}
        setup = json.dumps(vars(job) | view | {"files": files, "sky": sky, "picture": self._picture}, default=str)
        pipe = subprocess.PIPE
        self._worker = subprocess.Popen([python, WORKER, setup], stdin=pipe, stdout=pipe, text=True)

    def render(self, samples: int, denoise: bool, seed: int) -> tuple[Image, float]:
        assert self._worker.stdin and self._worker.stdout
        print(json.dumps({"samples": samples, "denoise": denoise, "seed": seed}), file=self._worker.stdin, flush=True)
        reply = self._worker.stdout.readline()
        if not reply:
            raise pellucid.DeviceError(f"Cycles stopped with status {self._worker.wait()}")
        return np.load(self._picture), float(reply)

    def converged(self, samples: int) -> Image:
        return self.render(samples, False, seed=0)[0]

    def close(self) -> None:
        self._worker.kill()
        self._worker.communicate()
        self._folder.cleanup()
