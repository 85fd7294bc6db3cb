// The page of sequences: for each stream, the masks of all and the values of one.

const IS_DARK = matchMedia("(prefers-color-scheme: dark)").matches;
const STEP_COLOURS = {
  counts: [...POSITIVE, 255],
  "other weight": [30, 160, 130, 255],
  masked: [...NEGATIVE, 255],
  "mixed: zoom in": IS_DARK ? [255, 255, 255, 255] : [16, 16, 24, 255],
  padding: CLEAR,
};
const MASKED_VALUE = [128, 128, 128, 150];

const stateOf = (weight) => (weight === 1 ? "counts" : weight === 0 ? "masked" : "other weight");

/** How many of a patch's steps are in each state. Padding is left out. */
function statesIn({ start, mask }, { left, right }) {
  const states = {};
  for (let at = Math.max(left - start, 0); at < Math.min(right - start, mask.length); at++) {
    const state = stateOf(mask[at]);
    states[state] = (states[state] ?? 0) + 1;
  }
  return states;
}

function maskColour(sequence, patch) {
  const [state = "padding", another] = Object.keys(statesIn(sequence, patch));
  if (another) return STEP_COLOURS["mixed: zoom in"];
  if (state !== "other weight") return STEP_COLOURS[state];
  const weight = sequence.mask[Math.max(patch.left - sequence.start, 0)];
  if (!Number.isFinite(weight)) return NOT_FINITE;
  return [...STEP_COLOURS[state].slice(0, 3), 70 + 185 * Math.min(Math.abs(weight), 1)];
}

function maskText(sequence, patch) {
  const { left, right } = patch;
  const states = Object.entries(statesIn(sequence, patch));
  if (right - left > 1) {
    const counts = states.map(([state, count]) => `${state} ${whole(count)}`);
    return `steps ${left} to ${right - 1}: ${counts.join(", ") || "padding"}`;
  }
  const state = states[0]?.[0] ?? "padding";
  const weight = () => `weight ${exact(sequence.mask, left - sequence.start)}`;
  return `step ${left}: ${state === "other weight" ? weight() : state}`;
}

function faultText({ size }, { start, notFinite, firstNotFinite: [place] }) {
  const first = `value ${place % size} at step ${start + Math.floor(place / size)}`;
  return `NaN or infinite: ${whole(notFinite)}, first ${first}.`;
}

function valuesOf(stream, sequence, stretch, readout) {
  const [{ kept }, { start, mask, weights, values }] = [stream, sequence];
  const placeOf = (row, step) => (step - start in mask ? (step - start) * kept + row : null);
  const weightPlace = (at) => (weights.length === values.length ? at : Math.floor(at / kept));
  const isMasked = (at) => !Number(weights[weightPlace(at)]);
  const scale = valueScale(values.filter((_, at) => !isMasked(at)));
  if (sequence.notFinite) scale.fault = "NaN or infinite";
  // What is rare must stay in sight: a gap among counted steps, or a label among masked ones.
  const maskedWeight = 2 * sequence.counted > sequence.length ? Number.MAX_VALUE : -1;
  const cellOf = (patch) =>
    heaviest(patch, (row, step) => {
      const at = placeOf(row, step);
      if (at === null) return -2;
      const weight = weightOfValue(Number(values[at]));
      return isMasked(at) && weight < Infinity ? maskedWeight : weight;
    });
  const colourOf = (patch) => {
    const at = placeOf(...cellOf(patch));
    if (at === null) return CLEAR;
    const value = Number(values[at]);
    return isMasked(at) && Number.isFinite(value) ? MASKED_VALUE : scale.colour(value);
  };
  const textOf = (patch) => {
    const [row, step] = cellOf(patch);
    const at = placeOf(row, step);
    if (at === null) return `step ${step}: padding`;
    const weight = exact(weights, weightPlace(at));
    const mark = isMasked(at) ? ", masked" : weight === "1" ? "" : `, weight ${weight}`;
    const others = cellsIn(patch) > 1 ? ` (one of ${whole(cellsIn(patch))} here)` : "";
    return `value ${row} at step ${step}: ${exact(values, at)}${mark}${others}`;
  };
  const style = { height: `${Math.min(22 * kept, 224)}px` };
  const part = kept < stream.size ? `The first ${kept} of ${whole(stream.size)} values` : "Values";
  const label = `Values of ${stream.name}`;
  return [
    html(
      "div",
      { class: "row" },
      html("span", { class: "faint small" }, `${part}, from the top`),
      legend(scale),
      weights.some((weight) => !Number(weight)) && swatch("masked", MASKED_VALUE),
    ),
    grid({ rows: kept, ...stretch, colourOf, textOf, readout, label, style }),
    sequence.notFinite && html("p", { class: "note" }, faultText(stream, sequence)),
  ];
}

function placeText(stream, { start, length, counted: counting }) {
  if (!stream.timed) return counting ? "one row" : "one row, masked";
  return `${counted(length, "step")} from step ${whole(start)}; ${whole(length - counting)} masked`;
}

/** One stream's card, and the function that shows a sequence in it. */
function streamCard({ first, sequences, mostSteps, streams }, number, pick) {
  const stream = streams[number];
  const rows = sequences.map((sequence) => sequence.streams[number]);
  const steps = Math.max(Math.min(stream.time, mostSteps), 1);
  const rowHeight = Math.max(3, Math.min(18, Math.floor(340 / rows.length)));
  const [readout, detail] = [html("p", { class: "readout" }), html("div", { class: "stream" })];
  const marker = html("div", { class: "chosen", style: { height: `${rowHeight + 2}px` } });
  const masks = html("div", { class: "masks" });
  const cut = `Only the first ${whole(steps)} of ${whole(stream.time)} steps are in the page.`;
  let [chosen, stretch] = [0, { firstColumn: 0, columns: steps }];
  const zoom = zoomer(steps, (firstColumn, columns) => {
    stretch = { firstColumn, columns };
    drawMasks();
    show(chosen);
  });

  function drawMasks() {
    const picture = grid({
      rows: rows.length,
      ...stretch,
      colourOf: (patch) => maskColour(rows[patch.top], patch),
      textOf: (patch) => `sequence ${whole(first + patch.top)}, ${maskText(rows[patch.top], patch)}`,
      readout,
      label: `Masks of ${stream.name}`,
      style: { height: `${rowHeight * rows.length}px` },
      pick: ({ top, left, right }) => {
        zoom.centreOn((left + right) / 2);
        if (top === chosen) return;
        const text = readout.textContent;
        pick(top);
        readout.textContent = text;
      },
    });
    refill(masks, picture, marker);
  }

  function show(at) {
    chosen = at;
    readout.textContent = "";
    const top = Math.min(
      Math.max(at * rowHeight - 1, 0),
      Math.max((rows.length - 1) * rowHeight - 2, 0),
    );
    marker.style.top = `${top}px`;
    masks.scrollTop = Math.min(
      top,
      Math.max(masks.scrollTop, top + rowHeight + 2 - masks.clientHeight),
    );
    const { id } = sequences[at];
    const title = `Sequence ${whole(first + at)}${id === null ? "" : ` (${id})`}: ${placeText(stream, rows[at])}`;
    refill(detail, html("h3", {}, title), valuesOf(stream, rows[at], stretch, readout));
  }

  drawMasks();
  const element = html(
    "section",
    { class: "card stream", id: stream.name },
    html(
      "div",
      { class: "row" },
      html("h2", {}, stream.name),
      html("span", { class: "mono faint" }, stream.type),
    ),
    masks,
    steps > 1 && zoom.controls,
    stream.time > steps && html("p", { class: "note" }, cut),
    detail,
    readout,
  );
  return { element, show };
}

function draw(content, main) {
  const { first, sequences, streams, charts } = content;
  if (!sequences.length) return;
  const cards = streams.map((_, number) => streamCard(content, number, (row) => go(row)));
  const show = (at) => cards.forEach((each) => each.show(at));
  const { controls, go, begin } = stepper({
    noun: "Sequence",
    first,
    count: sequences.length,
    show,
  });
  refill(
    main,
    controls,
    html(
      "div",
      { class: "row" },
      html("span", { class: "faint" }, "Each row is a sequence, and each column a step."),
      Object.entries(STEP_COLOURS).map((entry) => swatch(...entry)),
    ),
    html(
      "div",
      { class: "streams" },
      cards.map(({ element }) => element),
    ),
    chartsOf(charts),
  );
  begin();
}
