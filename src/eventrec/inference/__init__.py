"""Running networks on photos: views, batching, the cache, and the engines."""
