"""Checkpoints as training and other languages leave them."""

import argparse
import collections
import json
import os
import pickle
import struct
from pathlib import Path

import numpy as np
import pytest
import safetensors
import torch
from limit_support import refuses, zipped
from safetensors.numpy import load_file, save_file
from support import FIXTURES
from tensor_support import assert_same, random_bits

import interop
from interop import InteropError, read_tensors, write_tensors

FOLDER = FIXTURES / "checkpoints"
RAMP = np.arange(6, dtype=np.float32).reshape(2, 3)
LINEAR = {"0.weight": np.float32([[1, 2]]), "0.bias": np.float32([3])}


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_suffix_of_another_format(cli):
    assert cli("convert", FOLDER / "torchsharp-named-pt.pt", "-o", "out.npz").status == 0
    assert_same(read_tensors("out.npz"), {"": RAMP})


@pytest.mark.parametrize("format", ["npz", "safetensors", "torch", "arrow", "torchsharp", "gotch"])
def test_named_tensors_under_any_suffix(format):
    for suffix in ("pt", "bin", "dat", "npz", "safetensors", "ckpt", "onnx", "pb"):
        write_tensors(LINEAR, f"t.{suffix}", format)
        assert_same(read_tensors(f"t.{suffix}"), LINEAR)


def test_other_objects_beside_the_weights(cli):
    path = FOLDER / "checkpoint-other-objects.pt"
    assert cli("convert", path, "--key", "state_dict", "-o", "out.npz").status == 0
    assert_same(read_tensors("out.npz"), LINEAR)
    with pytest.raises(InteropError, match=r"argparse.Namespace.*--key.*: state_dict, args"):
        read_tensors(path)


def test_weights_with_a_key(cli):
    model = FOLDER / "weights-with-key.onnx"
    weights = "--weights", FOLDER / "weights-with-key.ckpt", "--key", "state_dict"
    assert cli("convert", model, *weights, "-o", "out.onnx").status == 0
    assert_same(interop.read_model("out.onnx").state_dict(), LINEAR)
    assert cli("diff", "out.onnx", model, *weights).status == 0
    assert "give that as --weights" in cli("info", model, "--key", "state_dict").err


@pytest.mark.parametrize("protocol", [2, 4])
def test_no_code_runs_for_the_other_entries(protocol):
    class Runs:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    (cycle := []).append(cycle)
    others = [Runs(), np.float64(1), RAMP, Path("a"), torch.nn.Linear(1, 1), cycle, b"x", {1}]
    others += [collections.defaultdict(list, a=[1]), collections.deque([1]), argparse.Namespace()]
    others += [torch.eye(2).to_sparse(), torch.device("cpu"), range(3), torch.empty(1).to("meta")]
    saved = {"others": others, "ema": {"model": {"w": torch.tensor(RAMP)}, "decay": Runs()}}
    torch.save(saved, "t.pt", pickle_protocol=protocol)
    assert_same(read_tensors("t.pt", key="ema.model"), {"w": RAMP})
    for key in ("ema", "others.4", "others.11"):
        with pytest.raises(InteropError, match="never run"):
            read_tensors("t.pt", key=key)
    assert not Path("ran").exists()


@pytest.mark.skipif(not os.getenv("INTEROP_TEST_LONG"), reason="set INTEROP_TEST_LONG=1")
@pytest.mark.filterwarnings("ignore")
def test_lightning():
    lightning = pytest.importorskip("lightning")

    class Net(lightning.LightningModule):
        def __init__(self, settings):
            super().__init__()
            self.save_hyperparameters()
            self.fc = torch.nn.Linear(3, 2)

        def training_step(self, batch):
            return self.fc(batch).sum()

        def configure_optimizers(self):
            optimizer = torch.optim.Adam(self.parameters())
            return [optimizer], [torch.optim.lr_scheduler.MultiStepLR(optimizer, [1])]

    net = Net(argparse.Namespace(data=Path("data"), rate=np.float32(0.1)))
    trainer = lightning.Trainer(max_epochs=1, logger=False, accelerator="cpu")
    trainer.fit(net, torch.utils.data.DataLoader(RAMP))
    found = read_tensors(trainer.checkpoint_callback.best_model_path, key="state_dict")
    assert_same(found, {name: tensor.numpy() for name, tensor in net.state_dict().items()})


def test_pybridge():
    path = FOLDER / "pybridge-save-py.pt"
    assert_same(read_tensors(path), {"weight": LINEAR["0.weight"], "bias": LINEAR["0.bias"]})
    model = interop.read_model(FOLDER / "weights-with-key.onnx", weights=path)
    assert_same(model.state_dict(), LINEAR)


@pytest.mark.parametrize("kind", [b"OrderedDict", b"Counter"])
@pytest.mark.parametrize("arguments", [b")", b")\x85", b"]\x85", b"}\x85", b"}U\1aK\1s\x85"])
def test_dicts_as_the_safe_loader_reads_them(kind, arguments):
    made = b"\x80\2ccollections\n" + kind + b"\n" + arguments + b"RU\2\xc3\xa4K\2s."
    path = zipped(Path("t.pt"), {"a/data.pkl": made, "a/version": b"3\n"})
    found = {name: array.item() for name, array in read_tensors(path).items()}
    assert found == torch.load(path, weights_only=True)


def test_a_dict_of_pairs():
    start = b"\x80\2ccollections\nOrderedDict\nq\0"
    made = start + b"](U\1aK\1\x86](U\1bK\2ee\x85R."
    path = zipped(Path("t.pt"), {"a/data.pkl": made, "a/version": b"3\n"})
    assert read_tensors(path) == torch.load(path, weights_only=True) == {"a": 1, "b": 2}
    pairs = pickle.MARK + b"NN\x86" * 20_000 + b"t\x85q\1"
    zipped(path, {"a/data.pkl": start + pairs + b"h\0h\1R" * 20_000 + b"."})
    refuses("one for each byte", read_tensors, path)


def test_tensors_with_attributes():
    saved = {"t": torch.tensor(RAMP), "p": torch.nn.Parameter(torch.tensor(RAMP))}
    for tensor in saved.values():
        tensor.note = "text"
    torch.save(saved | {"c": 1j}, "t.pt")
    assert_same(read_tensors("t.pt"), {"t": RAMP, "p": RAMP, "c": np.array(1j)})


def sharded(**changes):
    Path("net").mkdir()
    files = {name: f"model-0000{n}-of-00002.safetensors" for n, name in enumerate(LINEAR, 1)}
    for name, file in files.items():
        save_file({name: LINEAR[name]}, f"net/{file}", {"format": "pt", "part": name})
    index = {"metadata": {"total_size": 12}, "weight_map": files | changes}
    Path("net/config.json").write_text("{}")
    (path := Path("net/model.safetensors.index.json")).write_text(json.dumps(index))
    return path


def test_shards_by_their_index_or_folder(cli):
    for source in (sharded(), "net"):
        assert_same(read_tensors(source), LINEAR)
        assert cli("convert", source, "-o", "one.safetensors", "--overwrite").status == 0
        assert safetensors.safe_open("one.safetensors", "np").metadata() == {"format": "pt"}
        assert cli("diff", source, "one.safetensors").out == "equal: 2 tensors\n"
        model = interop.read_model(FOLDER / "weights-with-key.onnx", weights=source)
        assert_same(model.state_dict(), LINEAR)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("model-00001-of-00002.safetensors", "expected tensor 'x' in model-00001"),
        ("lost.safetensors", "lost.safetensors: No such file"),
        ("../other.safetensors", "outside its folder"),
        ("pytorch_model.bin", "expected shards of safetensors"),
        (3, "expected a weight_map"),
    ],
)
def test_an_index_that_does_not_fit(file, message):
    with pytest.raises(InteropError, match=message):
        read_tensors(sharded(x=file))


def test_metadata_is_kept_where_it_can_be(cli):
    save_file(LINEAR, "a.safetensors", stated := {"format": "pt", "größe": "a=b"})
    assert cli("convert", "a.safetensors", "-o", "b.arrow", "--metadata", "by=me").status == 0
    assert cli("convert", "b.arrow", "-o", "c.safetensors", "--cast", "float16").status == 0
    assert safetensors.safe_open("c.safetensors", "np").metadata() == stated | {"by": "me"}
    assert cli("info", "a.safetensors", "--json").json["metadata"] == stated
    assert "left out the metadata" in cli("convert", "a.safetensors", "-o", "d.npz").err
    with pytest.raises(InteropError, match="both text"):
        write_tensors(LINEAR, "e.safetensors", metadata={"epoch": 3})


def test_safetensors_are_aligned():
    tensors = {name: random_bits(name, (3,)) for name in ("bool", "float16", "float64", "int32")}
    write_tensors(tensors, path := Path("t.safetensors"))
    (size,) = struct.unpack_from("<Q", content := path.read_bytes())
    for name, entry in json.loads(content[8 : 8 + size]).items():
        assert (8 + size + entry["data_offsets"][0]) % tensors[name].itemsize == 0
    found = load_file(path)
    assert_same({name: found[name] for name in tensors}, tensors)
