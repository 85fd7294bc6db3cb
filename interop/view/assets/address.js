// The end of the page's address: `#40` is item 40, and `#40&plane=3` also chooses a plane.

let pendingAddress;
const addressNotice = html("p", { class: "note", id: "notice", role: "alert", hidden: "" });

function notify(text) {
  Object.assign(addressNotice, { textContent: text, hidden: !text });
}

/** Browsers ignore a flood of changes to the address, so this waits for a pause. */
function setAddress(number, plane) {
  notify("");
  clearTimeout(pendingAddress);
  const end = plane === undefined ? `#${number}` : `#${number}&plane=${plane}`;
  pendingAddress = setTimeout(() => history.replaceState(null, "", end), 80);
}

/** Calls `go` with the place in the page and the plane that the address names, now and later. */
function followAddress({ noun, first = 0, count, planes = 0, usual = 0 }, go) {
  const follow = () => {
    const [, number, plane] = location.hash.match(/^#(\d+)(?:&plane=(\d+))?$/) ?? [];
    const hasItem = number >= first && number < first + count;
    go(hasItem ? number - first : usual, plane < planes ? Number(plane) : undefined);
    clearTimeout(pendingAddress);
    if (location.hash && !hasItem) {
      const held = `${noun}s ${whole(first)} to ${whole(first + count - 1)}`;
      const shown = `${noun} ${whole(first + usual)}`;
      notify(`${location.hash} is not in this page, which holds ${held}. This is ${shown}.`);
    } else if (plane >= planes) notify(`There is no plane ${plane} in this page.`);
  };
  addEventListener("hashchange", follow);
  follow();
}
