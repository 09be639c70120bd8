"""The kernel launches that make a frame, in order."""
