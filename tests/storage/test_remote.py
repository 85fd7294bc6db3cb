"""Sources, outputs and the loader on a real S3 server."""

import json
import os
import pickle
import re
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import onnx
import pyarrow as pa
import pytest
from pyarrow import fs
from servers import KEY, SECRET, serving
from shard_support import add_chunks, digest
from support import FIXTURES, go_arrays, records, saved

import interop
from interop import InteropError, Loader, Records, convert_to_shards, read_records
from interop.errors import UnreachableError
from interop.storage import remote
from interop.storage.places import place_of


def upload(folder, uri):
    filesystem, path = fs.FileSystem.from_uri(uri)
    for file in filter(Path.is_file, folder.rglob("*")):
        with filesystem.open_output_stream(f"{path}/{file.relative_to(folder)}", None) as sink:
            sink.write(file.read_bytes())
    return uri


def listed(uri):
    filesystem, path = fs.FileSystem.from_uri(uri)
    found = filesystem.get_file_info(fs.FileSelector(path, recursive=True))
    return sorted(each.path.removeprefix(f"{path}/") for each in found if each.is_file)


def test_shards_from_a_bucket_to_a_bucket(cli, go, s3, tmp_path):
    chunks = add_chunks(tmp_path / "chunks", range(3))
    command = ["convert", upload(chunks, f"{s3}/in"), "-o", f"{s3}/run/out", "--shard-size", 10]
    assert cli(*command).status == 0
    upload(add_chunks(chunks, [10]), f"{s3}/in")
    assert "Added 9 records" in cli(*command).out
    assert "is up to date" in cli(*command).out
    names = [f"out/shard-00000{number}.arrow" for number in range(4)]
    assert listed(f"{s3}/run") == ["out.manifest.json", *names]
    assert digest(f"{s3}/run/out") == digest(chunks)
    assert cli("check", f"{s3}/run/out").status == 0
    assert cli("verify", f"{s3}/run/out", "--runtimes", "go").status == 0
    plain = pa.ipc.open_file(
        fs.FileSystem.from_uri(s3)[0].open_input_file(f"{s3[5:]}/run/{names[0]}")
    )
    assert plain.read_all()["outcome"].to_pylist() == [
        r["outcome"] for r in read_records(chunks)[:10]
    ]


def test_an_interrupted_run_is_resumed(cli, s3, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    chunks = add_chunks(tmp_path / "chunks", range(3))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(remote.Remote, "copy_to", interrupt)
        convert_to_shards(chunks, f"{s3}/out", shard_size=10)
    assert "run the same command again" in cli("info", f"{s3}/out").err
    assert convert_to_shards(chunks, f"{s3}/out", shard_size=10).written == 0
    assert digest(f"{s3}/out") == digest(chunks)


@pytest.mark.parametrize(
    ("name", "format"),
    [
        *(
            (name, None)
            for name in ("a.arrow", "a.parquet", "a.npz", "a.tgz", "a.tfrecord.zz", "a")
        ),
        *(("a", format) for format in ("leela", "dl4j", "gotch")),
    ],
)
def test_records_in_every_container(s3, name, format):
    first, second = (Records.from_arrays(**go_arrays(count, side=5)) for count in (9, 4))
    uri = saved(first, f"{s3}/{name}", format, **({"batch_size": 2} if format == "dl4j" else {}))
    with pytest.raises(InteropError, match="already exists"):
        saved(second, uri, format)
    saved(second, uri, format, overwrite=True)
    assert digest(uri, **({"layout": "nhwc"} if "tfrecord" in name else {})) == second.digest()


def test_globs_select_as_they_do_on_disk(s3, tmp_path):
    add_chunks(tmp_path / "a b", [2, 10])
    add_chunks(tmp_path / "a b/deep", [1])
    add_chunks(tmp_path / ".hidden", [3])
    upload(tmp_path, s3)
    for pattern in ("", "a b/train.*.gz", "*/train.[0-9].gz", "**/*.gz", "**", "*/deep"):
        assert digest(f"{s3}/{pattern}") == digest(f"{tmp_path}/{pattern}"), pattern
    with pytest.raises(InteropError, match="no such file or folder"):
        read_records(f"{s3}/*.arrow")
    assert digest((tmp_path / "a b").as_uri()) == digest(tmp_path / "a b")


def test_the_loader_reads_by_range(s3, monkeypatch):
    dataset, fetched, read = records(40_000), [], remote._RangedFile._fetch
    uri = saved(dataset, f"{s3}/a.arrow", compression="none")
    for ours, theirs in zip(
        *(Loader(d, 5000, seed=1) for d in (dataset, read_records(uri))), strict=True
    ):
        np.testing.assert_array_equal(ours.policy, theirs.policy)

    def counting(file, size):
        fetched.append(len(piece := read(file, size)))
        return piece

    opened = pickle.loads(pickle.dumps(read_records(uri)))
    monkeypatch.setattr(remote._RangedFile, "_fetch", counting)
    np.testing.assert_array_equal(opened[30_000]["policy"], dataset[30_000]["policy"])
    assert 0 < sum(fetched) < place_of(uri).stat().st_size / 8


def test_forked_workers_have_connections_of_their_own(s3):
    program = """if True:
        import multiprocessing, sys, interop
        records = interop.read_records(sys.argv[1])
        def read(_): return str(records.digest())
        print(*{read(0), *multiprocessing.get_context("fork").Pool(3).map(read, range(9))})
    """
    uri = saved(records(9000), f"{s3}/a.arrow")
    printed = subprocess.check_output([sys.executable, "-c", program, uri], text=True, timeout=120)
    assert printed.split() == [str(records(9000).digest())]


def test_tensors_sequences_and_models(cli, s3, tmp_path):
    interop.write_tensors({"w": np.arange(6.0).reshape(2, 3)}, tmp_path / "w.npz")
    (tmp_path / "s.csv").write_text("1,2,0\n3,4,1\n")
    model = min((FIXTURES / "models-version-1").glob("*.pt"))
    upload(tmp_path, s3)
    for source, name, reading, writing in [
        (f"{s3}/w.npz", "w.safetensors", [], []),
        (f"{s3}/s.csv", "s.arrow", ["--num-labels", 1], ["--as", "sequences"]),
        (f"{s3}/s.arrow", "s", [], ["--to", "torchsharp"]),
        (model, "m.onnx", [], []),
        (model, "m", [], ["--to", "gotch"]),
    ]:
        assert cli("convert", source, "-o", f"{s3}/{name}", *reading, *writing).err == ""
        assert cli("diff", source, f"{s3}/{name}", *reading).status == 0


def test_a_model_is_fetched_with_its_second_file(s3, tmp_path):
    def total(weights):
        return sum(abs(array).sum() for array in weights.values())

    seeded = interop.read_model(FIXTURES / "onnx/keras-resnet.onnx")
    model = seeded.with_weights({name: 2 * value for name, value in seeded.state_dict().items()})
    interop.write_model(model, f"{s3}/m.json")
    interop.write_model(model, path := tmp_path / "m.onnx")
    onnx.save(
        onnx.load(path), path, save_as_external_data=True, location="m.data", size_threshold=0
    )
    upload(tmp_path, s3)
    for name in ("m.json", "m.onnx"):
        fetched = interop.read_model(f"{s3}/{name}").state_dict()
        assert total(fetched) == pytest.approx(total(model.state_dict()))
    place_of(f"{s3}/m.weights.h5").unlink()
    with pytest.raises(InteropError, match=r"m\.weights\.h5, are not beside it"):
        interop.read_model(f"{s3}/m.json")


def test_a_file_that_is_replaced_at_once_is_fetched_again(s3):
    for value in range(3):
        interop.write_tensors({"a": np.full(3, value)}, f"{s3}/a.safetensors", overwrite=True)
        assert interop.read_tensors(f"{s3}/a.safetensors")["a"].tolist() == [value] * 3


@pytest.mark.parametrize("secret", ["top/hush+hush", "/hush?hush#", "123/hush", "a@b/hush", "hush"])
def test_no_message_shows_a_secret(cli, s3, tmp_path, secret):
    uri = s3.replace("//", f"//{KEY}:{secret}@")
    source = saved(records(), tmp_path / "a.arrow")
    for arguments in (
        ["check", f"{uri}/a.arrow", "--json"],
        ["info", source, uri],
        ["convert", source, "-o", f"{uri}/a.unknown"],
        ["convert", source, "-o", f"{uri}/a.arrow", "--split", "0.5,0.5", "--group", "none"],
        ["info", f"{s3}/a.arrow?secret_key={secret}&access_key={KEY}"],
    ):
        result = cli(*arguments)
        assert result.status == 2
        assert "hush" not in result.out + result.err
        assert "bucket" in result.err
    for path in (uri, Path(uri), uri.replace("@bucket", "")):
        with pytest.raises(InteropError) as raised:
            interop.read_tensors(path)
        assert "hush" not in repr(raised.value)


def test_a_secret_with_a_slash_works_and_is_not_repeated(cli, s3, tmp_path):
    uri, source = s3.replace("//", f"//{KEY}:{SECRET}@"), saved(records(), tmp_path / "a.arrow")
    assert "/" in SECRET
    assert cli("convert", source, "-o", f"{uri}/a.arrow").out == (
        f"Wrote 20 records to {s3}/a.arrow (arrow).\n"
    )
    assert cli("info", f"{uri}/a.arrow", "--json").json["path"] == f"{s3}/a.arrow"
    assert cli("view", f"{uri}/a.arrow", "-o", tmp_path / "a.html").status == 0
    assert SECRET not in (tmp_path / "a.html").read_text()


def test_a_key_with_two_slashes_is_named():
    class Store(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.reply(404, "")

        def do_GET(self):
            found = "<KeyCount>1</KeyCount><CommonPrefixes><Prefix>run//</Prefix></CommonPrefixes>"
            is_run = re.search("prefix=run%2F(%2F)?(&|$)", self.path)
            self.reply(200, f"<ListBucketResult>{found if is_run else ''}</ListBucketResult>")

        def reply(self, status, text):
            self.send_response_only(status)
            self.send_header("Content-Length", len(text))
            self.end_headers()
            self.wfile.write(text.encode())

    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Store)) as store:
        settings = f"?scheme=http&endpoint_override=127.0.0.1:{store.server_port}&region=a"
        with pytest.raises(InteropError, match=r"s3://bucket/run// has //.*rename it"):
            read_records(f"s3://bucket/run{settings}")


def test_keys_in_a_uri_reach_no_manifest_and_no_error(cli, s3, tmp_path):
    host = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")
    settings = f"?scheme=http&endpoint_override={host}&region=us-east-1"
    upload(add_chunks(tmp_path / "chunks", [0]), s3)
    convert_to_shards(s3.replace("//", f"//{KEY}:{SECRET}@") + settings, tmp_path / "out")
    manifest = json.loads((tmp_path / "out.manifest.json").read_bytes())
    assert manifest["sources"][0]["path"] == f"{s3}/train.0.gz"
    refused = cli("info", s3.replace("//", f"//{KEY}:wrong-secret@") + settings)
    assert "ACCESS_DENIED" in refused.err
    assert "wrong-secret" not in refused.err


def test_a_failure_of_the_store_is_not_skipped_as_bad_data(s3, tmp_path, monkeypatch):
    opened = read_records(upload(add_chunks(tmp_path / "chunks", [0]), s3), skip_bad=True)
    refusing = fs.FileSystem.from_uri(s3.replace("//", f"//{KEY}:wrong@"))[0]
    monkeypatch.setattr(remote, "_filesystem", lambda *_: (refusing, "bucket"))
    with pytest.raises(UnreachableError, match=r"train\.0\.gz: .*ACCESS_DENIED"):
        len(opened)
