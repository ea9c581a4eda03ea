"""Work on a whole collection of photos: albums, search and duplicates."""
