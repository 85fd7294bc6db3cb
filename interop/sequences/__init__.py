"""Ragged sequences with masks, the middle form of every sequence format."""
