"""Makes the smaller levels of a texture."""

from pellucid.dsl.intrinsics import lane
from pellucid.dsl.language import Buffer, Record, Vec3, Work, u32
from pellucid.kernel.material.textures import Textures, decoded
from pellucid.kernel.math.functions import to_srgb


class HalveJob(Record):
    textures: Textures
    texels: Buffer[u32]
    start: int  # Of the larger level. The smaller one follows it.
    width: int
    height: int
    is_color: bool


def halve(job: HalveJob, work: Work) -> None:
    """Averages in linear light. Along an odd side, each new texel covers a little less than two old ones."""
    width, height = (job.width + 1) >> 1, (job.height + 1) >> 1
    for y in work:
        for x in range(width):
            color, alpha = Vec3(0.0), 0.0
            for corner in range(4):
                column = int((x + 0.25 + 0.5 * (corner & 1)) * (job.width / width))
                row = int((y + 0.25 + 0.5 * (corner >> 1)) * (job.height / height))
                texel = job.texels[job.start + min(row, job.height - 1) * job.width + min(column, job.width - 1)]
                texel_color, texel_alpha = decoded(job.textures, texel, job.is_color)
                color, alpha = color + texel_color * 0.25, alpha + texel_alpha * 0.25
            packed = u32(alpha * 255.0 + 0.5) << 24
            for channel in range(3):
                value = to_srgb(lane(color, channel)) if job.is_color else lane(color, channel)
                packed |= u32(min(value, 1.0) * 255.0 + 0.5) << 8 * channel
            job.texels[job.start + job.width * job.height + y * width + x] = packed
