"""The engines' networks give what the engines gave."""

import gzip
import json
import tarfile

import net_support as nets
import numpy as np
import pytest
from model_support import assert_close, assert_same_model
from numpy.testing import assert_allclose
from support import FIXTURES

import interop
from interop.formats.common.onnx.writer import expanded
from interop.models.examples import seeded_inputs
from interop.records.encoding import KATAGO, LEELA, MINIGO_AGZ, MINIGO_MLPERF07

NETS = FIXTURES / "nets"


def read(folder, content, **options):
    return interop.read_model(nets.zipped(folder / "net.gz", content), **options)


def among(policy, moves):
    return policy[moves] / policy[moves].sum()


def assert_as_katago(model, inputs, printed):
    """White is to move, so the engine's view is the mover's. Illegal moves are NaN."""
    found = dict(zip(model.outputs, (y[0] for y in model.run(*inputs.values())), strict=True))
    for name in {"policy", "optimistic_policy"} & set(printed):
        wanted = np.array(printed[name], float)
        legal = ~np.isnan(wanted)
        assert_allclose(among(found[name], legal), wanted[legal], atol=3e-6, rtol=0)
    outcomes = [printed[name] for name in ("whiteWin", "whiteLoss", "noResult")]
    assert_allclose(found["value"], outcomes, atol=2e-6)
    assert_allclose(found["ownership"], printed["ownership"], atol=3e-6)
    points = printed["whiteScoreSelfplay"], printed["whiteLead"]
    assert_allclose(found["score"][[0, 2]] * (1 - found["value"][2]), points, atol=6e-4)


def assert_as_lc0(model, planes, printed):
    """The engine's search keeps a move's share in 16 bits."""
    for policy, value, wanted in zip(*model.run(planes)[:2], printed, strict=True):
        shares = 100 * among(policy, list(map(int, wanted["P"])))
        assert_allclose(shares, list(wanted["P"].values()), atol=0.006, rtol=0.003)
        assert value[0] - value[2:].sum() == pytest.approx(wanted["V"], abs=1e-4)


@pytest.mark.parametrize("version", [1, 2])
def test_leela_as_the_real_engine(tmp_path, version):
    model = read(tmp_path, nets.leela(version))
    assert model.encoding == LEELA
    assert [str(model.loss_of(name)) for name in ("policy", "value")] == ["cross_entropy", "mse"]
    nets.assert_leelaz_agrees(tmp_path / "net.gz", model)


def test_leelas_version_2_is_for_the_mover(tmp_path):
    planes = nets.leela_planes([])[..., :5, :5].repeat(2, axis=0)
    planes[1, 16:] = planes[0, :15:-1]
    movers, blacks = (read(tmp_path, nets.leela(v, side=5)).run(planes)[1] for v in (1, 2))
    assert_allclose(blacks, movers * [[1], [-1]])


@pytest.mark.parametrize("version", range(8, 17))
def test_katago_as_recorded(tmp_path, version):
    model = read(tmp_path, nets.katago(version, binary=version % 2 == 0), board_size=9)
    printed = json.loads((NETS / "katago.json").read_text())[str(version)]
    assert model.encoding == KATAGO and list(model.outputs)[:2] == ["policy", "value"]
    assert ("optimistic_policy" in model.outputs) == ("optimistic_policy" in printed)
    assert_as_katago(model, dict(np.load(NETS / "katago-input.npz")), printed)


@pytest.mark.parametrize("kind", ["modern", "oldest"])
def test_lc0_as_recorded(tmp_path, kind):
    printed = json.loads((NETS / "lc0.json").read_text())[kind]
    model = read(tmp_path, nets.lc0(modern=kind == "modern"))
    assert_as_lc0(model, np.load(NETS / "lc0-input.npz")["planes"], printed)


@pytest.mark.parametrize("input_format", [1, 3, 4, 5, 133])
def test_lc0_takes_its_records_as_they_are(tmp_path, input_format):
    chunk, model = NETS / f"lc0-selfplay-{input_format}.gz", read(tmp_path, nets.lc0(input_format))
    records = interop.read_records(chunk)
    planes = records.to_numpy()["planes"]
    assert records.encoding == model.encoding and planes[:, 109].max() > 0.06
    _, wdl, moves_left = model.run(planes)
    raw = np.frombuffer(gzip.decompress(chunk.read_bytes()), "<f4").reshape(len(planes), -1)
    assert_allclose(np.c_[wdl[:, 0] - wdl[:, 2], wdl[:, 1], moves_left], raw[:, -7:-4], atol=2e-5)


@pytest.mark.parametrize(
    ("code", "packed", "error"),
    [
        (2, lambda x: x.astype("<f2"), 2e-3),
        (3, lambda x: (x.view("<u4") + 0x8000 >> 16).astype("<u2"), 2e-2),
        (4, lambda x: x, 2e-4),
    ],
)
def test_lc0s_other_encodings_of_weights(tmp_path, code, packed, error):
    content = nets.lc0(stored=lambda x: nets.message((3, packed(x).tobytes()), (4, code)))
    planes = np.load(NETS / "lc0-input.npz")["planes"]
    found, wanted = (read(tmp_path, each).run(planes) for each in (content, nets.lc0()))
    assert_close(found, wanted, error, error)


def test_lc0_with_embedded_onnx(tmp_path):
    # A net of input format 4 scales no plane, so it is what the engine would feed raw counts.
    inner = read(tmp_path, nets.lc0(4), outputs=["policy_logits", "value"])
    file = expanded(inner)
    del file.proto.metadata_props[:]
    model = read(tmp_path, nets.lc0_with_onnx(b"".join(file.pieces()), policy="policy_logits"))
    planes = np.load(NETS / "lc0-input.npz")["planes"]
    raw = planes.copy()
    raw[:, 109] *= 99
    assert str(model.encoding) == "lc0 (input format 1)"
    assert_close(model.run(planes), read(tmp_path, nets.lc0(4)).run(raw)[:2], 1e-6)


@pytest.mark.parametrize(
    ("file", "encoding"),
    [("minigo-excited.pb", MINIGO_AGZ), ("minigo-nchw.minigo", MINIGO_MLPERF07)],
)
def test_minigo_as_tensorflow(file, encoding):
    model, name = interop.read_model(NETS / file), file[7:].partition(".")[0]
    stored = dict(np.load(NETS / "minigo-io.npz"))
    assert model.encoding == encoding and "policy_logits" in model.paths
    wanted = stored[f"{name}_policy"], stored[f"{name}_value"][:, None]
    assert_close(model.run(stored[f"{name}_planes"]), wanted, 1e-6, 1e-5)


def test_the_spelling_of_a_file_does_not_matter(tmp_path, monkeypatch):
    leela, wanted = nets.leela(side=3), read(tmp_path, nets.katago())
    for module in ("katago.items", "leela.net_reader"):
        monkeypatch.setattr(f"interop.formats.{module}.PIECE_BYTES", 601)
    for content in (nets.katago(), nets.katago(binary=False).replace(b"\n", b" \r\n\t")):
        assert_same_model(read(tmp_path, content), wanted)
    untidy = leela.replace(b" ", b"  ").replace(b"\n", b" \r\n") + b"\r\n\n"
    assert_same_model(read(tmp_path, untidy), wanted := read(tmp_path, leela))
    with tarfile.open(tmp_path / "net.tar", "w") as archive:
        archive.add(NETS / "README.md", "README.md")
        archive.add(tmp_path / "net.gz", "net.gz")
    assert_same_model(interop.read_model(tmp_path / "net.tar"), wanted)


@pytest.mark.parametrize("content", [nets.leela(2, side=5), nets.katago(), nets.lc0()], ids=len)
def test_they_run_and_train_in_torch(tmp_path, content):
    torch = pytest.importorskip("torch")
    model = read(tmp_path, content)
    inputs, module = seeded_inputs(model), model.to_torch()
    outputs = module(*map(torch.tensor, inputs))
    assert_close([y.detach().numpy() for y in outputs], model.run(*inputs))
    sum(y.square().sum() for y in outputs).backward()
    assert all(each.grad is not None for each in module.parameters() if each.requires_grad)


def test_the_sample_of_leela(samples):
    planes = np.load(samples / "nets/leela/inputs.npz")["planes"]
    printed = json.loads((samples / "nets/leela/0k.expected.json").read_text())
    _, value = interop.read_model(samples / "nets/leela/0k.txt.gz").run(planes)
    assert_allclose((1 + value[:, 0]) / 2, [each["winrate"] for each in printed], atol=1e-6)


def test_the_sample_of_katago(samples):
    folder = samples / "nets/katago"
    words = (folder / "g170-b6c96-19-3.expected.txt").read_text().split()

    def after(word, count):
        return [float(each) for each in words[words.index(word) + 1 :][:count]]

    printed = {word: after(word, 1)[0] for word in words if word.startswith(("white", "noR"))}
    printed["policy"] = after("policy", 361) + after("policyPass", 1)
    printed["ownership"] = after("whiteOwnership", 361)
    model = interop.read_model(next(folder.glob("g170*.bin.gz")))
    assert_as_katago(model, dict(np.load(folder / "input-19-3.npz")), printed)


def test_the_sample_of_lc0(samples):
    """Its logits are from the engine's own export, and so check where each move lies."""
    stored = dict(np.load(samples / "nets/lc0/maia-1100.io.npz"))
    stored["planes"][:, 109] /= 99
    model = interop.read_model(samples / "nets/lc0/maia-1100.pb.gz")
    found = model.with_outputs(["policy_logits", "value"]).run(stored["planes"])
    assert_close(found, [stored["policy_logits"], stored["wdl"]], 3e-4, 0)


def test_the_sample_of_minigo(samples):
    stored = dict(np.load(samples / "nets/minigo/test_tf.io.npz"))
    found = interop.read_model(samples / "nets/minigo/test_tf.minigo").run(stored["planes_nchw"])
    assert_close(found, [stored["policy"], stored["value"][:, None]], 1e-7, 1e-5)
