"""A node as the steps that our jar turns into a SameDiff graph.

The steps are a few of ONNX's operators, on float32 alone: a truth value is 0 or 1.
"""
