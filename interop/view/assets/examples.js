// The page of examples: a sheet of them with their labels, and the chosen one large.

const SHEET = 48;
const THUMBNAIL = 72;

/** The range of a column over the whole page, so that its examples can be compared. */
function sharedRange(examples, number) {
  return rangeOf(
    examples.flatMap(({ values }) => {
      const { least, most, fault } = rangeOf(values[number]);
      return [least, most, fault ? NaN : 0];
    }),
  );
}

/** One example's values of one column, for `grid`. The range runs from black to white. */
function imageOf({ name, shape, rows, columns, channels, strides }, values, range) {
  const { least, most } = range;
  const level = (value) => 255 * ((value / 2 - least / 2) / (most / 2 - least / 2 || 1));
  const placesAt = (row, column) =>
    times(channels, (channel) => row * strides[0] + column * strides[1] + channel * strides[2]);
  const valuesAt = (row, column) => placesAt(row, column).map((at) => Number(values[at]));
  const cellOf = (patch) =>
    heaviest(patch, (...cell) => Math.max(...valuesAt(...cell).map(weightOfValue)));
  const colour = (...pixel) => {
    if (!pixel.every(Number.isFinite)) return NOT_FINITE;
    const [red, green = red, blue = red] = pixel.map(level);
    return [red, green, blue, 255];
  };
  const textOf = (patch) => {
    const texts = placesAt(...cellOf(patch)).map(
      (at) => `${name}${indexIn(shape, at)}: ${exact(values, at)}`,
    );
    return texts.join(", ") + standingFor(cellsIn(patch));
  };
  const colourOf = (patch) => colour(...valuesAt(...cellOf(patch)));
  return { rows, columns, colourOf, textOf, scale: { ...range, colour, label: (x) => brief(x, 3) } };
}

function draw({ first, pictures, names, examples, charts }, main) {
  if (!examples.length) return;
  const ranges = pictures.map((_, number) => sharedRange(examples, number));
  const imageAt = (at, number) =>
    imageOf(pictures[number], examples[at].values[number], ranges[number]);
  const [sheet, chosen] = [html("div", { id: "sheet" }), html("div", { class: "card stack" })];
  let sheetStart;

  function thumbnail(at) {
    const canvas = pictures.length && html("canvas");
    if (canvas) paintPatches(canvas, imageAt(at, 0), THUMBNAIL, THUMBNAIL);
    return html(
      "button",
      { title: examples[at].label, onclick: () => go(at) },
      canvas,
      html("strong", {}, examples[at].label),
      html("span", { class: "faint small" }, `#${first + at}`),
    );
  }

  function large(at, number) {
    const [{ name, type }, image] = [pictures[number], imageAt(at, number)];
    const readout = html("p", { class: "readout" }, "Point at the picture for a value.");
    const style = { aspectRatio: Math.min(Math.max(image.columns / image.rows, 0.5), 10) };
    return [
      html("div", { class: "row" }, html("span", { class: "mono" }, `${name} ${type}`), legend(image.scale)),
      grid({ ...image, label: name, style, readout }),
      readout,
    ];
  }

  function show(at) {
    const start = at - (at % SHEET);
    if (start !== sheetStart) {
      const count = Math.min(SHEET, examples.length - start);
      refill(sheet, times(count, (each) => thumbnail(start + each)));
    }
    sheetStart = start;
    press([...sheet.children], at - start);
    const cells = names.map((name, column) => [name, examples[at].cells[column]]);
    refill(
      chosen,
      html("h2", { id: "example" }, `Example ${whole(first + at)}`),
      pictures.map((_, number) => large(at, number)),
      html("dl", { class: "facts" }, factRows(cells)),
    );
  }

  const { controls, go, begin } = stepper({ noun: "Example", first, count: examples.length, show });
  refill(
    main,
    controls,
    html("div", { class: "examples" }, chosen, html("section", { class: "card" }, sheet)),
    chartsOf(charts),
  );
  begin();
}
