"""Meshes of simple shapes."""

# `lazy_loader` can offer a module only if it lies at the top of the package.
from pellucid.scene.shapes import box, lathe, plane, sphere

__all__ = ["box", "lathe", "plane", "sphere"]
