"""Where a task stands with `audit`, in the words that every command uses."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal

from fixbench.tasks.records import INVALIDATING, Audit, Task

Validity = Literal["valid", "flagged", "unaudited", "derived"]
_WORDS: dict[Validity, str] = {
    "valid": "valid",
    "flagged": "flagged as not valid",
    "unaudited": "awaiting `fixbench audit`",
    "derived": "derived",
}


def validity(task: Task) -> Validity:
    """One flag settles it, also before all the checks have run. The checks do not apply to a derived task."""
    if task.derived_as:
        return "derived"
    return "valid" if task.is_valid else "flagged" if flags_against(task) else "unaudited"


def flags_against(task: Task) -> list[str]:
    return [flag for flag in INVALIDATING if flag in task.flags]


def validity_counts(tasks: Iterable[Task]) -> str:
    counts = Counter(map(validity, tasks))
    return ", ".join(f"{counts[name]:,} {words}" for name, words in _WORDS.items() if counts[name] or name == "valid")


def inherited_findings(parent: Task, *, same_statement: bool) -> dict[str, Any]:
    """The fields of a derived task that say what was found of its parent, less what no longer holds."""
    stale = {"loop_tests_muted", "weak_tests", "unstated_text"}
    flags = [flag for flag in parent.flags if same_statement and flag not in stale]
    evidence = {flag: text for flag, text in parent.audit.evidence.items() if flag in flags}
    origin = {} if same_statement else {"statement_source": "derived", "earlier_statements": {}}
    return {"flags": flags, "audit": Audit(evidence=evidence), **origin}
