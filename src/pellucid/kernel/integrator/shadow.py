"""Next event estimation: the light samples of a hit, and their shadow rays."""

from math import pi

from pellucid.dsl.intrinsics import assign, copy, uses
from pellucid.dsl.language import Buffer, Record, Vec3
from pellucid.kernel.features import INDIRECT_RAYS, LAYERS
from pellucid.kernel.geometry.traversal import NO_HIT
from pellucid.kernel.integrator.flat_glass import has_arrived, pick_deflector
from pellucid.kernel.integrator.interface import ior_around
from pellucid.kernel.integrator.ray import (
    CLOSEST_HIT,
    NO_DEFLECTOR,
    OFF_COURSE,
    SHADOW,
    SHUNS_DEFLECTOR,
    UNBENT,
    Course,
    Ray,
    is_deterministic,
    is_indirect,
)
from pellucid.kernel.integrator.state import LIGHT, PathState, TraceJob, add_radiance, bounce_sample, push
from pellucid.kernel.integrator.surface import Surface, spawn_ray
from pellucid.kernel.integrator.volume import attenuate, radiance_scale
from pellucid.kernel.light.manifold import Connection, connect
from pellucid.kernel.light.records import CAUSTIC, SHARP_SET, SKY, SOFT_SET, SUN, TRIANGLE, Light
from pellucid.kernel.light.sampling import power_heuristic, sample_light
from pellucid.kernel.light.tree import pick_light
from pellucid.kernel.material.bsdf import Bsdf, diffuse_pdf, diffuse_weight, eval_base, eval_coat, is_glossy
from pellucid.kernel.material.microfacets import is_rough
from pellucid.kernel.math.functions import FAR, TINY, average, clamp, dot, max_component
from pellucid.kernel.math.sampler import choose

GRAZING = 0.25  # Below this cosine a shadow ray starts on the smooth surface, against the shadow terminator.

SHADOW_ROULETTE = 0.05  # An indirect ray's light sample plays roulette if its throughput is less.

# The bits of `lighting`: which estimators light the diffuse lobe at a hit. Cached light stands in for the others.
SHARP_SAMPLES, SOFT_SAMPLES, DIFFUSE_RAY = 1, 2, 4
FULL_LIGHTING = SHARP_SAMPLES | SOFT_SAMPLES | DIFFUSE_RAY

STRAIGHT, REFRACTING, REFLECTING = 0, 1, 2  # The routes of a light sample.


class Pick(Record):
    """A light, and the numbers that place a sample on it."""

    light: int
    pmf: float
    u1: float
    u2: float
    lights_diffuse: bool
    lights_gloss: bool
    competes: bool  # Whether a diffuse ray may hit the light too, so that MIS applies.


def sample_lights(
    job: TraceJob, state: PathState, stack: Buffer[Ray], ray: Ray, surface: Surface, bsdf: Bsdf, lighting: int
) -> None:
    """Pushes the shadow rays of a hit: for one light of each set, or for each light of a small sharp set."""
    lights = job.world.lights
    has_diffuse = max_component(bsdf.diffuse) > 0.0 or (uses(LAYERS) and max_component(bsdf.sheen) > 0.0)
    has_gloss = is_glossy(bsdf) or (uses(LAYERS) and is_rough(bsdf.coat_ggx))
    lighting = lighting if has_diffuse else 0
    # Photons carry the light that this glass or mirror would pass to an earlier diffuse surface.
    counted = CAUSTIC if is_indirect(ray) and job.world.parts[surface.part].casts_caustics else 0
    sharp_picks = lights.sets[SHARP_SET].picks
    first = 0 if has_gloss or lighting & SHARP_SAMPLES != 0 else sharp_picks
    wants_soft = not is_deterministic(ray) and (has_gloss or lighting & SOFT_SAMPLES != 0)
    for number in range(first, sharp_picks + (lights.sets[SOFT_SET].picks if wants_soft else 0)):
        is_sharp = number < sharp_picks
        tree = lights.sets[SHARP_SET if is_sharp else SOFT_SET]
        u1, u2 = bounce_sample(state, ray, LIGHT + int(is_sharp))
        pick = Pick(tree.nodes[tree.leaves + (number if is_sharp else 0)].light, 1.0, u1, u2)
        if tree.picks == 1:
            pick.light, pick.pmf, pick.u1 = pick_light(tree, surface.point, u1)
        if pick.light >= 0:
            pick.lights_diffuse = lighting & (SHARP_SAMPLES if is_sharp else SOFT_SAMPLES) != 0
            pick.lights_gloss = has_gloss and lights.all[pick.light].flags & counted == 0
            pick.competes = lighting & DIFFUSE_RAY != 0
            sample_routes(job, state, stack, ray, surface, bsdf, pick)


def sample_routes(
    job: TraceJob, state: PathState, stack: Buffer[Ray], ray: Ray, surface: Surface, bsdf: Bsdf, pick: Pick
) -> None:
    """Pushes a shadow ray for each route to one point of a light: straight, refracted by a plane, and by a mirror."""
    world, light = job.world, job.world.lights.all[pick.light]
    is_distant, target, straight = light.kind == SUN or light.kind == SKY, light.position, NO_HIT
    is_unbent = job.policy.straight_shadows and light.flags & CAUSTIC != 0
    for route in range(REFLECTING + 1 if uses(INDIRECT_RAYS) and not is_unbent else 1):
        # A deflected sample sees the light as a straight one would from this point.
        seen_from, path, deflector, candidates = surface.point, Connection(gain=1.0), NO_DEFLECTOR, 1
        if route != STRAIGHT:
            deflector, candidates = pick_deflector(world, ray, light, surface.point, target, route == REFLECTING, path)
            if candidates == 0:
                continue
            seen_from = target - path.exit_direction * path.apparent_distance
        is_slab = route == REFRACTING and path.exit_ior == 0.0
        if is_slab and straight != NO_HIT:
            stack[straight].course.deflector = deflector
            stack[straight].course.state |= SHUNS_DEFLECTOR
        sample = sample_light(world.lights, light, seen_from, pick.u1, pick.u2, is_deterministic(ray))
        light_point = seen_from + sample.direction * sample.distance
        if route == STRAIGHT:
            path.direction = path.exit_direction = sample.direction
            target = sample.direction if is_distant else light_point if light.kind == TRIANGLE else target
        elif light.radius > 0.0:
            assign(path, connect(world.lights.deflectors[deflector], surface.point, light_point, False, light.radius))
            if not path.is_valid:
                continue

        # MIS applies only to straight and slab routes. For a slab, the pdf is converted to the path's real length.
        light_pdf = sample.pdf * pick.pmf if route == STRAIGHT or is_slab else 0.0
        light_pdf *= path.length * path.length / (path.apparent_distance * path.apparent_distance) if is_slab else 1.0
        # Glossy camera rays hit area lights through any glass or mirror, so deflected samples skip the glossy lobes.
        # For a delta light, light samples are the only source of highlights.
        is_sole = sample.pdf == 0.0 and light.kind <= SUN and not is_indirect(ray)
        with_gloss = route == STRAIGHT or is_slab or is_sole or is_indirect(ray)
        diffuse, gloss = eval_lobes(surface, bsdf, light, pick, path.direction, light_pdf, with_gloss)
        value = ray.throughput * (diffuse + gloss)
        if not max_component(value * sample.weight) > 0.0:
            continue
        if is_indirect(ray):
            survival = min(pi * max_component(value) / SHADOW_ROULETTE, 1.0)
            survives, ray.choice = choose(ray.choice, survival)
            if not survives:
                continue
            value /= survival

        shadow = shadow_ray(ray, surface, bsdf, light, path.direction)
        shadow.t_max = sample.distance - 2.0 * surface.clearance
        shadow.throughput = value * sample.weight * (candidates * path.gain / pick.pmf * radiance_scale(world, shadow))
        if uses(INDIRECT_RAYS):
            ior = ior_around(world, shadow)
            shadow.course = Course(path.exit_direction, ior if path.exit_ior == 0.0 else path.exit_ior, 0, deflector)
            course = shadow.course
            course.is_distant, course.light_point = is_distant, light_point - path.exit_direction * surface.clearance
            if is_unbent:
                course.state = UNBENT
            elif world.has_solids or route != STRAIGHT:
                course.state = CLOSEST_HIT
            if is_sole and (route == STRAIGHT or is_slab):  # Photons give no highlights.
                course.straight_share = average(gloss) / max(average(diffuse + gloss), TINY)
            if route != STRAIGHT:
                course.state, shadow.t_max = course.state | OFF_COURSE, FAR
            straight = state.top if route == STRAIGHT else straight
        push(state, stack, shadow)


def eval_lobes(
    surface: Surface, bsdf: Bsdf, light: Light, pick: Pick, wi: Vec3, light_pdf: float, with_gloss: bool
) -> tuple[Vec3, Vec3]:
    """The value of the diffuse and of the glossy lobes, each with the light sample's MIS weight."""
    diffuse, gloss, cosine = Vec3(0.0), Vec3(0.0), dot(wi, bsdf.ggx.normal)
    same_side = cosine * dot(wi, surface.normal) > 0.0
    if pick.lights_diffuse and cosine > 0.0 and (same_side or light.kind <= SUN):
        pdf = diffuse_pdf(bsdf, wi)
        diffuse = diffuse_weight(bsdf, wi) * (pdf * power_heuristic(light_pdf, pdf if pick.competes else 0.0))
    if pick.lights_gloss and with_gloss and same_side:
        if is_glossy(bsdf):
            value, pdf = eval_base(bsdf, wi)
            gloss += value * power_heuristic(light_pdf, pdf)
        if uses(LAYERS) and is_rough(bsdf.coat_ggx):
            coat, pdf = eval_coat(bsdf, wi)
            gloss += coat * power_heuristic(light_pdf, pdf)
    return diffuse, gloss


def shadow_ray(ray: Ray, surface: Surface, bsdf: Bsdf, light: Light, direction: Vec3) -> Ray:
    shadow, near_side = copy(ray), dot(direction, bsdf.ggx.normal) > 0.0
    spawn_ray(surface, shadow, surface.normal if near_side else -surface.normal)
    shadow.direction, shadow.flags = direction, shadow.flags | SHADOW
    if near_side and surface.gap_side <= 0 and light.kind <= SUN:
        grazing = clamp(1.0 - dot(direction, surface.normal) / GRAZING, 0.0, 1.0)
        shadow.origin += surface.normal * (surface.bulge * grazing)
    return shadow


def reach_light(job: TraceJob, state: PathState, ray: Ray) -> None:
    """Adds the light of a shadow ray that nothing has blocked."""
    if has_arrived(job.world, ray):
        if ray.t_max < 0.5 * FAR:
            attenuate(job.world, ray, ray.t_max)
        add_radiance(job, state, ray, ray.throughput)
