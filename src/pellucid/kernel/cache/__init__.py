"""Light that is stored in world space, on a hash grid: the light pyramid, the irradiance cache and the photon map."""
