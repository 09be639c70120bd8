"""glTF's animations, skins and morph targets."""

from typing import cast

import numpy as np
from numpy.typing import NDArray

from pellucid.errors import SceneError
from pellucid.formats.libraries import error_context
from pellucid.formats.read.gltf.accessors import read_floats
from pellucid.formats.read.gltf.document import Document
from pellucid.formats.read.gltf.meshes import Model
from pellucid.formats.read.gltf.nodes import PART_WIDTHS
from pellucid.formats.read.gltf.schema import AnimationSampler, Gltf, Node, label, pick
from pellucid.scene.animation.deformation import DEFORMED_ATTRIBUTES, Deformation, Skin
from pellucid.scene.animation.keyframes import Animation, Interpolation, Track
from pellucid.scene.transforms import Floats

SEMANTICS = dict(zip(DEFORMED_ATTRIBUTES, ("POSITION", "NORMAL", "TANGENT"), strict=True))
WORST_CONDITION = 1e6  # The largest condition number of a matrix that is to be inverted.


def read_animations(document: Document) -> tuple[Animation, ...]:
    """All the file's animations of nodes and morph weights."""
    animations = []
    for index, source in enumerate(document.gltf.animations):
        with error_context(label("animation", index, source.name)):
            tracks = [
                _read_track(document, pick(source.samplers, each.sampler, "sampler"), node, each.target.path)
                for each in source.channels
                if (node := each.target.node) is not None
            ]
        animations.append(Animation(source.name or "", tuple(track for track in tracks if track)))
    return tuple(animations)


def _read_track(document: Document, sampler: AnimationSampler, index: int, part: str) -> Track | None:
    node = pick(document.gltf.nodes, index, "node")
    width = _target_count(document.gltf, node) if part == "weights" else PART_WIDTHS.get(part, 0)
    times = read_floats(document, sampler.input, ["SCALAR"])[:, 0].astype(np.float64)
    if not width or not len(times):
        return None
    values = read_floats(document, sampler.output, ["SCALAR" if part == "weights" else f"VEC{width}"])
    rows = len(times) * (3 if sampler.interpolation == "CUBICSPLINE" else 1)
    if values.size != rows * width:
        raise SceneError(f"accessor {sampler.output} has {values.size:,} numbers, and its keys need {rows * width:,}")
    if (np.diff(times) < 0).any():
        raise SceneError(f"the times in accessor {sampler.input} run backwards")
    interpolation = cast(Interpolation, sampler.interpolation.lower())
    return Track((index,), part, interpolation, times, values.reshape(rows, 1, width))


def _target_count(gltf: Gltf, node: Node) -> int:
    primitives = () if node.mesh is None else pick(gltf.meshes, node.mesh, "mesh").primitives
    return max((len(each.targets) for each in primitives), default=0)


def read_deformation(document: Document, index: int, model: Model, world: Floats) -> Deformation | None:
    """The skin and morph targets of a node's mesh, if it has any."""
    gltf, node = document.gltf, document.gltf.nodes[index]
    if node.mesh is None or not any(influences for _, influences in model.influences):
        return None
    count = _target_count(gltf, node)
    targets = {
        name: np.stack([_gathered(document, model, (target, semantic), 3) for target in range(count)])
        for name, semantic in SEMANTICS.items()
        if any((target, semantic) in influences for _, influences in model.influences for target in range(count))
    }
    skin = _read_skin(document, node.skin, index, model, world) if node.skin is not None else None
    given = (node.weights or gltf.meshes[node.mesh].weights)[:count]
    weights = np.array(given + (0.0,) * (count - len(given)))
    if not targets and not skin:
        return None
    document.budget.spend("its bent mesh", 40 * len(model.mesh.positions))
    return Deformation(index, targets, weights, skin)


def _read_skin(document: Document, index: int, node: int, model: Model, world: Floats) -> Skin | None:
    source = pick(document.gltf.skins, index, "skin")
    names = sorted({name for _, each in model.influences for name in each if str(name).startswith("JOINTS_")}, key=str)
    if not names:
        return None
    joints = np.hstack([_gathered(document, model, name, 4, np.int32) for name in names])
    weights = np.hstack([_gathered(document, model, str(name).replace("JOINTS", "WEIGHTS"), 4) for name in names])
    joints[weights <= 0], weights = 0, weights.clip(0)
    count = len(source.joints)
    with error_context(label("skin", index, source.name)):
        pick(document.gltf.nodes, max(source.joints), "node")
        pick(source.joints, int(joints.max()), "joint")
        inverse_binds = np.tile(np.eye(4), (count + 1, 1, 1))
        if source.inverse_bind_matrices is not None:
            stored = read_floats(document, source.inverse_bind_matrices, ["MAT4"])
            if len(stored) < count:
                raise SceneError(f"it has {count} joints, but {len(stored)} inverse bind matrices")
            inverse_binds[:count, :3] = stored[:count].reshape(-1, 4, 4).transpose(0, 2, 1)[:, :3]

    # Vertices that no joint holds follow the mesh's own node, which stands as a last joint.
    loose = ~weights.any(axis=1)
    joints[loose, 0], weights[loose, 0] = count, 1
    weights /= weights.sum(axis=1, keepdims=True)
    used = weights.any(axis=0)
    # Skinned vertices are kept near the first joint, where float32 is precise however far away the model stands.
    anchor = world[source.joints[0]] @ inverse_binds[0]
    if not np.isfinite(anchor).all() or np.linalg.cond(anchor[:3, :3]) > WORST_CONDITION:
        anchor = np.eye(4)
    return Skin(np.array([*source.joints, node]), inverse_binds, anchor, joints[:, used], weights[:, used])


def _gathered(
    document: Document, model: Model, key: str | tuple[int, str], width: int, dtype: type = np.float32
) -> NDArray:
    """One influence over the whole mesh, with zeros for the primitives that lack it."""
    document.budget.spend("its skin or morph targets", 4 * width * len(model.mesh.positions))
    return np.concatenate([each.get(key, np.zeros((size, width), dtype)) for size, each in model.influences])
