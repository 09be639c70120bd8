"""What each quality setting means."""

from dataclasses import dataclass, replace

from pellucid.kernel.math.functions import FAR


@dataclass(frozen=True)
class Preset:
    """The policy around the kernel.

    Attributes:
        split_threshold: Rays split while both stay this heavy. Lighter ones are cut off, or else picked from.
        max_depth: The most hits along one branch. A total internal reflection counts as several.
        indirect_clamp: The clamp on samples of indirect light, in times display white.
        probes: For the light cache, for each sample. With 0 there is no cache.
        photons: For each sample.
    """

    samples: int
    split_threshold: float
    max_depth: int
    indirect_clamp: float
    probes: float
    photons: float
    deterministic: bool = False
    adaptive: bool = False
    filters_textures: bool = True
    denoises: bool = False


PRESETS = {
    "realtime": Preset(
        1, split_threshold=1 / 256, max_depth=192, indirect_clamp=8.0, probes=0.25, photons=0.0, deterministic=True
    ),
    "standard": Preset(
        24, 1 / 24, max_depth=512, indirect_clamp=32.0, probes=0.3, photons=0.15, adaptive=True, denoises=True
    ),
    "reference": Preset(
        1024, 1 / 24, max_depth=2000, indirect_clamp=FAR, probes=0.0, photons=0.5, filters_textures=False
    ),
}

# For `realtime` with a history, which hides what the lighter tree and the fewer probes leave out.
IN_MOTION = replace(PRESETS["realtime"], split_threshold=1 / 32, probes=0.1)
