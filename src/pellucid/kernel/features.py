"""The switches that select a variant of the tracing kernel. Each multiplies the variants, so there are few."""

INSTANCES = 1  # The BVH has a top level.

# LAYERS implies TEXTURES, which implies LIT.
LIT = 2  # Some surface is diffuse or rough, so lights are sampled.
TEXTURES = 4  # Textures and vertex colours.
LAYERS = 8  # Clearcoat, sheen, iridescence and anisotropy.

DISPERSION = 64  # Some solid disperses light.
INDIRECT_RAYS = 16  # Rays bounce off diffuse surfaces. It comes with LIT.
DETERMINISTIC = 32  # The camera's tree is the same for every sample, with no random choice.
