"""Lay out the Go modules as they are to be published.

python tools/dist_go.py FOLDER [REPOSITORY]

With the repository's address they get the paths under which `go get` finds them there.
"""

import re
import shutil
import sys
from pathlib import Path

from interop.runtimes.languages import Go
from interop.runtimes.process import run
from interop.runtimes.runtime import ADAPTERS
from interop.runtimes.toolchains import GO
from interop.version import __version__

FOLDERS = {"tensorinterop": "go", "gotchinterop": "gotch", "onnxinterop": "go-onnx"}
_NAMES = "|".join(FOLDERS)
_PATHS = {
    ".go": re.compile(rf'(?m)^(\t(?:\w+ )?"|import (?:\w+ )?")({_NAMES})(?=(?:/[\w/]+)?"$)'),
    ".mod": re.compile(rf"(?m)^(\t|module |replace )({_NAMES})\b"),
}


def lay_out(target: Path, repository: str = "") -> None:
    root = re.sub(r"^\w+://|(\.git)?/*$", "", repository)
    for folder in FOLDERS.values():
        shutil.rmtree(target / folder, ignore_errors=True)
        unwanted = shutil.ignore_patterns("*_test.go", "bin")
        shutil.copytree(ADAPTERS / folder, target / folder, ignore=unwanted)
        for file in (target / folder).rglob("*"):
            if root and (pattern := _PATHS.get(file.suffix)):
                text = file.read_text("utf-8")
                text = text.replace("tensorinterop v0.0.0", f"tensorinterop v{__version__}")
                text = pattern.sub(lambda at: f"{at[1]}{root}/adapters/{FOLDERS[at[2]]}", text)
                file.write_text(text, "utf-8")


if __name__ == "__main__":
    lay_out(folder := Path(sys.argv[1]), *sys.argv[2:])
    go = Go()
    run([go.tools[GO].home / "bin/gofmt", "-w", folder], {})
    run(
        [go.tools[GO].program, "build", "-buildvcs=false", "./..."], go.environment(), folder / "go"
    )
