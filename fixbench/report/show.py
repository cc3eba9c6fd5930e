"""Sets and runs, listed or one task in full. Lines are never wrapped, so that they can be copied and searched."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.text import Text

from fixbench.report.logs import readable_log
from fixbench.report.narration import asides, patch_title
from fixbench.report.reading import RunFacts, changed_lines, first_line, outcome, read_run, saved_text
from fixbench.report.rounds import first_prompt, told_rounds
from fixbench.report.terminal import console
from fixbench.tasks.records import Task
from fixbench.tasks.results import Result
from fixbench.tasks.runs import is_run
from fixbench.tasks.selection import find_task
from fixbench.tasks.sets import open_set
from fixbench.tasks.validity import validity, validity_counts
from fixbench.text import counted, printable, shortened

_DIFF_STYLES = (("diff ", "bold"), ("+++ ", "bold"), ("--- ", "bold"), ("@@", "cyan"), ("+", "green"), ("-", "red"))
_OUTCOME_STYLES = {"resolved": "green", "error": "yellow", "unfinished": "dim"}
_LOG_CHARS, _TRANSCRIPT_CHARS, _LISTED = 6000, 40_000, 20


def show(location: str, wanted: str | None, *, full: bool = False) -> None:
    if is_run(Path(location)):
        run = read_run(Path(location))
        lines = _attempts(run, find_task(wanted, run.tasks, location), full) if wanted else _run_list(run)
    else:
        tasks = {task.instance_id: task for task in open_set(location).tasks}
        lines = _task(tasks[find_task(wanted, tasks, location)], full) if wanted else _set_list(list(tasks.values()))
    out = console()
    for text in lines:
        if out.is_terminal:
            out.print(text, soft_wrap=True)
        else:
            print(text.plain)  # keeps a patch's tabs


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _columns(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[Text]:
    widths = [max(len(printable(cell)) for cell in column) for column in zip(header, *rows, strict=True)]
    for row in [header, *rows] if rows else []:
        cells = [printable(cell).ljust(width) for cell, width in zip(row, widths, strict=True)]
        text = Text("  ".join(cells).rstrip(), "dim" if row is header else "")
        text.stylize(_OUTCOME_STYLES.get(row[1], ""), widths[0], widths[0] + 2 + widths[1])
        yield text


def _set_list(tasks: Sequence[Task]) -> Iterator[Text]:
    kind = "fails by" if all(task.expected == "patch" for task in tasks) else "kind"
    rows = [
        [
            t.instance_id,
            t.created_at[:10],
            t.failure_kind if t.expected == "patch" else t.expected,
            f"{t.source_chars:>7,}",
            validity(t),
            first_line(t.problem_statement)[:72],
        ]
        for t in tasks
    ]
    yield from _columns(["task", "date", kind, "  chars", "validity", "statement"], rows)
    yield _text(f"{counted(len(tasks), 'task')}: {validity_counts(tasks)}", "bold")


def _run_list(run: RunFacts) -> Iterator[Text]:
    done = {(attempt.instance_id, attempt.attempt): attempt for attempt in run.attempts}
    rows = []
    for name, task in run.tasks.items():
        for number in range(run.info.attempts):
            found = done.get((name, number))
            steps = found and (found.agent.steps if found.agent else len(found.steps))
            facts = [found.outcome if found else "unfinished", str(steps or "-")]
            rows.append([name + f" #{number}" * (run.info.attempts > 1), *facts, task.title[:72]])
    yield from _columns(
        ["task", "outcome", "steps" if "max_steps" in run.info.settings else "rounds", "statement"], rows
    )
    yield _text(f"{run.passes.total():,} of {counted(run.planned, 'attempt')} resolved", "bold")


def _part(title: str, body: str, *, diff: bool = False) -> Iterator[Text]:
    if body.strip():
        yield _text(f"\n── {title} ──", "bold blue")
        for row in printable(body).removesuffix("\n").split("\n"):
            yield Text(row, next((style for start, style in _DIFF_STYLES if diff and row.startswith(start)), ""))


def _names(title: str, names: Sequence[str], full: bool) -> Iterator[Text]:
    shown = list(names if full else names[:_LISTED])
    shown += [f"and {len(names) - len(shown):,} more (see --full)"] * (len(shown) < len(names))
    return _part(f"{title} ({len(names):,})", "\n".join(shown))


def _task(task: Task, full: bool) -> Iterator[Text]:
    size = f", {counted(changed_lines(task.patch), 'line')}" if task.patch else ""
    facts = {
        "repository": f"{task.repo} ({task.license})" if task.license else task.repo,
        "fix": f"{task.fix_commit}, {task.created_at[:10]}{size}",
        "base": task.base_commit,
        "toolchain": f"{task.language} {task.environment.toolchain}",
        "fails by": task.failure_kind,
        "expected": task.expected if task.expected != "patch" else "",
        "parent": task.derived_from,
        "sources": f"{', '.join(task.source_files)} ({counted(task.source_chars, 'character')})",
        "statement": "" if task.derived_as else f"from {task.statement_source}",
        "validity": "" if task.derived_as else validity(task),
        "flags": ", ".join(task.flags),
    }
    if task.derived_as == "rules":  # The others are stand-ins, since a case has no repository.
        facts = {name: facts[name] for name in ("expected", "sources")}
    facts["rule"] = task.rule_id
    yield _text(task.instance_id, "bold")
    yield from (_text(f"{name:<11} {value}") for name, value in facts.items() if value)
    yield from _part("Statement", task.problem_statement)
    for flag, evidence in task.audit.evidence.items():
        yield from _part(f"Evidence for {flag}", evidence, diff=flag == "weak_tests")
    for flag, note in task.audit.notes.items():
        yield from _part(f"Note on the check for {flag}", note)
    yield from _names("New symbols", task.new_symbols, full)
    yield from _names("Planted lines", task.planted_lines, full)
    yield from _names("Overruled tests", task.overruled_tests, full)
    yield from _names("Pinning tests", task.pinning_tests, full)
    yield from _names("FAIL_TO_PASS", task.FAIL_TO_PASS, full)
    yield from _names("PASS_TO_PASS", task.PASS_TO_PASS, full)
    yield from _names("Unstable, and left out", task.unstable_tests, full)
    yield from _names("Muted in the loop", task.muted_tests + task.muted_targets, full)
    yield from _part(patch_title(task.expected), task.patch, diff=True)
    yield from _part("Hidden tests", task.test_patch, diff=True)
    yield from _part("Set-up patch", task.setup_patch if full else shortened(task.setup_patch, _LOG_CHARS), diff=True)


def _attempts(run: RunFacts, name: str, full: bool) -> Iterator[Text]:
    task = [summary for summary in run.summaries() if summary.instance_id == name][-1]
    results = {result.attempt: result for result in run.results() if result.instance_id == name}
    yield _text(f"{name}  {run.info.model} · {run.info.arm}", "bold")
    yield from _part("Statement", task.problem_statement)
    for number in range(run.info.attempts):
        result = results.get(number)
        ended = outcome(result) if result else "unfinished"
        yield _text(f"\nAttempt {number}: {ended}", f"bold {_OUTCOME_STYLES.get(ended, 'red')}")
        if result:
            yield from _attempt(run.path, result, task.language, full)
    yield from _part(patch_title(task.expected), task.patch, diff=True)


def _attempt(run: Path, result: Result, language: str, full: bool) -> Iterator[Text]:
    yield from _part("Error", result.error or "")
    if prompt := first_prompt(run, result):
        yield from _part("What the model was asked", prompt if full else f"{len(prompt):,} characters (see --full)")
    for title, body in asides(run, result):
        yield from _part(title, body if full else shortened(body, _TRANSCRIPT_CHARS))
    for told in told_rounds(run, result):
        yield _text(f"\n{told.title}", "bold")
        yield from _part("What the model was asked next", told.request if full else "")
        yield from _part("Reply", told.reply)
        yield from _part(told.feedback_title, told.feedback)
    yield from _part("The submitted patch", result.patch, diff=True)
    yield from _names("Changes that were dropped", result.dropped_paths, full)
    yield from _names("Failed tests", result.failed_tests, full)
    log = readable_log(saved_text(run, result, result.submitted_round or 0, "test.log"), language, result)
    yield from _part("Test output", log if full else shortened(log, _LOG_CHARS))
