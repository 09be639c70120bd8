"""The label passes (AOVs): their buffers, and what each records at a hit."""

from pellucid.dsl.intrinsics import advance, float_from
from pellucid.dsl.language import Buffer, Record, Table, Vec3
from pellucid.kernel.film.view import View, pixel_of
from pellucid.kernel.integrator.ray import TURNED, Ray, has
from pellucid.kernel.integrator.state import PathState, TraceJob
from pellucid.kernel.integrator.surface import Surface
from pellucid.kernel.math.transform import Affine, transform_point, transform_vector
from pellucid.kernel.world import World

NOTHING, OPAQUE_SURFACE, GLASS, MIRROR = 0, 1, 2, 3  # The values of the `surface` pass.
INFINITY_BITS = 0x7F800000


class Numbers(Record):
    values: Buffer[float]
    wanted: bool


class Integers(Record):
    values: Buffer[int]
    wanted: bool


class Vectors(Record):
    values: Buffer[Vec3]
    wanted: bool


class Passes(Record):
    """Where each pass goes. Layers and flows have several numbers for a ray, one after another."""

    depth: Numbers
    range: Numbers
    normal: Vectors
    position: Vectors
    object_position: Vectors
    albedo: Vectors
    id: Integers
    surface: Integers
    layers: Numbers
    layer_ids: Integers
    opaque_depth: Numbers
    seen_id: Integers
    seen_position: Vectors
    seen_normal: Vectors
    seen_range: Numbers
    seen_weight: Vectors
    refractive_flow: Numbers
    motion: Numbers


class Move(Record):
    """How far an object's points go by the next frame: `rigid` of each point, or the `shifts` of its vertices."""

    rigid: Affine
    shifts: Table[Vec3]
    first_vertex: int  # The number that its faces give to its first vertex.
    deforms: bool


class LabelJob(Record):
    """Its items are the pixels of `trace.views` or, with `has_rays`, the rays of `origins` and `directions`."""

    trace: TraceJob
    passes: Passes
    origins: Table[Vec3]
    directions: Table[Vec3]
    to_objects: Table[Affine]
    moves: Table[Move]
    next_views: Table[View]
    origin: Vec3  # Where the kernel's zero lies in the world.
    layer_count: int
    solid_count: int
    has_rays: bool
    needs_surface: bool  # Whether more is wanted than the first surface's distance and object.
    goes_straight: bool  # Whether anything is wanted from behind glass.
    goes_on: bool  # Whether what is really seen is wanted.


class LabelPath(Record):
    """One pixel's or one ray's."""

    state: PathState
    unfolding: Affine  # Takes a point to where the mirrors so far show it.
    x: float
    y: float
    cosine: float  # Between the first ray and the camera's axis.
    layer: int  # How many surfaces the straight ray has met.
    is_refracted: bool


def write_labels(job: LabelJob, path: LabelPath, ray: Ray, surface: Surface, kind: int) -> None:
    """Writes the labels that a surface settles. NOTHING is the sky, with a surface of zeros."""
    passes, distance, number, position = job.passes, float_from(INFINITY_BITS), 0, Vec3(0.0)
    if kind != NOTHING:
        distance, position = ray.travelled + surface.distance, surface.point + job.origin
        number = job.trace.world.parts[surface.part].owner + 1
    is_first = path.layer == 0
    if is_first:
        put_distance(passes, path, distance, number)
        put(passes.surface, path.state.item, kind)
        put(passes.normal, path.state.item, surface.shading)
        put(passes.position, path.state.item, position)
        put(passes.albedo, path.state.item, surface.params.base_color)
        if passes.object_position.wanted:
            in_object = transform_point(job.to_objects[number - 1], surface.point) if number > 0 else Vec3(0.0)
            put(passes.object_position, path.state.item, in_object)
        if passes.motion.wanted:
            put_motion(job, path, ray, surface, number)
    if not has(ray, TURNED):
        put_layer(job, path, distance * path.cosine, number, kind != GLASS)
    if kind <= OPAQUE_SURFACE and (is_first or has(ray, TURNED)):
        put(passes.seen_id, path.state.item, number)
        put(passes.seen_position, path.state.item, position)
        put(passes.seen_normal, path.state.item, surface.shading)
        put(passes.seen_range, path.state.item, distance)
        put(passes.seen_weight, path.state.item, ray.throughput)
        if passes.refractive_flow.wanted:
            put_refractive_flow(job, path, ray, surface, number)


def put(channel: Numbers | Integers | Vectors, index: int, value: float | Vec3) -> None:
    if channel.wanted:
        channel.values[index] = value  # type: ignore[assignment]


def put_distance(passes: Passes, path: LabelPath, distance: float, number: int) -> None:
    put(passes.depth, path.state.item, distance * path.cosine)
    put(passes.range, path.state.item, distance)
    put(passes.id, path.state.item, number)


def put_layer(job: LabelJob, path: LabelPath, depth: float, number: int, is_last: bool) -> None:
    """Writes the next depth layer. With `is_last`, it fills the remaining layers with misses."""
    passes, first = job.passes, path.state.item * job.layer_count
    for layer in range(path.layer, job.layer_count if is_last else min(path.layer + 1, job.layer_count)):
        put(passes.layers, first + layer, depth if layer == path.layer else float_from(INFINITY_BITS))
        put(passes.layer_ids, first + layer, number if layer == path.layer else 0)
    if is_last:
        put(passes.opaque_depth, path.state.item, depth)
    path.layer += 1


def put_flow(flow: Numbers, path: LabelPath, offset: Vec3) -> None:
    flow.values[2 * path.state.item] = offset.x
    flow.values[2 * path.state.item + 1] = offset.y


def put_refractive_flow(job: LabelJob, path: LabelPath, ray: Ray, surface: Surface, number: int) -> None:
    """With no glass the mirrors would still be there, so the seen point is placed where they show it."""
    offset = Vec3(0.0)
    if path.is_refracted:
        point = transform_point(path.unfolding, surface.point)
        direction = transform_vector(path.unfolding, ray.direction)
        offset = pixel_of(job.trace.views[path.state.view], point, direction, number > 0) - Vec3(path.x, path.y, 0.0)
    put_flow(job.passes.refractive_flow, path, offset)


def put_motion(job: LabelJob, path: LabelPath, ray: Ray, surface: Surface, number: int) -> None:
    """Both ends are projected, so that rounding does not make still things move."""
    view, offset, is_near = job.trace.views[path.state.view], Vec3(0.0), number > 0
    if is_near or view.spread != 0.0:
        moved = surface.point + (shift_of(job.trace.world, job.moves[number - 1], surface) if is_near else Vec3(0.0))
        offset = pixel_of(job.next_views[path.state.view], moved, ray.direction, is_near)
        offset -= pixel_of(view, surface.point, ray.direction, is_near)
    put_flow(job.passes.motion, path, offset)


def shift_of(world: World, move: Move, surface: Surface) -> Vec3:
    """How far a point goes by the next frame."""
    if not move.deforms:
        return transform_point(move.rigid, surface.point)
    vertices = advance(world.bvh.instances[surface.instance].indices, 3 * surface.face)
    at_a = move.shifts[vertices[0] - move.first_vertex]
    at_b, at_c = move.shifts[vertices[1] - move.first_vertex], move.shifts[vertices[2] - move.first_vertex]
    return at_a + (at_b - at_a) * surface.b + (at_c - at_a) * surface.c
