"""The heart of the method: at a hit, the reflected and the refracted ray, and which of them are followed."""

from pellucid.dsl.intrinsics import assign, copy, uses
from pellucid.dsl.language import Buffer, Vec3
from pellucid.kernel.features import LAYERS, LIT, PHOTONS
from pellucid.kernel.integrator.cache_lookup import traced_share
from pellucid.kernel.integrator.ray import (
    AIMED,
    BLURRED,
    BOUNCE_SHIFT,
    DEPTH_SHIFT,
    FOCUSED,
    FOLLOW_ALL,
    FOLLOW_FIRST,
    FOLLOW_NONE,
    FOLLOW_REFRACTED,
    INDIRECT,
    MOST_BOUNCES,
    REFLECTED,
    SHARP,
    TURNED,
    Ray,
    bounces_of,
    follow_rule,
    has,
    is_indirect,
    set_follow_rule,
)
from pellucid.kernel.integrator.shade import guide
from pellucid.kernel.integrator.state import SCATTER, PathState, TraceJob, divide, follow, is_deterministic, numbers
from pellucid.kernel.integrator.surface import Surface, spawn_ray
from pellucid.kernel.material.bsdf import (
    Bsdf,
    BsdfSample,
    diffuse_albedo,
    heft,
    is_glossy,
    sample_base,
    sample_coat,
    sample_diffuse,
)
from pellucid.kernel.material.microfacets import SMOOTH, is_rough
from pellucid.kernel.material.optics import mirrored
from pellucid.kernel.math.functions import FAR, average, dot, max_component, renormalized
from pellucid.kernel.math.sampler import choose

REFRACTED, REFLECTED_RAY, MATTE = 0, 1, 2
TOTAL_DEPTH = 8  # Hits that a total reflection counts as. It loses no weight, so glass can trap a ray for long.
GUIDING_ALPHA = 0.003  # What is seen in a narrower lobe is still sharp enough to guide the denoiser.


def passes_straight(lobes: Bsdf) -> bool:
    """Whether transmitted light keeps its direction, so that shadow rays can follow it."""
    return (lobes.thin or lobes.eta == 1.0) and not is_rough(lobes.facets)


def branch(
    job: TraceJob,
    walk: PathState,
    stack: Buffer[Ray],
    ray: Ray,
    surface: Surface,
    lobes: Bsdf,
    with_matte: bool,
    ignored: int,
) -> None:
    """Stacks the rays that leave a hit. The matte one, if it is wanted, takes no light with the `ignored` flags."""
    fixed = is_deterministic(ray)
    with_matte = uses(LIT) and with_matte and max_component(diffuse_albedo(lobes)) > 0.0
    first, second = 0.5, 0.5
    if uses(LIT) and not fixed and (with_matte or is_glossy(lobes) or is_rough(lobes.coat_facets)):
        first, second = numbers(walk, ray, SCATTER)
    reflected, refracted, matte = BsdfSample(), BsdfSample(), BsdfSample()
    sample_base(lobes, first, second, fixed, reflected, refracted)
    if uses(LIT) and fixed and lobes.glass == 0.0:
        reflected.weight = lobes.glossy * traced_share(reflected.alpha)
    if uses(LAYERS) and lobes.coat > 0.0:
        take_one_reflection(ray, reflected, sample_coat(lobes, first, second, fixed), fixed)
    if with_matte:
        assign(matte, sample_diffuse(lobes, first, second))
    if lobes.glass > 0.0 and not is_indirect(ray):
        reflected.weight *= job.policy.falloff
        refracted.weight *= job.policy.falloff
    if uses(LIT):
        guide(job, walk, ray, blurred_color(lobes, fixed), surface.shading)

    is_total = max_component(refracted.weight) == 0.0
    reflected_heft, refracted_heft, specular = heft(reflected, ray.weight), heft(refracted, ray.weight), 1.0
    if with_matte:
        specular, kept = divide(job, walk, ray, reflected_heft + refracted_heft, heft(matte, ray.weight))
        matte.weight *= kept
    keep_reflected, keep_refracted = divide(job, walk, ray, reflected_heft * specular, refracted_heft * specular)
    reflected.weight *= specular * keep_reflected
    refracted.weight *= specular * keep_refracted

    # The reflected ray is mostly the lighter, and taking that first keeps the stack short.
    for kind in range(MATTE + int(with_matte)):
        bounce = copy(refracted)
        if kind == REFLECTED_RAY:
            assign(bounce, reflected)
        elif uses(LIT) and kind == MATTE:
            assign(bounce, matte)
        if max_component(bounce.weight) > 0.0:
            child = child_ray(job, ray, surface, lobes, bounce, kind)
            if kind == MATTE:
                child.flags |= ignored
            elif lobes.glass > 0.0 and not is_indirect(ray):
                apply_follow_rule(child, kind == REFLECTED_RAY and not is_total)
            if is_total and lobes.glass > 0.0:
                child.flags += TOTAL_DEPTH - 1 << DEPTH_SHIFT
            follow(job, walk, stack, child)


def take_one_reflection(ray: Ray, base: BsdfSample, coat: BsdfSample, fixed: bool) -> None:
    """Leaves in `base` one ray that stands for both. A fixed tree takes the heavier, and others pick by weight."""
    if fixed:
        coat.weight *= traced_share(coat.alpha)
    base_heft, coat_heft, both = heft(base, ray.weight), heft(coat, ray.weight), base.weight + coat.weight
    if coat_heft <= 0.0:
        return
    takes_coat, share = coat_heft > base_heft, coat_heft / (base_heft + coat_heft)
    if not fixed:
        takes_coat, ray.choice = choose(ray.choice, share)
    if takes_coat:
        assign(base, coat)
    base.weight = both if fixed else base.weight / (share if takes_coat else 1.0 - share)


def blurred_color(lobes: Bsdf, fixed: bool) -> Vec3:
    """The albedo of the lobes in which nothing sharp is seen."""
    if lobes.facets.along < GUIDING_ALPHA:
        return diffuse_albedo(lobes)
    return diffuse_albedo(lobes) + lobes.glossy + lobes.tint * (lobes.glass * (1.0 - average(lobes.glossy)))


def apply_follow_rule(child: Ray, is_side_branch: bool) -> None:
    """A side branch is a ray that glass reflects, unless the reflection is total."""
    rule = follow_rule(child)
    if rule == FOLLOW_NONE:
        child.reach = 0.0  # It looks up the environment, and is not traced.
    elif rule == FOLLOW_FIRST:
        set_follow_rule(child, FOLLOW_REFRACTED)
    elif rule != FOLLOW_ALL and is_side_branch:
        set_follow_rule(child, FOLLOW_NONE)


def child_ray(job: TraceJob, ray: Ray, surface: Surface, lobes: Bsdf, bounce: BsdfSample, kind: int) -> Ray:
    child, direction = copy(ray), renormalized(bounce.direction)
    child.weight, child.reach = ray.weight * bounce.weight, FAR
    child.width = ray.width + ray.spread * surface.distance
    if kind == REFRACTED and passes_straight(lobes):
        # The light sample that competes with this ray passes here too.
        child.travelled += surface.distance
        child.weight *= 0.0 if uses(PHOTONS) and has(ray, AIMED) else 1.0
        spawn_ray(surface, child, ray.direction)
        return child

    child.density, child.travelled = bounce.density, 0.0
    if (dot(direction, surface.normal) > 0.0) == (kind == REFRACTED):
        # A shading normal has sent it to the wrong side. No light sample goes the way that it is turned to.
        direction, child.density = mirrored(direction, surface.normal), FAR * float(bounce.density > 0.0)
    spawn_ray(surface, child, direction)
    child.flags = child.flags & ~(SHARP | FOCUSED | AIMED) | TURNED | (0 if kind == REFRACTED else REFLECTED)
    if uses(LIT):
        widen_cone(child, surface, lobes, bounce, kind)
        if bounce.density > 0.0:
            child.flags += int(bounces_of(ray) < MOST_BOUNCES) << BOUNCE_SHIFT
        child.flags |= BLURRED if bounce.alpha >= GUIDING_ALPHA else 0
        if kind == MATTE:
            child.flags |= INDIRECT
        elif is_indirect(ray) and job.world.parts[surface.part].casts_caustics:
            child.flags |= FOCUSED
        elif is_deterministic(ray) and bounce.alpha >= SMOOTH:
            child.flags |= SHARP  # Their highlights come from light samples.
    return child


def widen_cone(child: Ray, surface: Surface, lobes: Bsdf, bounce: BsdfSample, kind: int) -> None:
    """A curved surface is a lens or a mirror for the cone, and a rough one blurs it (Akenine-Möller et al. 2021)."""
    turn, blur = surface.curvature * child.width, bounce.alpha
    if kind != REFRACTED:
        child.spread += 2.0 * turn
    elif not lobes.thin:
        bend = 1.0 - 1.0 / lobes.eta
        child.spread, blur = child.spread / lobes.eta - turn * bend, blur * abs(bend) * 2.0
    child.spread += blur if child.spread >= 0.0 else -blur
