"""Keras, read and written without Keras.

Reading: `config` parses the JSON, `dialects` gives it Keras 3's words, `reader` walks it with the
rules of `layers` and `images`, and `weights` finds each layer's arrays through `hdf5`.
Writing: `writer` chooses Keras layers, and `functional` and `hdf5` store them.
"""
