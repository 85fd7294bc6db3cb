"""Arrow's IPC files, a message at a time."""
