"""A recipe -> a prepared snapshot, and the cache that holds them."""
