"""DL4J's networks, as a flat list of vertices between its JSON and the model graph.

JSON -> parsing -> Network -> folding -> reading -> Model
Model -> writing -> Network -> wiring -> printing -> JSON
"""
