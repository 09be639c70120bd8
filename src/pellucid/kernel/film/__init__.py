"""From samples to pixels: accumulation, adaptive sampling, temporal reuse, denoiser guides and tone mapping."""
