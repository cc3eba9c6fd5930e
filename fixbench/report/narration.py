"""What `show` and the page tell of an attempt beside its rounds: the tests that the model wrote, and what it decided."""

from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path

from fixbench.report.reading import saved_text
from fixbench.tasks.records import REVIEWED
from fixbench.tasks.results import Result, Review


def patch_title(expected: str) -> str:
    return "The change under review" if expected in REVIEWED else "The real fix"


def asides(run: Path, result: Result) -> Iterator[tuple[str, str]]:
    """Each after its title."""
    if evidence := result.evidence:
        apart = f", and {'tells' if evidence.tells_apart else 'does not tell'} the fix apart" * evidence.ran
        yield f"Reproduction in {evidence.path} ({_words(evidence.outcome)}{apart})", evidence.source or "(no text)"
    if result.review:
        yield "Review", "\n".join(_review(result, result.review))
    elif result.decision:
        yield "Decision", result.decision
    if test := result.written_test:
        facts = [_words(name) for name, value in test if value is True]
        yield "Written test", ", ".join(facts) if test.valid else f"not kept: {test.reason}"
        replies = takewhile(bool, (saved_text(run, result, number, "reply.txt", "writer") for number in count()))
        yield from ((f"Writer {number}: reply", reply) for number, reply in enumerate(replies))


def _review(result: Result, review: Review) -> Iterator[str]:
    if review.problem:
        yield f"It breaks the schema. {review.problem}"
        return
    yield f"{result.decision}, rule {review.rule_id}"
    for mark in review.findings:
        yield f"{mark.file}:{mark.line}  {mark.severity}, {mark.nearness}{', not a quote' * (not mark.quoted)}"


def _words(name: str) -> str:
    return name.replace("_", " ")
