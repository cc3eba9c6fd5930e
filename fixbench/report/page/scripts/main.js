// Draws the page from its address, and wires up what belongs to no one part.

function render() {
  const view = readAddress();
  drawGrid(view);
  drawFilters(view, grid.tasks.length);
  drawPair(view);
  drawAttempt(view);
  byId("bad-link").textContent = view.faults.join(" ");
  byId("bad-link").hidden = !view.faults.length;
  return view;
}

// An entry of the history has no state on the first visit. After that the browser puts the page back where it was.
function arrive() {
  const view = render();
  if (history.state) return;
  history.replaceState({}, "");
  if (view.place) byId(view.attempt || view.faults.length ? "tasks" : view.place).scrollIntoView();
}

// A plain jump to a part of the page would drop the filters from the address.
function followLink(event) {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const target = byId(link.hash.slice(1));
  go({ place: target.id });
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

function pressKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (dialog.open) {
    if (event.key === "j" || event.key === "k") step(event.key === "j" ? 1 : -1);
  } else if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
}

setUpFilters();
setUpGrid();
setUpAttempt();
setUpPair();
setUpPrinting();
Object.assign(byId("theme"), { hidden: false, onclick: switchTheme });
document.addEventListener("click", followLink);
document.addEventListener("keydown", pressKey);
addEventListener("popstate", arrive);
arrive();
