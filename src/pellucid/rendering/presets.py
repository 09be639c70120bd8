"""What each quality setting means."""

from dataclasses import dataclass, replace

from pellucid.kernel.math.functions import FAR


@dataclass(frozen=True)
class Preset:
    """The policy around the kernel.

    Attributes:
        split_threshold: Rays split while both have this throughput. Fainter ones are pruned, or play roulette.
        max_depth: The most hits along one branch. A total internal reflection counts as several.
        indirect_clamp: The clamp on samples of indirect light, in times display white.
        guided_rays: Reflections in a light pipe add no depth until the path has traced this many rays.
        probes: For each sample: for the pyramid if the tree is `deterministic`, or else for the irradiance cache.
        photons: For each sample, in a typical view. `StoredLight` scales it by the view's caustic noise.
        filters_photons: Whether they are gathered in the pyramid. Otherwise each round of samples has its own.
        least_fringe: Dispersion is left out where its fringes would be narrower than so many pixels.
    """

    samples: int
    split_threshold: float
    max_depth: int
    guided_rays: int
    indirect_clamp: float
    probes: float = 0.0
    photons: float = 0.0
    least_fringe: float = 2.0
    deterministic: bool = False
    adaptive: bool = False
    filters_photons: bool = False
    filters_textures: bool = True
    denoises: bool = False


PRESETS = {
    "realtime": Preset(1, 1 / 256, max_depth=192, guided_rays=512, indirect_clamp=8.0, probes=0.25, deterministic=True),
    "standard": Preset(
        24,
        1 / 24,
        max_depth=512,
        guided_rays=4096,
        indirect_clamp=32.0,
        probes=0.04,
        photons=0.15,
        adaptive=True,
        filters_photons=True,
        denoises=True,
    ),
    "reference": Preset(
        1024,
        1 / 24,
        max_depth=2000,
        guided_rays=16384,
        indirect_clamp=FAR,
        photons=0.5,
        least_fringe=0.0,
        filters_textures=False,
    ),
}

# For `realtime` with a history, which hides what the lighter tree and the fewer probes leave out.
IN_MOTION = replace(PRESETS["realtime"], split_threshold=1 / 32, probes=0.1)
