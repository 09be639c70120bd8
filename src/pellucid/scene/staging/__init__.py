"""The built-in stage and studio, and how to frame a model on them."""
