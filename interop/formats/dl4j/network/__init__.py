"""DL4J's networks, as a flat list of vertices between its JSON and the model graph.

In: `parsing`, then `building`, which calls `folding` and has `reading` translate each vertex.
Out: `writing` translates each layer into a `draft`, `wiring` completes it, and `printing` follows.
"""
