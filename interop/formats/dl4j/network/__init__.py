"""DL4J's networks, as a flat list of vertices between its JSON and the model graph.

In: `parsing`, then `building`, which calls `folding` and has `reading` translate each vertex.
Out: `preparing`, then `writing` translates each node into a `draft`, `ends` adds the losses,
`wiring` completes it, and `printing` follows. What DL4J has no exact layer for is `computed`.
"""
