"""Writes `docs/options.md` from the declarations of the kinds and the formats."""

from pathlib import Path

from interop.api.options import groups

PAGE = Path(__file__).parents[1] / "docs/options.md"
_START = """# Options

The flag `--shard-size 100` is `shard_size=100` in Python. One that the format lacks is an error.
`tools/make_option_tables.py` writes this page from what each format declares.
"""


def page() -> str:
    lines = [_START]
    for group in filter(lambda group: group.options, groups()):
        has_uses = any(use for use, _ in group.options)
        lines += [f"## {group.title}\n", "| option |" + " for |" * has_uses + " |"]
        lines.append("|---" * (2 + has_uses) + "|")
        for use, option in group.options:
            flag = f"{option.flag} {option.placeholder}".strip()
            name = f"`{flag}`" if option.type else f"`{option.name}=` (Python only)"
            cells = [name, *[use] * has_uses, option.description]
            lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
