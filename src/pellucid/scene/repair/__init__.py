"""Makes meshes into solids whose inside a ray can tell from their outside."""
