"""What the formats declare, and all that is made from it."""

import inspect
import re

import pytest
from support import ROOT, records, saved

import interop
from interop import InteropError
from interop.formats import FORMATS, forms
from tools import make_option_tables


def test_every_folder_is_a_format():
    folders = {path.parent.name for path in (ROOT / "interop/formats").glob("*/__init__.py")}
    assert folders == {*FORMATS, "common"}


@pytest.mark.parametrize("form", forms(), ids=str)
def test_a_verb_takes_just_what_is_declared(form):
    for verb in filter(None, (form.read, form.write, form.read_apart)):
        function = getattr(verb.module, verb.home.rpartition(".")[2])
        parameters = inspect.signature(function).parameters.values()
        keywords = {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}
        assert keywords == verb.names | set(verb.needs)


def test_no_shared_module_tests_the_name_of_a_format():
    name = rf"""["']({"|".join(FORMATS)})["']"""
    comparison = re.compile(
        rf"[=!]= {name}|{name} ([=!]=|(not )?in )|\bin [(\[{{]{name}|case {name}"
    )
    for folder in ("api", "cli", "conversion", "formats/common", "shards", "storage"):
        for path in (ROOT / "interop" / folder).rglob("*.py"):
            assert not comparison.search(path.read_text()), path


def test_the_manuals_tables_are_current():
    assert make_option_tables.PAGE.read_text() == make_option_tables.page()


def test_help_has_the_common_flags_first_and_the_rest_by_format(cli):
    common, _, rest = cli("convert", "--help").out.partition("For records:")
    assert len(re.findall(r"(?m)^  -", common)) == 8
    assert "sgf" not in common.partition("--to FORMAT")[2]
    assert "--unknown-outcome" in rest.partition("minigo:")[2].partition("katago:")[0]
    assert "--unknown-outcome" not in cli("info", "--help").out


def test_a_slip_gets_the_nearest_name(cli, tmp_path):
    source = saved(records(), tmp_path / "a.arrow")
    assert "--shard-size" in cli("convert", source, "-o", tmp_path / "b", "--shardsize", 5).err
    for call, nearest in [
        (lambda: interop.read_records(source, skipbad=True), "skip_bad="),
        (lambda: interop.read_records(source, "parqet"), "mean parquet"),
        (lambda: saved(records(), tmp_path / "b.npz", compresion="none"), "compression="),
        (lambda: interop.convert(source, tmp_path / "b", shufle=True), "shuffle="),
    ]:
        with pytest.raises(InteropError, match=nearest):
            call()


def test_convert_is_a_call(tmp_path):
    source = saved(records(40, game=range(40)), tmp_path / "a.arrow")
    done = interop.convert(source, tmp_path / "b", to="gotch", split=[0.5, 0.5], batch_size=8)
    counts = [len(interop.read_records(output.path)) for output in done.outputs]
    assert (counts, sum(counts)) == ([output.count for output in done.outputs], 40)
    with pytest.raises(interop.OutputExistsError):
        interop.convert(source, source)
    source.write_bytes(source.read_bytes()[:-20])
    with pytest.raises(interop.DamagedFileError):
        interop.convert(source, tmp_path / "c.npz")
