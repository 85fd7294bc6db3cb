// The page of records.

const MOST_THUMBNAILS = 256;
const THUMBNAIL = 62;
const HINTS = {
  go: "Numbers are the top moves, in percent. The ring marks the last move.",
  grid: "Numbers are the top moves, in percent.",
  chess:
    "Blue is the share of the moves to a square, and arrows are the best five. Yellow is the last move.",
};

/** What can be laid over the board. The address numbers them in this order. */
function choicesOf({ game, shape: [, height, width], planeNames, overlays, positions: [any] }) {
  const plane = (name, at) => ({
    name,
    label: `${at}: ${name}`,
    of: ({ planes }) => ({ heat: planes.subarray(at * height * width, (at + 1) * height * width) }),
  });
  const policy = (name, of) => {
    return { name, label: game ? name : `${name}, row by row`, isPolicy: true, of };
  };
  return [
    ...planeNames.map(plane),
    any.heat && policy("policy", (position) => position),
    any.net?.heat && policy("net's policy", ({ net }) => net),
    ...overlays.map((column, at) => ({
      ...column,
      label: column.name,
      of: (position) => ({ heat: position.overlays[at] }),
    })),
  ].filter(Boolean);
}

/** One of the choices for a position, turned and cut as its board is. */
function layerOf({ shape: [, height, width] }, position, { name, isPolicy, of }) {
  const { board } = position;
  const { heat: values, moves = [], pass } = of(position);
  const [top, left] = board?.corner ?? [0, 0];
  const placeOf = (row, column) => (top + row * (board?.downwards ?? 1)) * width + left + column;
  return {
    isPolicy,
    name,
    moves,
    pass,
    rows: board?.rows.length ?? height,
    columns: board?.column_names.length ?? width,
    scale: (isPolicy && board ? heatScale : valueScale)(values),
    valueAt: (row, column) => Number(values[placeOf(row, column)]),
    textAt: (row, column) => exact(values, placeOf(row, column)),
  };
}

function diagramOf(game, position, layer, readout) {
  const { board } = position;
  const textAt = (row, column, count) => {
    const place = board ? board.column_names[column] + board.row_names[row] : `[${row}, ${column}]`;
    return `${layer.name} at ${place}: ${layer.textAt(row, column)}${standingFor(count)}`;
  };
  const point = (row, column) => (readout.textContent = textAt(row, column));
  if (board) return boardOf(game, position, layer, point);
  const style = { aspectRatio: Math.min(Math.max(layer.columns / layer.rows, 0.5), 8) };
  return grid({ ...layer, ...byExtreme(layer, textAt), label: layer.name, style, readout });
}

function paintThumbnail(canvas, layer) {
  paintPatches(canvas, { ...layer, ...byExtreme(layer) }, THUMBNAIL, THUMBNAIL);
  const side = (cells) => Math.max((THUMBNAIL * cells) / Math.max(layer.rows, layer.columns), 6);
  canvas.style.width = `${side(layer.columns)}px`;
  canvas.style.height = `${side(layer.rows)}px`;
}

/** For records without a board: every value of the policy, in rows. */
function policyStrip(policy, readout) {
  const columns = Math.min(policy.length, Math.max(64, Math.ceil(3 * Math.sqrt(policy.length))));
  const [rows, scale] = [Math.ceil(policy.length / columns), valueScale(policy)];
  const valueAt = (row, column) => policy[row * columns + column] ?? 0;
  const textAt = (row, column, count) => {
    const at = row * columns + column;
    return at < policy.length ? `policy[${at}]: ${exact(policy, at)}${standingFor(count)}` : "";
  };
  const patches = byExtreme({ valueAt, scale }, textAt);
  const style = { height: `${Math.min(Math.max(8 * rows, 24), 160)}px` };
  return [
    html("div", { class: "row" }, html("h2", {}, "The whole policy"), legend(scale)),
    grid({ rows, columns, ...patches, label: "The whole policy", style, readout }),
  ];
}

function moveRows({ moves, board }) {
  if (!moves.length) return html("span", { class: "faint" }, "No move has a share.");
  return moves.map(({ name, share, index }) => [
    html("strong", {}, name),
    bar(share / moves[0].share),
    html("span", { class: "number" }, board ? percent(share) : brief(share, 4)),
    html(
      "span",
      { class: "number faint small", title: "Its index in the policy" },
      board && `#${index}`,
    ),
  ]);
}

function draw(content, main) {
  const { game, first, positions, planeNames, extraNames, charts } = content;
  if (!positions.length) return;
  const choices = choicesOf(content);
  const hasNet = Boolean(positions[0].net);
  const usualPlane = game ? planeNames.length : 0;
  let [number, position, plane] = [first, positions[0], usualPlane];

  const [board, key, strip] = [
    html("div"),
    html("div", { class: "row" }),
    html("div", { class: "stack" }),
  ];
  const readout = html("p", { class: "readout" });
  const heading = html("span", { id: "record" });
  const facts = html("dl", { class: "facts", id: "facts", "aria-live": "polite" });
  const moves = html("div", { class: "bars", id: "moves" });
  const extras = html("dl", { class: "facts", id: "extras" });
  const netMoves = html("div", { class: "bars", id: "net-moves" });
  const netFacts = html("dl", { class: "facts", id: "net-facts" });
  const options = choices.map(({ label }, at) => html("option", { value: at }, label));
  const chooser = html(
    "select",
    { onchange: () => choose(Number(chooser.value)) },
    [...options.slice(planeNames.length), ...options.slice(0, planeNames.length)],
  );
  const thumbnails = planeNames.slice(0, MOST_THUMBNAILS).map((name, at) => {
    const onclick = () => choose(at === plane && game ? usualPlane : at);
    return html(
      "button",
      { title: `${at}: ${name}`, "aria-label": name, onclick },
      html("canvas"),
      html("span", {}, name.replaceAll("_", " ")),
    );
  });

  function choose(chosen) {
    plane = chooser.value = chosen;
    press(thumbnails, plane);
    setAddress(number, plane === usualPlane ? undefined : plane);
    const layer = layerOf(content, position, choices[plane]);
    const { pass, moves: marked } = layer;
    readout.textContent = HINTS[marked.length && position.board && game] ?? "Point at the picture for a value.";
    refill(board, diagramOf(game, position, layer, readout));
    refill(
      key,
      pass && html("span", { class: "chip", id: "pass" }, `pass ${percent(pass[0])}`),
      legend(layer.scale),
    );
  }

  function show(at) {
    [number, position] = [first + at, positions[at]];
    refill(heading, `Record ${whole(first + at)}`);
    refill(facts, factRows(Object.entries(position.facts)));
    refill(moves, moveRows(position));
    if (hasNet) {
      const { value, moves: best } = position.net;
      const played = position.moves[0]?.index;
      const agrees = played === best[0]?.index ? "the record's" : "not the record's";
      refill(netFacts, factRows([["value", value], ["outcome", position.facts.outcome], ["best move", agrees]]));
      refill(netMoves, moveRows({ ...position, moves: best }));
    }
    refill(extras, factRows(extraNames.map((name, column) => [name, position.extras[column]])));
    refill(strip, position.policy && policyStrip(position.policy, readout));
    thumbnails.forEach(({ firstChild }, each) =>
      paintThumbnail(firstChild, layerOf(content, position, choices[each])),
    );
    choose(plane);
  }

  const games = positions.flatMap(({ begins }, at) => (begins ? [at] : []));
  const { controls, begin } = stepper({
    noun: "Record",
    first,
    count: positions.length,
    games,
    planes: choices.length,
    show,
  });
  const listed =
    thumbnails.length < planeNames.length ? `The first ${MOST_THUMBNAILS}; the list has all.` : "";
  refill(
    main,
    controls,
    html(
      "div",
      { class: "position" },
      html(
        "section",
        { class: "card", id: "diagram" },
        html("div", { class: "row" }, html("label", {}, "Show", chooser), key),
        board,
        strip,
        readout,
      ),
      html(
        "div",
        { class: "stack side" },
        html("div", { class: "pair" }, card(heading, facts), card("Top moves", moves)),
        hasNet && html("div", { class: "pair" }, card("Net", netFacts), card("Net's top moves", netMoves)),
        extraNames.length && card("Extra columns", extras),
        html(
          "section",
          { class: "card planes" },
          html(
            "div",
            { class: "row" },
            html("h2", {}, "Planes"),
            html("span", { class: "faint small" }, listed || "Choose one to see it large."),
          ),
          html("div", { id: "planes" }, thumbnails),
        ),
      ),
    ),
    chartsOf(charts),
  );
  begin((named) => choose(named ?? usualPlane));
}
