"""A bug report made from one failing test: what it calls, what it expects and what it gets. No model takes part."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent

from fixbench.edits.prompt import in_fence
from fixbench.grading.pool import SandboxPool
from fixbench.grading.workspace import Workspace
from fixbench.languages.base import BUILD, SuiteRun
from fixbench.miner.classify import ancestors
from fixbench.miner.excerpts import excerpt
from fixbench.miner.signals import ONLY_CASE
from fixbench.miner.signals.subject import Subject
from fixbench.tasks.records import Task
from fixbench.text import shortened

_FAILURE_CHARS, _CODE_CHARS = 1200, 3000
_MOST_TRIED = 30
_PLACE = re.compile(r"^\s*(\S+\.\w+):(\d+): ?", re.M)
_CRASH = re.compile(r"^(?:panic|fatal error): .*?(?= \[recovered|$)", re.M)
_ADVICE = re.compile(
    r"\s*(Use -v|Full diff|\.\.\.Full output|Omitting \d|Skipping \d|Error Trace:|Test:|--- FAIL|=== )"
)
_ADDRESS = re.compile(r"(?<=0x)[0-9a-f]{6,}")


@dataclass(frozen=True)
class Report:
    text: str
    hides_a_case: bool
    """Another graded case of the bug is not in it."""
    has_code: bool

    @property
    def note(self) -> str:
        return "Another graded case of the bug stays hidden." if self.hides_a_case else ONLY_CASE


def failure_report(pool: SandboxPool, task: Task) -> Report | None:
    """The shortest that keeps another case hidden. None where the tests say too little."""
    subject = Subject.of(pool.mirror(task), task)
    # No model's code runs here, so one repository's tasks may share a sandbox and its build cache.
    with pool.workspace(pool.prepared(task), owner=f"mining {task.repo}") as workspace:
        language = workspace.language
        changed = {language.runner.target_of(path) for path in subject.hidden if language.files.is_test_code(path)}
        targets = [target for target in task.test_targets if not target.startswith(BUILD)]
        red = workspace.run(subject.red, [target for target in targets if target in changed] or targets)
        if not red.diagnostics and red.with_status("fail").isdisjoint(task.FAIL_TO_PASS):
            red = workspace.run(subject.red, targets)
        found = list(_reports(workspace, subject, red))
    return min(found, key=lambda report: (not report.has_code, not report.hides_a_case, len(report.text)), default=None)


def _reports(workspace: Workspace, subject: Subject, red: SuiteRun) -> Iterator[Report]:
    language, graded = workspace.language, subject.task.FAIL_TO_PASS
    leaves = sorted(set(graded) - {ancestor for test in graded for ancestor in ancestors(test, language)})
    for test in leaves[:_MOST_TRIED]:
        family = [test, *ancestors(test, language)]
        if test in red.with_status("fail"):
            output = "".join(red.tests[name].output for name in family if name in red.tests)
            failures = _failures(workspace.relative(output))
        elif test not in red.tests and red.diagnostics:
            output, failures = "", _failures(workspace.relative(red.diagnostics[0].message))[:1]
        else:
            continue
        places = [(posixpath.basename(path), int(line)) for path, line in re.findall(r"(\S+\.\w+):(\d+)", output)]
        whole = family[-1] if not family[-1].endswith("::") else test  # A file alone is no test.
        case = test.removeprefix(whole)
        code = excerpt(subject, whole, case, places, failures[0] if failures else "")
        # With no code to read, only a message that shows values says anything.
        if not (code or (failures and re.search(r"""[\d"'(=]""", failures[0]))):
            continue
        text = f"This should pass:\n\n{in_fence(language.name, shortened(code.text, _CODE_CHARS))}\n\n" if code else ""
        named = f" for the case {case.lstrip('/')}" if case and not (code and code.has_its_case) else ""
        shown = f":\n\n{in_fence('text', shortened(failures[0], _FAILURE_CHARS))}" if failures else "."
        text += f"{'It' if code else whole.rpartition('::')[2]} fails{named}{shown}"
        # A test that goes on after a failure has listed every case that fails. Of any other, the rest is unknown.
        unreached = bool(code and code.leaves_out_new_checks and (code.stops_at_once or not output))
        yield Report(text, len(leaves) > 1 or len(set(failures)) > 1 or unreached, bool(code))


def _failures(output: str) -> list[str]:
    """Each failure's own words, without the runner's remarks or a trace through the source."""
    lines = [line for line in _ADDRESS.sub("...", output).split("\n") if not _ADVICE.match(line.removeprefix("E "))]
    if explained := [line[1:] for line in lines if line.startswith("E ")]:
        return [dedent("\n".join(explained)).strip()]
    said = _CRASH.split("\n".join(lines))[0]
    parts = _PLACE.split(said)[3::3] or [said]
    return [dedent(part).strip() for part in [*parts, *_CRASH.findall(output)[:1]] if part.strip()]
