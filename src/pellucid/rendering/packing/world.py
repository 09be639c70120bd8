"""The one upload step: geometry, then parts and materials, then the sky, then the lights."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pellucid.backends.cache import cached_for
from pellucid.backends.cpu.device import Cpu
from pellucid.backends.device import Device, Memory
from pellucid.dsl.language import Vec3
from pellucid.kernel.features import DISPERSION, INSTANCES, LIT, TEXTURES
from pellucid.kernel.geometry.bvh import Bvh
from pellucid.kernel.light.records import Light
from pellucid.kernel.material.albedo import ENTRIES, AlbedoJob, fill_albedo
from pellucid.kernel.world import World
from pellucid.rendering.packing.casters import Casters
from pellucid.rendering.packing.deflectors import Deflectors
from pellucid.rendering.packing.emitters import emitting_triangles
from pellucid.rendering.packing.environment import PackedEnvironment
from pellucid.rendering.packing.geometry import Geometry
from pellucid.rendering.packing.lights import PackedLights
from pellucid.rendering.packing.materials import PackedMaterials
from pellucid.rendering.packing.parts import Parts
from pellucid.scene import lights as described
from pellucid.scene.environment import Environment
from pellucid.scene.object import Object
from pellucid.scene.scene import enclosing

SCENE_MARGIN = 0.01  # Of its size. Photons from far away start this far outside it.


class PackedWorld:
    """A scene on a device. Each step is done again only when something that it depends on has changed.

    Attributes:
        revision: Counts the changes to the objects.
        look: Counts those that changed a material, or which objects there are.
    """

    parts: Parts

    def __init__(self, cpu: Cpu, device: Device, objects: list[Object]) -> None:
        self._cpu, self._device = cpu, device
        self.geometry = Geometry(cpu, device, objects)
        self._packed_materials = PackedMaterials(cpu, device)
        self._materials: list[Any] | None = None
        self._casters: Casters | None = None
        self._deflectors = Deflectors()
        self._albedo: Memory | None = None
        self._lighting: tuple[Any, ...] = ()
        self._worlds: dict[bool, World] = {}
        self._lights: dict[bool, PackedLights] = {}  # The tables of the worlds point into their memory.
        self.revision = self.look = 0
        self.follow(objects)

    def follow(self, objects: list[Object]) -> None:
        """Brings the geometry, parts and materials up to date with the objects."""
        is_new, has_moved = self.geometry.update(objects)
        if has_moved and self.revision and self.geometry.has_strayed():
            self.geometry = Geometry(self._cpu, self._device, objects)
            is_new, has_moved = self.geometry.update(objects)
        materials = [each.materials for each in objects]
        if is_new or materials != self._materials:
            self.parts = Parts(self.geometry, objects, self.parts if self.revision else None)
            self._material_table, self._textures = self._packed_materials.pack(self.parts.materials)
            self._blocks = self._device.upload(self.parts.blocks)
            self.look += materials != self._materials
            self._materials, self._casters, has_moved = materials, None, True
        if has_moved:
            self.parts.place(self.geometry)
            self.revision += 1

    @property
    def features(self) -> int:
        """The variant of the kernel that this scene needs."""
        return self.parts.features | INSTANCES * self.geometry.has_instances

    def record(
        self,
        lights: Sequence[described.Light],
        environment: Environment,
        rotation: float,
        exposure: float,
        deterministic: bool,
    ) -> World:
        """The world under this lighting. `deterministic` is that of the preset."""
        lighting = self.revision, list(lights), environment, exposure
        if lighting != self._lighting:
            if self._lighting[2:] != lighting[2:]:
                self._environment_map = PackedEnvironment(self._device, environment, exposure)
            if self._lighting[1:] != lighting[1:]:
                self._lights = {}
            self._lighting, self._worlds = lighting, {}
        self._rotation = rotation
        return self.world(deterministic)

    def world(self, deterministic: bool) -> World:
        """The world under the lighting that `record` was last given. It is the same object until either changes."""
        if deterministic not in self._worlds:
            _, lights, _, exposure = self._lighting
            self._worlds[deterministic] = self._pack(lights, self._environment_map, exposure, deterministic)
        world = self._worlds[deterministic]
        world.lights.environment = self._environment_map.record(self._rotation, with_blurs=deterministic)
        return world

    def _pack(
        self,
        lights: Sequence[described.Light],
        environment_map: PackedEnvironment,
        exposure: float,
        deterministic: bool,
    ) -> World:
        geometry, parts, upload, is_lit = self.geometry, self.parts, self._device.upload, bool(self.features & LIT)
        triangles = np.zeros(0, Light.dtype), np.zeros(0, np.int32)
        if is_lit:
            triangles = emitting_triangles(geometry, parts, exposure)
            self._albedo = self._albedo or upload(
                np.frombuffer(cached_for(fill_albedo, self._albedo_tables), np.float32)
            )
        planes: dict[str, Any] = {}
        media = parts.media.copy()
        if not deterministic and self.features & (LIT | DISPERSION):
            table, mirrors, slabs = self._deflectors.pack(geometry, parts, media)
            planes = {"deflectors": upload(table), "mirror_count": mirrors, "slab_count": slabs}
        packed = self._lights.get(deterministic)
        if not (packed and packed.still_hold(triangles, parts, media, geometry.origin)):
            packed = self._lights[deterministic] = PackedLights(
                self._device, lights, triangles, environment_map, parts, media, geometry.origin, deterministic
            )
        low, high = enclosing(geometry.boxes)
        margin = SCENE_MARGIN * (high - low).max()
        tables = geometry.tables(bool(self.features & TEXTURES))
        return World(
            bvh=Bvh(**tables, blocks=self._blocks, twin_window=parts.twin_window),
            parts=upload(parts.table),
            materials=self._material_table,
            media=upload(media),
            albedo=self._albedo or 0,
            textures=self._textures,
            lights=packed.record.changed(
                instances=tables["instances"], materials=self._material_table, textures=self._textures, **planes
            ),
            low=low - margin,
            high=high + margin,
            has_absorption=parts.media["absorption"].any(),
            has_solids=len(parts.media) > 1,
            has_pools=parts.has_pools,
        )

    def casters(self) -> Casters | None:
        """The caustic casters, or None if there are no caustics. It needs `world(deterministic=False)` packed."""
        if not (self.features & LIT and self._lights[False].has_caustic):
            return None
        self._casters = self._casters or Casters(self._device, self.geometry, self.parts)
        return self._casters if len(self._casters.counts) else None

    def _albedo_tables(self) -> bytes:
        tables = self._cpu.empty(Vec3, ENTRIES)
        self._cpu.launch(fill_albedo, AlbedoJob(tables), ENTRIES)
        return tables.read().tobytes()
