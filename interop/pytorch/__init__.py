"""Datasets for PyTorch. They need the extra `torch`."""

from interop.pytorch.batches import BatchDataset
from interop.pytorch.records import RecordDataset

__all__ = ["BatchDataset", "RecordDataset"]
