"""The BVH's layout, ray intersection, and the steps of traversal."""
