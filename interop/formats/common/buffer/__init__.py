"""Replay buffers: folders that many write to while others read (`schemas/buffer.md`)."""
