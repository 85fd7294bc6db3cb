// Moving among the items of a page.

const ICONS = {
  First: "M3 2v10M11 2 6 7l5 5",
  Previous: "M9 2 4 7l5 5",
  Next: "M5 2l5 5-5 5",
  Last: "M11 2v10M3 2l5 5-5 5",
};

/**
 * `games` are the items that begin one. `show` is called with an item's place in the page,
 * and `begin` takes a function that is told the plane which the address names.
 */
function stepper({ noun, first, count, games = [], planes = 0, show }) {
  let at = 0;
  const last = count - 1;
  const steps = [
    { name: "First", key: "Home", to: () => 0 },
    { name: "Previous", key: "ArrowLeft", to: () => Math.max(at - 1, 0) },
    { name: "Next", key: "ArrowRight", to: () => Math.min(at + 1, last) },
    { name: "Last", key: "End", to: () => last },
  ];
  const hasGames = games.some((each) => each > 0);
  if (hasGames) {
    steps.push(
      { name: "Previous game", key: "[", to: () => games.findLast((each) => each < at) ?? at },
      { name: "Next game", key: "]", to: () => games.find((each) => each > at) ?? at },
    );
  }
  const buttons = steps.map(({ name, key, to }) =>
    html(
      "button",
      {
        "aria-label": name,
        "aria-keyshortcuts": key,
        title: `${name} (${key})`,
        onclick: () => go(to()),
      },
      ICONS[name] ? svg("svg", { viewBox: "0 0 14 14" }, svg("path", { d: ICONS[name] })) : name,
    ),
  );
  const bounds = { min: first, max: first + last };
  const entered = ({ target }) => target.reportValidity() && go(target.valueAsNumber - first);
  const slider = html("input", {
    type: "range",
    "aria-label": `${noun} slider`,
    ...bounds,
    oninput: entered,
  });
  const field = html("input", { type: "number", required: "", ...bounds, onchange: entered });

  const earlier = html("span", { class: "faint small" }, "This game began before the page.");

  function go(place) {
    at = place;
    slider.value = field.value = first + at;
    steps.forEach(({ to }, step) => buttons[step].setAttribute("aria-disabled", to() === at));
    earlier.hidden = at >= games[0];
    setAddress(first + at);
    show(at);
  }

  function begin(choosePlane) {
    followAddress({ noun: noun.toLowerCase(), first, count, planes }, (place, plane) => {
      go(place);
      choosePlane?.(plane);
    });
  }

  /** Whether the key means something to the control that has the focus. */
  function isTaken({ target, key }) {
    if (target === field) return field.valueAsNumber !== first + at;
    if (target.matches("select")) return key === "Home" || key === "End";
    return target.matches("input[type=number]") && target.value !== target.dataset.entered;
  }

  addEventListener("change", ({ target }) => (target.dataset.entered = target.value));
  addEventListener("keydown", (event) => {
    const step = steps.find(({ key }) => key === event.key);
    // Many keyboards need Alt for a bracket, but with an arrow it is the browser's.
    const isShortcut = (event.altKey || event.ctrlKey || event.metaKey) && event.key.length > 1;
    if (!step || isTaken(event) || isShortcut) return;
    event.preventDefault();
    go(step.to());
  });

  const controls = html(
    "nav",
    { class: "card row stepper", "aria-label": `${noun}s` },
    html("div", { class: "buttons" }, buttons.slice(0, 4)),
    slider,
    html("label", {}, noun, field),
    hasGames && [html("div", { class: "buttons" }, buttons.slice(4)), earlier],
  );
  return { controls, go, begin };
}
