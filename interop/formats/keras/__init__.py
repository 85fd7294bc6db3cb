"""Keras, read and written without Keras."""
