"""Every format of models. What is read must also be fit to run and to write."""

import io
import json
import math
import shutil
import zipfile
from contextlib import suppress
from functools import partial

import h5py
import numpy as np
from google.protobuf import json_format

from interop import InteropError, read_model, write_model
from interop.formats.common.onnx.writer import expanded
from interop.models import layers
from interop.models.description import describe
from interop.models.protos import proto
from interop.models.values import factors, may_equal
from tests.dl4j_networks import STOCK, WITH_JAR
from tests.fuzzing.protobuf import in_onnx
from tests.fuzzing.subject import Seed, Subject, detected
from tests.fuzzing.tensors import in_pickle
from tests.model_support import chain, op, random_model
from tests.onnx_support import OPERATOR_MODULES, cases_of
from tests.support import FIXTURES

_KERAS = {
    "keras-1.2.2-theano": ["th", "graph"],
    "keras-2.1.6-tensorflow": ["tf", "text"],
    "tf_keras-2.22.0-tensorflow": ["nested", "operations"],
    "keras-3.16.0-tensorflow": ["images", "nested", "operations"],
}
_RUNNABLE = 100_000
_DRAWN = 4096  # JSON alone may ask for the 2 GB of seeded weights that a model can have.


def read(format, path, **options):
    model = read_model(path, format=None if detected(path, "model") else format, **options)
    model.check()
    if model.parameters + sum(map(_size, model.inputs)) + sum(map(_work, model.nodes)) > _RUNNABLE:
        return repr(model)
    b"".join(expanded(model).pieces())
    shapes = ([n if isinstance(n, int) else 2 for n in x.shape] for x in model.inputs)
    found = model.run(*(np.ones(s, x.dtype) for s, x in zip(shapes, model.inputs, strict=True)))
    for values, output in zip(found, model.outputs.values(), strict=True):
        assert may_equal(values.shape, output.shape), (values.shape, output)
    weights = [each.tobytes() for each in model.state_dict().values()]
    return json.dumps(describe(model, format)), weights


def _size(value):
    return factors(size or 1 for size in value.shape)[0]


def _work(node):
    options = node.layer.options
    padding = 0 if options.get("padding") == "same" else np.sum(options.get("padding", 0))
    cells = math.prod(options.get("kernel_size", options.get("kernel_shape", ()))) + padding**2
    return sum(map(_size, node.outputs)) + 10 * int(cells)


def in_hdf5(data, change, random):
    """An attribute, a dataset or a group changes, and the library keeps the structure sound."""
    if not data.startswith(b"\x89HDF") or random.random() < 0.3:
        return None
    with h5py.File(file := io.BytesIO(data), "r+") as root:
        root.visit((names := []).append)
        places = [(root[name].attrs, key) for name in ("/", *names) for key in root[name].attrs]
        choices = [[(root, name) for name in names], places, [(root.attrs, "model_config")]]
        holder, key = random.choice(random.choice([each for each in choices if each]))
        old = holder.get(key)
        odd = [1, b"x", np.zeros((2, 0)), np.array([b"a", b"/"]), h5py.Empty("f4")]
        if isinstance(old, h5py.Dataset):
            odd += [old[()].T, old[()].astype(">f2"), np.full(old.shape, 1e300), old[()] * 1j]
        if holder is root:
            odd += [root, root[random.choice(names)], h5py.SoftLink(f"/{key}")]
        if isinstance(old, str | bytes):
            odd = [np.bytes_(change(old.encode() if isinstance(old, str) else old)[:60_000])]
        holder.pop(key, None)
        if random.random() < 0.9:
            holder[key] = random.choice(odd)
    return file.getvalue()


def _copies(pattern, folder, checksummed=False):
    for path in sorted(FIXTURES.glob(pattern)):
        copy = shutil.copytree if path.is_dir() else shutil.copyfile
        yield Seed(copy(path, folder / path.name), checksummed=checksummed and path.is_file())


def _onnx(folder):
    yield from _copies("onnx/*.onnx", folder)
    for seed in range(3):
        write_model(random_model(seed), path := folder / f"{seed}.onnx")
        yield Seed(path)
    yield from _copies("onnx/version-1/[tp]*.onnx", folder)
    model = proto.ModelProto.FromString(b"".join(expanded(random_model(0)).pieces()))
    with (folder / "external.onnx.data").open("wb") as file:
        for tensor in model.graph.initializer:
            tensor.external_data.add(key="location", value="external.onnx.data")
            tensor.external_data.add(key="offset", value=str(file.tell()))
            tensor.external_data.add(key="length", value=str(file.write(tensor.raw_data)))
            tensor.ClearField("raw_data")
            tensor.data_location = proto.TensorProto.EXTERNAL
    (folder / "external.onnx").write_bytes(model.SerializeToString())
    yield Seed(folder / "external.onnx")


def _onnx_operators(folder):
    """The standard's own cases. They reach ONNX's C++ library and onnxruntime."""
    for name, file, _, _ in list(cases_of([*OPERATOR_MODULES, "attention", "rotaryembedding"]))[
        ::2
    ]:
        if file.ByteSize() < 5000:
            (path := folder / f"{name}.onnx").write_bytes(file.SerializeToString())
            with suppress(InteropError):
                read("onnx", path)
                yield Seed(path)


def _keras(name, folder):
    for release, models in _KERAS.items():
        with zipfile.ZipFile(FIXTURES / f"keras/{release}.zip") as archive:
            for member in (f"{model}/{name}" for model in models):
                if member in archive.namelist():
                    (path := folder / f"{release}-{member}".replace("/", "-")).write_bytes(
                        archive.read(member)
                    )
                    yield Seed(path, checksummed=name.endswith(".keras"))


def _keras_pairs(folder):
    write_model(chain((3,), layers.Linear(3, 2), layers.BatchNorm(2)), folder / "ours.json")
    yield Seed(folder / "ours.json", {"weights": folder / "ours.weights.h5"})
    list(_keras("model.json", folder))
    for weights, *_ in _keras("model.weights.h5", folder):
        yield Seed(weights.with_suffix("").with_suffix(".json"), {"weights": weights})


def _dl4j(folder):
    seeds = _copies("dl4j_models/*.zip", folder, checksummed=True)
    yield from (seed for seed in seeds if seed.path.stem != "unsupported")
    for name in ("bidirectional", "other_windows", "transposed", "recurrent", "se_tower"):
        write_model((STOCK | WITH_JAR)[name](), folder / f"{name}.zip")
        yield Seed(folder / f"{name}.zip", checksummed=True)


def _torch(folder):
    yield from _copies("models-version-1/*.pt", folder, checksummed=True)
    write_model(random_model(1), folder / "folder", "torch")
    (folder / "folder/model.py").unlink()
    yield Seed(folder / "folder")


def _syft(folder):
    model = chain((4,), layers.Linear(4, 3), op("Relu"), layers.Dropout(), op("Softmax"))
    write_model(model, folder / "a.onnx", "syft", dropout=True)
    message = proto.ModelProto.FromString((folder / "a.onnx").read_bytes())
    (folder / "b.json").write_text(json_format.MessageToJson(message))
    return [Seed(folder / "b.json")]


def _subject(name, seeds, *repackers):
    return Subject(f"model-{name}", seeds, partial(read, name.partition("-")[0]), repackers)


def _in_onnx_model(data, change, random):
    return in_onnx("ModelProto", data, change, random) if data.startswith(b"\x08") else None


SUBJECTS = [
    _subject("onnx", _onnx, _in_onnx_model),
    _subject("onnx-operators", _onnx_operators, _in_onnx_model),
    _subject("keras-json", partial(_keras, "model.json"))._replace(megabytes=_DRAWN),
    _subject("keras-h5", partial(_keras, "whole.h5"), in_hdf5),
    _subject("keras-weights", _keras_pairs, in_hdf5),
    _subject("keras-archive", partial(_keras, "model.keras"), in_hdf5),
    _subject("dl4j", _dl4j),
    _subject("torch", _torch, in_pickle),
    _subject("torchsharp", partial(_copies, "models-version-1/*-torchsharp")),
    _subject("gotch", partial(_copies, "models-version-1/*-gotch"), in_pickle),
    _subject("syft", _syft),
]
