"""Tables as people have them: reported files, random dialects, and tables of many blocks."""

import random
from datetime import datetime, timedelta

import numpy as np
import pytest
from support import FIXTURES

from interop import InteropError, read_examples, read_sequences
from interop.formats.csv import files, grouping

LONG = "--id-column id --time-column date --label-columns y"


@pytest.fixture
def convert(cli, tmp_path):
    def convert(name, flags):
        [source] = (FIXTURES / "text").glob(f"csv-{name}.*")
        return cli("convert", source, "-o", tmp_path / "out.arrow", *flags.split())

    return convert


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(files, "PIECE", 40)
    monkeypatch.setattr(grouping, "RUN_CELLS", 8)


def flat(sequences, name):
    return [np.ravel(each[name]).tolist() for each in sequences]


@pytest.mark.parametrize(
    ("name", "flags", "expected"),
    [
        ("leading-missing-rows", LONG, {"x": [[0, 1.5], [0, 2.5]], "y?": [[0, 1], [0, 1]]}),
        ("dotted-dates-as-decimals", LONG, {"x": [[1, 2, 3, 4]]}),
        (
            "numbered-header-as-step",
            "--ignore-columns 1 --header --as sequences",
            {"x": [[0.25, 0.75, 1.25, 0.5, 1.5, 2.5]]},
        ),
        ("one-column-decimal-comma", "--as sequences", {"x": [[1.5, 2.25, 3.75]]}),
        ("one-column-empty-cell", "--blank-rows step", {"x": [[1.5, 0, 3.5, 4.5]]}),
        (
            "blank-line-between-sequences",
            "--num-labels 1 --blank-rows split",
            {"x": [[1.5, 2.5, 3.5], [7.5, 8.5]], "y": [[0, 0, 1], [1, 0]]},
        ),
        (
            "row-per-sequence",
            "--label-columns 1 --row-per-sequence",
            {"x": [[0.5, 1.5, 2.5], [3.5, 4.5, 5.5]], "y": [[1], [0]]},
        ),
        ("local-dates", LONG, {"x": [[2.5, 1.5, 3.5]]}),
        ("months-and-clock-times", LONG, {"x": [[1, 2, 3]]}),
        (
            "window-on-iso-dates",
            f"{LONG} --window 20210301,20210303",
            {"x": [[1, 0, 2]], "x?": [[1, 0, 1]]},
        ),
        ("true-false", LONG, {"y": [[1, 0]]}),
        ("class-names", f"{LONG} --classes 2", {"y": [[0, 1, 1, 0]]}),
        ("cp1252", "--id-column id --label-columns Güte", {"x": [[1.5, 2.5]], "id": [["Köln"]]}),
        ("utf16", LONG, {"x": [[1.5, 2.5]]}),
        ("txt-suffix", "--num-labels 1 --as sequences", {"x": [[1.5, 2.5]], "y": [[0, 1]]}),
    ],
)
def test_reported_files(convert, tmp_path, name, flags, expected):
    done = convert(name, flags)
    assert done.status == 0, done.err
    sequences = read_sequences(tmp_path / "out.arrow")
    names = {"x": "features_0", "y": "labels_0", "x?": "features_masks_0", "y?": "labels_masks_0"}
    assert {key: flat(sequences, names.get(key, key)) for key in expected} == expected
    assert sequences.classes == ({"labels_0": ("run", "walk")} if "--classes" in flags else {})


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("bad-row-under-header", "", "line 2"),
        ("bad-row-under-header", "--as sequences", "line 2"),
        ("numbered-header-as-step", "--ignore-columns 1", "--header"),
        ("one-column-empty-cell", "--as sequences", "--blank-rows"),
        ("class-names", "", "example, or a step"),
        ("blank-line-between-sequences", "--as sequences", "1 blank row"),
    ],
)
def test_reported_files_that_need_a_word(convert, name, flags, message):
    assert message in " ".join(convert(name, flags).err.split())


@pytest.mark.parametrize(
    "times",
    [
        "2.03.2021|15.03.2021|1.4.2021",
        "9:59|25:37|101:02",
        "12:30 AM|9:00 AM|12:15 PM",
        "9 Dec 2020|10-Jan-21|1 February 2021",
        "Dec 9, 2020|Jan 10, 2021|Feb 1, 2021",
        "3/15/21 9:00|3/15/21 10:00|4/1/21 8:00",
        "2021/3/1 12:00+02:00|2021/3/1 11:00Z|2021/3/1 7:00-05:00",
        "0,5|1,25|10",
    ],
)
def test_times_are_put_in_order(tmp_path, small_blocks, times):
    first, second, third = times.split("|")
    (path := tmp_path / "a.csv").write_text(f"t;x\n{third};3\n{first};1\n{second};2\n")
    assert flat(read_sequences(path, time_column="t"), "features_0") == [[1, 2, 3]]


def test_rows_that_are_sequences_differ_in_length(tmp_path, small_blocks):
    (path := tmp_path / "a.tsv").write_text("b\t1\t2\n" * 9 + "a\t3\tNaN\t5\t6\nb\t7\tNaN\tNaN\n")
    sequences = read_sequences(path, row_per_sequence=True, label_columns=1, classes=2)
    assert flat(sequences, "features_0") == [[1, 2]] * 9 + [[3, 0, 5, 6], [7]]
    assert flat(sequences, "labels_0")[-2:] == [[1, 0], [0, 1]]


def test_a_late_row_settles_marks_dates_classes_and_masks(tmp_path, small_blocks):
    rows = [f"{n};0{day}/0{3 - day}/2021;{day},500;walk" for n in range(9) for day in (2, 1)]
    rows += ["z;13/01/2021;0,5;run", "z;14/01/2021;1;"]
    (path := tmp_path / "a.csv").write_text("\n".join(["id;t;x;y", *rows]))
    sequences = read_sequences(path, id_column="id", time_column="t", num_labels=1, classes=2)
    assert len(sequences.parts) > 3
    assert flat(sequences, "features_0") == [[2.5, 1.5]] * 9 + [[0.5, 1]]
    assert flat(sequences, "labels_masks_0") == [[1, 1]] * 9 + [[1, 0]]
    assert flat(sequences, "labels_0")[0] == [0, 1, 0, 1]


def test_a_late_row_settles_the_types_of_examples(tmp_path, small_blocks):
    (path := tmp_path / "a.csv").write_text("a,b,c,y\n" + "1,,true,0\n" * 30 + "1.5,2,maybe,1\n")
    examples = read_examples(path, inputs="a", targets="y").to_numpy()
    assert [examples[name].ravel()[-1] for name in "abcy"] == [1.5, 2, "maybe", 1]


def test_a_quoted_empty_cell_is_a_step(tmp_path):
    (path := tmp_path / "a.csv").write_text('temp\n""\n1.5\n""\n3.5\n""\n')
    assert flat(read_sequences(path), "features_0") == [[0, 1.5, 0, 3.5, 0]]


def random_table(rng):
    """Its bytes, the values of each id in the order of time, and whether it is clear and sound."""
    separator = rng.choice(",;\t|")
    mark, gap = rng.choice(".,"), rng.choice(["", "NA", "NaN", "null"])
    spelling = rng.choice(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y", "%Y-%m-%dT%H:%M", "%j"])
    rows, expected = [], {}
    for name in rng.sample(["A", "b 2", "Köln", "x, y", "#7"], rng.randint(1, 4)):
        for day in sorted(rng.sample(range(1, 200), rng.randint(1, 5))):
            values = [None if rng.random() < 0.3 else rng.randint(-99, 99) / 4 for _ in range(2)]
            expected.setdefault(name, []).extend(value or 0 for value in values)
            cells = [gap if x is None else str(x).replace(".", mark) for x in values]
            rows.append([name, (datetime(2021, 1, 1) + timedelta(day)).strftime(spelling), *cells])
    if rng.random() < 0.3:
        rng.shuffle(rows)
    if is_spoiled := rng.random() < 0.15:
        rows.insert(rng.randint(0, len(rows)), rng.choice([["ERR"] * 4, ["A", "1"]]))
    quotes_all, end = rng.random() < 0.3, separator * (rng.random() < 0.2)
    lines = rng.choice([[], ["Report"], ["Sales in 2024", ""], ["# by hand"]])
    for row in [["id", "date", "x", "y"], *rows]:
        cells = (f'"{x}"' if quotes_all or separator in x or "#" in x else x for x in row)
        lines += [separator.join(cells) + end, *rng.choice([[]] * 8 + [[""], [separator * 3]])]
    text = rng.choice(["\n", "\r\n", "\r"]).join(lines + [""] * rng.randint(0, 2))
    return text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])), expected, is_spoiled


def test_random_dialects_give_every_row_or_an_error(tmp_path, small_blocks):
    path, refused = tmp_path / "a.csv", []
    for seed in range(120):
        content, expected, is_spoiled = random_table(random.Random(seed))
        path.write_bytes(content)
        try:
            sequences = read_sequences(path, "csv", id_column="id", time_column="date")
        except InteropError as error:
            refused += [] if is_spoiled else [f"{seed}: {error}"]
            continue
        assert not is_spoiled, seed
        assert dict(zip(sequences.ids, flat(sequences, "features_0"), strict=True)) == expected, (
            seed
        )
    assert len(refused) < 10 and all("--date-order" in each for each in refused), refused
