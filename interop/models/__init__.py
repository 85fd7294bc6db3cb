"""Models: a typed graph of layers, with weights in PyTorch's layouts.

`layers` defines what each layer computes and `graph` joins them into a `Model`. A reader makes one
with `builder.Builder`, and a writer walks `Model.nodes`. Both name what they cannot express
through `refusals.Refusals`.
"""
