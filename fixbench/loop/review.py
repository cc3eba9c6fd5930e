"""The score of a review, which is one JSON reply. No code runs, and no model judges."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fixbench.edits import answer
from fixbench.loop.editing import why_refused
from fixbench.tasks.hunks import Hunk, changed_lines, read_hunks
from fixbench.tasks.records import NO_RULE, Task
from fixbench.tasks.results import Cause, Mark, Nearness, Reply, Result, Review, Round, Severity

REACH = 4
"""A finding within so many lines of the planted bug has located it."""
MOST_FINDINGS = 5
_SHORTEST_QUOTE = 6
_FENCED = re.compile(r"^[ \t]*(`{3,})(?:json)?[ \t]*\n(.*?)\n[ \t]*\1[ \t]*$", re.MULTILINE | re.DOTALL | re.IGNORECASE)
_GUTTER = re.compile(r"\s*(?:\d+ )?[-+]?")


class _Strict(BaseModel):
    """Nothing is coerced and nothing has a default. Further keys, such as a finding's `message`, are let be."""

    model_config = ConfigDict(strict=True, frozen=True)


class _Finding(_Strict):
    file: str
    line: int = Field(ge=1, lt=2**31)
    severity: Severity
    evidence: str


class _Answer(_Strict):
    decision: Literal["approve", "block"]
    rule_id: str
    findings: list[_Finding]


def gold_review(task: Task) -> str:
    findings = []
    if task.expected == "block":
        path, line = max(changed_lines(hunks_of(task)), key=lambda found: len(_squeezed(found[1].text)))
        findings = [{"file": path, "line": line.number, "severity": "high", "evidence": line.text.strip()}]
    return json.dumps({"decision": task.expected, "rule_id": task.rule_id, "findings": findings})


def problems(task: Task) -> Iterator[str]:
    """The part of `check` that needs no repository."""
    if not any(changed_lines(hunks_of(task))):
        yield "its diff changes no line"
    elif cause := score(task, Reply(text=gold_review(task))).cause:
        yield f"gold fails: {cause}"
    if (task.expected == "approve") != (task.rule_id == NO_RULE):
        yield f"the decision {task.expected} does not go with the rule {task.rule_id!r}"
    elif task.expected == "block" and f"`{task.rule_id}`" not in task.problem_statement:
        yield f"the prompt does not state the rule {task.rule_id!r}"


def score(task: Task, reply: Reply) -> Result:
    said, refused, problem, leniencies = _read(reply)
    marked = _marked(task, said) if said else Review(problem=problem)
    cause = refused or _cause(task, marked)
    only = Round(
        status="unresolved" if cause else "resolved", cause=cause, refused=refused, leniencies=leniencies,
        finish_reason=reply.finish_reason, tokens=reply.tokens, reply_chars=len(reply.text),
    )  # fmt: skip
    return Result(
        instance_id=task.instance_id, task_hash=task.hash, status=only.status, cause=cause,
        decision=said.decision if said else None, review=marked, rounds=[only], submitted_round=0,
    )  # fmt: skip


def _read(reply: Reply) -> tuple[_Answer | None, Cause | None, str, list[str]]:
    """The answer, or else a cause and its reason; and the leniencies."""
    text = answer(reply.text).strip()
    if reply.finish_reason == "length":
        return None, "truncated", "It was cut off at the length limit.", []
    if reply.finish_reason == "context_overflow":
        return None, "context_overflow", "The prompt is too long for the model.", []
    if reply.finish_reason == "refusal":
        return None, "refused", why_refused(reply), []
    if not text:
        return None, "no_decision", "It is empty.", []
    fences = [] if text.startswith("{") else list(_FENCED.finditer(text))
    objects = [fence for fence in fences if fence[2].lstrip().startswith("{")]
    try:
        if len(objects) > 1:
            raise ValueError("it holds several objects")
        said = _Answer.model_validate(json.loads(objects[0][2] if objects else text, object_pairs_hook=_once_each))
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, e['loc'])) or 'the reply'}: {e['msg']}" for e in error.errors()[:3]]
        return None, "malformed", f"{'; '.join(faults)}.", []
    except (ValueError, RecursionError) as error:
        return None, "malformed", f"It is not one JSON object: {error}.", []
    return said, None, "", ["prose_around_json"] if objects and objects[0][0].strip() != text else []


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return found


def _marked(task: Task, said: _Answer) -> Review:
    lines = {_squeezed(line.text) for hunk in hunks_of(task) for line in hunk.lines}
    planted: dict[str, list[int]] = {}
    for path, _, number in (place.rpartition(":") for place in task.planted_lines):
        planted.setdefault(path, []).extend([int(number)] if number.isdecimal() else [])
    marks = [
        Mark(
            file=finding.file,
            line=finding.line,
            severity=finding.severity,
            nearness=_nearness(finding, planted),
            quoted=_is_quote(finding.evidence, lines),
        )
        for finding in said.findings
    ]
    if len(marks) > MOST_FINDINGS:
        # Enough guesses always hit the planted bug, so they are counted and earn nothing.
        return Review(rule_id=said.rule_id, findings=marks)
    right = said.decision == task.expected
    # Only a right approval has nothing to point at.
    evident = all(mark.quoted for mark in marks) if marks else right and task.expected == "approve"
    return Review(
        rule_id=said.rule_id,
        findings=marks,
        right_decision=right,
        right_rule=said.rule_id.strip().lower() == task.rule_id.lower(),
        real_evidence=evident,
    )


def _cause(task: Task, marked: Review) -> Cause | None:
    if len(marked.findings) > MOST_FINDINGS:
        return "too_many_findings"
    if not marked.right_decision:
        return "missed" if task.expected == "block" else "false_block"
    if task.derived_as == "rules":
        return "wrong_rule" if not marked.right_rule else None if marked.real_evidence else "no_evidence"
    found = task.expected == "approve" or any(mark.nearness == "located" for mark in marked.findings)
    return None if found else "not_located"


def _nearness(finding: _Finding, planted: dict[str, list[int]]) -> Nearness:
    path = finding.file if finding.file in planted else re.sub(r"^(?:[ab]|\.)/", "", finding.file.strip())
    if path not in planted:
        return "noise"
    return "located" if any(abs(finding.line - line) <= REACH for line in planted[path]) else "near"


def _is_quote(evidence: str, lines: set[str]) -> bool:
    """Each of its lines is in the diff, with or without its number and sign, and it is more than a scrap."""
    rows = [row for row in evidence.split("\n") if row.strip()]
    forms = [(_squeezed(row), _squeezed(_GUTTER.sub("", row, count=1))) for row in rows]
    found = [next((form for form in each if any(form in line for line in lines)), None) for each in forms]
    if None in found:
        return False
    quoted = list(filter(None, found))
    return len("".join(quoted)) >= _SHORTEST_QUOTE or any(form in lines and re.search(r"\w", form) for form in quoted)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def hunks_of(task: Task) -> list[Hunk]:
    return read_hunks(task.patch, f"The diff of {task.instance_id}")
