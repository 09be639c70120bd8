"""From linear light to the bytes that a display shows."""

from pellucid.dsl.intrinsics import lane, root
from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work, u8
from pellucid.kernel.math.functions import Number, clamp, max_component, min_component, to_srgb

NO_CURVE, NEUTRAL, FILMIC = 0, 1, 2
BRIGHTEST = 1e9  # Far into white, and its square still fits in float32.
LAST_STEP = 0xFFFF


class DisplayJob(Record):
    colors: Table[Vec3]
    alphas: Table[float]
    levels: Table[u8]  # The byte for each step of linear light.
    shown: Buffer[u8]
    channels: int  # With 4, premultiplied colour becomes straight RGBA.
    exposure: float
    curve: int


def display_level(exposed: Number) -> Number:
    """About how bright exposed light looks, from 0 to 1: a gamma of 2. Noise and edges are measured in this."""
    return root(clamp(exposed, 0.0, 1.0))


def neutral(light: Vec3) -> Vec3:
    """Khronos PBR Neutral, which keeps colours as they are up to a shoulder, and then fades them to white."""
    fresnel, shoulder, fade_rate = 0.04, 0.76, 0.15
    darkest = min(min_component(light), 2.0 * fresnel)
    light = light - darkest * (1.0 - darkest / (4.0 * fresnel))
    peak = max_component(light)
    if peak <= shoulder:
        return light
    new_peak = 1.0 - (1.0 - shoulder) * (1.0 - shoulder) / (peak + (1.0 - 2.0 * shoulder))
    kept = 1.0 / (fade_rate * (peak - new_peak) + 1.0)
    return light * (new_peak / peak * kept) + new_peak * (1.0 - kept)


def filmic(light: Vec3) -> Vec3:
    """Narkowicz's fit to the ACES curve, with more contrast and a longer shoulder."""
    x = light * 0.6
    return x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14)


def tabulate(job: DisplayJob, work: Work) -> None:
    """Fills `shown` with what the other kernel takes as `levels`."""
    for step in work:
        job.shown[step] = int(to_srgb(step / LAST_STEP) * 255.0 + 0.5)


def display(job: DisplayJob, work: Work) -> None:
    """Exposes, tone maps and encodes each pixel."""
    for index in work:
        gain, first = job.exposure, index * job.channels
        if job.channels == 4:
            alpha = clamp(job.alphas[index], 0.0, 1.0)
            gain, job.shown[first + 3] = gain / max(alpha, 1 / 255), int(alpha * 255.0 + 0.5)
        light = clamp(job.colors[index] * gain, 0.0, BRIGHTEST)
        light = neutral(light) if job.curve == NEUTRAL else filmic(light) if job.curve == FILMIC else light
        steps = clamp(light, 0.0, 1.0) * LAST_STEP + 0.5
        for channel in range(3):  # The mask keeps what is not a number within the table.
            job.shown[first + channel] = job.levels[int(lane(steps, channel)) & LAST_STEP]
