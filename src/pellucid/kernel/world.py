"""The scene as kernels see it."""

from pellucid.dsl.language import Record, Table, Vec3
from pellucid.kernel.geometry.bvh import Bvh
from pellucid.kernel.light.records import Lights
from pellucid.kernel.material.media import Medium
from pellucid.kernel.material.params import MaterialParams
from pellucid.kernel.material.textures import Textures


class Part(Record):
    """The triangles of one object that have one material."""

    material: int
    solid: int  # The medium behind them, or air.
    tolerance: float  # Faces nearer than this to one of a solid's are one interface with it.
    owner: int  # The object.
    lights: int  # Added to a face's index, this gives its entry in `Lights.of_faces`.
    is_light: bool
    casts_caustics: bool


class World(Record):
    bvh: Bvh
    parts: Table[Part]
    materials: Table[MaterialParams]
    media: Table[Medium]  # Air's box is that of all solids.
    albedo: Table[Vec3]
    textures: Textures
    lights: Lights
    low: Vec3  # With `high`, a box that has all the geometry well inside it.
    high: Vec3
    has_absorption: bool
    has_solids: bool
    has_pools: bool  # Whether some solid is only a sheet, with its water under it.
