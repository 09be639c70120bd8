"""The wgpu back end: kernels are compiled to WGSL, which runs through Metal, Direct3D 12 or Vulkan."""
