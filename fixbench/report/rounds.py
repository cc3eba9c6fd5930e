"""An attempt's rounds as `show` and the page tell them: what was asked, what came back, and what the model was shown."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fixbench.report.reading import outcome, saved_text
from fixbench.report.sections.shared import outcome_words
from fixbench.tasks.results import FeedbackKind, Result, Round

_USER = "\n\n=== user ===\n"
_FEEDBACK: dict[FeedbackKind | None, str] = {
    "applier": "Why the edit could not be applied",
    "compiler": "Build errors",
    "tests": "Failures of the project's existing tests",
    "written_test": "Failure of the test that a model wrote",
}


@dataclass(frozen=True)
class ToldRound:
    title: str
    request: str
    """What this round added to the conversation. Empty for round 0, which has the first prompt."""
    reply: str
    feedback_title: str
    feedback: str


def first_prompt(run: Path, result: Result) -> str:
    """Empty where none is stored: for a patch made elsewhere, or an agent that writes its own."""
    return saved_text(run, result, 0, "prompt.txt", "step" if result.agent else "round")


def told_rounds(run: Path, result: Result) -> Iterator[ToldRound]:
    for number, played in enumerate(result.rounds):
        yield ToldRound(
            title=f"Round {number}, {'a repair' if number else 'the first answer'}: {_facts(result, number, played)}",
            request=_request(run, result, number) if number else "",
            reply=saved_text(run, result, number, "reply.txt").strip() or "(no text)",
            feedback_title=f"{_FEEDBACK.get(played.feedback_kind, 'Feedback')} ({_fate(result, number)})",
            feedback=played.feedback,
        )


def _facts(result: Result, number: int, played: Round) -> str:
    """A round is graded only after the last one, and on the files as all the rounds so far left them."""
    grade = outcome_words(outcome(played))
    facts = [f"graded afterwards as “{grade}”" if len(result.rounds) > 1 else grade]
    if played.refused and played.refused != outcome(played):
        facts.insert(0, f"not applied ({outcome_words(played.refused)}), so the files stayed as they were")
    if played.leniencies:
        facts.append(f"read leniently ({', '.join(played.leniencies)})")
    if number == result.submitted_round and len(result.rounds) > 1:
        facts.append("this round counts")
    return "; ".join(facts)


def _fate(result: Result, number: int) -> str:
    if number + 1 < len(result.rounds):
        return f"shown to the model in round {number + 1}"
    why = "rescoring stopped here" if number == result.stopped_at_round else "no repair was left"
    return f"never shown to the model: {why}"


def _request(run: Path, result: Result, number: int) -> str:
    """A stored prompt is the whole conversation: the last one, its reply, and then the new message."""
    before, whole = (saved_text(run, result, each, "prompt.txt") for each in (number - 1, number))
    _, found, message = whole.removeprefix(before).partition(_USER)
    return message if before and found and whole.startswith(before) else whole
