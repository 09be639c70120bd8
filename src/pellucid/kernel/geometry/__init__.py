"""The BVH's tables, ray-triangle intersection, and the steps of traversal that back ends share."""
