"""Making examples, and selecting from them."""

import gc
import pickle
import tempfile

import numpy as np
import pyarrow as pa
import pytest

from interop import Examples, InteropError, Loader, write_examples
from interop.examples import spool

X = np.arange(60, dtype=np.uint8).reshape(10, 2, 3)
Y = np.arange(10) % 3


def assert_holds(examples, **expected):
    found = examples.to_numpy()
    assert list(found) == list(expected)
    for name, array in expected.items():
        np.testing.assert_array_equal(found[name], array, name, strict=True)


def test_arrays_are_copied_with_their_types_and_roles():
    x = np.asfortranarray(X).astype(">i2")
    data = Examples.from_arrays({"x": x}, {"y": Y}, masks={"y": Y > 0}, extras={"w": Y / 2})
    x[:] = 0
    assert (data.inputs, data.targets, data.layout.roles.masks) == (("x",), ("y",), {"y": "y_mask"})
    assert_holds(data, x=X.astype("i2"), y=Y, y_mask=Y > 0, w=Y / 2)
    assert pickle.loads(pickle.dumps(data)).layout == data.layout


def test_class_names_are_numbered_in_sorted_order_and_a_missing_target_is_masked():
    data = Examples.from_arrays(X[:4], {"y": ["dog", None, "cat", "dog"], "z": [1, 2, np.nan, 4]})
    assert data.classes == {"y": ["cat", "dog"]}
    [batch] = Loader(data, 4, shuffle=False)
    assert {name: x.tolist() for name, x in batch.targets.items()} == {
        "y": [1, 0, 0, 1],
        "z": [1, 2, 0, 4],
    }
    assert [x.tolist() for x in batch.masks.values()] == [[1, 0, 1, 1], [1, 1, 0, 1]]
    stated = Examples.from_arrays(X[:2], ["dog", "cat"], classes=["dog", "emu", "cat"])
    assert stated.to_numpy()["y"].tolist() == [0, 2]


@pytest.mark.parametrize(
    ("targets", "options", "message"),
    [
        (Y[:9], {}, "10 of x, 9 of y"),
        (Y, {"classes": 2}, "class from 0 to 1, found 2"),
        (Y / 2, {"classes": 3}, "int64 cannot hold exactly"),
        (["a", "A"] * 5, {}, "both 'A' and 'a'"),
        ([">50K", ">50K."] * 5, {}, "spell them alike"),
        (["\u00e9", "e\u0301"] * 5, {}, "spell them alike"),
        (list("abcabcabca"), {"classes": ["a", "b"]}, "holds 'c'"),
        (list("abcabcabca"), {"classes": 4}, "3 classes, not 4"),
        (Y, {"masks": {"x": Y}}, "no target"),
        (Y, {"masks": {"y": X}}, "a scalar or have the shape"),
        ({"x": Y}, {}, "no name twice"),
    ],
)
def test_what_does_not_fit_is_refused(targets, options, message):
    with pytest.raises(InteropError, match=message):
        Examples.from_arrays(X, targets, **options)


def test_a_tables_numbers_are_joined_exactly(tmp_path):
    table = pa.table({"a": [1, 2], "name": ["p", "q"], "b": [0.5, 1.5], "kind": ["u", "t"]})
    data = Examples.from_arrow(table, targets="kind")
    assert data.to_numpy()["features"].tolist() == [[1, 0.5], [2, 1.5]]
    assert str(data.layout) == "features float32[2], kind int64[], name string[]"
    wide = Examples.from_arrow(table.set_column(2, "b", [[0.1, 2]]), targets="kind")
    assert wide.to_numpy()["features"].tolist() == [[1, 0.1], [2, 2]]
    apart = Examples.from_arrow(table, "user=a,name", "b")
    assert (apart.inputs, apart.classes) == (("user", "name"), {"name": ["p", "q"]})
    with pytest.raises(InteropError, match="--targets none"):
        write_examples(table, tmp_path / "unsaid.arrow")


def test_a_missing_input_is_refused_unless_it_is_to_be_filled():
    table = pa.table({"a": [1, 2, 3], "b": [0.5, 1, None], "label": [0, 1, 0]})
    with pytest.raises(InteropError, match=r"example 2 \(counting from 0\) has no b"):
        Examples.from_arrow(table)
    assert Examples.from_arrow(table, fill_missing=-1)[2]["features"].tolist() == [3, -1]


def test_any_iterable_is_run_once_into_a_file_that_goes_with_it(monkeypatch, tmp_path):
    monkeypatch.setattr(spool, "HELD_BYTES", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def reusing():
        row = np.empty_like(X[0])
        for row[:], y in zip(X, Y.tolist(), strict=True):
            yield row, y

    data = Examples.from_iterable(reusing())
    assert_holds(data, x=X, y=Y)
    assert len(list(tmp_path.iterdir())) == 1
    del data
    gc.collect()
    assert not list(tmp_path.iterdir())
    items = ({"image": x, "label": "abc"[y]} for x, y in zip(X, Y, strict=True))
    assert_holds(Examples.from_iterable(items), image=X, label=Y)
    named = Examples.from_iterable(zip(X, Y, Y, strict=True), ["a", "b"], "c")
    assert (named.inputs, named.targets) == (("a", "b"), ("c",))
    with pytest.raises(InteropError, match="item 1: its x is"):
        Examples.from_iterable([(X[0], 1), (X[1, :1], 2)])


def test_torchs_dataset_and_loader_give_the_same_examples():
    torch = pytest.importorskip("torch")
    dataset = torch.utils.data.TensorDataset(torch.from_numpy(X), torch.from_numpy(Y))
    for items in (dataset, torch.utils.data.DataLoader(dataset, 4)):
        assert_holds(Examples.from_iterable(items), x=X, y=Y)
    halves = Examples.from_arrays(torch.from_numpy(X).bfloat16().requires_grad_())
    assert_holds(halves, x=X.astype("f4"))


def test_selections_are_disjoint_seeded_and_keep_groups_whole():
    numbers = np.arange(500)
    data = Examples.from_arrays(numbers[:, None], numbers % 5, extras={"user": numbers // 10})

    def of(selection):
        return selection.to_numpy()["x"][:, 0].tolist()

    train, test = data.split([0.8, 0.2], seed=1)
    assert sorted(of(train) + of(test)) == of(data) and 70 < len(test) < 130
    assert all(len(share) % 10 == 0 for share in data.split([0.5, 0.5], group="user"))
    assert of(data.shuffle(1)) == of(data.shuffle(1)) != sorted(of(data.shuffle(1))) == of(data)
    assert of(data[[7, -1]]) == [7, 499] and 30 < len(data.sample(0.1)) < 70
    assert data.drop("user").layout.names == ["x", "y"]
