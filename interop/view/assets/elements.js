// The scripts of a page are joined into one module; `page.py` gives their order.
// Text only ever becomes a text node, so nothing in the data can be taken for markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function refill(node, ...children) {
  node.replaceChildren();
  filled(node, {}, children);
}

function card(title, ...children) {
  return html("section", { class: "card" }, html("h2", {}, title), children);
}

function factRows(pairs) {
  return pairs.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]);
}

function press(buttons, chosen) {
  buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === chosen));
}

const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const whole = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const brief = (value, digits = 6) => String(Number(value.toPrecision(digits)));

/** One value of an array, in the fewest digits that tell it from every other of its type. */
function exact(values, at) {
  const value = values[at];
  if (Object.is(value, -0)) return "-0";
  if (!(values instanceof Float32Array)) return String(value);
  const texts = times(9, (digits) => brief(value, digits + 1));
  return texts.find((text) => Math.fround(text) === value) ?? String(value);
}

/** A place among flat values, as an index into their shape. */
function indexIn(shape, place) {
  const index = [];
  for (const size of [...shape].reverse()) {
    index.unshift(place % size);
    place = Math.floor(place / size);
  }
  return `[${index.join(", ")}]`;
}
