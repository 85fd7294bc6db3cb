// Choosing the stretch of steps that a picture shows.

/** `show` is called with the first step and the count, whenever they change. */
function zoomer(steps, show) {
  const bounds = { type: "number", required: "", min: 0, max: steps - 1 };
  const entered = ({ target }) => {
    if (!target.reportValidity()) return;
    const ends = [from.valueAsNumber, to.valueAsNumber];
    if (ends.every(Number.isInteger)) set(Math.min(...ends), Math.abs(ends[1] - ends[0]) + 1);
  };
  const from = html("input", { ...bounds, value: 0, "aria-label": "From step", onchange: entered });
  const to = html("input", { ...bounds, value: steps - 1, "aria-label": "To step" });
  to.addEventListener("change", entered);
  let [first, count, centre] = [0, steps, null];

  function set(start, length) {
    count = Math.min(Math.max(Math.round(length), 1), steps);
    first = Math.min(Math.max(Math.round(start), 0), steps - count);
    [from.value, to.value] = [first, first + count - 1];
    show(first, count);
  }

  const button = (name, factor) => {
    const onclick = () => {
      const middle = centre >= first && centre < first + count ? centre : null;
      set((middle ?? first + count / 2) - (count * factor) / 2, Math.max(count * factor, 4));
    };
    return html("button", { onclick }, name);
  };
  const controls = html(
    "div",
    { class: "row zoom" },
    html("span", {}, "Steps ", from, " to ", to),
    html("span", {}, button("Zoom in", 1 / 4), " ", button("Zoom out", 4)),
  );
  return { controls, centreOn: (step) => (centre = step) };
}
