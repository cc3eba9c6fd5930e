"""The answer, and what a reader must know before quoting it."""

from collections.abc import Iterator
from pathlib import PurePath

from fixbench.report.document import Bar, Block, Chart, Section, Sentence, Table, percent, span
from fixbench.report.figures import Report, RunFigures
from fixbench.report.sections.shared import about, series
from fixbench.report.sections.standings import standings
from fixbench.report.stats import Interval
from fixbench.text import counted

_NOT_A_MODEL = {
    "gold": "A control that replies with the right answer: it measures the tool, not a model.",
    "noop": "A control that changes nothing: it measures the tasks, not a model.",
    "replay": "The replies are scripted: they came from a file, and no model was called.",
}


def score(report: Report) -> Section:
    runs = report.runs
    bars = [Bar(run.resolved, run.attempts, run.interval, index) for index, run in enumerate(runs)]
    rows = [(_name(report, run), [bar]) for run, bar in zip(runs, bars, strict=True) if run.tasks]
    blocks: list[Block] = [Sentence(_answer(runs[0]), "answer")] if len(runs) == 1 else standings(report)
    blocks += [Chart("pass@1", [""], rows, detail=len(runs) > 1 and bool(report.standings))] if rows else []
    blocks += _on_valid_tasks(report)
    blocks += _pass_at_k(report)
    blocks += [Sentence(about(report, run, text), "warning") for run in runs for text in _warnings(run)]
    return Section("Score", [*blocks, *_notes(report)])


def _name(report: Report, run: RunFigures) -> str:
    if len(report.runs) == 1:
        return run.name
    if named := next((row.name for row in report.standings if row.label == run.label), ""):
        return f"{run.label}  {named}"
    alike = sum((other.model, other.arm) == (run.model, run.arm) for other in report.runs) > 1
    return f"{run.label}  {run.name}" if alike else f"{run.label}  {run.model} · {run.arm}"


def _answer(run: RunFigures) -> str:
    if run.pass_at_1 is None or run.interval is None:
        return "This run has no tasks, so it has no score."
    if not run.resolved + run.unresolved:
        return f"No score yet: nothing is graded, with {_ungraded(run)}."
    what = counted(run.attempts, "task" if run.attempts_per_task == 1 else "attempt")
    beside = f", with {_ungraded(run)}" if _ungraded(run) else ""
    return f"Resolved {run.resolved:,} of {what}{beside}: pass@1 is {percent(run.pass_at_1)}."


def _ungraded(run: RunFigures) -> str:
    counts = {counted(run.errors, "error"): run.errors, f"{run.unfinished:,} unfinished": run.unfinished}
    return " and ".join(words for words, count in counts.items() if count)


def _on_valid_tasks(report: Report) -> list[Table]:
    def cell(tasks: int, rate: float | None, interval: Interval | None) -> str:
        return f"{percent(rate)} ({span(interval)}) of {tasks:,}" if rate is not None and interval else "-"

    rows = [
        [
            run.label if len(report.runs) > 1 else "pass@1",
            cell(run.tasks, run.pass_at_1, run.interval),
            cell(run.valid.tasks, run.valid.pass_at_1, run.valid.interval) if run.valid else "-",
        ]
        for run in report.runs
    ]
    return [Table(["", "all tasks", "valid tasks"], rows)] if any(run.valid for run in report.runs) else []


def _pass_at_k(report: Report) -> list[Table]:
    most = {run.attempts_per_task for run in report.runs if run.tasks}
    ks = sorted({k for k in (2, 5, 10, *most) if 1 < k <= max(most, default=1)})
    rows = [[f"pass@{k}", *(_estimate(run, k) for run in report.runs)] for k in ks]
    return [Table(["", *series(report)], rows)] if rows else []


def _estimate(run: RunFigures, k: int) -> str:
    estimate = run.pass_at_k.get(k)
    return f"{percent(estimate.rate)} ({span(estimate.interval)})" if estimate else "-"


def _warnings(run: RunFigures) -> Iterator[str]:
    if open_attempts := run.errors + run.unfinished:
        yield (
            f"{_ungraded(run)}, counted as not resolved: the score may yet reach "
            f"{percent((run.resolved + open_attempts) / run.attempts)}. To finish, repeat the run's command."
        )
    yield from run.warnings[:5]
    if len(run.warnings) > 5:
        yield f"{counted(len(run.warnings) - 5, 'more warning')}: see --json."


def _notes(report: Report) -> Iterator[Sentence]:
    """What holds for every run is said once."""
    runs_by_note: dict[str, list[str]] = {}
    for run in report.runs:
        for note in _notes_on(run):
            runs_by_note.setdefault(note, []).append(run.label)
    for note, labels in runs_by_note.items():
        yield Sentence(note if len(labels) == len(report.runs) else f"{', '.join(labels)}: {note}", "note")
    if (uses := max(run.set_uses for run in report.runs)) > 1:
        spent = "If you tuned anything on those scores, they are no longer a held-out set."
        yield Sentence(f"These tasks had been evaluated {uses:,} times on this machine. {spent}", "note")
    elif uses:
        yield Sentence("This was the first evaluation of these tasks on this machine.", "note")


def _notes_on(run: RunFigures) -> Iterator[str]:
    if run.points_per_task is None:
        yield "There are no tasks."
    else:
        over = f" over {counted(run.tasks, 'task')} of {run.attempts_per_task:,} attempts" * (run.attempts_per_task > 1)
        yield f"Ranges are 95% intervals{over}. One task is worth {run.points_per_task:.3g} points."
    if run.unaudited_tasks and (run.valid or run.flagged_tasks):
        yield (
            f"Not audited, and so not counted as valid: {counted(run.unaudited_tasks, 'task')}. "
            "Run `fixbench audit`, then repeat the run's command on the audited set."
        )
    elif run.flagged_tasks and not run.valid:
        yield "No task is valid. `fixbench show SET TASK` says why."
    if run.round_zero_from:
        yield f"Round 0 was not asked again, but taken from the run {PurePath(run.round_zero_from).name}."
    if "predictions" not in run.settings and (note := _NOT_A_MODEL.get(run.model.partition("/")[0])):
        yield note
