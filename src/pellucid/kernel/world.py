"""The scene as kernels see it."""

from pellucid.dsl.language import Record, Table, Vec3
from pellucid.kernel.geometry.bvh import Bvh
from pellucid.kernel.light.environment import Band, EnvironmentMap
from pellucid.kernel.material.media import Medium
from pellucid.kernel.material.textures import MaterialParams, Textures

LAMP, SUN, TRIANGLE, SKY = 0, 1, 2, 3
SHARP_SET, SOFT_SET = 0, 1
MOST_EXHAUSTIVE = 4  # Each light of a sharp set this small gets its own shadow ray.


class Part(Record):
    """The triangles of one object that have one material."""

    material: int
    solid: int  # The medium behind them, or air.
    tolerance: float  # Faces nearer than this to one of a solid's are one interface with it.
    owner: int  # The object.
    lights: int  # Added to a face's number, its place in `Lights.of_faces`.
    is_light: bool
    casts_caustics: bool


class Light(Record):
    position: Vec3  # Of a lamp, or a triangle's first corner.
    kind: int
    axis: Vec3  # Along which a spot or a sun shines, or a triangle's first edge.
    flags: int  # SHARP and FOCUSED.
    edge: Vec3  # A triangle's second edge.
    leaf: int  # Its node in its set's tree, or 0 if it is never sampled.
    color: Vec3  # Intensity, illuminance or radiance.
    radius: float  # Of a lamp, or 1 - cos of a sun's.
    range: float
    cone_scale: float  # For a triangle, -1 if its corners run clockwise.
    cone_offset: float
    source: int  # A triangle's face, or a band of the sky.
    instance: int
    material: int
    enclosed: bool  # Whether it may be inside a solid.


class LightNode(Record):
    """Node 1 is the root, and the children of node i are 2 i and 2 i + 1."""

    centre: Vec3
    radius_squared: float
    intensity: float  # Of the lights that are within the radius.
    illuminance: float  # From those that are far away.
    light: int  # In a leaf.


class LightSet(Record):
    """A tree from which to pick lights."""

    nodes: Table[LightNode]
    leaves: int  # A power of two, or 0.
    picks: int  # How many shadow rays a hit casts. With more than one, each leaf gets its own.


class Caster(Record):
    """A part that is glass or mirror, at which photons are aimed."""

    areas: Table[float]  # Cumulative shares of its triangles.
    slots: Table[int]
    count: int
    instance: int


class Lights(Record):
    all: Table[Light]  # The distant ones come first.
    sets: Table[LightSet]
    of_faces: Table[int]
    bands: Table[Band]
    balls: LightSet  # The lamps with a radius, which rays can hit.
    focused: LightSet  # Where photons come from.
    casters: Table[Caster]
    caster_shares: Table[float]  # Cumulative.
    caster_count: int
    distant_count: int


class World(Record):
    bvh: Bvh
    parts: Table[Part]
    materials: Table[MaterialParams]
    media: Table[Medium]  # Air's box is that of all solids.
    albedo: Table[Vec3]
    textures: Textures
    sky: EnvironmentMap
    lights: Lights
    low: Vec3  # With `high`, a box that has all the geometry well inside it.
    high: Vec3
    has_absorption: bool
    has_dispersion: bool
