"""A fitted recipe: its streams and classifiers, its predictions and its file."""
