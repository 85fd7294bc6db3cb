// Values as colours. A colour is [red, green, blue, alpha], each from 0 to 255.

const CLEAR = [0, 0, 0, 0];
const POSITIVE = [58, 110, 232];
const NEGATIVE = [228, 112, 32];
const NOT_FINITE = [226, 36, 160, 255];
const HEAT = [
  [110, 205, 215],
  [48, 140, 226],
  [52, 70, 196],
  [50, 20, 120],
];

const css = ([red, green, blue, alpha]) => `rgb(${red} ${green} ${blue} / ${alpha / 255})`;

/** The least and the greatest finite value, with 0 between them. */
function rangeOf(values) {
  let [least, most, hasFault] = [0, 0, false];
  for (const each of values) {
    const value = Number(each);
    if (Number.isFinite(value)) [least, most] = [Math.min(least, value), Math.max(most, value)];
    else hasFault = true;
  }
  return { least, most, fault: hasFault && "NaN or infinite" };
}

/** Blue above zero and orange below it. */
function valueScale(values) {
  const { least, most, fault } = rangeOf(values);
  const colour = (value) => {
    if (!Number.isFinite(value)) return NOT_FINITE;
    const strength = Math.abs(value) / Math.max(most, -least);
    return value ? [...(value > 0 ? POSITIVE : NEGATIVE), 24 + 231 * strength] : CLEAR;
  };
  return { least, most, fault, colour, label: (value) => brief(value, 3) };
}

/** From pale for a small share to deep for the largest. */
function heatScale(shares) {
  const range = rangeOf(shares);
  const [most, fault] = [range.most, (range.fault || range.least) && "NaN, infinite or negative"];
  const colour = (share) => {
    if (!Number.isFinite(share) || share < 0) return NOT_FINITE;
    if (!share) return CLEAR;
    const strength = share / most;
    const along = strength * (HEAT.length - 1);
    const stop = Math.min(Math.floor(along), HEAT.length - 2);
    const mixed = HEAT[stop].map((low, at) => low + (HEAT[stop + 1][at] - low) * (along - stop));
    return [...mixed.map(Math.round), 255 * Math.min(1, 0.3 + 1.5 * Math.sqrt(strength))];
  };
  return { least: 0, most, fault, colour, label: (share) => (share ? percent(share) : "0") };
}

/** One pixel for each cell. */
function paint(canvas, rows, columns, colourAt) {
  Object.assign(canvas, { width: columns, height: rows });
  if (!rows || !columns) return canvas;
  const image = new ImageData(columns, rows);
  for (let at = 0; at < rows * columns; at++) {
    image.data.set(colourAt(Math.floor(at / columns), at % columns), 4 * at);
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function swatch(name, colour) {
  const key = html("i", { class: "key", style: { background: css(colour) } });
  return html("span", { class: "legend" }, key, name);
}

function legend({ least, most, fault, colour, label }) {
  const colourAt = (_, at) => colour(least * (1 - at / 63) + most * (at / 63));
  const ramp =
    least === most
      ? "no finite value other than 0"
      : [label(least), paint(html("canvas"), 1, 64, colourAt), label(most)];
  return [html("span", { class: "legend" }, ramp), fault && swatch(fault, NOT_FINITE)];
}
