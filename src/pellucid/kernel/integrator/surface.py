"""The surface interaction at a hit: its point, normals and material, and the media on its two sides."""

from math import sqrt

from pellucid.dsl.intrinsics import assign, bits_of, copy, float_from, maximum, uses
from pellucid.dsl.language import Record, Vec3
from pellucid.kernel.features import DISPERSION, INSTANCES, LAYERS, LIT, TEXTURES
from pellucid.kernel.geometry.bvh import corners_of, face_of, is_placed, part_of
from pellucid.kernel.geometry.traversal import Hit, has_twin
from pellucid.kernel.integrator.ray import ACROSS_GAP, SHADOW, Ray, bounces_of, has
from pellucid.kernel.material.media import AIR, Media, cross_face
from pellucid.kernel.material.params import OPAQUE, MaterialParams
from pellucid.kernel.material.textures import ANISOTROPY, Footprint, apply_textures
from pellucid.kernel.math.functions import (
    TINY,
    clamp,
    cross,
    dot,
    length,
    max_component,
    normalized,
    orthonormal_basis,
    precise_cross,
)
from pellucid.kernel.math.octahedral import unpacked_normals
from pellucid.kernel.math.transform import transform_normal, transform_point, transform_vector
from pellucid.kernel.world import World

ROUNDING = 2.0**-21  # Of a coordinate's size: a bound on the error of a hit point. A ray that starts nearer hits again.
# Float32 bits. ONE_SQUARED minus a float's exponent bits is about its reciprocal, as a power of two.
EXPONENT, ONE_SQUARED = 0x7F800000, 0x7F000000
FLAT_ANGLE = 1e-3  # Radians. Normals that agree this well are the same, whatever rounding has done to them.
LEAST_COSINE = 1e-3  # A shading normal is bent to face the ray by this much, or it would have no Fresnel share.


class Triangle(Record):
    """A triangle that a ray has hit, in world space."""

    a: Vec3
    edge_b: Vec3
    edge_c: Vec3
    normal: Vec3  # Outward.
    twice_area: float
    distance: float
    error: float  # How far off its plane a point on it may come out.
    slot: int
    instance: int
    part: int


class Surface(Record):
    """Normals face the ray. The geometric one decides sides and media, and the others give directions."""

    params: MaterialParams
    point: Vec3
    normal: Vec3
    shading: Vec3
    coat_normal: Vec3
    anisotropy_direction: Vec3  # In world space.
    before: Media  # The media on the ray's side of the face.
    beyond: Media  # Those on the far side.
    distance: float
    clearance: float  # The ray offset against self-intersection. It clears both faces of a coincident pair.
    curvature: float  # Positive where it bulges towards the ray.
    bulge: float  # The shadow terminator's offset: how far above the triangle the smooth surface lies (Hanika 2021).
    twice_area: float
    b: float  # With `c`, the barycentrics of those corners.
    c: float
    slot: int
    instance: int
    part: int
    face: int
    front: bool
    is_flat: bool  # Whether the shading normal is the geometric one, here and all around.
    gap_side: int  # 1 if the other face of a resting contact is on the ray's side, -1 if beyond, or else 0.


def triangle_at(world: World, slot: int, instance: int, distance: float) -> Triangle:
    placed = world.bvh.instances[instance]
    a, b, c = corners_of(placed.leaves, slot)
    edge_b, edge_c = b - a, c - a
    extent = maximum(maximum(abs(a), abs(b)), abs(c))
    if is_placed(instance):
        to_world = placed.to_world
        a, edge_b, edge_c = (
            transform_point(to_world, a),
            transform_vector(to_world, edge_b),
            transform_vector(to_world, edge_c),
        )
        extent = 2.0 * (
            abs(a) + Vec3(dot(abs(to_world.x), extent), dot(abs(to_world.y), extent), dot(abs(to_world.z), extent))
        )
    area = precise_cross(edge_b, edge_c) * (placed.handedness if uses(INSTANCES) else 1.0)
    # Squaring the area itself would leave float32's range in extreme scenes.
    scale = max(max_component(abs(area)), TINY)
    normal = normalized(area * float_from(ONE_SQUARED - (bits_of(scale) & EXPONENT)))
    # A plane along the axes is hit exactly, however large it is. A tilted one is off by a share of its extent too.
    error = ROUNDING * (dot(abs(normal), extent) + 1e-3 * max_component(extent))
    return Triangle(
        a, edge_b, edge_c, normal, dot(area, normal), distance, error, slot, instance, part_of(placed, slot)
    )


def surface_at(world: World, ray: Ray, hit: Hit, sharpness: float) -> Surface:
    """`sharpness` scales the ray's cone for texture filtering."""
    triangle = triangle_at(world, hit.slot, hit.instance if uses(INSTANCES) else 0, hit.distance)
    surface = Surface(before=ray.media, beyond=ray.media)
    if has_twin(world.bvh, hit):
        join_twin(
            world, ray, surface, triangle, triangle_at(world, hit.twin_slot, hit.twin_instance, hit.twin_distance)
        )
    surface.front = dot(triangle.normal, ray.direction) < 0.0
    surface.normal = triangle.normal if surface.front else -triangle.normal
    surface.distance, surface.twice_area = triangle.distance, triangle.twice_area
    surface.slot, surface.instance, surface.part = triangle.slot, triangle.instance, triangle.part
    surface.clearance += triangle.error
    part = world.parts[triangle.part]
    if part.solid != AIR:
        cross_face(world.media, surface.before, surface.beyond, part.solid, surface.front)
    surface.params = world.materials[part.material]
    compute_shading(world, ray, surface, triangle, sharpness)
    return surface


def join_twin(world: World, ray: Ray, surface: Surface, triangle: Triangle, twin: Triangle) -> None:
    """Merges two coincident faces into one interface. `triangle` becomes the one to shade."""
    part, twin_part = world.parts[triangle.part], world.parts[twin.part]
    cosine, twin_cosine = dot(triangle.normal, ray.direction), dot(twin.normal, ray.direction)
    separation = (twin.distance - triangle.distance) * min(abs(cosine), abs(twin_cosine))
    error = triangle.error + twin.error + ROUNDING * triangle.distance
    if separation > max(part.tolerance, twin_part.tolerance) + error:
        return
    surface.clearance = separation + (error if part.solid != twin_part.solid or cosine * twin_cosine < 0.0 else 0.0)
    if part.solid != AIR and twin_part.solid != AIR:
        if part.solid == twin_part.solid and cosine * twin_cosine > 0.0:
            return  # One face twice, or the two sides of an edge.
        if twin_part.solid > part.solid or (twin_part.solid == part.solid and cosine < 0.0):
            first = copy(triangle)
            assign(triangle, twin)
            assign(twin, first)
        cross_face(
            world.media,
            surface.before,
            surface.beyond,
            world.parts[twin.part].solid,
            dot(twin.normal, ray.direction) < 0.0,
        )
    elif part.solid != twin_part.solid:
        # Air lies between, so the glass comes first on the way out of it and second on the way in.
        twin_is_glass = twin_part.solid != AIR
        twin_is_first = twin_is_glass == ((twin_cosine if twin_is_glass else cosine) > 0.0)
        surface.gap_side = 1 if has(ray, ACROSS_GAP) else -1
        if twin_is_first != has(ray, ACROSS_GAP):
            assign(triangle, twin)
    elif cosine > 0.0 and twin_cosine < 0.0:
        assign(triangle, twin)  # Of two faces back to back, the one that faces the ray shows.


def compute_shading(world: World, ray: Ray, surface: Surface, triangle: Triangle, sharpness: float) -> None:
    """Sets the point, the shading normals and the textured material."""
    placed, params, wo = world.bvh.instances[triangle.instance], surface.params, -ray.direction
    offset = ray.origin - triangle.a + ray.direction * triangle.distance
    dual = triangle.normal * ((placed.handedness if uses(INSTANCES) else 1.0) / max(triangle.twice_area, TINY))
    b = clamp(dot(cross(offset, triangle.edge_c), dual), 0.0, 1.0)
    c = clamp(dot(cross(triangle.edge_b, offset), dual), 0.0, 1.0 - b)
    offset = triangle.edge_b * b + triangle.edge_c * c
    surface.point, surface.b, surface.c = triangle.a + offset, b, c

    surface.face = face_of(placed, triangle.slot)
    face = placed.faces[triangle.slot]
    at_a, at_b, at_c = unpacked_normals(face.normal_a, face.normal_b, face.normal_c)
    if is_placed(triangle.instance):
        at_a = normalized(transform_normal(placed.to_mesh, at_a))
        at_b = normalized(transform_normal(placed.to_mesh, at_b))
        at_c = normalized(transform_normal(placed.to_mesh, at_c))
    smooth = at_a + (at_b - at_a) * b + (at_c - at_a) * c
    side = 1.0 if dot(smooth, surface.normal) >= 0.0 else -1.0
    shading = normalized(smooth) * side if dot(smooth, smooth) > 1e-6 else surface.normal
    surface.coat_normal = shading
    surface.is_flat = dot(at_b - at_a, at_b - at_a) + dot(at_c - at_a, at_c - at_a) < FLAT_ANGLE * FLAT_ANGLE
    if uses(LIT | DISPERSION):
        bend_b, bend_c = dot(at_b - at_a, triangle.edge_b), dot(at_c - at_a, triangle.edge_c)
        span = dot(triangle.edge_b, triangle.edge_b) + dot(triangle.edge_c, triangle.edge_c)
        surface.curvature = side * (bend_b + bend_c) / max(span, TINY)
        below = (1.0 - b - c) * dot(offset, at_a) + b * dot(offset - triangle.edge_b, at_b)
        surface.bulge = max(-side * (below + c * dot(offset - triangle.edge_c, at_c)), 0.0)

    if uses(TEXTURES):
        # Filtering would close a cut-out's holes, and change the light that they let through.
        is_cut_out = params.alpha_mode != OPAQUE and (has(ray, SHADOW) or bounces_of(ray) > 0)
        width = 0.0 if is_cut_out else (ray.width + ray.spread * triangle.distance) * sharpness
        share = width * width / max(triangle.twice_area * sqrt(abs(dot(wo, surface.normal))), TINY)
        apply_textures(
            world.textures,
            params,
            placed,
            surface.face,
            Footprint(b, c, min(share, 1e20), sharpness == 1.0),
            ANISOTROPY,
        )
        if params.normal_map.z > 0.0 or (uses(LAYERS) and params.clearcoat_normal_map.z + params.anisotropy > 0.0):
            tangent, handedness = params.tangent, params.handedness
            if is_placed(triangle.instance):
                tangent, handedness = transform_vector(placed.to_world, tangent), handedness * placed.handedness
            shading = bend_normals(surface, shading, tangent * side, handedness * side)
    surface.is_flat &= dot(shading - surface.normal, shading - surface.normal) < FLAT_ANGLE * FLAT_ANGLE
    surface.shading = facing(shading, wo)
    if uses(LAYERS):
        surface.coat_normal = facing(surface.coat_normal, wo)


def bend_normals(surface: Surface, normal: Vec3, tangent: Vec3, handedness: float) -> Vec3:
    """Applies the normal maps and finds the direction of anisotropy. Returns the base's normal."""
    params = surface.params
    tangent = normalized(tangent - normal * dot(tangent, normal))
    if length(tangent) < 0.5:
        tangent, _ = orthonormal_basis(normal)
    bitangent = cross(normal, tangent) * handedness
    if uses(LAYERS):
        surface.anisotropy_direction = (
            tangent * params.anisotropy_direction.x + bitangent * params.anisotropy_direction.y
        )
        tilt = params.clearcoat_normal_map
        if tilt.z > 0.0:
            surface.coat_normal = normalized(tangent * tilt.x + bitangent * tilt.y + normal * tilt.z)
    tilt = params.normal_map
    return normalized(tangent * tilt.x + bitangent * tilt.y + normal * tilt.z) if tilt.z > 0.0 else normal


def facing(normal: Vec3, wo: Vec3) -> Vec3:
    cosine = dot(normal, wo)
    return normal if cosine >= LEAST_COSINE else normalized(normal + wo * (LEAST_COSINE - cosine))


def spawn_ray(surface: Surface, ray: Ray, direction: Vec3) -> None:
    """Offsets a ray's origin against self-intersection, and starts it in the media of the side that it leaves on."""
    cosine = dot(direction, surface.normal)
    side = 1 if cosine > 0.0 else -1
    ray.direction = direction
    ray.media = surface.beyond
    if side > 0:
        ray.media = surface.before
    if side == surface.gap_side:
        # There is no room to start in the gap, so it starts behind both faces and takes the second.
        ray.origin = surface.point - direction * (surface.clearance / max(abs(cosine), 0.01))
        ray.flags |= ACROSS_GAP
    else:
        ray.origin = surface.point + surface.normal * (surface.clearance * side)
        ray.flags &= ~ACROSS_GAP
