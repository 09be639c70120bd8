"""Turns a scene into the flat arrays that kernels read, and keeps them in step with it."""
