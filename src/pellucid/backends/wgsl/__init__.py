"""Translates a kernel's optimised LLVM code to WGSL, the shading language of WebGPU."""
