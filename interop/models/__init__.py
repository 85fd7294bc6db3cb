"""Models: an ONNX graph in which layers stay whole, with weights in PyTorch's layouts.

`layers` defines what a node can compute, and `graph` joins nodes into a `Model`. A reader makes one
with `builder.Builder`, and a writer walks `Model.nodes`. Both name what they cannot express
through `refusals.Refusals`. `expansion` spells the layers in standard operators, which is what
`running` runs and what an ONNX file holds.
"""
