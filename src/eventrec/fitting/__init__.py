"""Fitting a recipe: its networks, its encoders and its classifiers."""
