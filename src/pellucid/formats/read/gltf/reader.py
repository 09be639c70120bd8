"""From a glTF file to a scene."""

from pathlib import Path

import numpy as np

from pellucid.formats.libraries import error_context
from pellucid.formats.read.gltf import nodes
from pellucid.formats.read.gltf.animation import read_animations, read_deformation
from pellucid.formats.read.gltf.document import Document
from pellucid.formats.read.gltf.materials import read_materials
from pellucid.formats.read.gltf.meshes import Model, material_index, read_model, triangle_count
from pellucid.formats.read.gltf.schema import Node, pick
from pellucid.formats.read.limits import MAX_OBJECTS, MAX_TRIANGLES, check_limit
from pellucid.formats.read.options import LoadOptions
from pellucid.scene.animation.rig import Attachment, Deformer, Rig, compatible
from pellucid.scene.names import find_named
from pellucid.scene.object import Object
from pellucid.scene.scene import Scene
from pellucid.scene.transforms import moved


def read_gltf(path: Path, options: LoadOptions) -> Scene:
    """Reads a `.gltf` or `.glb` file. Each node with a mesh becomes an object, in the order of the file.

    Skins and morph targets apply once the scene is posed.
    """
    document = Document(path, options.root)
    gltf = document.gltf
    hierarchy = nodes.read_hierarchy(gltf)
    shown = nodes.shown_nodes(gltf, hierarchy, options.gltf_scene)
    hidden = hierarchy.with_descendants([i for i, n in enumerate(gltf.nodes) if not n.extensions.visibility.visible])
    models = _read_models(document, [gltf.nodes[i] for i in np.flatnonzero(shown & ~hidden)], options)
    animations = read_animations(document)
    rig = Rig(hierarchy, animations, compatible(animations), hierarchy.world(hierarchy.local))

    scene = Scene()
    for index in np.flatnonzero(shown).tolist():
        node, attachments = gltf.nodes[index], []
        with error_context(nodes.node_label(gltf, index)):
            if node.camera is not None:
                camera = nodes.read_camera(gltf, node.camera, node)
                scene.cameras.append(moved(camera, rig.world[index]))
                attachments.append(Attachment(index, scene.cameras[-1], camera))
            reference = None if hidden[index] else node.extensions.light
            if reference and (light := nodes.read_light(gltf, reference.light, node)):
                scene.lights.append(moved(light, rig.world[index]))
                attachments.append(Attachment(index, scene.lights[-1], light))
            if node.mesh is not None and not hidden[index] and (model := models[node.mesh]):
                attachments += _place(document, index, model, rig, scene)
        if rig.moving[index]:
            rig.attachments += attachments
    if animations or rig.deformers:
        scene.rigs.append(rig)
    return scene


def _read_models(document: Document, shown: list[Node], options: LoadOptions) -> dict[int, Model | None]:
    gltf = document.gltf
    variants = [each.name or "" for each in gltf.extensions.variants.variants]
    variant = None if options.variant is None else find_named("variant", options.variant, variants)
    meshes = {node.mesh: pick(gltf.meshes, node.mesh, "mesh") for node in shown if node.mesh is not None}
    primitives = [each for mesh in meshes.values() for each in mesh.primitives if triangle_count(document, each)]
    check_limit("the model", sum(triangle_count(document, each) for each in primitives), "triangles", MAX_TRIANGLES)
    objects = sum(nodes.instance_count(gltf, node) for node in shown if node.mesh is not None)
    check_limit("the model", objects, "objects", MAX_OBJECTS)
    materials = read_materials(document, dict.fromkeys(material_index(each, variant) for each in primitives))
    return {index: read_model(document, index, materials, variant, options.crease_angle) for index in meshes}


def _place(document: Document, index: int, model: Model, rig: Rig, scene: Scene) -> list[Attachment]:
    """Adds the objects of a node to the scene, and returns those that follow the node."""
    node = document.gltf.nodes[index]
    name = node.name or model.mesh.name or f"node {index}"
    deformation = read_deformation(document, index, model, rig.world)
    skin = deformation and deformation.skin
    base = skin.anchor if skin else rig.world[index]  # glTF ignores the transform of a skinned mesh's node.
    offsets = nodes.read_instances(document, node)
    transforms = base[None] if offsets is None else base @ offsets
    objects = [Object(model.mesh, model.materials, transform, name) for transform in transforms]
    scene.objects += objects
    if deformation and objects:
        rig.deformers.append(Deformer(objects, deformation, model.mesh.triangles))
    if skin or not rig.moving[index]:
        return []
    return [Attachment(index, each, None if offsets is None else offsets[i]) for i, each in enumerate(objects)]
