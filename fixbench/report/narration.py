"""What `show` and the page tell of an attempt beside its rounds: an agent's work, a model's tests, and its decision."""

from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path

from fixbench.report.reading import saved_file, saved_text
from fixbench.tasks.records import REVIEWED
from fixbench.tasks.results import AgentRun, Result, Review
from fixbench.tasks.runs import TRANSCRIPT
from fixbench.text import counted, shortened

_WRITTEN_TEST = {
    "valid": "it builds, and fails on the bug",
    "false_alarm": "it fails on the real fix too",
    "muted": "it needs a test file that does not build under the real fix, so it says nothing of such a fix",
    "caught_wrong_fix": "it failed on a patch that the hidden tests fail",
    "accused_right_fix": "it failed on a patch that the hidden tests pass",
    "broke_right_fix": "after that, the attempt ended unresolved",
    "disputed": "the model that fixes called the test wrong",
}


def patch_title(expected: str) -> str:
    return "The change under review" if expected in REVIEWED else "The real fix"


def asides(run: Path, result: Result) -> Iterator[tuple[str, str]]:
    """Each after its title."""
    if agent := result.agent:
        yield "Agent", "\n".join(_agent(agent, result.cost_usd))
        yield "Transcript", saved_file(run, result, TRANSCRIPT)
    if evidence := result.evidence:
        apart = f", and {'tells' if evidence.tells_apart else 'does not tell'} the fix apart" * evidence.ran
        yield f"Reproduction in {evidence.path} ({_words(evidence.outcome)}{apart})", evidence.source or "(no text)"
    if result.review:
        yield "Review", "\n".join(_review(result, result.review))
    elif result.decision:
        yield "Decision", result.decision
    if test := result.written_test:
        facts = [f"{_words(name)}: {meaning}" for name, meaning in _WRITTEN_TEST.items() if getattr(test, name)]
        yield "Written test", "\n".join(facts) if test.valid else f"not kept: {test.reason}"
        replies = takewhile(bool, (saved_text(run, result, number, "reply.txt", "writer") for number in count()))
        yield from ((f"Writer {number}: reply", reply) for number, reply in enumerate(replies))


def _agent(agent: AgentRun, cost: float | None) -> Iterator[str]:
    end = f"stopped by the {agent.limit} limit" if agent.limit else agent.exit_code and f"exit code {agent.exit_code}"
    tokens = f"{agent.tokens.input:,} tokens in and {agent.tokens.output:,} out"
    facts = [counted(agent.steps, "step"), f"{agent.seconds:,.1f} s", tokens, cost is not None and f"${cost:,.4f}", end]
    yield ", ".join(fact for fact in facts if isinstance(fact, str))
    yield f"Changed: {shortened(', '.join(agent.changed_files), 1000) or 'nothing'}"
    yield f"The real fix changed: {', '.join(agent.real_fix_files)}"
    yield "It found the place." if agent.found_place else "It changed none of those."
    if agent.withheld:
        yield f"Withheld from its requests: {', '.join(agent.withheld)}"


def _review(result: Result, review: Review) -> Iterator[str]:
    if review.problem:
        yield f"It breaks the schema. {review.problem}"
        return
    yield f"{result.decision}, rule {review.rule_id}"
    for mark in review.findings:
        yield f"{mark.file}:{mark.line}  {mark.severity}, {mark.nearness}{', not a quote' * (not mark.quoted)}"


def _words(name: str) -> str:
    return name.replace("_", " ")
