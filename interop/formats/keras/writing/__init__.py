"""Writing a model for Keras 3.

`writer` goes through the nodes with the tables of `layers`, `windows`, `recurrent`, `attention` and
`operators`. They add Keras layers to a `Draft`, and `functional` stores the result.
"""
