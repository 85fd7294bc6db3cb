"""Encodings as they are checked when written, and as they are understood when read."""

import json

import numpy as np
import pyarrow as pa
import pytest
from support import EXPORTS, FIXTURES, VECTORS, go_arrays, read_table, saved, write_table

from interop import Encoding, InteropError, Records, RecordWriter, read_records
from interop.records.encoding import BUILT_IN, LEELA

CASES = json.loads((VECTORS / "encodings.json").read_bytes())
TYPO = FIXTURES / "java-typo.arrow"


def stated(encoding):
    return {key: fact for key, fact in json.loads(encoding).items() if fact is not None}


def as_json(encoding):
    return stated(json.dumps(encoding.to_json()))


def data_of(case):
    return np.zeros((1, *case["planes"]), bool), np.zeros((1, case["moves"]), "f4"), [1]


def stored_unchecked(case, path):
    table = pa.table(Records.from_arrays(*data_of(case)))
    metadata = table.schema.metadata | {b"interop.encoding": json.dumps(case["encoding"])}
    return write_table(table.replace_schema_metadata(metadata), path)


def test_the_built_in_encodings_are_those_of_the_vectors():
    assert {name: as_json(each) for name, each in BUILT_IN.items()} == CASES["built_in"]


@pytest.mark.parametrize("case", CASES["written"])
def test_written(case, tmp_path):
    given = {key: tuple(x) if key == "planes" else x for key, x in case["encoding"].items()}

    def write():
        with RecordWriter(tmp_path / "a.arrow", encoding=Encoding(**given)) as writer:
            writer.write(*data_of(case))
        return stated(read_table(tmp_path / "a.arrow").schema.metadata[b"interop.encoding"])

    is_passless = (case["planes"], case["moves"]) == ([2, 3, 3], 9)  # Which now suits dihedral.
    if stored := case["encoding"] if is_passless else case["stored"]:
        assert write() == stored
    else:
        with pytest.raises(InteropError, match="encoding"):
            write()
        assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("case", CASES["read"])
def test_read(case, tmp_path):
    records = read_records(stored_unchecked(case, tmp_path / "a.arrow"))
    assert as_json(records.encoding) == case["means"]
    assert len(records.to_numpy()["policy"]) == 1


def test_a_typo_is_refused_with_the_choices():
    with pytest.raises(InteropError, match="symmetries is 'Dihedral'; expected one of dihedral, m"):
        Records.from_arrays(**go_arrays(), encoding=Encoding("mine", symmetries="Dihedral"))


@pytest.mark.parametrize("format", ["arrow", "parquet", "npz", *EXPORTS])
def test_no_writer_passes_on_an_unsound_encoding(format, tmp_path):
    records, path = read_records(TYPO), tmp_path / f"out.{format}"
    assert records.encoding == Encoding("mine", None, "top", "white", "dihedral")
    with pytest.raises(InteropError, match=r"outcome is 'white'.*--encoding raw"):
        saved(records, path, format)
    corrected = Encoding("mine", None, "top", "black", "dihedral")
    saved(records.with_encoding(corrected), path, format)
    assert read_records(path).encoding == corrected


def test_a_name_alone_joins_and_converts(tmp_path):
    full = saved(Records.from_arrays(**go_arrays(side=9), encoding="leela"), tmp_path / "a.arrow")
    joined = read_records([FIXTURES / "go-nameonly.arrow", full])
    assert (joined.encoding, len(joined)) == (LEELA, 7)
    recoded = read_records(full, encoding=Encoding("minigo-agz"))
    assert recoded.encoding == BUILT_IN["minigo-agz"]


def test_encodings_of_one_name_are_told_apart():
    top, bottom = (
        Records.from_arrays(**go_arrays(), encoding=Encoding("mine", first_row=row))
        for row in ("top", "bottom")
    )
    with pytest.raises(InteropError, match="mine with first_row 'bottom', unlike the mine with"):
        Records.concat([top, bottom])


def test_stored_plane_names_that_do_not_fit_are_not_used(cli, tmp_path):
    case = {"encoding": as_json(LEELA), "planes": [2, 3, 3], "moves": 10}
    path = stored_unchecked(case, tmp_path / "a.arrow")
    assert cli("info", path, "--record", 0).status == 0
    assert cli("view", path, "-o", tmp_path / "a.html").status == 0
    assert "18 planes" in cli("convert", path, "-o", tmp_path / "b", "--encoding", "minigo-agz").err
