// The grid of tasks by runs. Rows are drawn a part at a time, and the history remembers how many.

const ROWS_AT_ONCE = 100;
const RUNS_FROM_COLUMN = 2;
const rows = byId("grid").tBodies[0];
let grid = { key: null, view: null, tasks: [] };

function gridCell(task, run) {
  if (!task.cells[run]) return element("td", { className: "absent" }, badge(run), "not in this run");
  const wanted = wantedAttempt(grid.view, task, run);
  const onclick = () => go({ place: placeOf({ task, run, number: Math.max(wanted, 0) }) });
  const button = element("button", { ...look(task.cells[run]), tabIndex: -1, onclick });
  button.classList.toggle("unwanted", wanted < 0);
  return element("td", {}, badge(run), button);
}

function taskRow(task) {
  const name = element("th", { scope: "row", title: task.title }, element("span", {}, task.title), element("small", {}, task.id));
  const size = element("td", { className: "number" }, figure(task.chars));
  return element("tr", {}, name, size, ...runs.map((_, run) => gridCell(task, run)));
}

function drawRows(count) {
  while (rows.children.length > count) rows.lastChild.remove();
  for (const task of grid.tasks.slice(rows.children.length, count)) rows.append(taskRow(task));
  byId("more").hidden = count >= grid.tasks.length;
}

function extendGrid(count) {
  if (count <= rows.children.length) return;
  drawRows(count);
  history.replaceState({ rows: count }, "");
}

function drawGrid(view) {
  const key = JSON.stringify((IN_PAIR[view.outcome] ? CHOICES : FILTERS).map((name) => view[name]));
  if (key !== grid.key) {
    grid = { key, view, tasks: matchingTasks(view) };
    rows.replaceChildren();
  }
  drawRows(Math.max(history.state?.rows ?? ROWS_AT_ONCE, rows.children.length, ROWS_AT_ONCE));
  if (!rows.querySelector('[tabindex="0"]')) rows.querySelector("button:not(.unwanted)")?.setAttribute("tabindex", "0");
}

function focusCell(row, run) {
  if (row < 0 || row >= grid.tasks.length) return;
  extendGrid(row + 1);
  const line = rows.children[row];
  (line.cells[RUNS_FROM_COLUMN + run].querySelector("button") ?? line.querySelector("button")).focus();
}

function moveInGrid(event) {
  const cell = event.target.closest("td");
  const row = cell.parentElement.sectionRowIndex;
  const inRow = [...cell.parentElement.querySelectorAll("button")];
  const across = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const down = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10 }[event.key];
  if (event.altKey || event.metaKey || !(across || down)) return;
  event.preventDefault();
  if (across) inRow[inRow.indexOf(event.target) + across]?.focus();
  else focusCell(Math.min(Math.max(row + down, 0), grid.tasks.length - 1), cell.cellIndex - RUNS_FROM_COLUMN);
}

function setUpGrid() {
  const head = (properties, ...children) => element("th", { scope: "col", ...properties }, ...children);
  const heads = runs.map(({ name }, run) => head({ className: "run" }, badge(run), element("small", {}, name)));
  const size = head({ className: "number", title: "Characters in the files that the real fix changes" }, "Source size");
  byId("grid").tHead.append(element("tr", {}, head({}, "Task"), size, ...heads));
  byId("grid").style.setProperty("--runs", runs.length);
  byId("more").onclick = () => extendGrid(rows.children.length + 5 * ROWS_AT_ONCE);
  rows.addEventListener("keydown", moveInGrid);
  rows.addEventListener("focusin", (event) => {
    // The grid is one stop for the Tab key, at the cell last visited.
    rows.querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
    event.target.tabIndex = 0;
  });
}
