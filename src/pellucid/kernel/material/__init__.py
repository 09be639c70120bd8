"""The BSDF and its lobes, optics, textures and media."""
