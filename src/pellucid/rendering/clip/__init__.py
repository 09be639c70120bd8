"""Animations and turntables."""
