"""Writes every kind of output on a real full disk and a real read-only one: FOLDER.

It runs in a mount namespace of its own, and prints each error as a line of JSON.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from support import FIXTURES, go_arrays

import interop
from interop.formats import forms
from interop.models import layers
from interop.models.builder import Builder


def _model():
    builder = Builder("line")
    return builder.finish({"y": builder.add("fc", layers.Linear(2, 3), builder.input("x", (2,)))})


def writers(root):
    data = go_arrays(40)
    records = interop.Records.from_arrays(**data)
    tensor = data["policy"]
    sequences = interop.Sequences.from_ragged([tensor], [tensor])
    interop.write_records(records, root / "source.arrow")
    model = _model()
    own = {  # These write only their engines' records.
        "katago": interop.read_records(FIXTURES / "katago-zero-policy-weight.npz"),
        "lc0": interop.read_records(FIXTURES / "nets/lc0-selfplay-3.gz"),
    }
    for format in (form.format for form in forms("records") if form.write):
        yield f"records {format}", interop.write_records, own.get(format, records), format
    for format in [form.format for form in forms("tensors")]:
        yield f"tensors {format}", interop.write_tensors, tensor, format
    for format in (form.format for form in forms("sequences") if form.write):
        yield f"sequences {format}", interop.write_sequences, sequences, format
    for format in ("onnx", "keras", "torch", "dl4j", "torchsharp", "gotch"):
        yield f"model {format}", interop.write_model, model, format
    yield "shards", interop.convert_to_shards, root / "source.arrow", None


def listing(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def main(root):
    (disk := root / "disk").mkdir()

    def mount(options):
        subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", disk], check=True)

    mount("size=8m")
    for name, write, data, format in writers(root):
        write(data, disk / "out", format)
        before = listing(disk)
        for state in ("full", "read-only"):
            mount(
                f"remount,size={shutil.disk_usage(disk).used}" if state == "full" else "remount,ro"
            )
            try:
                write(data, disk / "out", format, overwrite=True)
                message = "it was written"
            except interop.InteropError as error:
                message = str(error)
            print(json.dumps([name, state, message, listing(disk) == before]))
        mount("remount,rw,size=8m")
        for path in disk.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
