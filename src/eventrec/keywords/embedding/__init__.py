"""Keywords inside a photo's own file, written with ExifTool."""

from eventrec.keywords.embedding.embedder import Embedder, can_embed

__all__ = ["Embedder", "can_embed"]
