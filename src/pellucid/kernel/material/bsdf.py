"""The BSDF: glTF's layered material, as lobes for one outgoing direction `wo`.

The lobes are the base (GGX reflection and transmission), the diffuse lobe with its sheen, and the clearcoat. `eval_`
functions give the BSDF times the cosine, and the pdf per steradian. `sample_` functions give a `BsdfSample`, whose
weight is their ratio. None of them holds the n² change of radiance between media.

Rough glass and anisotropic lobes keep all their energy: a direction on the wrong side is folded back over the surface.
Other rough lobes lose what their facets shadow, and are scaled up by the tabulated mean of that loss.
"""

from math import pi, sqrt

from pellucid.dsl.intrinsics import assign, minimum, root, uses
from pellucid.dsl.language import Record, Table, Vec3
from pellucid.kernel.features import LAYERS, LIT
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
from pellucid.kernel.material.params import MaterialParams
from pellucid.kernel.math.functions import TINY, clamp, dot, length, max_component, mix, normalized, spherical_direction

COAT_IOR = 1.5


class ShadingFrame(Record):
    normal: Vec3
    coat_normal: Vec3
    tangent: Vec3  # The direction of anisotropy.


class Bsdf(Record):
    wo: Vec3
    ggx: Ggx
    eta: float
    specular: float
    metallic: float
    glass: float  # The share that is transmissive dielectric.
    f0: Vec3  # The dielectric's reflectance at normal incidence.
    metal: Vec3
    tint: Vec3  # Of transmitted light.
    film_on_dielectric: Vec3
    film_on_metal: Vec3
    film: float
    thin: bool
    base_weight: float  # The share that the coat and the sheen let through to the base.
    energy_scale: float  # Restores the energy lost to shadowing (Turquin 2019).
    specular_albedo: Vec3  # Directional albedo of the base's reflection.
    diffuse: Vec3
    sheen: Vec3
    sheen_roughness: float
    sheen_albedo: Vec3
    coat_ggx: Ggx
    coat: float
    coat_energy_scale: float
    coat_albedo: float


class BsdfSample(Record):
    """A sampled direction. A pdf of 0 marks a delta lobe."""

    direction: Vec3
    pdf: float
    weight: Vec3
    alpha: float  # The lobe's width.


def make_bsdf(
    albedo: Table[Vec3], params: MaterialParams, frame: ShadingFrame, wo: Vec3, eta: float, thin: bool
) -> Bsdf:
    """`albedo` is the table of `material.albedo`. A `thin` wall transmits without refracting."""
    normal = frame.normal
    bsdf = Bsdf(wo, eta=eta, specular=params.specular, metallic=params.metallic, metal=params.base_color, thin=thin)
    bsdf.glass = params.transmission * (1.0 - params.metallic)
    bsdf.f0 = minimum(params.specular_color * normal_reflectance(eta), 1.0)
    bsdf.tint = params.base_color if thin else root(params.base_color)
    bsdf.ggx.normal, bsdf.base_weight, bsdf.energy_scale = normal, 1.0, 1.0
    if not uses(LIT):
        return bsdf

    cosine, alpha = dot(wo, normal), params.roughness * params.roughness
    # Facets cannot blur what they do not bend, and a thin wall blurs less the less it bends.
    alpha *= mix(1.0, min(2.0 * (eta - 1.0), 1.0) if thin else float(eta != 1.0), bsdf.glass)
    bsdf.ggx = isotropic_ggx(normal, alpha)
    fresnel, schlick = fresnel_dielectric(cosine, eta), schlick_weight(cosine)
    if uses(LAYERS):
        add_layers(albedo, params, frame, bsdf)
    ggx = bsdf.ggx
    if is_rough(ggx) and params.specular + params.metallic > 0.0:
        means = directional_albedo(albedo, cosine, sqrt(ggx.alpha_x * ggx.alpha_y), eta)
        fresnel, schlick = means.y if eta >= 1.0 else fresnel, means.z
        bsdf.energy_scale = 1.0 / means.x
    bsdf.specular_albedo, entering = base_reflectance(bsdf, fresnel, schlick)
    bsdf.diffuse = params.base_color * (entering * (1.0 - params.metallic) * (1.0 - params.transmission))
    return bsdf


def add_layers(albedo: Table[Vec3], params: MaterialParams, frame: ShadingFrame, bsdf: Bsdf) -> None:
    """Each layer dims those under it by all that it reflects."""
    ggx = bsdf.ggx
    cosine = dot(bsdf.wo, ggx.normal)
    if params.clearcoat > 0.0:
        alpha, coat_cosine = params.clearcoat_roughness * params.clearcoat_roughness, dot(bsdf.wo, frame.coat_normal)
        bsdf.coat, bsdf.coat_ggx = params.clearcoat, isotropic_ggx(frame.coat_normal, alpha)
        means = Vec3(1.0, fresnel_dielectric(coat_cosine, COAT_IOR), 0.0)
        if alpha >= SMOOTH:
            means = directional_albedo(albedo, coat_cosine, alpha, COAT_IOR)
        bsdf.coat_energy_scale, bsdf.coat_albedo = 1.0 / means.x, params.clearcoat * means.y
        bsdf.base_weight = 1.0 - bsdf.coat_albedo
    if max_component(params.sheen_color) > 0.0:
        total = sheen_albedo(albedo, cosine, params.sheen_roughness)
        bsdf.sheen, bsdf.sheen_roughness = (
            params.sheen_color * (bsdf.base_weight / max(total, 1.0)),
            params.sheen_roughness,
        )
        bsdf.sheen_albedo = bsdf.sheen * total
        bsdf.base_weight -= max_component(bsdf.sheen_albedo)
    if params.iridescence > 0.0 and params.iridescence_thickness > 0.0:
        bsdf.film, ior, thickness = params.iridescence, params.iridescence_ior, params.iridescence_thickness
        if params.metallic < 1.0:
            bsdf.film_on_dielectric = thin_film_reflectance(cosine, ior, thickness, bsdf.f0 * bsdf.specular)
        if params.metallic > 0.0:
            bsdf.film_on_metal = thin_film_reflectance(cosine, ior, thickness, bsdf.metal)
    anisotropy_direction = normalized(frame.tangent - ggx.normal * dot(frame.tangent, ggx.normal))
    if params.anisotropy > 0.0 and length(anisotropy_direction) > 0.5:
        ggx.tangent, ggx.alpha_x = anisotropy_direction, mix(ggx.alpha_x, 1.0, params.anisotropy * params.anisotropy)
        ggx.alpha_y = max(ggx.alpha_y, SMOOTH)


def base_reflectance(bsdf: Bsdf, fresnel: float, schlick: float) -> tuple[Vec3, Vec3]:
    """The base's reflectance, and the share that enters its dielectric, given a facet's two Fresnel terms."""
    plain = normal_reflectance(bsdf.eta)
    rise = (fresnel - plain) / (1.0 - plain)
    dielectric = clamp((bsdf.f0 + (1.0 - bsdf.f0) * rise) * bsdf.specular, 0.0, 1.0)
    metal = bsdf.metal + (1.0 - bsdf.metal) * schlick
    entering = Vec3(1.0 - max_component(dielectric))
    if uses(LAYERS):
        entering = mix(entering, 1.0 - bsdf.film_on_dielectric, bsdf.film)
        dielectric, metal = (
            mix(dielectric, bsdf.film_on_dielectric, bsdf.film),
            mix(metal, bsdf.film_on_metal, bsdf.film),
        )
    if fresnel >= 1.0:
        dielectric, entering = Vec3(1.0), Vec3(0.0)  # Total internal reflection stays total.
    return mix(dielectric, metal, bsdf.metallic) * bsdf.base_weight, entering * bsdf.base_weight


def fresnel_split(bsdf: Bsdf, cosine: float, eta: float) -> tuple[Vec3, Vec3]:
    """Reflectance and transmittance of one microfacet of the base."""
    reflected, entering = base_reflectance(bsdf, fresnel_dielectric(cosine, eta), schlick_weight(cosine))
    return reflected, bsdf.tint * (entering * bsdf.glass)


def is_folded(bsdf: Bsdf) -> bool:
    """Whether the base keeps its energy by folding. No small table has the albedo of anisotropic GGX."""
    return bsdf.glass > 0.0 or (uses(LAYERS) and bsdf.ggx.alpha_x != bsdf.ggx.alpha_y)


def is_glossy(bsdf: Bsdf) -> bool:
    """Whether the base is a rough lobe, for which light sampling works."""
    return is_rough(bsdf.ggx) and bsdf.specular + bsdf.metallic + bsdf.glass > 0.0


def passes_straight(bsdf: Bsdf) -> bool:
    """Whether transmitted light keeps its direction, so that shadow rays can follow it."""
    return (bsdf.thin or bsdf.eta == 1.0) and not is_rough(bsdf.ggx)


def eval_unfolded(bsdf: Bsdf, wi: Vec3, transmits: bool) -> tuple[Vec3, float]:
    """The base's value and pdf for a direction before folding (Walter et al. 2007)."""
    wo, eta, ggx = bsdf.wo, bsdf.eta, bsdf.ggx
    if transmits and not bsdf.thin:
        wm = normalized(wo + wi * eta)
        wm = wm if dot(wm, ggx.normal) > 0.0 else -wm
        far_cosine = dot(wi, wm)
        sum_of_cosines = dot(wo, wm) + eta * far_cosine
        jacobian = eta * eta * max(-far_cosine, 0.0) / max(sum_of_cosines * sum_of_cosines, 1e-12)
    else:
        wm = normalized(wo + wi)
        jacobian = 0.25 / max(dot(wo, wm), 1e-6)
    pdf = vndf_pdf(ggx, wo, wm) * jacobian
    reflected, transmitted = fresnel_split(bsdf, max(dot(wo, wm), 1e-6), eta)
    return (transmitted if transmits else reflected) * pdf, pdf


def eval_base(bsdf: Bsdf, wi: Vec3) -> tuple[Vec3, float]:
    """The value and pdf of the base's rough reflection or transmission, whichever side `wi` is on."""
    normal = bsdf.ggx.normal
    transmits, folded = dot(wi, normal) < 0.0, is_folded(bsdf)
    total, total_pdf, folds = Vec3(0.0), 0.0, 0 if transmits and bsdf.glass == 0.0 else 1 + int(folded)
    for fold in range(folds):
        value, pdf = eval_unfolded(bsdf, mirrored(wi, normal) if fold == 1 else wi, transmits)
        total, total_pdf = total + value, total_pdf + pdf
    return total * (1.0 if folded else shadowing(bsdf.ggx, bsdf.wo, wi) * bsdf.energy_scale), total_pdf


def eval_coat(bsdf: Bsdf, wi: Vec3) -> tuple[float, float]:
    """The value and pdf of a rough coat."""
    ggx, wm = bsdf.coat_ggx, normalized(bsdf.wo + wi)
    if dot(wi, ggx.normal) <= 0.0:
        return 0.0, 0.0
    cosine = max(dot(bsdf.wo, wm), 1e-6)
    pdf = vndf_pdf(ggx, bsdf.wo, wm) * 0.25 / cosine
    share = bsdf.coat * fresnel_dielectric(cosine, COAT_IOR) * shadowing(ggx, bsdf.wo, wi)
    return share * bsdf.coat_energy_scale * pdf, pdf


def diffuse_weight(bsdf: Bsdf, wi: Vec3) -> Vec3:
    """Value over pdf, for the diffuse lobe and the sheen together. They share cosine-weighted sampling."""
    if uses(LAYERS) and max_component(bsdf.sheen) > 0.0:
        return bsdf.diffuse + bsdf.sheen * (pi * sheen_brdf(bsdf.ggx.normal, bsdf.sheen_roughness, bsdf.wo, wi))
    return bsdf.diffuse


def diffuse_pdf(bsdf: Bsdf, wi: Vec3) -> float:
    return max(dot(wi, bsdf.ggx.normal), 0.0) * (1.0 / pi)


def diffuse_albedo(bsdf: Bsdf) -> Vec3:
    return bsdf.diffuse + bsdf.sheen_albedo if uses(LAYERS) else bsdf.diffuse


def sample_diffuse(bsdf: Bsdf, u1: float, u2: float) -> BsdfSample:
    cosine = sqrt(1.0 - u2)
    wi = spherical_direction(bsdf.ggx.normal, cosine, sqrt(u2), u1)
    return BsdfSample(wi, cosine * (1.0 / pi), diffuse_weight(bsdf, wi), 1.0)


def sample_base(
    bsdf: Bsdf, u1: float, u2: float, as_smooth: bool, reflected: BsdfSample, refracted: BsdfSample
) -> None:
    """Samples one microfacet, and gives both its reflected and its refracted ray. `as_smooth` takes the normal."""
    wo, ggx, normal = bsdf.wo, bsdf.ggx, bsdf.ggx.normal
    rough = uses(LIT) and not as_smooth and is_glossy(bsdf)
    wm = sample_vndf(ggx, wo, u1, u2) if rough else normal
    reflected.weight, refracted.weight = fresnel_split(bsdf, max(dot(wo, wm), 1e-6), bsdf.eta)
    reflected.direction = reflect(wo, wm)
    refracted.direction = -wo if bsdf.thin else refract(wo, wm, bsdf.eta)
    reflected.alpha = refracted.alpha = ggx.alpha_x
    if not rough:
        return
    is_above = dot(reflected.direction, normal) > 0.0
    if not is_folded(bsdf):
        reflected.weight *= shadowing(ggx, wo, reflected.direction) * bsdf.energy_scale if is_above else 0.0
    elif not is_above:
        reflected.direction = mirrored(reflected.direction, normal)
    if bsdf.thin:
        refracted.direction = mirrored(reflected.direction, normal)
    elif dot(refracted.direction, normal) > 0.0:
        refracted.direction = mirrored(refracted.direction, normal)
    for side in range(2 if bsdf.glass > 0.0 else 1):
        _, pdf = eval_base(bsdf, refracted.direction if side == 1 else reflected.direction)
        reflected.pdf, refracted.pdf = (reflected.pdf, pdf) if side == 1 else (pdf, 0.0)


def sample_coat(bsdf: Bsdf, u1: float, u2: float, as_smooth: bool) -> BsdfSample:
    ggx = bsdf.coat_ggx
    if as_smooth or not is_rough(ggx):
        return BsdfSample(reflect(bsdf.wo, ggx.normal), 0.0, Vec3(bsdf.coat_albedo), ggx.alpha_x)
    wi = reflect(bsdf.wo, sample_vndf(ggx, bsdf.wo, u1, u2))
    value, pdf = eval_coat(bsdf, wi)
    return BsdfSample(wi, pdf, Vec3(value / max(pdf, TINY)), ggx.alpha_x)


def straight_transmittance(bsdf: Bsdf) -> Vec3:
    """Transmittance for a ray that is taken not to refract. Both faces of a solid use the way in's Fresnel term."""
    _, transmitted = fresnel_split(bsdf, dot(bsdf.wo, bsdf.ggx.normal), max(bsdf.eta, 1.0 / bsdf.eta))
    return transmitted


def make_white(bsdf: Bsdf) -> None:
    """Turns the surface into a perfect diffuser, which shows the light that falls on it."""
    assign(bsdf, Bsdf(bsdf.wo, isotropic_ggx(bsdf.ggx.normal, 0.0), 1.0, thin=True, diffuse=Vec3(1.0)))
