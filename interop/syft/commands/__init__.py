"""Every command, by `objectType` and `functionCall`."""

from interop.syft.call import Command
from interop.syft.commands import access, arithmetic, general, learning, models, shapes
from interop.syft.wire import FLOAT, INT

_EITHER = access.EITHER | arithmetic.EITHER | shapes.EITHER

COMMANDS: dict[str, dict[str, Command]] = {
    FLOAT: _EITHER | access.FLOATS | arithmetic.FLOATS,
    INT: _EITHER | arithmetic.INTS,
    "model": models.MODEL | learning.MODEL,
    "Optimizer": learning.OPTIMIZER,
    "agent": learning.AGENT,
    "Grid": learning.GRID,
    "controller": general.CONTROLLER,
}
