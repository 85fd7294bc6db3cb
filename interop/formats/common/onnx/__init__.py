"""ONNX's messages, which Syft uses too."""
