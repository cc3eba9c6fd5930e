// Two runs of the reader's choice, side by side. Each count leads to its tasks.

function countButton(view, outcome) {
  const count = tasks.filter(outcomeTest({ ...view, outcome })).length;
  const onclick = () => {
    go({ place: "tasks", outcome, search: "", run: "", repo: "" });
    byId("tasks").scrollIntoView();
    byId("outcome").focus({ preventScroll: true });
  };
  const words = IN_PAIR[outcome][0](view.first, view.second);
  const button = element("button", { type: "button", disabled: !count, onclick }, element("b", {}, figure(count)), ` ${words}`);
  return (count || outcome !== "undecided") && button;
}

function drawPair(view) {
  const key = `${view.first} ${view.second}`;
  if (!pairs.length || byId("pair").dataset.key === key) return;
  const pair = pairs.find(({ labels }) => labels.includes(view.first) && labels.includes(view.second));
  const chosen = [view.first, view.second].map(runAt);
  const several = tasks.some((task) => chosen.some((run) => task.cells[run]?.length > 1));
  const [answer, ...reason] = pair.verdict.split(/(?<=\. )/);
  byId("first").value = view.first;
  byId("second").value = view.second;
  byId("pair").dataset.key = key;
  byId("pair").replaceChildren(
    element("p", { className: "paper" }, chosen.map((run) => `${runs[run].label} is ${runs[run].name}.`).join(" ")),
    element("p", { className: "verdict" }, element("b", {}, answer), ...reason),
    element("p", {}, pair.scores),
    element("div", { className: "counts" }, ...Object.keys(IN_PAIR).map((outcome) => countButton(view, outcome))),
    note(several ? "These counts take a task as resolved if any attempt at it was. The scores and p count every attempt." : ""),
    ...pair.warnings.map((text) => element("p", { className: "warning" }, text)),
  );
}

function setUpPair() {
  for (const [name, other] of pairs.length ? [["first", "second"], ["second", "first"]] : []) {
    for (const run of runs) byId(name).add(new Option(`${run.label}: ${run.name}`, run.label));
    byId(name).oninput = () => {
      const view = readAddress();
      const label = byId(name).value;
      go({ place: "compare", [name]: label, [other]: label === view[other] ? view[name] : view[other] });
    };
  }
}
