"""A pixel's ray tree: recording, printing and drawing it."""
