"""Every kind of remote write, with a failure at each of its requests in turn."""

import itertools
import os

import numpy as np
import pytest
from servers import Faulty, serving
from shard_support import add_chunks, digest
from support import FIXTURES, records, saved

import interop
from interop import InteropError
from interop.storage.places import place_of

STRIDE = 1 if os.environ.get("INTEROP_TEST_EVERY_REQUEST") else 47
"""A folder takes a hundred requests, so `make test` tries some and `make test-store` all."""


def tensors(cli, folder):
    def write(at, new):
        interop.write_tensors({"a": np.arange(3 + new)}, at("a.npz"), overwrite=True)

    return write, lambda at: interop.read_tensors(at("a.npz"))["a"].tolist()


def export(cli, folder):
    def write(at, new):
        saved(records(3 - new), at("a"), "gotch", batch_size=2, overwrite=True)

    return write, lambda at: digest(at("a"))


def keras_pair(cli, folder):
    old = interop.read_model(FIXTURES / "onnx/keras-resnet.onnx")
    models = old, old.with_weights({name: 2 * value for name, value in old.state_dict().items()})

    def read(at):
        return [each.tobytes() for each in interop.read_model(at("a.json")).state_dict().values()]

    return lambda at, new: interop.write_model(models[new], at("a.json"), overwrite=True), read


def shards(cli, folder, overwrite=True):
    sources = [add_chunks(folder / name, [number]) for number, name in enumerate("ab")]

    def write(at, new):
        interop.convert_to_shards(sources[new], at("a"), overwrite=overwrite)

    return write, lambda at: digest(at("a"))


def more_shards(cli, folder):
    return shards(cli, folder, overwrite=False)


def split(cli, folder):
    source = saved(records(40, game=range(40)), folder / "a.arrow")

    def write(at, new):
        flags = ["--split", "0.5,0.5" if new else "0.3,0.3,0.4", "--overwrite"]
        if (result := cli("convert", source, "-o", at("a.arrow"), *flags)).status:
            raise InteropError(result.err)

    def read(at):
        names = (at(f"a-{share}.arrow") for share in range(3))
        return [digest(name) for name in names if place_of(name).last_whole().exists()]

    return write, read


def hidden_files(uri):
    files = place_of(uri).iterdir(recursive=True)
    return [each for each in files if each.is_file() and "/." in str(each)]


@pytest.fixture(scope="module")
def store(bucket):
    with serving(Faulty()) as server:
        yield server


@pytest.mark.parametrize("lasts", [False, True], ids=["once", "from then on"])
@pytest.mark.parametrize("case", [tensors, export, keras_pair, shards, more_shards, split])
def test_a_write_raises_and_leaves_the_old_or_returns_and_leaves_the_new(
    cli, s3, store, tmp_path, case, lasts
):
    if STRIDE > 1 and case in (shards, more_shards, split) and lasts == (case is shards):
        pytest.skip("`make test-store` runs it")
    write, read = case(cli, tmp_path)

    def within(name, settings=""):
        return lambda file: f"{s3}/{name}/{file}{settings}"

    write(within("sound"), False)
    old = read(within("sound"))
    write(within("sound"), True)
    new = read(within("sound"))
    assert old != new
    trial, raised = 0, 0
    write(within(trial), False)
    for failing in itertools.count(0, 1 if case is tensors else STRIDE):
        store.refuse(failing.__le__ if lasts else failing.__eq__)
        try:
            write(within(trial, store.settings), True)
        except InteropError:
            assert read(within(trial)) == old, failing
            raised += 1
            # What the failure left must not stand in the next write's way, nor shift its requests.
            if hidden_files(within(trial)("")):
                write(within(trial), True)
                assert read(within(trial)) == new, failing
                write(within(trial := trial + 1), False)
            continue
        assert read(within(trial)) == new, failing
        if not store.refused:
            break
        write(within(trial := trial + 1), False)
    assert raised
    assert not hidden_files(within(trial)(""))
