// Unpacks the data, and hands it to the `draw` of the page's kind.

async function unpack() {
  const text = atob(document.getElementById("arrays").textContent);
  const packed = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  const types = {
    ...{ uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, uint64: BigUint64Array },
    ...{ int8: Int8Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array },
    ...{ float32: Float32Array, float64: Float64Array },
  };
  const revive = (_, value) =>
    value?.array ? new types[value.array](buffer, value.at, value.size) : value;
  return JSON.parse(document.getElementById("data").textContent, revive);
}

function headerOf({ title, kind, facts, scope, notes }) {
  const chip = ([name, value]) =>
    html("span", { class: "chip" }, html("span", {}, `${name} `), value);
  return html(
    "header",
    {},
    html(
      "div",
      { class: "heading" },
      html("h1", {}, title),
      Object.entries({ kind, ...facts }).map(chip),
    ),
    html("p", { class: "faint", id: "scope" }, scope),
    notes.map((note) => html("p", { class: "note" }, note)),
    addressNotice,
  );
}

try {
  const page = await unpack();
  const main = html("main");
  document.title = page.title;
  document.body.append(headerOf(page), main);
  draw(page.content, main);
} catch (error) {
  document.body.append(
    html("p", { class: "note", role: "alert" }, `The page could not be drawn: ${error}`),
  );
  throw error;
}
