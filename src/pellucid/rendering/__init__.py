"""Settings, `Renderer` and `Frame`. Packs a scene into flat arrays, and schedules samples."""
