"""Lights: their records, the light tree, sampling and the environment map."""
