"""Vectors, elementary functions, transforms and sample sequences."""
