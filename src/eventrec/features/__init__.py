"""From photos to the maps of a network's layers."""
