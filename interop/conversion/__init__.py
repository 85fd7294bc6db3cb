"""`convert`, which joins a reader and a writer. It lies above `api`, since it makes shards too."""
