"""How a surface scatters light: glTF's layers, as lobes seen from one direction.

A lobe's `value` is its BSDF times the cosine, and its `density` is that of its sampling, per steradian. A sample's
weight is their ratio. None of them holds the n² change of radiance between media.

Rough glass and anisotropic lobes keep all their energy: a direction on the wrong side is folded back over the surface.
Other rough lobes lose what their facets shadow, and are scaled up by the tabulated mean of that loss.
"""

from math import pi, sqrt

from pellucid.dsl.intrinsics import assign, minimum, root, uses
from pellucid.dsl.language import Record, Table, Vec3
from pellucid.kernel.features import LAYERS, LIT
from pellucid.kernel.integrator.surface import Surface
from pellucid.kernel.material.albedo import directional_albedo, sheen_albedo
from pellucid.kernel.material.microfacets import (
    SMOOTH,
    Ggx,
    is_rough,
    isotropic_ggx,
    sample_vndf,
    shadowing,
    sheen_brdf,
    vndf_pdf,
)
from pellucid.kernel.material.optics import (
    fresnel_dielectric,
    mirrored,
    normal_reflectance,
    reflect,
    refract,
    schlick_weight,
    thin_film_reflectance,
)
from pellucid.kernel.math.functions import (
    TINY,
    average,
    clamp,
    dot,
    length,
    max_component,
    mix,
    normalized,
    spherical_direction,
)

COAT_IOR = 1.5


class Bsdf(Record):
    view: Vec3
    facets: Ggx
    eta: float
    specular: float
    metallic: float
    glass: float  # The share that is transmissive dielectric.
    head_on: Vec3  # The dielectric's reflectance there.
    metal: Vec3
    tint: Vec3  # Of transmitted light.
    film_on_dielectric: Vec3
    film_on_metal: Vec3
    film: float
    thin: bool
    under: float  # The share that the coat and the sheen let through to the base.
    gain: float  # Restores what the base's facets shadow.
    glossy: Vec3  # All that the base's facets reflect.
    diffuse: Vec3
    sheen: Vec3
    sheen_roughness: float
    sheen_total: Vec3
    coat_facets: Ggx
    coat: float
    coat_gain: float
    coat_total: float


class BsdfSample(Record):
    """A sampled direction. A density of 0 marks a smooth lobe."""

    direction: Vec3
    density: float
    weight: Vec3
    alpha: float  # The lobe's width.


def make_bsdf(albedo: Table[Vec3], surface: Surface, view: Vec3, eta: float, thin: bool) -> Bsdf:
    paint, normal = surface.paint, surface.shading
    lobes = Bsdf(view, eta=eta, specular=paint.specular, metallic=paint.metallic, metal=paint.base_color, thin=thin)
    lobes.glass = paint.transmission * (1.0 - paint.metallic)
    lobes.head_on = minimum(paint.specular_color * normal_reflectance(eta), 1.0)
    lobes.tint = paint.base_color if thin else root(paint.base_color)
    lobes.facets.normal, lobes.under, lobes.gain = normal, 1.0, 1.0
    if not uses(LIT):
        return lobes

    cosine, alpha = dot(view, normal), paint.roughness * paint.roughness
    # Facets cannot blur what they do not bend, and a thin wall blurs less the less it bends.
    alpha *= mix(1.0, min(2.0 * (eta - 1.0), 1.0) if thin else float(eta != 1.0), lobes.glass)
    lobes.facets = isotropic_ggx(normal, alpha)
    fresnel, schlick = fresnel_dielectric(cosine, eta), schlick_weight(cosine)
    if uses(LAYERS):
        add_layers(albedo, surface, lobes)
    facets = lobes.facets
    if is_rough(facets) and paint.specular + paint.metallic > 0.0:
        means = directional_albedo(albedo, cosine, sqrt(facets.along * facets.across), eta)
        fresnel, schlick = means.y if eta >= 1.0 else fresnel, means.z
        lobes.gain = 1.0 / means.x
    lobes.glossy, entering = shares(lobes, fresnel, schlick)
    lobes.diffuse = paint.base_color * (entering * (1.0 - paint.metallic) * (1.0 - paint.transmission))
    return lobes


def add_layers(albedo: Table[Vec3], surface: Surface, lobes: Bsdf) -> None:
    """Each layer dims those under it by all that it reflects."""
    paint, facets = surface.paint, lobes.facets
    cosine = dot(lobes.view, facets.normal)
    if paint.clearcoat > 0.0:
        alpha, coat_cosine = paint.clearcoat_roughness * paint.clearcoat_roughness, dot(lobes.view, surface.coat_normal)
        lobes.coat, lobes.coat_facets = paint.clearcoat, isotropic_ggx(surface.coat_normal, alpha)
        means = Vec3(1.0, fresnel_dielectric(coat_cosine, COAT_IOR), 0.0)
        if alpha >= SMOOTH:
            means = directional_albedo(albedo, coat_cosine, alpha, COAT_IOR)
        lobes.coat_gain, lobes.coat_total = 1.0 / means.x, paint.clearcoat * means.y
        lobes.under = 1.0 - lobes.coat_total
    if max_component(paint.sheen_color) > 0.0:
        total = sheen_albedo(albedo, cosine, paint.sheen_roughness)
        lobes.sheen, lobes.sheen_roughness = paint.sheen_color * (lobes.under / max(total, 1.0)), paint.sheen_roughness
        lobes.sheen_total = lobes.sheen * total
        lobes.under -= max_component(lobes.sheen_total)
    if paint.iridescence > 0.0 and paint.iridescence_thickness > 0.0:
        lobes.film, ior, thickness = paint.iridescence, paint.iridescence_ior, paint.iridescence_thickness
        if paint.metallic < 1.0:
            lobes.film_on_dielectric = thin_film_reflectance(cosine, ior, thickness, lobes.head_on * lobes.specular)
        if paint.metallic > 0.0:
            lobes.film_on_metal = thin_film_reflectance(cosine, ior, thickness, lobes.metal)
    grain = normalized(surface.grain - facets.normal * dot(surface.grain, facets.normal))
    if paint.anisotropy > 0.0 and length(grain) > 0.5:
        facets.tangent, facets.along = grain, mix(facets.along, 1.0, paint.anisotropy * paint.anisotropy)
        facets.across = max(facets.across, SMOOTH)


def shares(lobes: Bsdf, fresnel: float, schlick: float) -> tuple[Vec3, Vec3]:
    """The base's reflectance, and the share that enters its dielectric, given a facet's two Fresnel terms."""
    plain = normal_reflectance(lobes.eta)
    rise = (fresnel - plain) / (1.0 - plain)
    dielectric = clamp((lobes.head_on + (1.0 - lobes.head_on) * rise) * lobes.specular, 0.0, 1.0)
    metal = lobes.metal + (1.0 - lobes.metal) * schlick
    entering = Vec3(1.0 - max_component(dielectric))
    if uses(LAYERS):
        entering = mix(entering, 1.0 - lobes.film_on_dielectric, lobes.film)
        dielectric, metal = (
            mix(dielectric, lobes.film_on_dielectric, lobes.film),
            mix(metal, lobes.film_on_metal, lobes.film),
        )
    if fresnel >= 1.0:
        dielectric, entering = Vec3(1.0), Vec3(0.0)  # Total internal reflection stays total.
    return mix(dielectric, metal, lobes.metallic) * lobes.under, entering * lobes.under


def fresnel_split(lobes: Bsdf, cosine: float, eta: float) -> tuple[Vec3, Vec3]:
    """What a facet of the base reflects and what it transmits."""
    reflected, entering = shares(lobes, fresnel_dielectric(cosine, eta), schlick_weight(cosine))
    return reflected, lobes.tint * (entering * lobes.glass)


def is_folded(lobes: Bsdf) -> bool:
    """Whether the base keeps its energy by folding. No small table has the albedo of uneven facets."""
    return lobes.glass > 0.0 or (uses(LAYERS) and lobes.facets.along != lobes.facets.across)


def is_glossy(lobes: Bsdf) -> bool:
    """Whether the base has facets that light samples can find."""
    return is_rough(lobes.facets) and lobes.specular + lobes.metallic + lobes.glass > 0.0


def eval_unfolded(lobes: Bsdf, light: Vec3, transmits: bool) -> tuple[Vec3, float]:
    """The base's value and density for a direction as it left a facet."""
    view, eta, facets = lobes.view, lobes.eta, lobes.facets
    if transmits and not lobes.thin:
        facet = normalized(view + light * eta)
        facet = facet if dot(facet, facets.normal) > 0.0 else -facet
        far_cosine = dot(light, facet)
        sum_of_cosines = dot(view, facet) + eta * far_cosine
        stretch = eta * eta * max(-far_cosine, 0.0) / max(sum_of_cosines * sum_of_cosines, 1e-12)
    else:
        facet = normalized(view + light)
        stretch = 0.25 / max(dot(view, facet), 1e-6)
    density = vndf_pdf(facets, view, facet) * stretch
    reflected, transmitted = fresnel_split(lobes, max(dot(view, facet), 1e-6), eta)
    return (transmitted if transmits else reflected) * density, density


def eval_base(lobes: Bsdf, light: Vec3) -> tuple[Vec3, float]:
    """The value and density of the base's rough reflection or transmission, whichever side `light` is on."""
    normal = lobes.facets.normal
    transmits, folded = dot(light, normal) < 0.0, is_folded(lobes)
    total, total_density, folds = Vec3(0.0), 0.0, 0 if transmits and lobes.glass == 0.0 else 1 + int(folded)
    for fold in range(folds):
        value, density = eval_unfolded(lobes, mirrored(light, normal) if fold == 1 else light, transmits)
        total, total_density = total + value, total_density + density
    return total * (1.0 if folded else shadowing(lobes.facets, lobes.view, light) * lobes.gain), total_density


def eval_coat(lobes: Bsdf, light: Vec3) -> tuple[float, float]:
    """The value and density of a rough coat."""
    facets, facet = lobes.coat_facets, normalized(lobes.view + light)
    if dot(light, facets.normal) <= 0.0:
        return 0.0, 0.0
    cosine = max(dot(lobes.view, facet), 1e-6)
    density = vndf_pdf(facets, lobes.view, facet) * 0.25 / cosine
    share = lobes.coat * fresnel_dielectric(cosine, COAT_IOR) * shadowing(facets, lobes.view, light)
    return share * lobes.coat_gain * density, density


def diffuse_weight(lobes: Bsdf, light: Vec3) -> Vec3:
    """The weight of a sample of the diffuse and the sheen together."""
    if uses(LAYERS) and max_component(lobes.sheen) > 0.0:
        return lobes.diffuse + lobes.sheen * (
            pi * sheen_brdf(lobes.facets.normal, lobes.sheen_roughness, lobes.view, light)
        )
    return lobes.diffuse


def diffuse_pdf(lobes: Bsdf, light: Vec3) -> float:
    return max(dot(light, lobes.facets.normal), 0.0) * (1.0 / pi)


def diffuse_albedo(lobes: Bsdf) -> Vec3:
    return lobes.diffuse + lobes.sheen_total if uses(LAYERS) else lobes.diffuse


def sample_diffuse(lobes: Bsdf, first: float, second: float) -> BsdfSample:
    cosine = sqrt(1.0 - second)
    light = spherical_direction(lobes.facets.normal, cosine, sqrt(second), first)
    return BsdfSample(light, cosine * (1.0 / pi), diffuse_weight(lobes, light), 1.0)


def sample_base(
    lobes: Bsdf, first: float, second: float, as_smooth: bool, reflected: BsdfSample, refracted: BsdfSample
) -> None:
    """The reflected and the refracted ray of one facet. `as_smooth` takes the mean facet in place of a random one."""
    view, facets, normal = lobes.view, lobes.facets, lobes.facets.normal
    rough = uses(LIT) and not as_smooth and is_glossy(lobes)
    facet = sample_vndf(facets, view, first, second) if rough else normal
    reflected.weight, refracted.weight = fresnel_split(lobes, max(dot(view, facet), 1e-6), lobes.eta)
    reflected.direction = reflect(view, facet)
    refracted.direction = -view if lobes.thin else refract(view, facet, lobes.eta)
    reflected.alpha = refracted.alpha = facets.along
    if not rough:
        return
    is_above = dot(reflected.direction, normal) > 0.0
    if not is_folded(lobes):
        reflected.weight *= shadowing(facets, view, reflected.direction) * lobes.gain if is_above else 0.0
    elif not is_above:
        reflected.direction = mirrored(reflected.direction, normal)
    if lobes.thin:
        refracted.direction = mirrored(reflected.direction, normal)
    elif dot(refracted.direction, normal) > 0.0:
        refracted.direction = mirrored(refracted.direction, normal)
    for side in range(2 if lobes.glass > 0.0 else 1):
        _, density = eval_base(lobes, refracted.direction if side == 1 else reflected.direction)
        reflected.density, refracted.density = (reflected.density, density) if side == 1 else (density, 0.0)


def sample_coat(lobes: Bsdf, first: float, second: float, as_smooth: bool) -> BsdfSample:
    facets = lobes.coat_facets
    if as_smooth or not is_rough(facets):
        return BsdfSample(reflect(lobes.view, facets.normal), 0.0, Vec3(lobes.coat_total), facets.along)
    light = reflect(lobes.view, sample_vndf(facets, lobes.view, first, second))
    value, density = eval_coat(lobes, light)
    return BsdfSample(light, density, Vec3(value / max(density, TINY)), facets.along)


def straight_transmittance(lobes: Bsdf) -> Vec3:
    """What passes a face if it is taken not to bend. Both faces of a solid have the Fresnel share of the way in."""
    _, transmitted = fresnel_split(lobes, dot(lobes.view, lobes.facets.normal), max(lobes.eta, 1.0 / lobes.eta))
    return transmitted


def make_white(lobes: Bsdf) -> None:
    """Turns the surface into a perfect diffuser, which shows the light that falls on it."""
    assign(lobes, Bsdf(lobes.view, isotropic_ggx(lobes.facets.normal, 0.0), 1.0, thin=True, diffuse=Vec3(1.0)))


def heft(bounce: BsdfSample, weight: Vec3) -> float:
    """How much a bounce of a ray with this weight matters."""
    return average(bounce.weight * weight)
