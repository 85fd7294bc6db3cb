"""A tensor for each column."""

from pathlib import Path

from interop.errors import attributed_to
from interop.examples.dataset import Examples
from interop.examples.wishes import Wishes
from interop.formats.common.arrays import Stored, examples_of
from interop.formats.common.binary import remaining, require_end, require_fit
from interop.formats.safetensors.tensors import read_header


def read(paths: list[Path], *, wishes: Wishes, subset: str | None) -> list[Examples]:
    return [examples_of(path, _arrays(path), wishes, subset) for path in paths]


def _arrays(path: Path) -> dict[str, Stored]:
    with attributed_to(path, ValueError), path.open("rb") as file:
        arrays = {}
        for start, end, name, dtype, shape in read_header(file)[0]:
            require_fit(dtype, shape, remaining(file))
            arrays[name] = Stored(path, file.tell(), dtype, tuple(shape))
            file.seek(end - start, 1)
        require_end(file, "the tensors of its header")
        return arrays
