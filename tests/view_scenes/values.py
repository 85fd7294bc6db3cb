"""Values are those stored, and shrinking a picture hides none that matter."""

import numpy as np
from support import saved
from view_support import CASTLED, lc0_records

import interop
from interop.view.chess import MOVES
from view_scenes.looking import MAGENTA, is_colour, pixels, point_at, points

GREY = [128, 128, 128, 150]


def stored_values(show, folder):
    wide = np.ones((300, 5, 100), "f4")
    wide[217, 3, 41], wide[5, 0, 7] = np.nan, -9
    tensors = {
        "a": np.int64([20240131, 2**63 - 1]),
        "b": np.float64([1e300, 0.1 + 0.2]),
        "c": np.float32([0.1, 16777215]),
        "d": wide,
    }
    np.savez(folder / "exact.npz", **tensors)
    tab, read = show(folder / "exact.npz"), []
    for name in "abc":
        tab.dispatch_event(f"td button:text-is('{name}')", "click")
        for column in (0, 1):
            point_at(tab, ".grid canvas", 0, column)
            read.append(tab.text_content(".readout").partition(": ")[2])
    assert read[:2] == ["20240131", "9223372036854775807"]
    assert read[2:] == ["1e+300", "0.30000000000000004", "0.1", "16777215"]

    tab.dispatch_event("td button:text-is('d')", "click")
    (fault,) = np.argwhere((pixels(tab, ".grid canvas") == MAGENTA).all(axis=2))
    point_at(tab, ".grid canvas", *fault)
    assert tab.text_content(".readout").startswith("[217, 3, 41]: NaN")
    assert tab.text_content("#preview .note") == "NaN or infinite at [217, 3, 41]."
    legends = tab.locator(".legend").all_text_contents()
    assert legends == ["-91", "NaN or infinite"]


def long_sequences(show, folder):
    lengths, gaps = (1200, 1711, 2000), [101, 602, 1003]
    features = [np.ones((length, 1), "f4") for length in lengths]
    masks, last = ([np.full(length, fill, "f4") for length in lengths] for fill in (1, 0))
    for values, mask, label_mask in zip(features, masks, last, strict=True):
        mask[gaps], values[gaps], label_mask[-1] = 0, 999, 1
    masks[2][604], features[2][1500] = 0.25, np.nan
    data = interop.Sequences.from_ragged(features, features, masks, labels_masks=last)
    interop.write_sequences(data, folder / "long.arrow")
    tab = show(folder / "long.arrow", at="#2")
    for stream, marks in (("features_0", 3), ("labels_0", 1)):
        drawn = pixels(tab, f"#{stream} .masks canvas")
        assert is_colour(drawn, [16, 16, 24, 255]).sum(axis=1).tolist() == [marks] * 3
    strip, readout = "#features_0 .stream .grid canvas", "#features_0 .readout"
    for colour, count in ((MAGENTA, 1), (GREY, 3)):
        assert is_colour(pixels(tab, strip), colour).sum() == count
    assert tab.locator("#features_0 .legend").first.text_content() == "01"
    assert "1, first value 0 at step 1500" in tab.text_content("#features_0 .note")

    for name, step in (("From", "600"), ("To", "605")):
        tab.fill(f"#features_0 [aria-label='{name} step']", step)
        tab.keyboard.press("Enter")
    drawn = pixels(tab, "#features_0 .masks canvas")[2]
    assert drawn[0, 3] > drawn[4, 3] > 0
    assert is_colour(pixels(tab, strip)[0, 2], GREY)
    for column, text in ((2, "602: 999, masked"), (4, "604: 1, weight 0.25")):
        point_at(tab, strip, 0, column)
        assert tab.text_content(readout) == f"value 0 at step {text}"
    tab.keyboard.press("ArrowLeft")
    assert tab.text_content("#features_0 h3").startswith("Sequence 1")
    assert "604: 1, weight" not in tab.text_content(readout)
    tab.dispatch_event("#features_0 button:text-is('Zoom out')", "click")
    assert pixels(tab, strip).shape[1] == 24


def turned_chess(show, folder):
    """Black's b7b5, in a record that is mirrored and transposed."""
    plain = lc0_records(5)
    planes = np.rot90(plain[0]["planes"][:, ::-1], 2, (1, 2)).swapaxes(1, 2)
    policy = np.full((1, len(MOVES)), -1, "f4")
    policy[0, MOVES.index((54, 38, ""))] = 1
    flags = np.uint8([128 + 4 + 2])
    turned = interop.Records.from_arrays(
        planes[None], policy, [-1], encoding=plain.encoding, flags=flags
    )
    tab = show(saved(turned, folder / "turned.arrow"))
    assert tab.get_attribute(".board", "aria-label").endswith(" / ".join(CASTLED))
    assert (tab.text_content("#moves strong"), points(tab, ".tile")) == ("b7b5", {"b5"})
    assert tab.text_content("#facts dd") == "Black"
    assert "White won1100.0%" in tab.text_content(".charts")


SCENES = stored_values, long_sequences, turned_chess
