"""Keeping names apart, and making them fit for PyTorch."""

import keyword
import re
from collections import Counter
from collections.abc import Iterable

_MODULE_ATTRIBUTES = """
T_destination add_module add_submodule append apply bfloat16 buffers call_super_init children code
compile cpu cuda delete_all_unused_submodules delete_submodule double dump_patches eval extend
extra_repr float forward get_buffer get_extra_state get_parameter get_submodule graph half insert
ipu load_state_dict meta modules mtia named_buffers named_children named_modules named_parameters
parameters pop print_readable recompile requires_grad_ set_extra_state set_submodule shape_env
share_memory state_dict to to_empty to_folder train training type xpu zero_grad
"""
_RESERVED = frozenset((*_MODULE_ATTRIBUTES.split(), *keyword.kwlist))


class Names:
    """Hands out each name once. A repeat becomes `name_1`, `name_2` and so on."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._repeats: Counter[str] = Counter()

    def claim(self, wish: str) -> str:
        name = wish
        while name in self._taken:
            self._repeats[wish] += 1
            name = f"{wish}_{self._repeats[wish]}"
        self._taken.add(name)
        return name


def module_paths(names: Iterable[str]) -> dict[str, str]:
    """For each name, a dotted path that a `torch.nn.Module` accepts. Most are their own."""
    wishes = {name: fit_path(name) for name in names}
    paths = Names(parents(wishes.values()))
    unchanged_first = sorted(wishes, key=lambda name: wishes[name] != name)
    claimed = {name: paths.claim(wishes[name]) for name in unchanged_first}
    return {name: claimed[name] for name in wishes}


def fit_path(name: str) -> str:
    return ".".join(map(_fit, name.split(".")))


def parents(paths: Iterable[str]) -> set[str]:
    return {path[: dot.start()] for path in paths for dot in re.finditer(r"\.", path)}


def _fit(part: str) -> str:
    part = re.sub(r"[^A-Za-z0-9_-]", "_", part)
    if not part or part in _RESERVED or part.startswith(("_", "register_")):
        return f"layer_{part.lstrip('_')}"
    return part
