"""Reading what a browser has drawn."""

import numpy as np

# Each element is named by the coordinates that are drawn level with it and above it.
NAMED_POINTS = """(elements) => {
  const centre = (node) => {
    const { x, y, width, height } = node.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  };
  const labels = [...document.querySelectorAll(".coordinate")];
  const nearest = (node, axis, kind) => {
    const away = (label) => Math.abs(centre(label)[axis] - centre(node)[axis]);
    const fitting = labels.filter((label) => kind.test(label.textContent));
    return fitting.sort((a, b) => away(a) - away(b))[0].textContent;
  };
  const place = (node) => nearest(node, 0, /[a-z]/i) + nearest(node, 1, /[0-9]/);
  return elements.map((node) => (node.dataset.piece ?? "") + place(node));
}"""
# From a copy, since Chromium warns when one canvas is read twice.
PIXELS = """(c) => {
  const copy = new OffscreenCanvas(c.width, c.height).getContext("2d");
  copy.drawImage(c, 0, 0);
  return [c.height, c.width, [...copy.getImageData(0, 0, c.width, c.height).data]];
}"""
MAGENTA = [226, 36, 160, 255]


def points(tab, selector):
    return set(tab.eval_on_selector_all(selector, NAMED_POINTS))


def pixels(tab, selector):
    """Those of a canvas, which must have room on the screen for them all."""
    height, width, values = tab.eval_on_selector(selector, PIXELS)
    box = tab.locator(selector).first.bounding_box()
    assert box["width"] >= width and box["height"] >= height
    return np.reshape(values, (height, width, 4))


def is_colour(drawn, colour):
    """Browsers round translucent colours differently."""
    return (np.abs(drawn - colour) <= 1).all(axis=-1)


def point_at(tab, selector, row, column):
    """Moves the pointer to the middle of that pixel of a canvas."""
    x, y = tab.eval_on_selector(
        selector,
        """(c, [row, column]) => {
          c.scrollIntoView({ block: "center" });
          const { x, y, width, height } = c.getBoundingClientRect();
          return [x + ((column + 0.5) * width) / c.width, y + ((row + 0.5) * height) / c.height];
        }""",
        [int(row), int(column)],
    )
    tab.mouse.move(x, y)
