import gzip

import numpy as np
import pytest
from pyarrow import fs

from interop import InteropError, read_sequences

CLEAN = "1.5,-2,0\n0.25,30,1\n"


@pytest.fixture
def read(tmp_path):
    def read(files, **options):
        files = files if isinstance(files, dict) else {"a.csv": files}
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_sequences([tmp_path / name for name in files], "csv", **options)

    return read


def listed(sequences):
    """Each tensor as lists, with time before size."""
    tensors = sequences.to_tensors()
    return {n: (a.swapaxes(1, 2) if a.ndim == 3 else a).tolist() for n, a in tensors.items()}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        "x,y,label,\n" + CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        "  1.5  -2 0\n 0.25 \t 3E1 +1 \n",
        '"1,5","-2","0"\n"0,25", "30","1"\n',
        "\ufeffx,y,label\n" + CLEAN,
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        "°C,y,label\n".encode("cp1252") + CLEAN.encode(),
        "sep=;\nx;y;label\n" + CLEAN.replace(",", ";"),
        "Sales 2024, by week\n\nx,y,label\n" + CLEAN,
        "Report,,\n,,\nx,y,label\n" + CLEAN + ",,\n,,\n",
        "Report\n" + CLEAN,
        "Report,,\n,,\n" + CLEAN,
        '"x\n2024",y,"the\r\n""label"""\n' + CLEAN,
        "# made by hand\n\n1.5,-2,0\n \n,\n# more\n,,\n0.25,30,1\n\n\x1a",
        ",x,y,label,\n,1.5,-2,0,\n,0.25,30,1,\n",
    ],
)
def test_files_as_people_save_them(read, content):
    sequences = read(content, num_labels=1)
    assert listed(sequences) == {"features_0": [[[1.5, -2], [0.25, 30]]], "labels_0": [[[0], [1]]]}
    assert {name for name, count in sequences.counts.items() if count} <= {"blank_rows"}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("1,2\n\n3,4,5\n", {}, "a.csv: line 3: expected 2 values, as in line 1, found 3"),
        (
            "x,y\n\n1,2\n \n,\n,,\n3,four\n",
            {},
            r"line 7, column 2 \(y\): expected a number, found 'four'",
        ),
        ("1.2x,3\n4,5\n", {}, "line 1, column 1: expected a number"),
        ("Exported,2024\n1,2,3\n", {}, "--skip-rows"),
        ("1,234;5\n2,500;6\n", {}, "decimal or for thousands.*--decimal"),
        ("1.234;5\n2.500;6\n", {}, "decimal or for thousands"),
        ("1,5;2.5\n", {}, "decimal or for thousands"),
        ("1,5;2\n", {"decimal": "."}, "expected a number, found '1,5'"),
        ("0,1\n0.5,1.5\n", {}, "--header or --no-header"),
        (",x,y\n0,1,2\n", {}, "column 1 has no name.*--ignore-columns"),
        ("x,y\n1,2,3\n", {}, "a name fewer"),
        ("x,y,z\n1,2\n", {}, "header has 3 names"),
        (b"1,2\0\0", {}, "it is not text"),
        ("", {}, "no rows of data"),
        ("x,y\n", {}, "no rows of data"),
        ("a,b\nc,d\n", {}, "no numbers"),
        ("20240101,1\n", {}, "float32 holds.*--dtype"),
        ("1e39,1\n", {"dtype": "float32"}, "float32 holds"),
        (CLEAN, {"num_features": 3, "num_labels": 1}, "3 features and 1 labels in a row, found 3"),
        (CLEAN, {"num_labels": 3}, "one or more features"),
        (CLEAN, {"time_column": 4}, "a number from 1 to 3"),
        (CLEAN, {"time_column": 0}, "a number from 1 to 3"),
        (CLEAN, {"num_labels": 1, "classes": 1}, "line 2, column 3: expected a class from 0 to 0"),
        (CLEAN, {"classes": 2}, "there are no labels"),
        (CLEAN, {"window": (1, 3)}, "ID_PART_STEP"),
        (CLEAN, {"window": (1, 3), "time_column": 1}, "a whole number as the step, found '1.5'"),
        (CLEAN, {"window": (5, 9), "time_column": 3}, "steps go from 0 to 1"),
        (CLEAN, {"window": (0, 2**30), "time_column": 3}, "limit"),
        (
            "1,5\n1,6\n",
            {"time_column": 1},
            "line 2: sequence 'a' already has the step 1, from line 1",
        ),
        ("01/02/2024,5\n02/01/2024,6\n", {"time_column": 1}, "line 1, column 1.*--date-order"),
        ("21-03-15,5\n21-04-01,6\n", {"time_column": 1}, "dmy and ymd.*--date-order"),
        ("Mar 15,5\nApr 02,6\n", {"time_column": 1}, "without a year.*--date-order"),
        ("2020.9,5\n2020.10,6\n", {"time_column": 1}, "number and ymd.*--date-order"),
        ("15.03,5\n01.04,6\n", {"time_column": 1}, "expected a number or a date"),
        ("13/02/2024,5\n02/13/2024,6\n", {"time_column": 1}, "line 2.*spelled like the others"),
        ("59:30,5\n1:00:10,6\n", {"time_column": 1}, "line 2.*spelled like the others"),
        ("x,y,label\nm,kg,none\n" + CLEAN, {}, "line 2, column 1.*--header-rows"),
        ('a,1\n"b,2\nc,3\n', {"id_column": 1}, "line 2"),
        ("x,y\n1,a\n2,b\n", {"num_labels": 1, "classes": 3}, "3 classes in column 2, found a, b"),
        ("1,2,3,0\n4,5,1\n", {"num_labels": 1, "row_per_sequence": True}, "line 2.*lost its label"),
        ("201613,5\n", {"time_column": 1, "window": (201611, 201702)}, "201613 is no date"),
        ("bo,1\nBO,2\n", {"id_column": 1}, "line 2, column 1: expected 'bo' as before.*--id-case"),
        ("a,1\nTotal,1\n", {"id_column": 1}, "line 2, column 1: .*row of totals"),
        ("#DIV/0!,1\n2,3\n", {}, "line 1, column 1: expected a number"),
        ("1\n#REF!\n", {}, "line 2, column 1: expected a number"),
        ("1,2,\n", {"num_labels": 1}, "ends in a separator.*--num-features"),
        ("a,1\n,2\n", {"id_column": 1}, "line 2, column 1: expected an id"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(read, content, options, message):
    with pytest.raises(InteropError, match=message):
        read(content, **options)


@pytest.mark.parametrize(
    ("content", "options", "row"),
    [
        ("1,234;5\n", {"decimal": ".", "dtype": "float64"}, [1234, 5]),
        ("1.234,5;5\n", {"decimal": ",", "dtype": "float64"}, [1234.5, 5]),
        ('"1,200.25","3,000"\n', {}, [1200.25, 3000]),
        ("1.200,25;3,5\n", {}, [1200.25, 3.5]),
        ("1,2,3,\n", {"num_features": 2, "num_labels": 1}, [1, 2]),
        ("#7,1,2\n", {"id_column": 1}, [1, 2]),
        ("1,5\n", {"separator": ";"}, [1.5]),
        ("x,y\nm,kg\n1,2\n", {"header_rows": 2}, [1, 2]),
        ("名,y\n1,2\n".encode("sjis"), {"charset": "sjis", "ignore_columns": "名"}, [2]),
        ("12,5 %;1\xa0234,5;\u22122;1'000;TRUE\n", {}, [0.125, 1234.5, -2, 1000, 1]),
        ("0,1\n0.5,1.5\n", {"header": True}, [0.5, 1.5]),
        ("Exported,2024\n1,2,3\n", {"skip_rows": 1}, [1, 2, 3]),
        (",x,y\n0,1,2\n", {"ignore_columns": [1]}, [1, 2]),
        ("20240101,inf\n", {"dtype": "float64"}, [20240101, np.inf]),
    ],
)
def test_options_settle_it(read, content, options, row):
    assert listed(read(content, **options))["features_0"] == [[row]]


def test_nan_becomes_0_and_is_counted(read):
    sequences = read("NaN,1,2\n,NA,3\n4,#N/A,nan\n", num_labels=1)
    expected = {"features_0": [[[0, 1], [0, 0], [4, 0]]], "labels_0": [[[2], [3], [0]]]}
    expected["labels_masks_0"] = [[1, 1, 0]]
    assert (listed(sequences), sequences.counts["nan_values"]) == (expected, 5)
    assert sequences.counts["missing_labels"] == 1


@pytest.mark.parametrize("missing", ["", "NaN", "NA", "null"])
@pytest.mark.parametrize(
    ("options", "mask"),
    [
        ({"num_labels": 1}, [[1, 0], [0, 1]]),
        ({"num_labels": 1, "classes": 2}, [[1, 0], [0, 1]]),
        ({"num_labels": 1, "label_steps": "last"}, [[0, 0], [0, 1]]),
        ({"num_labels": 1, "label_steps": "sequence"}, [[0], [1]]),
        ({"num_labels": 1, "window": (1, 2)}, [[0, 0], [0, 1]]),
        ({"num_labels": 2}, [[[1, 1], [1, 0]], [[1, 0], [1, 1]]]),
        ({"num_labels": 2, "label_steps": "sequence"}, [[1, 0], [1, 1]]),
    ],
)
def test_a_missing_label_is_masked(read, missing, options, mask):
    content = "id,t,x,y,z\na,1,5,6,0\na,2,5,7,?\nb,1,5,8,?\nb,2,5,9,1\n".replace("?", missing)
    tensors = listed(read(content, id_column="id", time_column="t", **options))
    assert tensors["labels_masks_0"] == mask and np.isfinite(tensors["labels_0"]).all()


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("4\n\n6\n", [4, None, 6]),
        ("4\r\n\r\n6\r\n\r\n", [4, None, 6]),
        ('y\n""\n5\n""\n', [None, 5, None]),
        ("4\n5\n\n", [4, 5, None]),
        ("4\n\n5\n\n6\n", [4, 5, 6]),
        ("6\n\n\n", [None, None, 6]),
        ("\n", [None] * 3),
        ('y\n""\n', [None] * 3),
    ],
)
def test_a_blank_row_in_a_file_of_labels_keeps_its_step(read, tmp_path, content, labels):
    read({"y/0.csv": content, "y/1.csv": "1\n"}, blank_rows="skip")
    features = {"x_0.csv": "1\n2\n3\n", "x_1.csv": "1\n"}
    tensors = listed(read(features, label_files=tmp_path / "y"))
    found = zip(tensors["labels_0"][0], tensors["labels_masks_0"][0], strict=True)
    assert [label if known else None for [label], known in found] == labels


def test_a_blank_row_among_too_few_labels_is_refused(read, tmp_path):
    read({"y.csv": "4\n\n6\n"}, blank_rows="skip")
    with pytest.raises(InteropError, match="line 2 is blank, and there are 2 labels for 4 steps"):
        read("1\n2\n3\n4\n", label_files=tmp_path / "y.csv")


def test_a_file_per_sequence(read):
    files = {"s2.csv": "x,y\n1,0\n2,1\n3,2\n", "s10.csv": "Y,X\n2,7\n", "s11.csv": "\n"}
    sequences = read(files, label_columns=["y"], classes=3, label_steps="last")
    assert (sequences.ids, sequences.counts["empty_sequences"]) == (["s2", "s10"], 1)
    tensors = listed(sequences)
    assert tensors["features_0"] == [[[1], [2], [3]], [[7], [0], [0]]]
    assert tensors["labels_0"][1] == [[0, 0, 1], [0, 0, 0], [0, 0, 0]]
    assert tensors["labels_masks_0"] == [[0, 0, 1], [1, 0, 0]]
    rows = listed(read(files, label_columns=[-1], label_steps="sequence"))
    assert (rows["labels_0"], "labels_masks_0" in rows) == ([[2], [2]], False)
    with pytest.raises(
        InteropError, match=r"b.csv: expected the columns of .*\(x, y\), found x, z"
    ):
        read({"a.csv": "x,y\n1,2\n", "b.csv": "x,z\n1,2\n"})


def test_labels_in_files_of_their_own(read, tmp_path):
    read({"y/0.csv": "1\n", "y/1.csv": "0\n"})
    features = {"x_0.csv": "1\n2\n3\n4\n5\n", "x_1.csv": "6\n7\n8\n"}
    tensors = listed(read(features, label_files=tmp_path / "y", classes=2))
    assert tensors["features_masks_0"][1] == [1, 1, 1, 0, 0]
    assert tensors["labels_masks_0"][1] == [0, 0, 1, 0, 0]
    assert tensors["labels_0"][1][2] == [1, 0]
    with pytest.raises(InteropError, match=r"x_2.csv would be paired with .*1.csv"):
        read({"x_0.csv": "1\n", "x_2.csv": "2\n"}, label_files=tmp_path / "y")


def test_a_long_table(read):
    content = "id,when,x,y\n07,2024-03-01,1,\n7,2024-01-01,2,1\n07,2024-02-01,3,0\n"
    sequences = read(content, id_column="ID", time_column="when", num_labels=1, classes=2)
    tensors = listed(sequences)
    assert (sequences.ids, tensors["features_0"]) == (["07", "7"], [[[3], [1]], [[2], [0]]])
    assert tensors["labels_masks_0"] == [[1, 0], [1, 0]]  # A missing class is masked.


def test_spellings_of_one_id(read):
    content = "\u00e9,1\ne\u0301,2\n\u00c9,3\n"
    for case, lengths in (("keep", [2, 1]), ("ignore", [3])):
        assert read(content, id_column=1, id_case=case).lengths["features_0"].tolist() == lengths


def test_a_window_with_a_file_per_step(read):
    files = {
        "a_folder/1_x_201608.csv": "5,6,1\n",
        "a_folder/12_x_201606": "7,8,2\n",
        "a_folder/1_x_201605.csv": "NaN,2,3\n",
        "a_folder/12_x_201605": "9,10,4\n",
        "a_folder/3_x_201607.csv": "11,12,5\n",
        "a_folder/1_x_201609.csv": "0,0,9\n",
        "a_folder/4_x_201609.csv": "0,0,9\n",
    }
    sequences = read(files, window=(201605, 201608), num_features=2, num_labels=1)
    tensors = listed(sequences)
    assert sequences.ids == ["1", "12", "3"]
    assert tensors["features_0"][:2] == [
        [[0, 2], [0, 0], [0, 0], [5, 6]],
        [[9, 10], [7, 8], [0, 0], [0, 0]],
    ]
    assert tensors["labels_0"][0] == [[3], [0], [0], [1]]
    assert tensors["features_masks_0"] == [[1, 0, 0, 1], [1, 1, 0, 0], [0, 0, 1, 0]]
    assert tensors["labels_masks_0"] == [[0, 0, 0, 1], [0, 0, 0, 0], [0, 0, 1, 0]]
    counts = {"nan_values": 1, "missing_steps": 7, "rows_outside_window": 2, "empty_sequences": 1}
    assert sequences.counts == counts


@pytest.mark.parametrize(
    ("window", "options", "steps", "mask"),
    [
        ((6, 9), {}, ["8", "07"], [0, 1, 1, 0]),
        ((201611, 201702), {}, ["201701", "201611"], [1, 0, 1, 0]),
        ((20240228, 20240302), {}, ["20240301", "20240228"], [1, 0, 1, 0]),
        ((201611, 201614), {"step": "integer"}, ["201613", "201611"], [1, 0, 1, 0]),
    ],
)
def test_a_window_with_a_time_column(read, window, options, steps, mask):
    content = f"2,{steps[0]},20\n1,{steps[1]},10\n"
    tensors = listed(read(content, window=window, time_column=2, num_labels=1, **options))
    assert tensors["features_masks_0"] == [mask]
    assert [step for step in tensors["features_0"][0] if step != [0]] == [[1], [2]]
    assert tensors["labels_masks_0"] == [[0, 0, 1, 0]]


def test_paths_go_through_pyarrow_fs(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/s10.csv.gz").write_bytes(gzip.compress(b"1,2\n"))
    for name in ("s9.csv", "_SUCCESS", ".s9.csv.crc", "README.md"):
        (tmp_path / "data" / name).write_text("3,4\n")
    within = fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem())
    for sequences in (
        read_sequences(tmp_path / "data"),
        read_sequences((tmp_path / "data").as_uri()),
        read_sequences("data", filesystem=within),
        read_sequences("", filesystem=within),
        read_sequences("d*/s*", filesystem=within),
        read_sequences(tmp_path / "data", filesystem=fs.LocalFileSystem()),
    ):
        assert (sequences.ids, listed(sequences)["features_0"]) == (
            ["s9", "s10"],
            [[[3, 4]], [[1, 2]]],
        )
    with pytest.raises(InteropError, match="no such file"):
        read_sequences((tmp_path / "absent").as_uri())
