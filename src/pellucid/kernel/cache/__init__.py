"""Light that is stored in world space: the irradiance cache and the photon map, on a hash grid."""
