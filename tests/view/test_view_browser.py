"""The pages in headless Chromium. It is one test, so that parallel workers start one browser."""

import shutil

import numpy as np
import pytest
from support import FIXTURES, records, saved
from view_scenes import finding, kinds, values
from view_scenes.looking import pixels, points
from view_support import CASTLED, HOSTILE, SPELLED, hostile_records, lc0_records, residual_model

import interop

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


def go(show, folder):
    game = (FIXTURES / "corners.sgf").read_text()
    (folder / "two.sgf").write_text(game + game)
    tab = show(folder / "two.sgf", "--start", 1, at="#5")
    for encoding in ("minigo-agz", None):
        assert points(tab, ".stone.black") == {"A1", "T1", "Q16"}
        assert points(tab, ".stone.white") == {"A19", "T19"}
        assert (points(tab, ".last"), points(tab, ".tile")) == ({"Q16"}, {"B1"})
        tab.select_option("select", label=f"{8 if encoding else 1}: opponent_stones_0")
        assert points(tab, ".tile") == {"A1", "T1", "Q16"}
        if encoding:
            tab = show(folder / "two.sgf", "--start", 1, "--encoding", encoding, at="#5")

    tab.dispatch_event("#planes [aria-pressed=true]", "click")
    visited = []
    for key in ("End", "Home", "ArrowLeft", "]", "ArrowLeft", "ArrowLeft", "[", "ArrowRight"):
        tab.keyboard.press(key)
        visited.append(tab.input_value("[type=number]"))
    assert visited == ["23", "1", "1", "12", "11", "10", "10", "11"]
    tab.click("[aria-label='Next game']")
    assert (tab.text_content("#record"), points(tab, ".stone")) == ("Record 12", set())
    tab.fill("[type=range]", "4")
    assert tab.text_content("#record") == "Record 4"
    for number in ("6", "99"):
        tab.fill("[type=number]", number)
        tab.keyboard.press("Enter")
        assert (tab.text_content("#record"), tab.text_content("#pass")) == (
            "Record 6",
            "pass 100.0%",
        )
    assert "White won24100.0%" in tab.text_content(".charts")


def chess(show, folder):
    tab = show(saved(lc0_records(), folder / "chess.arrow"))
    assert points(tab, ".piece") == {
        f"{piece}{file}{rank}"
        for rank, row in zip("87654321", CASTLED, strict=True)
        for file, piece in zip("abcdefgh", row, strict=True)
        if piece != "."
    }
    assert {"Kc1", "Rd1"} < points(tab, ".piece.white")
    assert {"a1", "h8"} < points(tab, ".dark")
    assert points(tab, ".moved") == {"e1", "c1"}
    assert points(tab, ".tile") == {"h8", "b5", "h1", "b8"}
    assert tab.locator(".arrow").count() == 5


def raw(show, folder):
    tab = show(saved(hostile_records(), folder / "<b>&amp;.arrow"))
    assert tab.title().endswith("<b>&amp;.arrow")
    assert tab.locator("#extras > *").all_text_contents() == [SPELLED, SPELLED, "array", "0x00ff"]
    assert tab.text_content("option") == f"0: {SPELLED}"
    tab.locator(".grid").first.hover(position={"x": 2, "y": 2})
    assert tab.text_content(".readout") == f"{SPELLED} at [0, 0]: NaN"
    tab.keyboard.press("End")
    assert tab.text_content("#moves") == "No move has a share."
    assert show(saved(records(0), folder / "none.arrow")).text_content("#scope").startswith("There")


def sequences(show, folder):
    features, masks = [np.ones((3, 2)), np.ones((2, 2))], [np.float32([1, 0, 1]), np.ones(2, "f4")]
    data = interop.Sequences.from_ragged(features, [[1], [2]], masks, ids=["a", HOSTILE])
    interop.write_sequences(data, folder / "sequences.arrow")
    tab = show(folder / "sequences.arrow")
    colours = pixels(tab, ".masks canvas")
    is_blue = np.sign(colours[..., 2] - colours[..., 0])
    assert is_blue.tolist() == [[1, -1, 1], [1, 1, 0]]
    assert tab.text_content("h3") == "Sequence 0 (a): 3 steps from step 0; 1 masked"
    tab.click(".masks canvas", position={"x": 5, "y": 30})
    assert tab.text_content("#labels_0 h3") == f"Sequence 1 ({SPELLED}): one row"


def tensors(show, folder):
    named = {"first": np.zeros((0, 2)), HOSTILE: np.float32([[1, 2, 6]])}
    interop.write_tensors(named, folder / "a.safetensors")
    tab = show(folder / "a.safetensors")
    tab.fill("[type=search]", "IMG")
    cells = tab.locator("tr:visible td").all_text_contents()
    assert cells == [SPELLED, "float32[1,3]", "1", "6", "3", "0", "0", ""]
    tab.locator("td button:visible").press("Enter")
    assert tab.text_content("#preview h2") == SPELLED


def model(show, folder):
    interop.write_model(residual_model(HOSTILE), folder / "net", "torchsharp")
    tab = show(folder / "net")
    boxes = tab.locator(".box").all_text_contents()
    assert boxes[:2] == ["Input[N,3]x", "Linear[N,3]dense12 parameters"]
    assert (len(boxes), tab.locator(".line").count()) == (7, 7)
    assert "0 to 8, mean 4" in tab.text_content("#layer")
    tab.focus(".box.second")
    assert (tab.text_content("#layer h2"), tab.locator(".near").count()) == (SPELLED, 3)


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
def test_every_kind_of_page(cli, tmp_path):
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    pages, requests, errors = [], [], []

    def show(path, *options, at=""):
        pages.append(page := tmp_path / f"{len(pages)}.html")
        assert cli("view", path, "-o", page, *options).status == 0
        tab.goto(page.as_uri() + at)
        tab.wait_for_selector("body > header")
        assert not errors
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360
        assert tab.locator("img, b").count() == 0
        return tab

    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        tab = browser.new_page(viewport={"width": 360, "height": 900}, offline=True)
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("pageerror", lambda error: errors.append(error))
        tab.on("console", lambda message: errors.append(message.text))
        for scenario in (
            go,
            chess,
            raw,
            sequences,
            tensors,
            model,
            *values.SCENES,
            *finding.SCENES,
            *kinds.SCENES,
        ):
            scenario(show, tmp_path)
        assert not errors
        assert {url.partition("#")[0] for url in requests} == {page.as_uri() for page in pages}

        background = "getComputedStyle(document.body).backgroundColor"
        assert tab.evaluate(background) == "rgb(244, 243, 239)"
        tab.emulate_media(color_scheme="dark")
        assert tab.evaluate(background) == "rgb(20, 22, 26)"
        # Without the policy, this would succeed with no network.
        assert tab.evaluate("fetch('data:,').then(() => 'allowed', () => 'refused')") == "refused"
