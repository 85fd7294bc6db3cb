"""A controller in this process, which notes the commands that succeed on it."""

import json

import numpy as np
import pytest

from interop.syft import Client, Controller, ControllerError, Handle

X = np.float32([[0.5, -2.25, 3], [7.5, 0.125, -1.75]])
Y = np.float32([[2, 3, -0.5], [1.5, 0.125, 4]])
XOR = np.float32([[0, 0, 1], [0, 1, 1], [1, 0, 1], [1, 1, 1]]), np.float32([[0], [1], [1], [0]])


class Noting(Controller):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.succeeded = set()

    def handle(self, message):
        reply = super().handle(message)
        if not reply.startswith("Unity Error:"):
            fields = json.loads(message)
            command = fields["objectType"], fields["functionCall"]
            self.succeeded |= {command, (*command, *fields.get("tensorIndexParams", [])[:1])}
        return reply


class Session(Client):
    def __init__(self, root, limits=None):
        self.controller = Noting(root, limits)
        super().__init__(self.controller)
        self.root = self.controller.root
        self.call("controller", "set_seed", 1)

    def close(self):
        self.controller.close()

    def floats(self, target, *command):
        return Handle("FloatTensor", int(self.call(target, *command)))

    def ints(self, target, *command):
        return Handle("IntTensor", int(self.call(target, *command)))

    def values(self, target, *command):
        """Of the FloatTensor whose id the command gives."""
        return self.fetch_tensor(self.floats(target, *command))

    def listed(self, target, *command, kind="FloatTensor"):
        return [Handle(kind, int(id)) for id in self.call(target, *command).split(",") if id]

    def variable(self, values):
        tensor = self.send_tensor(np.float32(values))
        assert self.call(tensor, "set", "autograd", 1) == "1"
        return tensor

    def model(self, *parameters):
        return Handle("model", int(self.call("model", "create", *parameters)))

    def sequential(self, *layers):
        model = self.model("sequential")
        for layer in layers:
            made = layer if isinstance(layer, Handle) else self.model(*layer.split())
            assert self.call(model, "add", made) == str(made.id)
        return model

    def weights(self, model):
        return [self.fetch_tensor(each) for each in self.listed(model, "params")]

    def optimiser(self, name, parameters, *settings):
        reply = self.call("Optimizer", "create", name, *parameters, hyperParams=settings)
        return Handle("Optimizer", int(reply))

    def refuses(self, cause, *command, **fields):
        before = self.snapshot()
        with pytest.raises(ControllerError, match=cause) as refusal:
            self.call(*command, **fields)
        assert "a fault in the controller" not in str(refusal.value)
        assert self.snapshot() == before

    def snapshot(self):
        state = self.controller._state
        tables = state.floats, state.ints, state.models, state.optimisers, state.agents
        return (
            [(each.last, each.is_open) for each in tables],
            [{id: _fields(item) for id, item in each.items.items()} for each in tables],
            {id: _fields(each.value) for id, each in state.floats.items.items()},
            [each.array.tobytes() for _, each in sorted(state.floats.items.items())],
            state._random.get_state().numpy().tobytes(),
            state.memory.used,
            sorted(state.grid.experiments),
        )


def _fields(item):
    return {
        name: [id(each) for each in value] if isinstance(value, list) else id(value)
        for name, value in vars(item).items()
        if value is not getattr(type(item), name, ...)
    }


@pytest.fixture
def syft(tmp_path):
    (tmp_path / "root").mkdir()
    with Session(tmp_path / "root") as session:
        yield session


def assert_close(actual, expected, tolerance=2e-6):
    """Syft gives a single number the shape [1]."""
    expected = np.atleast_1d(expected)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)
