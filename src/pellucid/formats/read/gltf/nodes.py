"""glTF's node graph, and the cameras, lights and instances that hang on it."""

import math
import warnings

import numpy as np
from numpy.typing import NDArray

from pellucid.errors import Notice, SceneError
from pellucid.formats.read.gltf.accessors import read_floats
from pellucid.formats.read.gltf.document import Document
from pellucid.formats.read.gltf.schema import Gltf, Node, label, pick
from pellucid.formats.read.limits import MAX_NODE_DEPTH, check_limit
from pellucid.scene.animation.hierarchy import Hierarchy
from pellucid.scene.camera import Camera
from pellucid.scene.lights import Light, PointLight, SpotLight, SunLight
from pellucid.scene.names import find_named
from pellucid.scene.transforms import Floats, compose

PART_WIDTHS = {"translation": 3, "rotation": 4, "scale": 3}


def node_label(gltf: Gltf, index: int) -> str:
    """What messages call a node."""
    return label("node", index, gltf.nodes[index].name)


def read_hierarchy(gltf: Gltf) -> Hierarchy:
    """All the file's nodes, which must form trees."""
    parents = [-1] * len(gltf.nodes)
    for index, node in enumerate(gltf.nodes):
        for child in node.children:
            if child >= len(parents):
                raise SceneError(f"{node_label(gltf, index)}: its child, node {child}, does not exist")
            if parents[child] not in (-1, index):
                raise SceneError(f"{node_label(gltf, child)} has two parents, or is in a cycle")
            parents[child] = index

    levels, unreached = [], np.ones(len(parents), bool)
    level = [index for index, parent in enumerate(parents) if parent < 0]
    while level:
        levels.append(np.array(level))
        unreached[level] = False
        check_limit(f"the tree above {node_label(gltf, level[0])}", len(levels), "levels", MAX_NODE_DEPTH)
        level = list({child for index in level for child in gltf.nodes[index].children})
    if unreached.any():
        index = int(unreached.argmax())
        for _ in parents:  # It may only hang from the cycle, so climb into it.
            index = parents[index]
        raise SceneError(f"{node_label(gltf, index)} is its own ancestor: the nodes form a cycle")

    parts = {
        name: np.array([getattr(node, name) for node in gltf.nodes], np.float64).reshape(-1, width)
        for name, width in PART_WIDTHS.items()
    }
    local = compose(**parts)
    if given := {index: node.matrix for index, node in enumerate(gltf.nodes) if node.matrix}:
        local[list(given), :3] = np.reshape(list(given.values()), (-1, 4, 4)).transpose(0, 2, 1)[:, :3]
    return Hierarchy(np.array(parents, np.intp), levels, local, parts)


def shown_nodes(gltf: Gltf, hierarchy: Hierarchy, choice: str | None) -> NDArray[np.bool_]:
    """A mask of the nodes in the chosen scene. A file with no scenes shows them all."""
    if choice is None and not gltf.scenes:
        return np.ones(len(gltf.nodes), bool)
    index = gltf.scene if choice is None else find_named("scene", choice, [each.name or "" for each in gltf.scenes])
    roots = pick(gltf.scenes, index, "scene").nodes
    if roots:
        pick(gltf.nodes, max(roots), "node")
    return hierarchy.with_descendants(list(roots))


def instance_count(gltf: Gltf, node: Node) -> int:
    """How many copies of its mesh a node places."""
    attributes = node.extensions.instancing.attributes if node.extensions.instancing else {}
    return max((pick(gltf.accessors, each, "accessor").count for each in attributes.values()), default=1)


def read_instances(document: Document, node: Node) -> Floats | None:
    """The transform from each instance to its node, if the node has instances."""
    if node.extensions.instancing is None:
        return None
    attributes, count, parts = node.extensions.instancing.attributes, instance_count(document.gltf, node), {}
    for name, width in PART_WIDTHS.items():
        if name.upper() in attributes:
            parts[name] = read_floats(document, attributes[name.upper()], [f"VEC{width}"])
        else:
            parts[name] = np.tile(getattr(Node(), name), (count, 1))
        if len(parts[name]) != count:
            raise SceneError(f"it has {count:,} instances, but {len(parts[name]):,} of their {name}s")
    return compose(**parts)


def read_camera(gltf: Gltf, index: int, node: Node) -> Camera:
    """A camera in its node's space."""
    camera = pick(gltf.cameras, index, "camera")
    name = node.name or camera.name or ""
    if camera.perspective:
        return Camera(fov=math.degrees(camera.perspective.yfov), near=camera.perspective.znear, name=name)
    if camera.orthographic:
        return Camera(ortho_height=2 * abs(camera.orthographic.ymag), near=camera.orthographic.znear, name=name)
    raise SceneError(f"camera {index} is neither perspective nor orthographic")


def read_light(gltf: Gltf, index: int, node: Node) -> Light | None:
    """A light in its node's space."""
    light = pick(gltf.extensions.lights.lights, index, "light")
    shared: dict = {"intensity": light.intensity, "color": light.color, "name": node.name or light.name or ""}
    if light.type == "directional":
        return SunLight(direction=(0, 0, -1), **shared)
    shared |= {"position": (0, 0, 0), "range": max(light.range or 0, 0)}
    if light.type == "point":
        return PointLight(**shared)
    if light.type == "spot":
        outer = math.degrees(light.spot.outer_cone_angle)
        inner = min(math.degrees(light.spot.inner_cone_angle), outer)
        return SpotLight(direction=(0, 0, -1), inner_angle=inner, outer_angle=outer, **shared)
    warnings.warn(f"light {index} has the unknown type {light.type!r}, and was skipped", Notice, stacklevel=2)
    return None
