"""Records, the middle form of (planes, policy, outcome). Nothing here knows a foreign format."""
