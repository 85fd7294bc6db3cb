// The page of tensors: a table, and a picture of the chosen one.

const HEADINGS = ["least", "most", "mean", "zeros", "not finite"];

function preview({ name, type, shape, notFinite, faults, cells, places, block, columns: across }) {
  const heading = [html("h2", {}, name), html("p", { class: "mono faint" }, type)];
  if (!cells) return [heading, "It has no values."];
  const [rows, scale] = [cells.length / across, valueScale(cells)];
  const readout = html("p", { class: "readout" }, "Point at the picture for a value.");
  const valueAt = (row, column) => Number(cells[row * across + column]);
  const textAt = (row, column, count) => {
    const at = row * across + column;
    const others = count > 1 || block ? " (the most extreme nearby)" : "";
    return `${indexIn(shape, Number(places?.[at] ?? at))}: ${exact(cells, at)}${others}`;
  };
  const picture = grid({
    rows,
    columns: across,
    ...byExtreme({ valueAt, scale }, textAt),
    readout,
    label: `Values of ${name}`,
    style: { aspectRatio: Math.min(Math.max(across / rows, 0.8), 10) },
  });
  const part = block
    ? `The most extreme value of each block of ${block.map(whole).join(" × ")}`
    : "Every value";
  const axes = rows > 1 ? "; the first axis runs down, and the others across." : ".";
  const listed = faults.map((place) => indexIn(shape, place)).join(", ");
  const more = notFinite > faults.length ? ` and ${whole(notFinite - faults.length)} more` : "";
  return [
    heading,
    picture,
    legend(scale),
    html("p", { class: "faint small" }, part + axes),
    readout,
    notFinite && html("p", { class: "note" }, `NaN or infinite at ${listed}${more}.`),
  ];
}

function tensorRow(tensor, button) {
  const number = (text, kind = "") => html("td", { class: `number ${kind}` }, text);
  return html(
    "tr",
    {},
    html("td", {}, button),
    html("td", { class: "mono" }, tensor.type),
    [tensor.least, tensor.most, tensor.mean, whole(tensor.zeros)].map((text) => number(text)),
    number(whole(tensor.notFinite), tensor.notFinite ? "fault" : "faint"),
    html("td", {}, tensor.bins && columns(tensor.bins, [], "spark")),
  );
}

function draw({ first, tensors }, main) {
  if (!tensors.length) return;
  const aside = html("aside", { class: "card", id: "preview" });
  const breakable = (name) => name.split(/(?<=[./])/).map((piece) => [piece, html("wbr")]);
  const buttons = tensors.map(({ name }, at) =>
    html("button", { onclick: () => choose(at) }, breakable(name)),
  );
  const rows = tensors.map((tensor, at) => tensorRow(tensor, buttons[at]));

  const unmatched = html("p", { class: "faint", id: "unmatched", role: "status" });

  function choose(at) {
    press(buttons, at);
    setAddress(first + at);
    refill(aside, preview(tensors[at]));
  }

  function filter({ target }) {
    const wanted = target.value.toLowerCase();
    rows.forEach((row, at) => (row.hidden = !tensors[at].name.toLowerCase().includes(wanted)));
    const isEmpty = rows.every((row) => row.hidden);
    unmatched.textContent = isEmpty ? `No tensor in this page has "${target.value}" in its name.` : "";
  }

  const search = html("input", {
    type: "search",
    placeholder: "Filter by name",
    "aria-label": "Filter by name",
    oninput: filter,
  });
  const heading = (kind) => (text) => html("th", { class: kind, scope: "col" }, text);
  const head = html(
    "tr",
    {},
    ["name", "type"].map(heading()),
    HEADINGS.map(heading("number")),
    heading()("least to most"),
  );
  const table = html("table", {}, html("thead", {}, head), html("tbody", {}, rows));
  const list = html(
    "section",
    { class: "card" },
    html("div", { class: "row" }, html("h2", {}, "Tensors"), search),
    html("div", { class: "scrolling" }, table),
    unmatched,
  );
  refill(main, html("div", { class: "tensors" }, list, aside));
  followAddress({ noun: "tensor", first, count: tensors.length }, choose);
}
