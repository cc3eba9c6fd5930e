"use strict";
// Everything from the records enters the page as a text node: no string here is ever parsed as HTML.

const ROWS_AT_ONCE = 100;
const byId = (id) => document.getElementById(id);
const { runs, outcomes, tasks } = JSON.parse(byId("index").textContent);
const rows = byId("grid").tBodies[0];
const dialog = byId("detail");
let matching = tasks;
let opened = null;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

// The grid

const isPass = ([outcome]) => outcome === "resolved";
const passesByRun = (task) => task.cells.filter(Boolean).map((cell) => cell.some(isPass));
const ACROSS_RUNS = {
  "Runs disagree": (task) => new Set(passesByRun(task)).size > 1,
  "Resolved by every run": (task) => passesByRun(task).every(Boolean),
  "Resolved by no run": (task) => !passesByRun(task).some(Boolean),
};
const ORDERS = { size: (a, b) => a.chars - b.chars, date: (a, b) => b.date.localeCompare(a.date) };

function look(attempts) {
  const passes = attempts.filter(isPass).length;
  const ungraded = attempts.every(([outcome]) => outcome === "error" || outcome === "unfinished");
  const [tone, mark] =
    passes === attempts.length ? ["good", "✓"] : passes ? ["mixed", "◐"] : ungraded ? ["open", "…"] : ["bad", "✗"];
  const alike = attempts.every(([outcome]) => outcome === attempts[0][0]);
  const words = alike ? outcomes[attempts[0][0]] : `${passes} of ${attempts.length} resolved`;
  return { className: `cell ${tone}`, textContent: `${mark} ${words}`, type: "button" };
}

function taskRow(task) {
  const cells = task.cells.map((attempts, run) => {
    const button = attempts && element("button", { ...look(attempts), tabIndex: -1, onclick: () => show(task, run) });
    return element("td", {}, button);
  });
  const name = [element("span", {}, task.title), element("small", {}, task.id)];
  const size = element("td", { className: "number" }, task.chars.toLocaleString("en"));
  return element("tr", {}, element("th", { scope: "row", title: task.title }, ...name), size, ...cells);
}

function drawUpTo(count) {
  for (const task of matching.slice(rows.rows.length, count)) rows.append(taskRow(task));
  byId("more").hidden = rows.rows.length >= matching.length;
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const [outcome, repo, order] = ["outcome", "repo", "order"].map((id) => byId(id).value);
  const hasOutcome = ACROSS_RUNS[outcome] ?? ((task) => task.cells.some((cell) => cell?.some(([o]) => o === outcome)));
  matching = tasks.filter((task) => {
    task.text ??= `${task.id} ${task.repo} ${task.title}`.toLowerCase();
    return (!repo || task.repo === repo) && (!outcome || hasOutcome(task)) && words.every((w) => task.text.includes(w));
  });
  if (order) matching.sort(ORDERS[order]);
  rows.replaceChildren();
  drawUpTo(ROWS_AT_ONCE);
  rows.querySelector("button")?.setAttribute("tabindex", "0");
  byId("shown").textContent = `${matching.length.toLocaleString("en")} of ${tasks.length.toLocaleString("en")} tasks`;
}

function focusCell(row, run) {
  if (row < 0 || row >= matching.length) return;
  drawUpTo(row + 1);
  const line = rows.rows[row];
  (line.cells[run + 2]?.firstChild ?? line.querySelector("button")).focus();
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
  else focusCell(Math.min(Math.max(row + down, 0), matching.length - 1), cell.cellIndex - 2);
}

// One attempt

async function unpack(place) {
  if (!place) return null;
  const bytes = Uint8Array.from(atob(byId(`chunk-${place[0]}`).textContent), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(stream).json())[place[1]];
}

function diffLines(patch) {
  let inHunk = false;
  return patch.replace(/\n$/, "").split("\n").map((line) => {
    inHunk = line.startsWith("@@") || (inHunk && !line.startsWith("diff "));
    const className = inHunk ? ({ "+": "good", "-": "bad", "@": "quiet" }[line[0]] ?? "") : "quiet";
    return element("span", { className }, `${line}\n`);
  });
}

function part(title, text, lines = (whole) => [whole.trimEnd()]) {
  return text?.trim() && element("div", {}, element("h3", {}, title), element("pre", { tabIndex: 0 }, ...lines(text)));
}

function roundPart(round, number, attempt) {
  const notes = [
    round.outcome,
    round.heard && `feedback from the ${round.heard}`,
    round.leniencies && `read leniently (${round.leniencies})`,
    number === attempt.submitted && "submitted",
  ];
  const summary = element("summary", {}, `Round ${number}: ${notes.filter(Boolean).join(" · ")}`);
  const reply = part("Reply", round.reply.trim() ? round.reply : "(no text)");
  return element("details", { open: !attempt.patch }, summary, reply, part("The loop heard", round.feedback));
}

function attemptParts(task, attempt) {
  const submitted = attempt?.patch ? part("The submitted patch", attempt.patch, diffLines) : part("The submitted patch", "(none)");
  const rounds = attempt?.rounds.map((round, number) => roundPart(round, number, attempt)) ?? [];
  return [
    part("Statement", task.statement),
    part("Error", attempt?.error),
    ...(attempt?.asides ?? []).map(({ title, text }) => part(title, text)),
    rounds.length && element("div", {}, element("h3", {}, "Rounds"), ...rounds),
    task.review
      ? part("The change under review", task.patch, diffLines)
      : element("div", { className: "beside" }, submitted, part("The real fix", task.patch || "(none is needed)", diffLines)),
    part("Changes that were dropped", attempt?.dropped),
    part("Failed tests", attempt?.failed),
    part("Test output", attempt?.log),
  ].filter(Boolean);
}

function choices(task) {
  return task.cells.flatMap((attempts, run) =>
    (attempts ?? []).map((attempt, number) => {
      const button = element("button", { ...look([attempt]), title: runs[run].name });
      button.prepend(`${runs.length > 1 ? runs[run].label : ""}${attempts.length > 1 ? ` #${number}` : ""} `);
      button.setAttribute("aria-pressed", run === opened.run && number === opened.number);
      button.onclick = () => {
        show(task, run, number);
        dialog.querySelector("[aria-pressed=true]").focus();
      };
      return button;
    }),
  );
}

async function show(task, wantedRun, wantedNumber = 0) {
  const run = task.cells[wantedRun] ? wantedRun : task.cells.findIndex(Boolean);
  const number = task.cells[run][wantedNumber] ? wantedNumber : 0;
  const row = matching.indexOf(task);
  const asked = (opened = { run, number, row });
  byId("detail-title").textContent = task.title || task.id;
  byId("detail-facts").textContent = [task.id, task.date, runs[run].name].join(" · ");
  byId("detail-choices").replaceChildren(...choices(task));
  byId("detail-body").replaceChildren();
  byId("previous").disabled = row < 1;
  byId("next").disabled = row === matching.length - 1;
  if (!dialog.open) {
    dialog.showModal();
    byId("close").focus();
  }
  history.replaceState(null, "", `#${task.id}/${runs[run].label}/${number}`);
  const [texts, attempt] = await Promise.all([unpack(task.place), unpack(task.cells[run][number][1])]);
  if (asked === opened) byId("detail-body").replaceChildren(...attemptParts(texts, attempt));
}

function step(by) {
  const task = matching[opened.row + by];
  if (task) show(task, opened.run);
}

function followLink() {
  const [id, label, number] = location.hash.slice(1).split("/");
  const run = runs.findIndex((each) => each.label === label);
  const named = tasks.filter((each) => each.id === id);
  if (named.length) show(named.find((each) => each.cells[run]) ?? named[0], run, Number(number) || 0);
}

// Wiring

const heads = runs.map((run) => element("th", { scope: "col" }, runs.length > 1 && run.label, element("small", {}, run.name)));
const sizeHead = element("th", { scope: "col", className: "number" }, "Source chars");
byId("grid").tHead.append(element("tr", {}, element("th", { scope: "col" }, "Task"), sizeHead, ...heads));
if (runs.length > 1) for (const name of Object.keys(ACROSS_RUNS)) byId("outcome").add(new Option(name));
for (const [value, words] of Object.entries(outcomes)) byId("outcome").add(new Option(words, value));
for (const repo of [...new Set(tasks.map((task) => task.repo))].sort()) byId("repo").add(new Option(repo, repo));
for (const id of ["search", "outcome", "repo", "order"]) byId(id).addEventListener("input", filter);

rows.addEventListener("keydown", moveInGrid);
rows.addEventListener("focusin", (event) => {
  // The grid is one stop for the Tab key, at the cell last visited.
  rows.querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
  event.target.tabIndex = 0;
});
byId("more").onclick = () => drawUpTo(rows.rows.length + 5 * ROWS_AT_ONCE);
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("close").onclick = () => dialog.close();
dialog.addEventListener("close", () => {
  if (dialog.open) return;
  history.replaceState(null, "", "#tasks");
  if (!rows.rows[opened.row]?.contains(document.activeElement)) focusCell(opened.row, opened.run);
});
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (dialog.open) {
    if (event.key === "j" || event.key === "k") step(event.key === "j" ? 1 : -1);
  } else if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
});
byId("theme").hidden = false;
byId("theme").onclick = () => {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
};
addEventListener("hashchange", followLink);
filter();
followLink();
