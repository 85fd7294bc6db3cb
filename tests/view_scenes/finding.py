"""Addresses, keys, and a narrow screen."""

import numpy as np
from support import records, saved
from view_support import residual_model

import interop


def wait_for_address(tab, end):
    while_waiting = """(end) => new Promise((done) => {
      const look = (left) =>
        location.hash === end || !left ? done(location.hash) : setTimeout(look, 20, left - 1);
      look(250);
    })"""
    assert tab.evaluate(while_waiting, end) == end


def among_records(show, folder):
    games = records(30, game=np.repeat(np.arange(3), 10))
    tab = show(saved(games, folder / "games.arrow"), "--start", 4, at="#2")
    assert (tab.title(), tab.text_content("h1")) == ("games.arrow", "games.arrow")
    assert tab.text_content("#notice") == (
        "#2 is not in this page, which holds records 4 to 29. This is record 4."
    )
    assert tab.is_visible("text=This game began before the page.")

    tab.fill("[type=number]", "12")
    tab.keyboard.press("Enter")
    tab.keyboard.press("ArrowRight")
    tab.focus("select")
    tab.select_option("select", "1")
    tab.keyboard.press("ArrowRight")
    assert not tab.is_visible("#notice")
    wait_for_address(tab, "#14&plane=1")
    tab.reload()
    assert (tab.text_content("#record"), tab.input_value("select")) == ("Record 14", "1")
    for _ in range(2):
        tab.keyboard.press("[")
        assert tab.text_content("#record") == "Record 10"

    tab.locator(".histogram .columns > div").first.dispatch_event("click")
    assert tab.text_content(".histogram .count") == "10: 3"


def among_planes_on_a_phone(show, folder):
    tab = show(saved(records(3), folder / "few.arrow"))
    assert tab.locator("select").bounding_box()["width"] > 200


def among_tensors(show, folder):
    np.savez(folder / "three.npz", a=np.ones(2), b=np.ones(3), c=np.ones(4))
    tab = show(folder / "three.npz", "--start", 1, at="#2")
    assert tab.text_content("#preview h2") == "c"
    tab.dispatch_event("td button", "click")
    wait_for_address(tab, "#1")
    before = tab.locator("td button").first.bounding_box()["x"]
    assert tab.eval_on_selector(".scrolling", "(e) => (e.scrollLeft = 999, e.scrollLeft)") > 50
    assert tab.locator("td button").first.bounding_box()["x"] == before
    tab.fill("[type=search]", "<b>")
    assert tab.text_content("#unmatched") == 'No tensor in this page has "<b>" in its name.'


def among_layers(show, folder):
    interop.write_model(residual_model(), folder / "residual.onnx")
    tab = show(folder / "residual.onnx", at="#2")
    assert tab.text_content("#layer h2") == "relu"
    tab.click(".close")
    assert not tab.is_visible("#layer")
    tab.dispatch_event(".box", "click")
    assert tab.is_visible("#layer")


SCENES = among_records, among_planes_on_a_phone, among_tensors, among_layers
