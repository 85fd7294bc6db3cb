"""The public calls: telling what a source is, and reading, writing and checking each kind."""
