"""Running networks on a Ray cluster."""
