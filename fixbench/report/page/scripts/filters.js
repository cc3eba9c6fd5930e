// Which tasks, and which of their attempts, the chosen filters ask for.

const ACROSS_RUNS = {
  disagree: ["Runs disagree", (all) => all.includes("won") && all.includes("lost")],
  every: ["Resolved by every run", (all) => all.every((each) => each === "won")],
  none: ["Resolved by no run", (all) => all.every((each) => each === "lost")],
  incomplete: ["Not graded in every run", (all) => all.includes("open")],
};
const IN_PAIR = {
  both: [(a, b) => `Resolved by both ${a} and ${b}`, (a, b) => a === "won" && b === "won"],
  "only-first": [(a, b) => `Resolved by ${a}, not by ${b}`, (a, b) => a === "won" && b === "lost"],
  "only-second": [(a, b) => `Resolved by ${b}, not by ${a}`, (a, b) => a === "lost" && b === "won"],
  neither: [(a, b) => `Resolved by neither ${a} nor ${b}`, (a, b) => a === "lost" && b === "lost"],
  undecided: [(a, b) => `Not graded in ${a} or in ${b}`, (a, b) => a === "open" || b === "open"],
};
const ORDERS = { size: (a, b) => a.chars - b.chars, date: (a, b) => b.date.localeCompare(a.date) };

const isOfAttempts = (outcome) => Object.hasOwn(outcomes, outcome);

// The number of the first attempt in this cell that has the chosen outcome, or -1.
function wantedAttempt(view, task, run) {
  if (!task.cells[run] || (view.run && isOfAttempts(view.outcome) && runs[run].label !== view.run)) return -1;
  return isOfAttempts(view.outcome) ? task.cells[run].findIndex(([outcome]) => outcome === view.outcome) : 0;
}

// An attempt at this task that the filters ask for, in the preferred run if that has one.
function attemptToOpen(view, task, preferred) {
  const run = [preferred, ...runs.keys()].find((each) => wantedAttempt(view, task, each) >= 0);
  return { task, run, number: wantedAttempt(view, task, run) };
}

function outcomeTest(view) {
  if (isOfAttempts(view.outcome)) return (task) => runs.some((_, run) => wantedAttempt(view, task, run) >= 0);
  if (ACROSS_RUNS[view.outcome]) return (task) => ACROSS_RUNS[view.outcome][1](task.cells.map(standing));
  const pair = [view.first, view.second].map(runAt);
  return (task) => !view.outcome || IN_PAIR[view.outcome][1](...pair.map((run) => standing(task.cells[run])));
}

function matchingTasks(view) {
  const words = view.search.toLowerCase().split(/\s+/);
  const hasOutcome = outcomeTest(view);
  const found = tasks.filter((task) => {
    task.text ??= `${task.id} ${task.repo} ${task.title}`.toLowerCase();
    return (!view.repo || task.repo === view.repo) && hasOutcome(task) && words.every((word) => task.text.includes(word));
  });
  return view.order ? found.sort(ORDERS[view.order]) : found;
}

function setUpFilters() {
  const group = (label, entries) => element("optgroup", { label }, ...entries.map(([value, words]) => new Option(words, value)));
  byId("outcome").append(group("An attempt's outcome", Object.entries(outcomes)));
  if (runs.length > 1) {
    byId("outcome").append(
      group("Across all runs", Object.entries(ACROSS_RUNS).map(([value, [words]]) => [value, words])),
      group("In the pair that is compared", Object.keys(IN_PAIR).map((value) => [value, value])),
    );
  }
  for (const { label, name } of runs) byId("run").add(new Option(`In ${label}: ${name}`, label));
  for (const repo of [...new Set(tasks.map((task) => task.repo))].sort()) byId("repo").add(new Option(repo, repo));
  for (const name of FILTERS) {
    // A search is one step for Back, however many letters it has.
    byId(name).oninput = () => {
      const replace = name === "search" && Boolean(readAddress().search);
      go({ place: "tasks", [name]: byId(name).value }, { replace });
    };
  }
  byId("clear").onclick = () => go({ place: "tasks", search: "", outcome: "", run: "", repo: "" });
}

function drawFilters(view, count) {
  for (const option of byId("outcome").options) {
    if (IN_PAIR[option.value]) option.text = IN_PAIR[option.value][0](view.first, view.second);
  }
  for (const name of FILTERS) if (byId(name).value !== view[name]) byId(name).value = view[name];
  byId("run").disabled = !isOfAttempts(view.outcome);
  const chosen = ["outcome", "run", "repo"].filter((name) => view[name] && !byId(name).disabled);
  const words = [view.search && `“${view.search}”`, ...chosen.map((name) => byId(name).selectedOptions[0].text)].filter(Boolean);
  byId("shown").textContent = [`${figure(count)} of ${figure(tasks.length)} tasks`, ...words].join(" · ");
  byId("clear").hidden = !words.length;
}
