"""Keras, read and written without Keras.

Reading: `config` parses the JSON, `dialects` gives it Keras 3's words, `reader` walks it with the
rules of `layers`, `images` and `padding`, and `weights` finds each layer's arrays through `hdf5`.
Writing: `writer` and `windows` choose Keras layers, and `functional` stores them.
"""
