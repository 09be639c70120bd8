"""Models, scene files, job files and images in."""
