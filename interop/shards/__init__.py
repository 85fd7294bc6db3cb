"""Converting into a folder of Arrow shards that can be resumed and extended (`docs/scale.md`)."""
