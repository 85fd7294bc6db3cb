"""Doing what a page says, block by block."""

import re

from givens import FILES, SERVERS
from pages import blocks_of, first_line_missing
from terminal import FRAMES, LANGUAGES, commands_in

_OUTSIDE = re.compile(r"~/|\b(?!file://|s3://)\w+://(?!127\.0\.0\.1\b)\S*")


def follow(page, terminal, fixture):
    """`fixture` starts one by name. It may give variables for the terminal, as a dict."""
    blocks = [block for block in blocks_of(page) if "skip" not in block.marks]
    named = set()
    # Before any block, or the page's Python could start without the settings that keep it local.
    for name, sign in SERVERS.items():
        if any(re.search(sign, block.code) for block in blocks):
            terminal.environment |= fixture(name)
    for block in blocks:
        outside = _OUTSIDE.search(block.code)
        assert not outside, f"{block}: {outside[0]} is outside the scratch folder; mark it `skip`"
        for name in block.marks.get("given", "").split():
            if name not in named:
                named.add(name)
                terminal.environment |= fixture(name) or {}
        _supply(block, terminal.folder, named)

        printed = "".join(_perform(block, blocks, terminal))
        missing = first_line_missing(block.shown, printed, "varies" in block.marks)
        assert not missing, f"{block}: the page shows\n{missing}\nbut it printed\n{printed}"


def _supply(block, folder, named):
    """Make each file that the page now names for the first time, unless as an output."""
    text = block.code
    if block.language in LANGUAGES:
        text += (FRAMES / LANGUAGES[block.language].frame).read_text()
    for name, make in FILES.items():
        mention = re.search(rf"(-o )?(?<![\w./-]){re.escape(name)}(?![\w.-])", text)
        if mention and name not in named:
            named.add(name)
            if not mention[1] and not (folder / name).exists():
                make(folder / name)


def _perform(block, blocks, terminal):
    expected = int(block.marks.get("status", 0))
    if "file" in block.marks:
        (path := terminal.folder / block.marks["file"]).parent.mkdir(exist_ok=True)
        path.write_text(block.code, "utf-8")
    elif block.language == "sh":
        *first, last = commands_in(block.code)
        for command in first:
            yield _ending_with(0, block, command, *terminal.type(command))
        greeting = block.marks.get("serves")
        result = terminal.serve(last, greeting) if greeting else terminal.type(last)
        yield _ending_with(expected, block, last, *result)
    else:
        assert block.language in LANGUAGES, f"{block}: cannot run {block.language}"
        others = [b for b in blocks if b.language == block.language and "file" not in b.marks]
        yield _ending_with(expected, block, block.code, *terminal.run(block, others))


def _ending_with(expected, block, code, status, printed):
    assert status == expected, f"{block}: expected status {expected}, got {status}\n{code}{printed}"
    return printed
