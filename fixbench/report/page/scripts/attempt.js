// One attempt in full, in a dialog.

const dialog = byId("detail");
let opened = null;

function diffLines(patch) {
  let inHunk = false;
  return patch.replace(/\n$/, "").split("\n").map((line) => {
    inHunk = line.startsWith("@@") || (inHunk && !line.startsWith("diff "));
    const className = inHunk ? ({ "+": "good", "-": "bad", "@": "quiet" }[line[0]] ?? "") : "quiet";
    return element("span", { className }, `${line}\n`);
  });
}

const note = (text) => element("p", { className: "note" }, text);
const block = (text, lines = (whole) => [whole.trimEnd()]) => element("pre", { tabIndex: 0 }, ...lines(text));
const titled = (title, ...children) => element("div", {}, element("h3", {}, title), ...children);
const part = (title, text, lines) => text?.trim() && titled(title, block(text, lines));

function promptPart(attempt, prompt) {
  const whole = prompt && element("details", { id: "prompt" }, element("summary", {}, "The first prompt"), block(prompt));
  const why = attempt.agent ? "The agent was given the statement, and wrote its own prompts." : "No prompt is stored for this attempt.";
  return titled("What the model was asked", whole || note(why));
}

function roundPart(round, open) {
  const parts = [part("What the model was asked next", round.request), part("Reply", round.reply), part(round.feedback_title, round.feedback)];
  return element("details", { className: "round", open }, element("summary", {}, round.title), ...parts);
}

function patches(task, attempt) {
  if (task.review) return part("The change under review", task.patch, diffLines);
  const submitted = part("The submitted patch", attempt?.patch || "(none)", diffLines);
  return element("div", { className: "beside" }, submitted, part("The real fix", task.patch || "(none is needed)", diffLines));
}

function attemptParts(task, attempt, prompt) {
  const statement = part("Statement", task.statement);
  if (!attempt) return [note("This attempt is unfinished: it has no result yet."), statement, patches(task)];
  return [
    statement,
    part("Error", attempt.error),
    promptPart(attempt, prompt),
    ...attempt.asides.map(({ title, text }) => part(title, text)),
    attempt.rounds.length && titled("Rounds", ...attempt.rounds.map((round) => roundPart(round, !attempt.patch))),
    patches(task, attempt),
    part("Changes that were dropped before grading (to tests or their set-up)", attempt.dropped),
    part("Failed tests", attempt.failed),
    part("Test output", attempt.log),
  ];
}

function attemptChoices(task) {
  return task.cells.flatMap((attempts, run) =>
    (attempts ?? []).map((attempt, number) => {
      const button = element("button", { ...look([attempt]), title: runs[run].name });
      button.prepend(badge(run) || "", attempts.length > 1 ? ` #${number} ` : " ");
      button.setAttribute("aria-pressed", run === opened.run && number === opened.number);
      button.onclick = () => {
        go({ place: placeOf({ task, run, number }) }, { replace: true });
        dialog.querySelector("[aria-pressed=true]").focus();
      };
      return button;
    }),
  );
}

async function drawAttempt(view) {
  opened = view.attempt && { ...view.attempt, row: grid.tasks.indexOf(view.attempt.task) };
  if (!opened) return dialog.close();
  const asked = opened;
  const { task, run, number, row } = asked;
  byId("detail-title").textContent = task.title || task.id;
  byId("detail-facts").textContent = [runs[run].name, task.id, task.date].join(" · ");
  byId("detail-choices").replaceChildren(...attemptChoices(task));
  byId("detail-body").replaceChildren();
  byId("previous").disabled = row < 1;
  byId("next").disabled = row === grid.tasks.length - 1;
  if (!dialog.open) {
    dialog.showModal();
    byId("close").focus();
  }
  const [texts, attempt] = await Promise.all([unpack(task.place), unpack(task.cells[run][number][1])]);
  const prompt = await unpack(attempt?.prompt);
  if (asked === opened) byId("detail-body").replaceChildren(...attemptParts(texts, attempt, prompt).filter(Boolean));
}

function step(by) {
  const task = grid.tasks[opened.row + by];
  if (task) go({ place: placeOf(attemptToOpen(grid.view, task, opened.run)) }, { replace: true });
}

function closeAttempt() {
  const { row, run } = opened;
  go({ place: "tasks" });
  focusCell(row, run);
}

function setUpAttempt() {
  byId("previous").onclick = () => step(-1);
  byId("next").onclick = () => step(1);
  byId("close").onclick = closeAttempt;
  // Escape has closed the dialog, and the address must follow.
  dialog.addEventListener("close", () => opened && !dialog.open && closeAttempt());
}
