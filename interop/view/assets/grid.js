// A matrix as a picture. Where cells would be too small to see, a patch stands for several.
//
// A `patch` is { top, bottom, left, right }, in cells, without its bottom and its right.

const LEAST_PIXELS = 2;

const cellsIn = ({ top, bottom, left, right }) => (bottom - top) * (right - left);
const weightOfValue = (value) => (Number.isFinite(value) ? Math.abs(value) : Infinity);

/** The row and column of the patch's heaviest cell. */
function heaviest({ top, bottom, left, right }, weightAt) {
  let [cell, most] = [[top, left], -Infinity];
  for (let row = top; row < bottom; row++) {
    for (let column = left; column < right; column++) {
      const weight = weightAt(row, column);
      if (weight > most) [cell, most] = [[row, column], weight];
    }
  }
  return cell;
}

const standingFor = (count) => (count > 1 ? ` (the most extreme of ${whole(count)})` : "");

/** For `grid`: a patch shows its NaN or infinity, or else its value of the largest magnitude. */
function byExtreme({ valueAt, scale }, textAt) {
  const cellOf = (patch) => heaviest(patch, (row, column) => weightOfValue(valueAt(row, column)));
  return {
    colourOf: (patch) => scale.colour(valueAt(...cellOf(patch))),
    textOf: (patch) => textAt(...cellOf(patch), cellsIn(patch)),
  };
}

/** Paints at most `down` by `across` patches, and gives the patch at a row and column of them. */
function paintPatches(canvas, { rows, columns, firstColumn = 0, colourOf }, down, across) {
  const fitting = (count, room) => Math.min(count, Math.max(Math.floor(room), 1));
  const [height, width] = [fitting(rows, down), fitting(columns, across)];
  const patchAt = (y, x) => ({
    top: Math.floor((y * rows) / height),
    bottom: Math.floor(((y + 1) * rows) / height),
    left: firstColumn + Math.floor((x * columns) / width),
    right: firstColumn + Math.floor(((x + 1) * columns) / width),
  });
  paint(canvas, height, width, (y, x) => colourOf(patchAt(y, x)));
  return patchAt;
}

/** Pointing at a patch puts its text into `readout`, and a click also tells `pick`. */
function grid(picture) {
  const { label, style, readout, textOf, pick } = picture;
  let patchAt;
  const repaint = () => {
    const room = [frame.clientHeight, frame.clientWidth].map((side) => side / LEAST_PIXELS);
    patchAt = paintPatches(canvas, picture, ...room);
  };
  const point = ({ offsetX, offsetY }) => {
    const along = (part, count) => Math.max(0, Math.min(count - 1, Math.floor(part * count)));
    const patch = patchAt(
      along(offsetY / canvas.clientHeight, canvas.height),
      along(offsetX / canvas.clientWidth, canvas.width),
    );
    readout.textContent = textOf(patch);
    return patch;
  };
  const canvas = html("canvas", {
    role: "img",
    "aria-label": label,
    onpointermove: point,
    onclick: (event) => {
      const patch = point(event);
      pick?.(patch);
    },
  });
  const frame = html("div", { class: "grid", style }, canvas);
  const observer = new ResizeObserver(() =>
    frame.isConnected ? repaint() : observer.disconnect(),
  );
  observer.observe(frame);
  queueMicrotask(repaint); // By then it is in the page, and has a size.
  return frame;
}
