"""Textbook optics, in other forms than the kernel's."""

import numpy as np


def reflectance(ior, degrees=0.0):
    """Fresnel's equations for unpolarised light that meets a relative index `ior`."""
    incident = np.radians(degrees)
    near, far = np.cos(incident), np.sqrt(1 - (np.sin(incident) / ior) ** 2 + 0j)
    s, p = (near - ior * far) / (near + ior * far), (ior * near - far) / (ior * near + far)
    return (abs(s) ** 2 + abs(p) ** 2) / 2


def through(*iors):
    """What passes head-on from air through clear layers to air, with every inner reflection (Stokes 1862)."""
    shares = reflectance(np.divide([*iors, 1], [1, *iors]))
    return 1 / (1 + (shares / (1 - shares)).sum())


def through_pane(share, kept=1.0):
    """What passes two faces that each reflect `share`, if each crossing between them keeps `kept`."""
    kept = np.asarray(kept)
    return (1 - share) ** 2 * kept / (1 - (share * kept) ** 2)


def linear(srgb_bytes):
    encoded = np.asarray(srgb_bytes) / 255
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
