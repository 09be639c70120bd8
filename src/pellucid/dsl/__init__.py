"""The kernel language: its types and its built-in functions."""
