// vitest's reporter. Its hooks have changed with each major version, but not the state that they all can read.
import { createRequire } from "module";

const { tell, described } = createRequire(process.env.FIXBENCH_RUNNER)("./events");
const errorsOf = (task) =>
  ((task.result && (task.result.errors || (task.result.error && [task.result.error]))) || [])
    .map((error) => [described(error), error.diff].filter(Boolean).join("\n"))
    .join("\n");

function report(file, task, titles, inherited) {
  const text = errorsOf(task) || inherited;
  if (task.tasks) return task.tasks.forEach((inner) => report(file, inner, [...titles, inner.name], text));
  const state = task.result && task.result.state;
  // Where a suite's hook fails, its tests are marked as skipped.
  tell("result", file, { titles, text, status: state === "pass" || state === "fail" ? state : text ? "fail" : "skip" });
}

export default class {
  told = new Set();

  onInit(context) {
    this.context = context;
  }

  onTaskUpdate(_packs, _events, last) {
    for (const file of this.context.state.getFiles()) {
      const state = file.result && file.result.state;
      if (this.told.has(file.id) || !(state || last === true)) continue;
      tell("begin", file.filepath);
      if (last !== true && (state === "run" || state === "queued")) continue;
      this.told.add(file.id);
      if (file.tasks.length) report(file.filepath, file, [], "");
      else if (errorsOf(file)) tell("broken", file.filepath, { text: errorsOf(file) });
      tell("done", file.filepath);
    }
  }

  onTestModuleQueued(module) {
    tell("begin", module.moduleId);
  }

  onFinished() {
    this.onTaskUpdate([], [], true);
    tell("end");
  }

  onTestRunEnd() {
    this.onFinished();
  }
}
