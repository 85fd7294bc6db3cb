"""What the trainers' exports share: a folder of batches of named tensors (`schemas/exports.md`)."""
