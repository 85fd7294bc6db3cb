// The charts that `charts.py` describes.

const largest = (counts) => counts.reduce((most, count) => Math.max(most, count), 0);

function bar(part, tone = "accent") {
  return html("div", { class: `bar ${tone}`, style: { width: `${100 * part}%` } });
}

function columns(counts, titles = [], kind = "", readout = null) {
  const most = largest(counts);
  const column = (count, at) => {
    const height = count ? `max(1px, ${(100 * count) / most}%)` : 0;
    const tell = () => readout && (readout.textContent = titles[at]);
    const attributes = { title: titles[at], onpointerenter: tell, onclick: tell };
    return html("div", attributes, html("i", { style: { height } }));
  };
  const label = titles.filter((_, at) => counts[at]).join("; ") || "Histogram";
  return html(
    "div",
    { class: `columns ${kind}`, role: "img", "aria-label": label },
    counts.map(column),
  );
}

function histogram({ bars, ticks }) {
  const counts = bars.map(({ count }) => count);
  const every = [1, 2, 4, 8, 16].find((step) => bars.length / step <= 8);
  const tickOf = (tick, at) =>
    html("span", {}, at % every === 0 && at + every / 2 <= ticks.length && tick);
  const areExact = bars.every(({ label }, at) => label === ticks[at]);
  const readout = html("p", { class: "count" }, "Point at a bar for its count.");
  return html(
    "div",
    { class: "histogram" },
    html("span", {}, whole(largest(counts))),
    columns(
      counts,
      bars.map(({ label, count }) => `${label}: ${whole(count)}`),
      "",
      readout,
    ),
    html(
      "div",
      { class: areExact ? "ticks few" : "ticks", "aria-hidden": true },
      ticks.map(tickOf),
    ),
    readout,
  );
}

function namedBars({ bars }) {
  const total = bars.reduce((sum, { count }) => sum + count, 0);
  const most = largest(bars.map(({ count }) => count)) || 1;
  const row = ({ label, count, tone }) => [
    html("span", {}, label),
    bar(count / most, tone),
    html("span", { class: "number" }, whole(count)),
    html("span", { class: "number faint" }, percent(count / total)),
  ];
  return html("div", { class: "bars" }, bars.map(row));
}

function chartsOf(charts) {
  const figure = (chart) =>
    html(
      "section",
      { class: "card chart" },
      html(
        "div",
        {},
        html("h2", {}, chart.title),
        html("p", { class: "faint small" }, chart.caption),
      ),
      chart.bars.length && (chart.ticks ? histogram(chart) : namedBars(chart)),
    );
  return charts.length && html("div", { class: "charts" }, charts.map(figure));
}
