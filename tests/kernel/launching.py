"""Runs a test kernel as if it were a NumPy function."""

from types import SimpleNamespace
from typing import get_args, get_origin, get_type_hints

import numpy as np

from pellucid import Environment
from pellucid.backends.cpu.device import Cpu
from pellucid.dsl.language import Buffer, Table, dtype_of
from pellucid.rendering.packing.world import PackedWorld

BLACK = Environment.uniform(0)


def run(backend, kernel, count, features=0, **given):
    """Uploads the job's tables from `given`, and returns its buffers, each with `count` items."""
    job_type, outputs = get_type_hints(kernel)["job"], {}
    for name, annotation in get_type_hints(job_type).items():
        if get_origin(annotation) is Buffer:
            outputs[name] = backend.zeros(get_args(annotation)[0], count)
        elif get_origin(annotation) is Table:
            given[name] = backend.upload(np.ascontiguousarray(given[name], dtype_of(get_args(annotation)[0]).base))
    backend.launch(kernel, job_type(**given, **outputs), count, features)
    return SimpleNamespace(**{name: np.array(memory.read()) for name, memory in outputs.items()})


def packed(backend, objects):
    return PackedWorld(Cpu(), backend, objects)


def world_of(packed_world, environment=BLACK, rotation=0.0):
    """The kernel's view of a scene. It lasts as long as `packed_world`."""
    return packed_world.record([], environment, rotation, 1.0, False)


def unit_vectors(rng, count):
    vectors = rng.normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def dots(a, b):
    return (np.asarray(a, float) * b).sum(axis=-1)
