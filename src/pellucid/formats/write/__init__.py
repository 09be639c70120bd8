"""Pictures, passes, video and cameras out."""
