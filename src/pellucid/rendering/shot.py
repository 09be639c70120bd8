"""All that is settled about a frame before any ray is traced."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from pellucid.backends.device import Device
from pellucid.dsl.language import u64
from pellucid.kernel.cache.hash_grid import CellSize
from pellucid.kernel.features import DETERMINISTIC, INDIRECT_RAYS, LIT
from pellucid.kernel.film.view import ALL_PIXELS, film_width
from pellucid.kernel.integrator.camera import CameraJob
from pellucid.kernel.integrator.ray import FOLLOW_ALL, FOLLOW_FIRST, FOLLOW_REFRACTED
from pellucid.kernel.integrator.roulette import ROULETTE
from pellucid.kernel.integrator.state import SPLIT_LIMIT, Policy, TraceJob
from pellucid.kernel.world import World
from pellucid.rendering.exposure import Lighting
from pellucid.rendering.packing.world import PackedWorld
from pellucid.rendering.presets import Preset
from pellucid.rendering.settings import Settings

SCOUTING_DEPTH, SCOUTING_RAYS = 40, 128
FOLLOW_RULES = {"all": FOLLOW_ALL, "first": FOLLOW_FIRST, "refracted": FOLLOW_REFRACTED}


@dataclass(frozen=True)
class Shot:
    """A frame to be made.

    Attributes:
        views: A table of `View`. Their pictures, each of the settings' size, lie one under another.
        checkerboard: Which pixels are traced, as `kernel.film.view` has it.
    """

    device: Device
    packed: PackedWorld
    world: World
    views: NDArray[Any]
    settings: Settings
    preset: Preset
    lighting: Lighting
    checkerboard: int = ALL_PIXELS

    @property
    def exposure(self) -> float:
        """The one that the scene's lights give. It tells kernels what counts as bright."""
        return self.lighting.exposure

    @property
    def samples(self) -> int:
        """The mean number for a pixel."""
        return self.settings.samples or self.preset.samples

    @property
    def denoises(self) -> bool:
        """Where only the glass tree is traced there is little noise, and nothing for a denoiser to improve."""
        by_default = self.preset.denoises and bool(self.packed.features & LIT)
        return by_default if self.settings.denoise is None else self.settings.denoise

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of all the views together."""
        return self.settings.size[0], self.settings.size[1] * len(self.views)

    @property
    def film_size(self) -> tuple[int, int]:
        """The same for the pixels that are traced."""
        return film_width(self.size[0], self.checkerboard), self.size[1]

    @property
    def features(self) -> int:
        """The variant of the tracing kernel that it needs."""
        features = self.packed.features
        return features | (DETERMINISTIC if self.preset.deterministic else INDIRECT_RAYS if features & LIT else 0)

    def cell_size(self, pixels: float) -> CellSize:
        """Cells that look this many pixels wide in its first view."""
        view = self.views[0]
        return CellSize(view["eye"], (view["width"] + view["spread"] * view["near"]) * pixels, view["spread"] * pixels)

    def trace_job(self) -> TraceJob:
        """What the integrators share, without any stored light."""
        settings, preset = self.settings, self.preset
        policy = Policy(
            split_threshold=preset.split_threshold,
            split_limit=SPLIT_LIMIT,
            cutoff=preset.split_threshold,
            roulette=0.0 if preset.deterministic else ROULETTE,
            falloff=settings.falloff,
            indirect_clamp=min(preset.indirect_clamp / self.exposure, 1e30),
            sharpness=preset.filters_textures / self.samples,  # Many samples filter a texture themselves.
            follow=FOLLOW_RULES[settings.follow],
            max_depth=preset.max_depth,
            guided_rays=preset.guided_rays,
            least_fringe=preset.least_fringe,
            is_undenoised=preset.denoises and settings.denoise is False,
            straight_shadows=preset.deterministic,
        )
        return TraceJob(
            self.world,
            policy,
            views=self.device.upload(self.views),
            rays=self.device.zeros(u64, 1),
            width=settings.size[0],
            height=settings.size[1],
            view_count=len(self.views),
            seed=settings.seed * 0x9E3779B1 % 2**32,
            exposure=self.exposure,
        )

    def scouting_job(self) -> TraceJob:
        """The same as `trace_job`, for a few paths that only take a first look.

        They end early, since a GPU would wait for the longest.
        """
        job = self.trace_job()
        return job.changed(policy=job.policy.changed(max_depth=SCOUTING_DEPTH, guided_rays=SCOUTING_RAYS))

    def camera_job(self) -> CameraJob:
        """The same for camera samples, without a film."""
        jitter = self.samples > 1 or not self.preset.deterministic
        return CameraJob(
            self.trace_job(), checkerboard=self.checkerboard, jitter=jitter, transparent=self.settings.transparent
        )
