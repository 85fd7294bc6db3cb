"""What the languages' modules are given."""

import re
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from interop.records.layout import TableLayout

DATA = "data.arrow"
_BUILD_OUTPUT = frozenset({"bin", "obj", "target"})


@dataclass(frozen=True)
class Project:
    folder: Path
    """Where to write. It already holds `DATA`, and gets its final name afterwards."""
    layout: TableLayout
    """That of the data. Its `kind` is records, examples or sequences."""
    model: str | None
    """The user's model, in any format."""

    def write(self, name: str, template: str, **values: str) -> None:
        """Each `@@NAME@@` becomes its value, in one pass, so no value is read as a template."""
        text = re.sub(r"@@(\w+)@@", lambda found: values[found[1].lower()], template)
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, "utf-8")

    def copy(self, source: Path, name: str, without: Collection[str] = ()) -> None:
        """A folder, but for build output and the patterns `without`. The copy is writable."""
        for file in filter(Path.is_file, source.rglob("*")):
            inner = file.relative_to(source)
            if _BUILD_OUTPUT.isdisjoint(inner.parts) and not any(
                part.match(pattern) for part in map(Path, inner.parts) for pattern in without
            ):
                (self.folder / name / inner).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, self.folder / name / inner)
