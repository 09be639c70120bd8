"""BSDF sampling with path splitting: the reflected, refracted and diffuse rays of a hit, and which are traced.

A path tracer would pick one lobe. Here a camera ray splits into all that carry enough throughput, so that a sample is a
ray tree (Whitted 1980) and glass has little noise. A deterministic tree, as in `realtime`, makes no random choice: it
treats glossy lobes as smooth, and prunes faint branches.
"""

from math import sqrt

from pellucid.dsl.intrinsics import assign, copy, uses
from pellucid.dsl.language import Buffer
from pellucid.kernel.features import DISPERSION, INDIRECT_RAYS, LAYERS, LIT
from pellucid.kernel.integrator.flat_glass import check_course, is_flat_specular
from pellucid.kernel.integrator.interface import ior_around
from pellucid.kernel.integrator.ray import (
    AIMED,
    BLURRED,
    BOUNCE_SHIFT,
    DEPTH_SHIFT,
    DISTORTED,
    FOLLOW_ALL,
    FOLLOW_FIRST,
    FOLLOW_NONE,
    FOLLOW_REFRACTED,
    INDIRECT,
    MOST_BOUNCES,
    REFLECTED,
    TURNED,
    Course,
    Ray,
    bounces_of,
    follow_rule,
    is_deterministic,
    is_indirect,
    set_follow_rule,
)
from pellucid.kernel.integrator.roulette import follow, split_or_roulette
from pellucid.kernel.integrator.state import SCATTER, PathState, TraceJob, bounce_sample
from pellucid.kernel.integrator.surface import Surface, spawn_ray
from pellucid.kernel.light.records import CAUSTIC, SHARP
from pellucid.kernel.material.bsdf import (
    Bsdf,
    BsdfSample,
    diffuse_albedo,
    is_glossy,
    passes_straight,
    sample_base,
    sample_coat,
    sample_diffuse,
)
from pellucid.kernel.material.microfacets import SMOOTH, is_rough
from pellucid.kernel.material.optics import mirrored
from pellucid.kernel.math.functions import FAR, average, clamp, dot, max_component, renormalized
from pellucid.kernel.math.sampler import choose
from pellucid.kernel.world import World

REFRACTION, REFLECTION, DIFFUSE = 0, 1, 2  # Kinds of branch.
TIR_DEPTH = 8  # The depth that a total internal reflection adds. It loses no light, so roulette would not end it.
DARK_ALBEDO = 0.1  # The least albedo for a first diffuse bounce's roulette, since noise shows as much on dark surfaces.
FAINT = 0.25  # A ray with less throughput is flagged DISTORTED: it is a faint reflection over something else.
GUIDING_ALPHA = 0.003  # GGX alpha. What a narrower lobe shows is sharp enough for the denoiser's albedo and normal.
# Between these roughnesses, a deterministic tree fades from a traced mirror ray to the prefiltered environment.
SHARPEST_UNTRACED, ROUGHEST_TRACED = 0.15, 0.35


def branch(
    job: TraceJob,
    state: PathState,
    stack: Buffer[Ray],
    ray: Ray,
    surface: Surface,
    bsdf: Bsdf,
    with_diffuse: bool,
    ignored: int,
) -> None:
    """Samples the BSDF, and pushes the child rays that survive splitting and Russian roulette.

    `ignored` has the flags of the lights, such as SHARP, whose emission the diffuse ray must not count.
    """
    deterministic = is_deterministic(ray)
    with_diffuse = uses(INDIRECT_RAYS) and with_diffuse and max_component(diffuse_albedo(bsdf)) > 0.0
    u1, u2 = 0.5, 0.5
    if uses(LIT) and not deterministic and (with_diffuse or is_glossy(bsdf) or is_rough(bsdf.coat_ggx)):
        u1, u2 = bounce_sample(state, ray, SCATTER)
    reflected, refracted, diffuse = BsdfSample(), BsdfSample(), BsdfSample()
    sample_base(bsdf, u1, u2, deterministic, reflected, refracted)
    if uses(LIT) and deterministic and bsdf.glass == 0.0:
        reflected.weight = bsdf.specular_albedo * traced_share(reflected.alpha)
    if uses(LAYERS) and bsdf.coat > 0.0:
        merge_reflections(ray, reflected, sample_coat(bsdf, u1, u2, deterministic), deterministic)
    if with_diffuse:
        assign(diffuse, sample_diffuse(bsdf, u1, u2))
    # The settings `follow` and `falloff` apply only to glass in the camera's tree.
    follows_rules = bsdf.glass > 0.0 and not is_indirect(ray)
    if follows_rules:
        reflected.weight *= job.policy.falloff
        refracted.weight *= job.policy.falloff

    is_total = max_component(refracted.weight) == 0.0  # Total internal reflection, if this is glass.
    of_reflected, of_refracted, specular = contribution(ray, reflected), contribution(ray, refracted), 1.0
    if with_diffuse:
        specular, kept = split_or_roulette(job, state, ray, of_reflected + of_refracted, contribution(ray, diffuse))
        diffuse.weight *= kept
    keep_reflected, keep_refracted = split_or_roulette(
        job, state, ray, of_reflected * specular, of_refracted * specular
    )
    reflected.weight *= specular * keep_reflected
    refracted.weight *= specular * keep_refracted

    # The refracted ray is pushed first. The reflected one usually has the smaller subtree, and popping that first keeps
    # the stack short.
    for kind in range(DIFFUSE + int(with_diffuse)):
        sample = copy(refracted)
        if kind == REFLECTION:
            assign(sample, reflected)
        elif uses(INDIRECT_RAYS) and kind == DIFFUSE:
            assign(sample, diffuse)
        if max_component(sample.weight) > 0.0:
            child = child_ray(job.world, ray, surface, bsdf, sample, kind)
            if kind == DIFFUSE:
                child.flags |= ignored
            elif follows_rules:
                apply_follow_rule(child, kind == REFLECTION and not is_total)
            if is_total and bsdf.glass > 0.0:
                child.flags += (-1 if is_guided(job, state, ray, surface) else TIR_DEPTH - 1) << DEPTH_SHIFT
            is_first_bounce = kind == DIFFUSE and not is_indirect(ray)
            follow(job, state, stack, child, DARK_ALBEDO * average(ray.throughput) if is_first_bounce else 0.0)


def is_guided(job: TraceJob, state: PathState, ray: Ray, surface: Surface) -> bool:
    """Whether a total internal reflection is likely one of many along a light pipe, and so adds no depth."""
    is_pipe = surface.is_flat or job.world.media[ray.media.top].is_slender
    return is_pipe and bounces_of(ray) <= job.policy.guided_bounces and state.rays < job.policy.guided_rays


def contribution(ray: Ray, sample: BsdfSample) -> float:
    """The mean throughput that a branch would have."""
    return average(sample.weight * ray.throughput)


def traced_share(alpha: float) -> float:
    """The share of an opaque glossy lobe that a deterministic tree traces as a perfect mirror."""
    return clamp((ROUGHEST_TRACED - sqrt(alpha)) / (ROUGHEST_TRACED - SHARPEST_UNTRACED), 0.0, 1.0)


def merge_reflections(ray: Ray, base: BsdfSample, coat: BsdfSample, deterministic: bool) -> None:
    """Picks between the base's and the clearcoat's reflection, and leaves the result in `base`.

    If `deterministic`, the stronger one takes the weight of both. Otherwise the pick is random, by contribution.
    """
    if deterministic:
        coat.weight *= traced_share(coat.alpha)
    of_base, of_coat, both = contribution(ray, base), contribution(ray, coat), base.weight + coat.weight
    if of_coat <= 0.0:
        return
    takes_coat, pmf = of_coat > of_base, of_coat / (of_base + of_coat)
    if not deterministic:
        takes_coat, ray.choice = choose(ray.choice, pmf)
    if takes_coat:
        assign(base, coat)
    base.weight = both if deterministic else base.weight / (pmf if takes_coat else 1.0 - pmf)


def apply_follow_rule(child: Ray, is_side_branch: bool) -> None:
    """Applies the setting `follow` to a child of glass. A side branch is a partial reflection, not a total one."""
    rule = follow_rule(child)
    if rule == FOLLOW_NONE:
        child.t_max = 0.0  # It looks up the environment, and is not traced.
    elif rule == FOLLOW_FIRST:
        set_follow_rule(child, FOLLOW_REFRACTED)
    elif rule != FOLLOW_ALL and is_side_branch:
        set_follow_rule(child, FOLLOW_NONE)


def child_ray(world: World, ray: Ray, surface: Surface, bsdf: Bsdf, sample: BsdfSample, kind: int) -> Ray:
    """The ray that a BSDF sample spawns."""
    child, direction = copy(ray), renormalized(sample.direction)
    child.throughput, child.t_max = ray.throughput * sample.weight, FAR
    child.width = ray.width + ray.spread * surface.distance
    if kind == REFRACTION and passes_straight(bsdf):
        # Shadow rays pass here too, so the ray keeps its pdf for MIS.
        child.travelled += surface.distance
        spawn_ray(surface, child, ray.direction)
        return child

    if uses(INDIRECT_RAYS) and kind == REFRACTION and is_flat_specular(surface, bsdf):
        # Shadow rays refract at flat glass too, so the ray keeps its pdf and its `Course` for MIS with them.
        child.travelled = child.travelled + surface.distance if ray.pdf > 0.0 else 0.0
        spawn_ray(surface, child, direction)
        check_course(child, direction, ior_around(world, child))
        child.spread, child.flags = child.spread / bsdf.eta, child.flags & ~AIMED | TURNED
        return child

    child.pdf, child.travelled = sample.pdf, 0.0
    if (dot(direction, surface.normal) > 0.0) == (kind == REFRACTION):
        # The shading normal sent it to the wrong side of the geometry, so it is mirrored back. Light sampling cannot
        # produce that path, so a huge pdf gives it an MIS weight of 1.
        direction, child.pdf = mirrored(direction, surface.normal), FAR * float(sample.pdf > 0.0)
    spawn_ray(surface, child, direction)
    child.flags = child.flags & ~(SHARP | CAUSTIC | AIMED) | TURNED | (0 if kind == REFRACTION else REFLECTED)
    if uses(INDIRECT_RAYS):
        child.course = Course(direction, ior_around(world, child))
    if uses(LIT | DISPERSION):
        widen_cone(child, surface, bsdf, sample, kind)
    if uses(LIT):
        if sample.pdf > 0.0:
            child.flags += int(bounces_of(ray) < MOST_BOUNCES) << BOUNCE_SHIFT
        child.flags |= DISTORTED if not surface.is_flat or average(child.throughput) < FAINT else 0
        child.flags |= BLURRED if sample.alpha >= GUIDING_ALPHA else 0
        if kind == DIFFUSE:
            child.flags |= INDIRECT
        elif is_indirect(ray) and world.parts[surface.part].casts_caustics:
            child.flags |= CAUSTIC
        elif is_deterministic(ray) and sample.alpha >= SMOOTH:
            child.flags |= SHARP  # Light samples give the highlights of SHARP lights, so this ray ignores those.
    return child


def widen_cone(child: Ray, surface: Surface, bsdf: Bsdf, sample: BsdfSample, kind: int) -> None:
    """Ray cones: a curved surface is a lens or a mirror, and a rough one blurs (Akenine-Möller et al. 2021)."""
    turn, blur = surface.curvature * child.width, sample.alpha
    if kind != REFRACTION:
        child.spread += 2.0 * turn
    elif not bsdf.thin:
        bend = 1.0 - 1.0 / bsdf.eta
        child.spread, blur = child.spread / bsdf.eta - turn * bend, blur * abs(bend) * 2.0
    child.spread += blur if child.spread >= 0.0 else -blur
