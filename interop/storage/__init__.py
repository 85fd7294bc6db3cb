"""Where bytes lie and how they are packed: places, staged output, archives and text."""
