"""Weights files: where they come from, their formats, and loading them into a network."""
