"""A project's folder, which appears whole or not at all."""

import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

from interop.api.examples import read_examples
from interop.api.tables import write_table
from interop.errors import InteropError, require_choice
from interop.loader.feeds import as_table
from interop.projects import LANGUAGES
from interop.projects.project import DATA, Project


def create(language: str, folder: Path, data: str, model: str | None, **roles: Any) -> str:
    """Returns the command that trains. `roles` are options for reading examples."""
    require_choice("language", language, LANGUAGES)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InteropError(f"{folder}: it already exists; choose a new or empty folder")
    module = import_module(f"interop.projects.{language}")
    table = read_examples(data, **roles) if roles else as_table(data)
    is_new = not folder.exists()
    home = folder.parent if is_new else folder
    home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", ".", home) as scratch:
        (stage := Path(scratch, "project")).mkdir()
        write_table(table, stage / DATA, None)
        module.write(Project(stage, as_table(stage / DATA).layout, model))
        if is_new:
            stage.rename(folder)
        else:  # It may be someone's working folder, so it stays.
            for entry in list(stage.iterdir()):
                entry.rename(folder / entry.name)
    return str(module.COMMAND)
