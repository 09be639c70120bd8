"""What each quality setting means."""

from dataclasses import dataclass, replace

from pellucid.kernel.math.functions import FAR


@dataclass(frozen=True)
class Preset:
    """The policy around the kernel.

    Attributes:
        least_weight: Rays split while both stay this heavy. Lighter ones are cut off if `fixed`, or else picked from.
        deepest: The most hits along one branch. A total internal reflection counts as several.
        brightest: The clamp on samples of indirect light, in times display white.
        probes: For the light cache, for each sample. With 0 there is no cache.
        photons: For each sample.
    """

    samples: int
    least_weight: float
    deepest: int
    brightest: float
    probes: float
    photons: float
    fixed: bool = False
    adaptive: bool = False
    filters_textures: bool = True
    denoises: bool = False


PRESETS = {
    "realtime": Preset(1, least_weight=1 / 256, deepest=192, brightest=8.0, probes=0.25, photons=0.0, fixed=True),
    "standard": Preset(24, 1 / 24, deepest=512, brightest=32.0, probes=0.3, photons=0.15, adaptive=True, denoises=True),
    "reference": Preset(1024, 1 / 24, deepest=2000, brightest=FAR, probes=0.0, photons=0.5, filters_textures=False),
}

# For `realtime` with a history, which hides what the lighter tree and the fewer probes leave out.
IN_MOTION = replace(PRESETS["realtime"], least_weight=1 / 32, probes=0.1)
