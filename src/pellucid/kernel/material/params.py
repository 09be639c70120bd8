"""A material's parameters."""

from pellucid.dsl.language import Record, Vec3
from pellucid.kernel.math.functions import clamp

OPAQUE, MASK, BLEND = 0, 1, 2


class MaterialParams(Record):
    """A material, or its values at one point. Fields are those of `scene.Material`."""

    base_color: Vec3
    alpha: float
    emission: Vec3
    metallic: float
    specular_color: Vec3
    specular: float
    roughness: float
    transmission: float
    ior: float
    alpha_cutoff: float
    first_texture: int
    end_texture: int
    alpha_mode: int
    double_sided: bool
    unlit: bool
    # These two are in the tangent frame. Until a texture tilts them, x and y are their normal scales and z is 0.
    normal_map: Vec3
    clearcoat: float
    clearcoat_normal_map: Vec3
    clearcoat_roughness: float
    sheen_color: Vec3
    sheen_roughness: float
    anisotropy_direction: Vec3  # The direction of anisotropy, in the tangent frame.
    anisotropy: float
    tangent: Vec3  # Of the mesh at the point, in the mesh's space.
    handedness: float
    iridescence: float
    iridescence_ior: float
    iridescence_thickness: float
    iridescence_thickness_min: float


def coverage(params: MaterialParams) -> float:
    """Opacity: the share of a ray that the surface stops."""
    if params.alpha_mode == MASK:
        return float(params.alpha >= params.alpha_cutoff)
    return clamp(params.alpha, 0.0, 1.0) if params.alpha_mode == BLEND else 1.0
