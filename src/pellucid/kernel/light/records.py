"""Lights as kernels see them."""

from pellucid.dsl.language import Record, Table, Vec3
from pellucid.kernel.geometry.bvh import Instance
from pellucid.kernel.light.environment import Band, EnvironmentMap
from pellucid.kernel.material.params import MaterialParams
from pellucid.kernel.material.textures import Textures

LAMP, SUN, TRIANGLE, SKY = 0, 1, 2, 3  # Kinds. A lamp is a point or a spot, and a sky is a band of the environment.
SHARP_SET, SOFT_SET = 0, 1
MOST_EXHAUSTIVE = 4  # With at most this many SHARP lights, a hit samples each. With more, it picks one.

# Light flags. A ray has the same two bits, and ignores a light with which it shares one, since another technique counts
# that light.
SHARP = 1  # A small light: it gets a light sample at every hit, and its direct light is never cached.
# Too bright for diffuse rays to find through glass and mirrors without fireflies. Light samples count its paths by way
# of flat faces, and photons the rest.
CAUSTIC = 2


class Light(Record):
    position: Vec3  # Of a lamp, or of a triangle's first corner.
    kind: int
    color: Vec3  # A lamp's intensity or a sun's illuminance. For other kinds, only its weight in the light tree.
    flags: int
    leaf: int  # Its node in its set's tree, or 0 if it is never sampled.
    enclosed: bool  # Whether it may be inside a solid.
    solid: int  # The solid with flat faces that it may be in, or air.
    band: int  # Of the environment.
    # Lamps and suns.
    direction: Vec3
    radius: float
    opening: float  # 1 - cos of a sun's angular radius.
    range: float
    cone_scale: float  # With `cone_offset`, a spot's falloff, as in KHR_lights_punctual.
    cone_offset: float
    # Triangles.
    edge_b: Vec3
    edge_c: Vec3
    winding: float  # -1 if its corners run clockwise.
    face: int
    instance: int
    material: int


class LightNode(Record):
    """A node of a light tree. Node 1 is the root, and the children of node i are 2 i and 2 i + 1."""

    centre: Vec3
    radius_squared: float
    intensity: float  # Of the lights that are within the radius.
    illuminance: float  # From the distant ones.
    light: int  # In a leaf.


class LightSet(Record):
    """A light tree."""

    nodes: Table[LightNode]
    leaves: int  # A power of two, or 0.
    picks: int  # How many light samples a hit takes. With more than one, each leaf gets its own.


class Deflector(Record):
    """A plane that light samples can be solved through: a mirror, a face of a solid, or a slab of glass."""

    normal: Vec3  # Outward.
    thickness: float  # Of the glass behind it. It is 0 for a mirror, and FAR for a single face of a solid.
    centre: Vec3
    ior: float
    dual_u: Vec3  # With `dual_v`, takes a point from the centre to the coordinates of its bounds, from -1 to 1.
    tolerance: float  # Faces this near the plane are on it.
    dual_v: Vec3
    part: int  # Of a mirror.


class Lights(Record):
    all: Table[Light]  # The distant ones come first.
    sets: Table[LightSet]
    of_faces: Table[int]
    bands: Table[Band]
    environment: EnvironmentMap
    spheres: LightSet  # The lamps with a radius, which rays can hit.
    caustic: LightSet  # The lights that emit photons.
    deflectors: Table[Deflector]  # The mirrors, then the slabs, then the faces of each solid.
    mirror_count: int
    slab_count: int
    distant_count: int
    # What emissive triangles need of the scene.
    instances: Table[Instance]
    materials: Table[MaterialParams]
    textures: Textures
