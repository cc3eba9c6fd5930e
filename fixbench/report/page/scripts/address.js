// The address holds all that a reader has chosen, so that Back, a reload and a copied link keep it:
// #tasks?outcome=timeout&run=B, or with an attempt open, #TASK/B/0?outcome=timeout&run=B.

const FILTERS = ["search", "outcome", "run", "repo", "order"];
const CHOICES = [...FILTERS, "first", "second"];

// `place` is a part of the page, or an attempt. `faults` has a sentence on each thing that the page lacks.
function readAddress() {
  const [, place, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
  const given = new URLSearchParams(query);
  const view = { place, attempt: null, faults: [] };
  for (const name of CHOICES) {
    const value = given.get(name) ?? "";
    const known = !value || name === "search" || [...(byId(name)?.options ?? [])].some((each) => each.value === value);
    view[name] = known ? value : "";
    if (!known) view.faults.push(`This report has no “${value}” to choose, so that part of the link was left out.`);
  }
  view.first ||= leaders.find((label) => label !== view.second) ?? "";
  if (!view.second || view.second === view.first) view.second = leaders.find((label) => label !== view.first) ?? "";
  if (place && !byId(place)) {
    const { attempt, fault } = findAttempt(place);
    if (attempt) view.attempt = attempt;
    else view.faults.push(`The link names an attempt that is not in this report: ${fault}.`);
  }
  return view;
}

function findAttempt(place) {
  const [id, label, ...rest] = place.split("/");
  const number = rest.join("/") || "0";
  const versions = tasks.filter((task) => task.id === id);
  if (!versions.length) return { fault: `there is no task “${id}”` };
  const run = label ? runAt(label) : versions[0].cells.findIndex(Boolean);
  if (run < 0) return { fault: `there is no run “${label}”` };
  const task = versions.find((each) => each.cells[run]);
  if (!task) return { fault: `run ${label} does not have the task ${id}` };
  const exists = /^\d+$/.test(number) && Number(number) < task.cells[run].length;
  if (!exists) return { fault: `run ${runs[run].label} has no attempt “${number}” at ${id}` };
  return { attempt: { task, run, number: Number(number) } };
}

const placeOf = ({ task, run, number }) => `${task.id}/${runs[run].label}/${number}`;

// Changes the address, and then the page to match. With `replace`, Back does not stop at the view that is left.
function go(changes, { replace = false } = {}) {
  const view = { ...readAddress(), ...changes };
  if (view.first === leaders[0] && view.second === leaders[1]) view.first = view.second = "";
  const query = String(new URLSearchParams(CHOICES.filter((name) => view[name]).map((name) => [name, view[name]])));
  const state = FILTERS.some((name) => name in changes) ? {} : (history.state ?? {});
  history[replace ? "replaceState" : "pushState"](state, "", `#${view.place}${query && "?"}${query}`);
  render();
}
