// The page of a model. `graph.py` has placed the boxes and lines.

/** Each step of a line leaves and arrives upright. */
function curve([start, ...rest]) {
  const steps = rest.map(([x, y], at) => {
    const [fromX, fromY] = at ? rest[at - 1] : start;
    const end = at === rest.length - 1 ? y - 6 : y;
    return `C${fromX} ${(fromY + end) / 2 + 4} ${x} ${(fromY + end) / 2 - 4} ${x} ${end}`;
  });
  return `M${start.join(" ")}${steps.join("")}`;
}

function toneOf({ weights, inputs }) {
  if (!weights) return "end";
  return weights.length ? "accent" : inputs.length > 1 ? "second" : "plain";
}

function boxButton(box, [left, top], [width, height], onclick) {
  const style = { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` };
  return html(
    "button",
    { class: `box ${toneOf(box)}`, style, title: box.name, onclick, onfocus: onclick },
    html("strong", {}, box.kind, box.window && ` ${box.window.join("×")}`),
    html("span", { class: "mono" }, box.shape),
    html("span", { class: "faint small" }, box.name),
    html("span", { class: "faint small" }, box.parameters && counted(box.parameters, "parameter")),
  );
}

function weightOf({ name, type, least, most, mean, notFinite, bins }) {
  const range = bins ? `${least} to ${most}, mean ${mean}` : "";
  return html(
    "div",
    { class: "weight" },
    html("div", {}, html("strong", {}, name), " ", html("span", { class: "mono faint" }, type)),
    bins && columns(bins, [], "spark"),
    html("span", { class: "faint small" }, range),
    notFinite && html("span", { class: "note" }, `Not finite: ${whole(notFinite)}`),
  );
}

function details(box, boxes) {
  const inputs = box.inputs.map((at) => ["from", `${boxes[at].name} ${boxes[at].shape}`]);
  const facts = [["kind", box.kind], ...inputs, ["shape", box.shape], ...(box.options ?? [])];
  return [
    html("h2", {}, box.name),
    html("dl", { class: "facts" }, factRows(facts)),
    box.weights?.map(weightOf),
  ];
}

function draw({ boxes, drawing, charts }, main) {
  const panel = html("section", { class: "card", id: "layer", "aria-live": "polite" });
  const aside = html("aside", { class: "stack" }, panel, chartsOf(charts));
  const onclick = () => aside.classList.add("closed");
  const close = html("button", { class: "close", onclick }, "Close");
  const buttons = boxes.map((box, at) =>
    boxButton(box, drawing.boxes[at], drawing.box, () => choose(at)),
  );
  const lines = drawing.lines.map(({ points }) =>
    svg("path", { class: "line", d: curve(points), "marker-end": "url(#head)" }),
  );

  function choose(at) {
    press(buttons, at);
    drawing.lines.forEach(({ source, target }, line) =>
      lines[line].classList.toggle("near", source === at || target === at),
    );
    refill(panel, close, details(boxes[at], boxes));
    aside.classList.remove("closed");
    setAddress(at);
  }

  const head = svg(
    "marker",
    {
      id: "head",
      markerUnits: "userSpaceOnUse",
      markerWidth: 8,
      markerHeight: 7,
      refX: 4,
      refY: 1,
    },
    svg("path", { d: "M0 0h8L4 7z" }),
  );
  const { width, height } = drawing;
  const graph = html(
    "div",
    { id: "graph", style: { width: `${width}px`, height: `${height}px` } },
    svg("svg", { width, height, "aria-hidden": true }, head, lines),
    buttons,
  );
  refill(
    main,
    html(
      "div",
      { class: "model" },
      html("section", { class: "card canvas", "aria-label": "Graph" }, graph),
      aside,
    ),
  );
  const weighty = boxes.findIndex(({ parameters }) => parameters);
  followAddress({ noun: "layer", count: boxes.length, usual: Math.max(weighty, 0) }, choose);
}
