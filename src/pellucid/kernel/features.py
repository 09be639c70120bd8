"""The switches that select a variant of the tracing kernel. Each multiplies the variants, so there are few."""

INSTANCES = 1  # The BVH has a top level.

# Each of these comes with the ones before it.
LIT = 2  # Some surface is matte or rough, so lights are sampled.
TEXTURES = 4  # Textures and vertex colours.
LAYERS = 8  # Clearcoat, sheen, iridescence and anisotropy.

# What a path is for. With neither, it is a sample of a pixel.
PROBES = 16
PHOTONS = 32

DETERMINISTIC = 64  # The camera's tree is the same for every sample, with no random choice.
