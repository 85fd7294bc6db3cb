"""The rules that read Keras's layers and operations. Each module has a table, `RULES`.

A rule takes a `Step` and then what the layer was called with. Its parameters are the options that
it honours: any other is refused, unless it is idle. It judges them before it looks at its inputs,
so that their faults are named even after a refused layer.
"""
