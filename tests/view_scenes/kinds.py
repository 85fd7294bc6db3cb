"""A game of one's own, a net's opinion of it, examples, and layers other than the usual."""

import numpy as np
from support import saved
from view_support import HOSTILE, SPELLED

import interop
from interop.models import layers
from interop.models.builder import Builder
from view_scenes.looking import pixels, point_at, points


def counting_net():
    """Each of the mover's discs adds 2 to its column's logit, and each other 0.25 to the value."""
    policy, value = np.zeros((7, 2, 6, 7), "f4"), np.zeros((1, 2, 6, 7), "f4")
    policy[range(7), 0, :, range(7)], value[0, 1] = 2, 0.25
    builder, outputs = Builder(), {}
    flat = builder.op("flat", "Flatten", builder.input("planes", ("N", 2, 6, 7)))
    for name, weight in (("value", value), ("policy", policy)):
        weights = {"weight": weight.reshape(-1, 84), "bias": np.zeros(len(weight), "f4")}
        outputs[name] = builder.add(
            f"{name}_head", layers.Linear(84, len(weight)), flat, weights=weights
        )
    return builder.finish(outputs)


def connect_four(show, folder):
    planes, owner = np.zeros((1, 2, 6, 7), "f4"), np.zeros((1, 6, 7), "f4")
    planes[0, 1, 5, [3, 4]] = planes[0, 0, 4, 3] = owner[0, 0, 6] = 1
    roles = {"played": "move", "owner": "board"}
    encoding = interop.Encoding("connect4", first_row="top", symmetries="mirror", columns=roles)
    policy = np.float32([[0, 0, 0.75, 0, 0, 0.25, 0]])
    data = interop.Records.from_arrays(
        planes, policy, [1], encoding=encoding, played=[5], owner=owner
    )
    interop.write_model(counting_net(), folder / "counting.onnx")
    tab = show(saved(data, folder / "four.arrow"), "--model", folder / "counting.onnx")
    assert (points(tab, ".stone.black"), points(tab, ".stone.white")) == ({"D1", "E1"}, {"D2"})
    assert len(points(tab, ".cell")) == 42
    assert points(tab, ".tile") == {column + row for column in "CF" for row in "123456"}
    assert tab.locator("#moves strong").all_text_contents() == ["C", "F"]
    assert tab.text_content("#extras dd") == "5 (F)"
    box = tab.locator("#planes canvas").first.bounding_box()
    assert round(7 * box["height"] / box["width"], 1) == 6
    tab.select_option("select", label="owner")
    assert points(tab, ".tile") == {"G6"}

    assert tab.text_content("#net-moves").startswith(f"D{np.e**2 / (np.e**2 + 6):.1%}")
    assert tab.locator("#net-facts dd").all_text_contents() == ["+0.5", "+1", "not the record's"]
    tab.select_option("select", label="net's policy")
    assert (len(points(tab, ".tile")), tab.text_content(".share")) == (42, "55")


def examples(show, folder):
    images = np.arange(3 * 3 * 4 * 5, dtype="u1").reshape(3, 3, 4, 5)
    images[0, 0, 0, 0] = 255
    inputs = {"x": images, "last": images.transpose(0, 2, 3, 1)}
    data = interop.Examples.from_arrays(inputs, {"y": ["cat", HOSTILE, None]})
    interop.write_examples(data, folder / "images.arrow")
    tab = show(folder / "images.arrow", at="#1")
    assert tab.locator("#sheet strong").all_text_contents() == ["cat", SPELLED, "masked"]
    for picture in ("[aria-label=x]", "[aria-label=last]", "[aria-pressed=true] canvas"):
        assert pixels(tab, picture)[..., :3].tolist() == inputs["last"][1].tolist()
    point_at(tab, ".grid canvas", 1, 2)
    assert tab.text_content(".readout") == "x[0, 1, 2]: 67, x[1, 1, 2]: 87, x[2, 1, 2]: 107"
    assert "cat150.0%" in tab.text_content(".charts")
    tab.dispatch_event("#sheet button", "click")
    assert tab.text_content("#example") == "Example 0"


def sequence_layers(show, folder):
    builder = Builder()
    x = builder.add("words", layers.Embedding(9, 4), builder.input("ids", ("N", "T"), "int64"))
    x = builder.add("attend", layers.MultiheadAttention(4, 2), x, x, x)
    interop.write_model(
        builder.finish({"y": builder.add_all("gru", layers.GRU(4, 3), x)[0]}), folder / "words.onnx"
    )
    tab = show(folder / "words.onnx", at="#2")
    kinds = tab.locator(".box strong").all_text_contents()
    assert kinds == ["Input", "Embedding", "MultiheadAttention", "GRU", "Output"]
    assert "num_heads2" in tab.text_content("#layer")


SCENES = connect_four, examples, sequence_layers
