"""What the GPU back ends share: the compressed BVH, its traversal, and the sizes of launches."""
