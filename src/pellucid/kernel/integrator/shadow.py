"""Next event estimation: the light samples of a hit, and their shadow rays."""

from pellucid.dsl.intrinsics import copy, uses
from pellucid.dsl.language import Buffer, Vec3
from pellucid.kernel.features import DETERMINISTIC, LAYERS
from pellucid.kernel.integrator.ray import SHADOW, Ray, is_deterministic, is_indirect
from pellucid.kernel.integrator.state import LIGHT, PathState, TraceJob, add_radiance, bounce_sample, push
from pellucid.kernel.integrator.surface import Surface, spawn_ray
from pellucid.kernel.integrator.volume import attenuate, radiance_scale
from pellucid.kernel.light.records import CAUSTIC, LAMP, SHARP_SET, SOFT_SET, SUN, Light
from pellucid.kernel.light.sampling import LightSample, power_heuristic, sample_light
from pellucid.kernel.light.tree import pick_light
from pellucid.kernel.material.bsdf import (
    Bsdf,
    diffuse_pdf,
    diffuse_weight,
    eval_base,
    eval_coat,
    is_glossy,
    passes_straight,
    straight_transmittance,
)
from pellucid.kernel.material.microfacets import is_rough
from pellucid.kernel.math.functions import FAR, TINY, average, clamp, dot, max_component

GRAZING = 0.25  # Below this cosine a shadow ray starts on the smooth surface, or its own facets would shade it.

# Which lights give the diffuse lobe light samples, and whether a diffuse ray is traced too.
SHARP_ONLY, ALL_AND_RAY, SOFT_AND_RAY = 0, 1, 2


def sample_lights(
    job: TraceJob, state: PathState, stack: Buffer[Ray], ray: Ray, surface: Surface, bsdf: Bsdf, lighting: int
) -> None:
    """Pushes the shadow rays of a hit: one for each set of lights, or for each light of a small sharp set."""
    lights, deterministic = job.world.lights, is_deterministic(ray)
    has_diffuse = max_component(bsdf.diffuse) > 0.0 or (uses(LAYERS) and max_component(bsdf.sheen) > 0.0)
    has_gloss = is_glossy(bsdf) or (uses(LAYERS) and is_rough(bsdf.coat_ggx))
    # Photons carry the light that this glass or mirror would pass to an earlier diffuse surface.
    counted = CAUSTIC if is_indirect(ray) and job.world.parts[surface.part].casts_caustics else 0
    sharp_picks = lights.sets[SHARP_SET].picks
    first_pick = 0 if (has_diffuse or has_gloss) and lighting != SOFT_AND_RAY else sharp_picks
    wants_soft = not deterministic and (has_gloss or (has_diffuse and lighting != SHARP_ONLY))
    for pick in range(first_pick, sharp_picks + (lights.sets[SOFT_SET].picks if wants_soft else 0)):
        is_sharp = pick < sharp_picks
        tree = lights.sets[SHARP_SET if is_sharp else SOFT_SET]
        u1, u2 = bounce_sample(state, ray, LIGHT + int(is_sharp))
        index, pmf = tree.nodes[tree.leaves + (pick if is_sharp else 0)].light, 1.0
        if tree.picks == 1:
            index, pmf, u1 = pick_light(tree, surface.point, u1)
        if index < 0:
            continue
        light = lights.all[index]
        sample = sample_light(lights, light, surface.point, u1, u2, deterministic)
        light_pdf, diffuse, gloss = sample.pdf * pmf, Vec3(0.0), Vec3(0.0)
        cosine = dot(sample.direction, bsdf.ggx.normal)
        same_side = cosine * dot(sample.direction, surface.normal) > 0.0
        if cosine > 0.0 and (same_side or light.kind <= SUN) and (is_sharp or lighting != SHARP_ONLY):
            bsdf_pdf = diffuse_pdf(bsdf, sample.direction)
            weight = power_heuristic(light_pdf, bsdf_pdf if lighting != SHARP_ONLY else 0.0)
            diffuse = diffuse_weight(bsdf, sample.direction) * (bsdf_pdf * weight)
        if has_gloss and same_side and light.flags & counted == 0:
            gloss = eval_glossy(bsdf, sample.direction, light_pdf)
        if max_component(sample.weight * (diffuse + gloss)) > 0.0:
            sample.weight /= pmf
            push(state, stack, shadow_ray(job, ray, surface, light, sample, diffuse, gloss, cosine > 0.0))


def eval_glossy(bsdf: Bsdf, wi: Vec3, light_pdf: float) -> Vec3:
    """The value of the glossy lobes, each with the light sample's MIS weight."""
    total = Vec3(0.0)
    if is_glossy(bsdf):
        value, pdf = eval_base(bsdf, wi)
        total += value * power_heuristic(light_pdf, pdf)
    if uses(LAYERS) and is_rough(bsdf.coat_ggx):
        coat, pdf = eval_coat(bsdf, wi)
        total += coat * power_heuristic(light_pdf, pdf)
    return total


def shadow_ray(
    job: TraceJob,
    ray: Ray,
    surface: Surface,
    light: Light,
    sample: LightSample,
    diffuse: Vec3,
    gloss: Vec3,
    near_side: bool,
) -> Ray:
    shadow = copy(ray)
    spawn_ray(surface, shadow, surface.normal if near_side else -surface.normal)
    shadow.direction, shadow.t_max = sample.direction, sample.distance - 2.0 * surface.clearance
    is_delta = sample.pdf == 0.0 and (light.kind == LAMP or light.kind == SUN)
    if near_side and surface.gap_side <= 0:
        grazing = clamp(1.0 - dot(sample.direction, surface.normal) / GRAZING, 0.0, 1.0)
        shadow.origin += surface.normal * (surface.bulge * grazing if light.kind <= SUN else 0.0)
    shadow.throughput = ray.throughput * sample.weight * (diffuse + gloss) * radiance_scale(job.world, shadow)
    shadow.flags |= SHADOW
    # Photons give no highlights, and no ray can hit a delta light, so that light has no other way through a solid.
    shadow.straight_share = (
        average(gloss) / max(average(diffuse + gloss), TINY) if is_delta and not is_indirect(ray) else 0.0
    )
    if uses(DETERMINISTIC) and light.flags & CAUSTIC != 0:
        shadow.straight_share = 1.0
    return shadow


def shadow_transmittance(ray: Ray, bsdf: Bsdf, opacity: float) -> Vec3:
    """What a shadow ray keeps at a face."""
    share = 1.0
    if not passes_straight(bsdf):
        share, ray.straight_share = ray.straight_share, float(ray.straight_share > 0.0)
    return 1.0 - opacity + straight_transmittance(bsdf) * share * opacity


def reach_light(job: TraceJob, state: PathState, ray: Ray) -> None:
    """Adds the light of a shadow ray that nothing has blocked."""
    if ray.t_max < 0.5 * FAR:
        attenuate(job.world, ray, ray.t_max)
    add_radiance(job, state, ray, ray.throughput)
