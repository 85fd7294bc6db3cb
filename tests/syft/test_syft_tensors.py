"""Tensor commands, against NumPy. `test_syft.py` runs these again, so they take only `syft`."""

import json
import struct

import numpy as np
import syft_support
from syft_support import X, Y, assert_close, softmax

from interop.syft import Handle

syft = syft_support.syft

A, B = np.int32([[4, -7, 9], [1, 16, -3]]), np.int32([[2, 3, 1], [1, 2, 4]])
UNARY = {
    **{name: getattr(np, name) for name in ("abs", "sign", "sqrt", "exp", "tan")},
    "neg": np.negative,
    "reciprocal": lambda x: 1 / x,
}
TO_FLOATS = {
    **{name: getattr(np, name) for name in ("acos", "asin", "atan", "cos", "cosh", "sin", "sinh")},
    "rsqrt": lambda x: x**-0.5,
}
OF_FLOATS = {
    **{name: getattr(np, name) for name in ("ceil", "floor", "round", "trunc")},
    **{name: getattr(np, name) for name in ("log", "log1p", "tanh")},
    "frac": lambda x: np.modf(x)[0],
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}
BINARY = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "remainder": np.fmod,
}


def check(syft, values, name, *parameters, gives, in_place=False):
    """The command `name`, and with `in_place` also `name_`."""
    tensor = syft.send_tensor(values)
    sent = [syft.send_tensor(p) if isinstance(p, np.ndarray) else p for p in parameters]
    expected = np.trunc(gives) if tensor.kind == "IntTensor" else gives
    if not name.endswith("_"):
        result = Handle(tensor.kind, int(syft.call(tensor, name, *sent)))
        assert_close(syft.fetch_tensor(result), expected)
        assert np.array_equal(syft.fetch_tensor(tensor), values), name
    if in_place or name.endswith("_"):
        assert syft.call(tensor, name.removesuffix("_") + "_", *sent) == str(tensor.id)
        assert_close(syft.fetch_tensor(tensor), expected)


def test_functions_of_one_tensor(syft):
    with np.errstate(all="ignore"):
        for name, function in (UNARY | TO_FLOATS | OF_FLOATS).items():
            check(syft, X, name, gives=function(X), in_place=True)
        for name, function in UNARY.items():
            values = np.abs(A) if name == "sqrt" else A
            check(syft, values, name, gives=function(values), in_place=True)
        for name, function in TO_FLOATS.items():
            assert_close(syft.values(syft.send_tensor(B), name), function(B))


def test_functions_of_two(syft):
    for x, y in ((X, Y), (X, Y[0]), (A, B), (A, B[:, :1])):
        for name, function in BINARY.items():
            with np.errstate(all="ignore"):
                check(syft, x, f"{name}_elem", y, gives=function(x, y), in_place=True)
            check(syft, x, f"{name}_scalar", 3, gives=function(x, 3), in_place=True)
        check(syft, x, "lt", y, gives=1.0 * (x < y), in_place=True)
        check(syft, x, "eq", y, gives=1.0 * (x == y), in_place=True)
        check(syft, x, "max_", y, gives=np.maximum(x, y))
        check(syft, x, "clamp", -2, "None", gives=np.maximum(x, -2), in_place=True)
        check(syft, x, "clamp", "None", 2, gives=np.minimum(x, 2))
        own, same, other = (syft.send_tensor(each) for each in (x, x, y))
        assert [syft.call(own, "equal", each) for each in (same, other)] == ["True", "False"]
    row = syft.send_tensor(X[0])
    syft.refuses(r"\[3\] and \[3, 2\] do not broadcast", row, "add_elem", syft.send_tensor(X.T))
    syft.refuses(r"\[2, 3\] does not fit into \[3\]", row, "add_elem_", syft.send_tensor(X))


def test_integers_are_exact_or_refused(syft):
    message = {"objectType": "IntTensor", "functionCall": "create", "shape": [1]}
    large = Handle("IntTensor", int(syft.request(message | {"data": [2**24 + 1]})))
    assert syft.call(syft.ints(large, "mul_scalar", 127), "to_numpy") == str((2**24 + 1) * 127)
    syft.refuses("cannot hold", large, "mul_scalar_", 128)
    syft.refuses("cannot hold", large, "div_scalar", 0)
    syft.refuses("-2.9", "IntTensor", "create", data=[-2.9], shape=[1])
    pairs = [(b, e) for b in range(-300, 300) for e in range(31) if abs(b**e) < 2**31]
    bases, exponents = map(syft.send_tensor, zip(*pairs, strict=True))
    powers = syft.fetch_tensor(syft.ints(bases, "pow_elem", exponents))
    assert powers.tolist() == [b**e for b, e in pairs]


def test_products(syft):
    check(syft, X, "mm", Y.T, gives=X @ Y.T)
    for name, right in (("addmm_", Y.T), ("addmv_", Y[0])):
        total = syft.send_tensor(np.ones_like(X @ right))
        assert syft.call(total, name, syft.send_tensor(X), syft.send_tensor(right)) == f"{name}: OK"
        assert_close(syft.fetch_tensor(total), 1 + X @ right)
    x = syft.send_tensor(X)
    syft.refuses(r"found \[2, 3\] and \[2, 3\]", x, "mm", x)
    syft.refuses("does not fit", x, "addmm_", x, syft.send_tensor(Y.T))


def test_reductions(syft):
    for x in (X, A):
        for name in ("sum", "prod", "min", "max", *["mean"] * (x is X)):
            function = getattr(np, name)
            check(syft, x, name, gives=function(x))
            check(syft, x, name, -1, False, gives=function(x))
            check(syft, x, name, 0, False, gives=function(x, 0))
            check(syft, x, name, 1, True, gives=function(x, 1, keepdims=True))
        check(syft, x, "cumsum", 1, gives=x.cumsum(1))
        check(syft, x[:, :2], "trace", gives=x.trace())
        check(syft, x, "top_k", 2, -1, False, True, gives=np.sort(x)[:, :2])
    check(syft, X, "var", 1, False, False, gives=X.var(1))
    check(syft, X, "std", gives=X.std(ddof=1))
    check(syft, X, "norm", 0, True, 1, gives=np.abs(X).sum(0, keepdims=True))
    check(syft, X, "norm", gives=np.linalg.norm(X))
    check(syft, X, "softmax", gives=softmax(X, 1))
    check(syft, X, "log_softmax", 0, gives=np.log(softmax(X, 0)))
    syft.refuses("out of range", syft.send_tensor(X), "sum", 2, False)


def test_rearranging(syft):
    for x in (X, A):
        check(syft, x, "view", 3, -1, gives=x.reshape(3, 2), in_place=True)
        check(syft, x, "view_as", x.T, gives=x.reshape(3, 2), in_place=True)
        check(syft, x[None, :, None], "squeeze", -1, gives=x, in_place=True)
        check(syft, x[None, :, None], "squeeze", 2, gives=x[None])
        check(syft, x, "unsqueeze", 1, gives=x[:, None], in_place=True)
        check(syft, x, "transpose", gives=x.T, in_place=True)
        check(syft, x[None], "transpose", 0, 2, gives=x.T[..., None])
        check(syft, x, "triu", 1, gives=np.triu(x, 1), in_place=True)
        check(syft, x[:, :1], "expand", 4, -1, 3, gives=np.broadcast_to(x[:, :1], (4, 2, 3)))
        check(syft, x, "copy", gives=x)
        check(syft, x, "contiguous", gives=x)
        check(syft, x, "shape", gives=[2, 3])
        at = np.int32([2, 0])
        check(syft, x, "index_select", at, 1, gives=x[:, at])
        check(syft, x, "index_select", at, -1, gives=x[[0, 1], at])
        check(syft, x, "index_add", at, -1, x[:, 1], gives=x + np.eye(3)[at] * x[:, 1:2])
        check(syft, x, "index_add", at // 2, 0, x, gives=x + x[::-1], in_place=True)
        tensor = syft.send_tensor(x)
        for command in (
            ("split_by_size", 2, 1),
            ("split_by_sections", 2, 1, 1),
            ("batchify", 1, 2),
        ):
            pieces = syft.listed(tensor, *command, kind=tensor.kind)
            found = [syft.fetch_tensor(each).tolist() for each in pieces]
            assert found == [x[:, :2].tolist(), x[:, 2:].tolist()]
        syft.refuses("invalid for input of size 6", tensor, "view_", 4, 2)
        syft.refuses("add up to 3", tensor, "split_by_sections", 1, 1, 1)
        for axis in (0, -1):
            syft.refuses("out of", tensor, "index_select", syft.send_tensor([0, 3]), axis)
    x, y = syft.send_tensor(X), syft.send_tensor(Y[:, :2])
    assert_close(syft.values("controller", "concatenate", 1, x, y), np.hstack([X, Y[:, :2]]))
    syft.refuses("must match", "controller", "concatenate", 0, x, y)


def test_replies_are_spelled_as_unity_spells_them(syft):
    for dtype, last in ((np.float32, "0.1"), (np.int32, "-6")):
        tensor = syft.send_tensor(dtype([[1, 2, 3], [4, 5, float(last)]]))
        replies = {
            "to_numpy": f"1 2 3 4 5 {last}",
            "get data": f"1,2,3,4,5,{last},",
            "get shape": "2,3,",
            "get size": "6",
            "get id": "1",
            "get grad": "",
            "get autograd": "0",
            "get keepgrad": "0",
            "get keepgrads": "0",
            "get dataOnGpu": "0",
            "is_contiguous": "True",
            "stride": "3 1",
            "stride 0": "3",
            "cpu": "cpu: OK",
            "gpu": "gpu: FAILED : Did not move data.",
            "print": f"1.0000, 2.0000, 3.0000, \n4.0000, 5.0000, {float(last):.4f}, \n\n",
        }
        assert {each: syft.call(tensor, *each.split()) for each in replies} == replies
        assert syft.call(tensor, "zero_") == "zero_: OK"
        assert syft.call(tensor, "to_numpy") == "0 0 0 0 0 0"
        assert syft.call(tensor, "delete") == "Deleted tensor"
        syft.refuses(f"no {tensor.kind} with the id 1", tensor, "is_contiguous")
    odd = syft.call("FloatTensor", "create", data=[np.nan, np.inf, -np.inf, -0.0], shape=[4])
    odd = Handle("FloatTensor", int(odd))
    assert syft.call(odd, "to_numpy") == "NaN Infinity -Infinity -0"
    many = syft.floats(odd, "expand", 20_000, 4)
    assert syft.call(many, "get", "data") == "NaN,Infinity,-Infinity,-0," * 20_000
    assert json.loads(syft.call(odd, "to_numpy_by_proto")) == {
        "dims": ["4"],
        "dataType": "FLOAT",
        "floatData": ["NaN", "Infinity", "-Infinity", 0],
        "name": "2",
    }
    assert str(syft.fetch_tensor(odd).tolist()) == "[nan, inf, -inf, -0.0]"


def test_a_tensor_tells_where_it_came_from(syft):
    x, y = syft.send_tensor(X), syft.send_tensor(Y)
    total = syft.floats(x, "add_elem", y)
    assert syft.call(total, "get", "creation_op") == "add_elem"
    assert (syft.call(total, "get", "creators"), syft.call(y, "get", "children")) == ("1,2,", "3,")
    syft.delete(x)
    assert syft.call(total, "get", "creators") == "2,"


def test_random_values_follow_the_seed_and_their_distributions(syft):
    draws = []
    for seed in (5, 5, 6):
        assert syft.call("controller", "set_seed", seed) == "Random seed set!"
        draws.append(syft.values("controller", "randn", 40, 50).tolist())
    assert draws[0] == draws[1] != draws[2]
    assert_close(np.array([np.mean(draws[0]), np.std(draws[0])]), [0, 1], 0.06)
    assert_close(
        np.quantile(syft.values("controller", "random", 2000), [0, 0.5, 1]), [0, 0.5, 1], 0.04
    )
    assert_close(syft.values("controller", "ones", 2, 3), np.ones((2, 3)))
    assert_close(syft.values("controller", "zeros", 3), np.zeros(3))
    floats, ints = syft.send_tensor(np.zeros(500)), syft.send_tensor([0] * 500)
    assert_close(np.quantile(syft.values(floats, "uniform_", 2, 4), [0, 0.5, 1]), [2, 3, 4], 0.05)
    for tensor in (floats, ints):
        syft.call(tensor, "random_", 3, 6)
        assert set(syft.fetch_tensor(tensor)) == {3, 4, 5}
    chances = syft.send_tensor(np.tile(np.float32([0.7, 0, 0.3]), (2000, 1)))
    drawn = syft.fetch_tensor(syft.ints(chances, "sample", 1))
    assert_close(np.bincount(drawn) / 2000, [0.7, 0, 0.3], 0.03)
    assert_close(syft.fetch_tensor(syft.ints(chances, "sample", -1)).mean(0), [0.7, 0, 0.3], 0.03)
    syft.refuses("expected probabilities", syft.send_tensor(X), "sample", 1)


def test_files_have_unitys_layout(syft):
    assert syft.call(syft.send_tensor(Y), "save", "made/x.tensor") == "True"
    assert syft.call(syft.send_tensor(X), "save", syft.root / "made/x.tensor") == "True"
    [file] = (syft.root / "made").iterdir()
    assert file.read_bytes() == struct.pack("<10i", 2, 3, *[0] * 8) + X.tobytes()
    syft.refuses("1 to 9 axes", syft.floats("controller", "ones", *[1] * 10), "save", file)
    assert np.array_equal(syft.values("controller", "load_floattensor", "made/x.tensor"), X)
    file.write_bytes(file.read_bytes()[:-1])
    syft.refuses("cut short", "controller", "load_floattensor", file)
    syft.refuses("No such file", "controller", "load_floattensor", "absent")
    syft.refuses("not a plain file", "controller", "load_floattensor", "made")


def test_new_tensors_can_be_forbidden(syft):
    x = syft.send_tensor(X)
    assert syft.call("controller", "new_tensors_allowed") == "True"
    assert syft.call("controller", "new_tensors_allowed", False) == "False"
    syft.refuses("not allowed", x, "neg")
    syft.refuses("not allowed", "model", "create", "linear", 2, 2)
    assert syft.call(x, "neg_") == syft.call("controller", "num_tensors") == "1"
    assert syft.call("controller", "new_tensors_allowed", True) == "True"
    assert syft.call(x, "neg") == "2"


def test_gradients_reach_every_tensor_on_the_way(syft):
    x, w, seed = syft.variable(X), syft.variable(Y.T), X[:, :2]
    product = syft.floats(x, "mm", w)
    cube = syft.floats(product, "pow_scalar", 3)
    total = syft.floats(cube, "add_elem", product)
    syft.delete(cube)
    syft.refuses("gradient of shape", total, "backward", x)
    assert syft.call(total, "backward", syft.send_tensor(seed)) == ""
    inner = seed * (3 * (X @ Y.T) ** 2 + 1)
    for tensor, expected in ((product, inner), (x, inner @ Y), (w, X.T @ inner)):
        assert_close(syft.values(tensor, "get", "grad"), expected)
    syft.refuses("already run", total, "backward")
    assert syft.call(x, "set", "autograd", 0) == "0"
    syft.refuses("no autograd", syft.floats(x, "sum"), "backward")


def test_gradients_add_up_until_zeroed_or_used(syft):
    w = syft.variable(X)

    def gradient():
        square = syft.floats(w, "mul_elem", w)
        syft.call(square, "mul_scalar_", 0.5)
        syft.call(square, "backward")
        return syft.floats(w, "get", "grad")

    assert gradient() == gradient()
    syft.delete(syft.floats(w, "get", "grad"))  # As PySyft does with each one that it asks for.
    assert_close(syft.values(w, "get", "grad"), 2 * X)
    syft.call(w, "sub_elem_", gradient())
    assert_close(syft.fetch_tensor(gradient()), -2 * X)
    syft.call(gradient(), "zero_")
    assert_close(syft.fetch_tensor(gradient()), -2 * X)
