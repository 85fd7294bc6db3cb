"""Shuffled, augmented batches for training, in the order that `schemas/order.md` defines."""
