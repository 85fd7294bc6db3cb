"""What `interop view` puts into a page. `test_view_browser.py` has what a browser makes of it."""

import itertools
import shutil
import subprocess
import zipfile

import numpy as np
import pytest
from hatchling.builders.wheel import WheelBuilder
from model_support import random_model
from support import ROOT, arrays, chunk_lines, go_arrays, records, saved
from view_support import counts, page_data, residual_model

import interop
from interop import Records, Sequences
from interop.models import layers
from interop.models.builder import Builder
from interop.records.encoding import as_encoding
from interop.uris import without_keys
from interop.view import graph, model, page

ASSETS = ROOT / "interop/view/assets"


@pytest.fixture
def view(cli, tmp_path):
    def run(path, *options):
        result = cli("view", path, "-o", tmp_path / "page.html", "--overwrite", *options)
        assert result.status == 0, result.err
        data = page_data(tmp_path / "page.html")
        return data | data["content"]

    return run


def test_the_charts_of_the_demo(view):
    data = view(ROOT / "interop/demo", "--start", 100, "--count", 30)
    assert data["scope"] == (
        "The page holds records 100 to 129 of 3,559. The charts cover all 3,559 records."
    )
    every = interop.read_records(ROOT / "interop/demo").to_numpy()
    np.testing.assert_array_equal(data["positions"][7]["planes"], every["planes"][107].ravel())
    outcomes, lengths, entropy = data["charts"]
    black_won = int(((every["outcome"] > 0) == every["planes"][:, 16, 0, 0]).sum())
    assert counts(outcomes) == {"Black won": black_won, "White won": 3559 - black_won}
    assert sum(counts(lengths).values()) == 32
    shares = np.ma.masked_equal(every["policy"].astype(float), 0)
    bits = -(shares * np.ma.log2(shares)).sum(axis=1)
    assert f"{bits.mean():.2f} on average" in entropy["caption"]
    assert counts(entropy)["2 to 2.25 bits"] == ((bits >= 2) & (bits < 2.25)).sum()


def test_games_across_files_and_at_the_ends_of_the_charted_stretch(view, tmp_path):
    (tmp_path / "in").mkdir()
    whole = records(30, game=np.repeat(np.arange(6), [4, 7, 3, 5, 2, 9]))
    for number, at in enumerate(range(0, 30, 6)):
        saved(whole[at : at + 6], tmp_path / f"in/{number}.arrow")
    data = view(tmp_path / "in")
    assert counts(data["charts"][1]) == dict.fromkeys("234579", 1)
    assert [at for at, p in enumerate(data["positions"]) if p["begins"]] == [0, 4, 11, 14, 19, 21]
    assert counts(data["charts"][0]) == dict.fromkeys(["+1", "0 to +1", "0", "-1", "Unknown"], 6)

    data = view(tmp_path / "in", "--start", 17, "--count", 5, "--charts", 10)
    assert data["scope"] == (
        "The page holds records 17 to 21 of 30. The charts cover records 10 to 19 of 30."
    )
    assert [each["extras"] for each in data["positions"]] == [["3"], ["3"], ["4"], ["4"], ["5"]]
    assert counts(data["charts"][1]) == {"3": 1, "5": 1}
    assert counts(view(tmp_path / "in", "--charts", 12)["charts"][1]) == {"4": 1, "7": 1}
    assert "No game lies" in view(tmp_path / "in", "--charts", 3)["charts"][1]["caption"]


def test_games_of_lc0(view, samples):
    assert "60 to 76 records" in view(samples / "lc0/bundle.tar")["charts"][1]["caption"]
    assert counts(view(samples / "lc0/v6-format5.gz", "--count", 1)["charts"][1]) == {"261": 1}
    entropy = view(samples / "lc0/v4-nan-illegal.gz")["charts"][2]
    assert sum(counts(entropy).values()) == 60


def test_reading_stops_after_the_window_and_says_what_it_skipped(view, tmp_path):
    (tmp_path / "in").mkdir()
    lines = chunk_lines(go_arrays(side=9))
    (tmp_path / "in/0.txt").write_text("\n".join(lines))
    (tmp_path / "in/1.txt").write_text("\n".join([*lines[:-1], "bad"]))
    assert view(tmp_path / "in", "--count", 2, "--charts", 4)["scope"] == (
        "The page holds records 0 to 1. The charts cover records 0 to 3. "
        "More follow, which were not counted."
    )
    data = view(tmp_path / "in", "--skip-bad")
    assert (len(data["positions"]), data["notes"][0][-4:]) == (11, ": 1.")


def test_records_that_leave_little_to_chart(view, tmp_path):
    data = view(saved(records(0), tmp_path / "none.arrow"))
    assert (data["scope"], data["positions"], data["charts"]) == ("There are no records.", [], [])

    odd = arrays(4) | {"outcome": np.float32([np.nan, np.inf, 2, np.nan])}
    odd["policy"][0], odd["policy"][1:, 0] = 0, [np.nan, -1, np.inf]
    outcomes, lengths, entropy = view(saved(Records.from_arrays(**odd), tmp_path / "a.arrow"))[
        "charts"
    ]
    assert counts(outcomes) == {"Out of range": 2, "Unknown": 2}
    assert "do not say where one game ends" in lengths["caption"]
    assert (entropy["bars"], entropy["caption"][-4:]) == ([], ": 4.")

    shuffled = saved(records(20, game=np.arange(20) % 7), tmp_path / "b.arrow")
    assert "seem to be shuffled" in view(shuffled)["charts"][1]["caption"]


@pytest.mark.parametrize("encoding", ["leela", "minigo-mlperf07", "katago", "lc0", "raw"])
def test_random_bits_in_any_encoding(cli, view, tmp_path, encoding):
    random, count = np.random.default_rng(0), len(as_encoding(encoding).planes or "ab")
    shapes = (6, count, 8, 8), (6, 1858 if encoding == "lc0" else 65), 6
    values = (random.integers(0, 2**32, shape, np.uint32).view("f4") for shape in shapes)
    names = ["a", "a", None, None, "b", "a"]
    extras = {"game": names, "ply": names[::-1], "global_input": [1] * 6}
    path = saved(Records.from_arrays(*values, encoding=encoding, **extras), tmp_path / "a.arrow")
    assert [each["begins"] for each in view(path)["positions"]] == [1, 0, 1, 0, 1, 1]
    assert "\ngame              null\n" in cli("info", path, "--record", 2).out


def test_large_records_make_a_shorter_page(view, tmp_path, monkeypatch):
    monkeypatch.setattr("interop.view.records.MOST_BYTES", 3 * (30 + 2 * 28))
    data = view(saved(records(20), tmp_path / "a.arrow"))
    assert len(data["positions"]) == 3
    assert data["scope"].startswith("The page holds records 0 to 2 of 20.")


def test_sequences_lie_where_padding_puts_them(view, tmp_path, monkeypatch):
    features = [np.arange(2.0 * steps).reshape(steps, 2) for steps in (3, 5, 2)]
    labels, masks = [np.ones((2, 2))] * 3, [[[1, 0], [0, 0]], np.ones((2, 2)), np.ones((2, 2))]
    sequences = Sequences.from_ragged(features, labels, labels_masks=list(map(np.float32, masks)))
    interop.write_sequences(sequences, path := tmp_path / "a.arrow")
    data, padded = view(path), sequences.to_numpy()["labels_masks"][0].mean(axis=1)
    for entry, expected in zip(data["sequences"], padded, strict=True):
        start, mask = entry["streams"][1]["start"], entry["streams"][1]["mask"]
        assert np.pad(mask, (start, 3 - start)).tolist() == expected.tolist()
    assert counts(data["charts"][0]) == {"2": 1, "3": 1, "5": 1}

    monkeypatch.setattr("interop.view.sequences.MOST_STEPS", 4)
    monkeypatch.setattr("interop.view.sequences.MOST_BYTES", 1)
    data = view(path, "--start", 1)
    assert data["scope"].startswith("The page holds sequence 1 of 3.")
    assert data["sequences"][0]["streams"][0]["values"].tolist() == list(range(8))


@pytest.mark.parametrize(
    ("names", "rows"),
    [
        (("opponent_discs", "mover_discs"), ["..X", "O.."]),
        (("red", "yellow"), ["..X", "O.."]),
        (("mover", "opponent"), ["..O", "X.."]),
        (("height", "water"), None),
    ],
)
def test_the_names_of_planes_say_whose_stones_they_hold(view, tmp_path, names, rows):
    planes = np.zeros((2, 2, 2, 3), "f4")
    planes[:, 0, 1, 2], planes[:, 1, 0, 0] = [1, 0.5], 1
    encoding = interop.Encoding("mine", names, first_row="bottom")
    policy = np.float32([[0, 0.75, 0, 0, 0, 0, 0.25]] * 2)
    data = Records.from_arrays(planes, policy, [1, 1], encoding=encoding, ply=[3, 3])
    stones, fractions = view(saved(data, tmp_path / "a.arrow"))["positions"]
    assert fractions["board"] is None
    assert (stones["board"] and stones["board"]["rows"]) == rows
    assert [move["name"] for move in stones["moves"]] == (["B1", "pass"] if rows else ["#1", "#6"])


def test_a_table_with_targets_is_examples(view, tmp_path):
    (tmp_path / "a.csv").write_text("a,b,species\n1,2.5,oak\n3,4,elm\n5,6,oak\n")
    data = view(tmp_path / "a.csv", "--targets", "species", "--start", 1)
    assert [each["label"] for each in data["examples"]] == ["elm", "oak"]
    assert data["examples"][0]["values"][0].tolist() == [3, 4]
    assert counts(data["charts"][0]) == {"elm": 1, "oak": 2}


def test_tensors_of_every_sort(view, tmp_path):
    tensors = {
        "plain": np.float32([[1, 0, np.nan], [-3, np.inf, 6]]),
        "huge": np.float64([1.7e308, 1.7e308, -1.7e308]),
        "exact": np.uint64([2**64 - 1, 2**64 - 2]),
        "flag": np.array(True),
        "complex": np.complex64([3 + 4j]),
        "empty": np.zeros((0, 3), "f2"),
    }
    np.savez(tmp_path / "a.npz", **tensors)
    found = view(tmp_path / "a.npz")["tensors"]
    assert [[each.get(key) for key in ("least", "most", "mean")] for each in found] == [
        ["-3", "6", "1"],
        ["-1.7e+308", "1.7e+308", "5.66667e+307"],
        ["18446744073709551614", "18446744073709551615", "1.84467e+19"],
        ["1", "1", "1"],
        ["5", "5", "5"],
        [None, None, None],
    ]
    assert (found[0]["zeros"], found[0]["notFinite"], sum(found[0]["bins"])) == (1, 2, 4)


def test_no_line_of_a_graph_passes_through_a_box():
    for seed in range(60):
        drawing = model.page_of(random_model(seed)).content["drawing"]
        assert len(set(drawing.boxes)) == len(drawing.boxes)
        for line, (left, top) in itertools.product(drawing.lines, drawing.boxes):
            for (x0, y0), (x1, y1) in itertools.pairwise(line.points):
                is_beside = max(x0, x1) < left or min(x0, x1) > left + graph.WIDTH
                assert y0 < y1 and max(x0, x1) <= drawing.width
                assert is_beside or y1 <= top or y0 >= top + graph.HEIGHT


def test_a_models_page_has_operators_states_constants_and_shared_weights():
    builder, dense = Builder(), layers.Linear(3, 3)
    x = builder.add("fc", dense, builder.input("x", ("N", "T", 3)), frozen=True)
    x = builder.add("again", dense, x, weights=builder.node_of(x).stored)
    _, h, c = builder.add_all("lstm", layers.LSTM(3, 2), builder.op("half", "Mul", x, 0.5))
    y = builder.op("shifted", "Sum", h, c, builder.weight("shift", np.float32([1, 2])))
    content = model.page_of(builder.finish({"y": y}, {"y": "mse"})).content
    _, fc, _, half, lstm, shifted, output = content["boxes"]
    assert fc["weights"][0]["name"] == "weight (frozen, shared)"
    assert half["options"] == [("constant", "0.5")] and lstm["shape"] == "[N,T,2]"
    assert shifted["inputs"] == [4, 4] and shifted["weights"][0]["name"] == "shift"
    assert output["options"] == [("loss", "mse")]


def test_a_residual_tower_is_one_straight_column():
    inputs = [[]]
    for first in range(0, 120, 3):
        inputs += [[first], [first + 1], [first + 2, first]]
    drawing = graph.lay_out(inputs)
    assert {left for left, _ in drawing.boxes} == {0}
    assert len({x for line in drawing.lines for x, _ in line.points}) == 2


def test_refusals_leave_everything_as_it_was(cli, tmp_path):
    data, old = saved(records(), tmp_path / "a.arrow"), tmp_path / "old.html"
    interop.write_model(residual_model(), net := tmp_path / "net.onnx")
    old.write_text("old")
    before, replacing = {path: path.read_bytes() for path in tmp_path.iterdir()}, "--overwrite"
    for arguments, message in [
        ((data, "-o", old), "already exists; use --overwrite"),
        ((data, "-o", data, replacing), "expected the name of the page to end in .html"),
        ((data, "-o", old, replacing, "--start", 20), "there is no record 20"),
        ((data, "-o", old, replacing, "--start", 10**30), "numbered from 0 to 19"),
        ((data, "-o", old, replacing, "--charts", -1), "expected --charts to be 0 or more"),
        ((data, "-o", old, replacing, "--count", 0), "expected --count from 1 to 10,000"),
        ((data, "-o", old, replacing, "--weights", net), "--weights"),
        ((net, "-o", old, replacing, "--model", net), "--model is no option"),
        ((data, "-o", old, replacing, "--model", net), "input 'x': expected shape [N,3]"),
        ((net, "-o", old, replacing, "--count", 5), "--count is no option"),
    ]:
        status, out, err = cli("view", *arguments)
        assert (status, out) == (2, "")
        assert message in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_keys_in_a_uri_stay_out_of_the_title():
    assert without_keys("s3://key:secret@bucket/a.arrow?scheme=http") == "s3://bucket/a.arrow"


def test_every_asset_is_used_and_in_the_wheel(tmp_path):
    used = {f"{name}.js" for names in page.SCRIPTS.values() for name in names}
    used |= {"page.html", "page.css", *(f"{kind}.css" for kind in page.SCRIPTS)}
    assert {path.name for path in ASSETS.iterdir()} == used
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        assert {f"interop/view/assets/{name}" for name in used} <= set(archive.namelist())


@pytest.mark.skipif(not shutil.which("node"), reason="node is not on PATH")
@pytest.mark.parametrize("kind", page.SCRIPTS)
def test_node_accepts_the_script(tmp_path, kind):
    script = page.Page(kind, {}).html("").split('<script type="module">')[1].split("</script>")[0]
    (tmp_path / "page.mjs").write_text(script, "utf-8")
    subprocess.run(["node", "--check", tmp_path / "page.mjs"], check=True)
