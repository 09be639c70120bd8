"""The CPU, CUDA and wgpu devices: compiling, memory, launching and BVH traversal. No physics."""
