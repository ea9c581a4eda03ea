"""The built-in classifier of "none". docs/scores.md describes its method."""
