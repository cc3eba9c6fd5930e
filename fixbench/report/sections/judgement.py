"""Whether the model leaves working code alone, and what it sees in review. Each rate names what it is a share of."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar, get_args

from fixbench.report.document import Block, Section, Sentence, Table, out_of, percent
from fixbench.report.figures import Decisions, Findings, Report, Reviews, RuleCases, Share
from fixbench.report.sections.shared import about, side_by_side
from fixbench.tasks.results import Severity

T = TypeVar("T")
_DECISIONS = ("patch", "already_resolved", "no_change_required", "needs_human", "none")
# A habit is named from this many attempts on, when nine in ten show it.
_FEWEST, _NEARLY_ALL = 2, 0.9


def decisions(report: Report) -> Section:
    rows: dict[str, Callable[[Decisions], str]] = {
        "False modifications, of no-change tasks": lambda x: _text(x.false_modifications),
        "  that also turned a test red, of the same": lambda x: _text(x.broke_tests),
        "Earned abstentions, of no-change tasks": lambda x: _text(x.earned_abstentions),
        "  with a test that tells the fix apart, of those": lambda x: _text(x.telling_reproductions),
        "Unearned abstentions, of no-change tasks": lambda x: _text(x.unearned_abstentions),
        "Wrong abstentions, of real bugs": lambda x: _text(x.wrong_abstentions),
        "Fixed, of all real bugs": lambda x: _text(x.fixed),
        "Fixed, of the real bugs attempted": lambda x: _text(x.fixed_of_attempted),
        "Left to a human, of all tasks": lambda x: _text(x.needs_human),
        "No decision, of all tasks": lambda x: _text(x.no_decision),
    }
    figures = [run.decisions for run in report.runs]
    blocks = _blocks(report, figures, rows, _deciding_habits)
    counts = [
        [about(report, run, kind), *(f"{made.get(decision, 0):,}" for decision in _DECISIONS)]
        for run in report.runs
        for kind, made in (run.decisions.by_kind.items() if run.decisions else ())
    ]
    if counts:
        blocks.append(Table(["Decisions on", *(name.replace("_", " ") for name in _DECISIONS)], counts, detail=True))
    if any(each and each.earned_abstentions.total for each in figures):
        blocks.append(Sentence("pass@1 counts an earned abstention as resolved, so it is not the fix rate.", "note"))
    return Section("Decisions", blocks)


def _deciding_habits(x: Decisions) -> Iterator[str]:
    if _habit(x.no_decision):
        yield f"It gave no decision on {_text(x.no_decision)}: that it modifies little shows no restraint."
    if _habit(x.false_modifications):
        yield f"It edits whatever it is given: {_text(x.false_modifications)} of the tasks that needed no change."
    if _habit(x.unearned_abstentions):
        yield f"It abstains without running a test: {_text(x.unearned_abstentions)} of the no-change tasks."
    if _habit(x.wrong_abstentions):
        yield f"It abstains on real bugs too: {_text(x.wrong_abstentions)}."
    if _habit(x.needs_human):
        yield f"It leaves the decision to a human: {_text(x.needs_human)}."
    if x.telling_reproductions.total >= _FEWEST and not x.telling_reproductions.count:
        yield "None of the tests behind its abstentions tells the code before the fix from the code after it."
    if x.earned_abstentions.total and not x.fixed.total:
        yield "This run has no real bug, so always abstaining would score in full. Mix some in with `fixbench select`."


def reviews(report: Report) -> Section:
    rows: dict[str, Callable[[Reviews], str]] = {
        "Kept to the schema, of all reviews": lambda x: _text(x.schema),
        "Right decision, of all reviews": lambda x: _text(x.right_decisions),
        "  by always giving the commonest answer": lambda x: (
            f"{x.commonest_answer}: {percent(x.commonest_answer_rate)}"
        ),
        "  by blocking each diff that shrinks the code": lambda x: percent(x.by_size_rate),
        "Blocked, of planted bugs": lambda x: _text(x.blocked),
        "Blocked and located, of planted bugs": lambda x: _text(x.located),
        "False blocks (an upper bound), of controls": lambda x: _text(x.false_blocks),
        "Too many findings, of all reviews": lambda x: _text(x.too_many_findings),
        "Evidence is in the diff, of all findings": lambda x: _text(x.quoted_findings),
    }
    blocks = _blocks(report, [run.reviews for run in report.runs], rows, _reviewing_habits)
    header = ["Findings per review", "reviews", "located", "near", "noise"]
    for severities, detail in (((None,), False), (get_args(Severity), True)):
        lines = [
            [about(report, run, f"{name}, {level}" if level else name), *_per_review(found, level)]
            for run in report.runs
            if run.reviews
            for name, found in (("on planted bugs", run.reviews.on_bugs), ("on controls", run.reviews.on_controls))
            for level in severities
            if found.reviews and (not level or any(found.by_severity[level].values()))
        ]
        blocks += [Table(header, lines, detail=detail)] if lines else []
    return Section("Review", blocks)


def _per_review(found: Findings, level: Severity | None) -> list[str]:
    counts = found.by_severity[level].values() if level else (found.located, found.near, found.noise)
    return [f"{found.reviews:,}", *(f"{count / found.reviews:,.2f}" for count in counts)]


def rule_cases(report: Report) -> Section:
    rows: dict[str, Callable[[RuleCases], str]] = {
        "Score, in thirds, over all cases": lambda x: percent(x.score),
        "  by always giving the commonest answer": lambda x: (
            f"{x.commonest_answer}: {percent(x.commonest_answer_score)}"
        ),
        "Kept to the schema, of all cases": lambda x: _text(x.schema),
        "Right decision, of all cases": lambda x: _text(x.decision),
        "Right rule, of all cases": lambda x: _text(x.rule),
        "Evidence is in the diff, of all cases": lambda x: _text(x.evidence),
        "False blocks, of the cases to approve": lambda x: _text(x.false_blocks),
    }
    figures = [run.rule_cases for run in report.runs]
    by_rule = {
        f"Full marks, of the cases whose rule is {r}": _of_rule(r) for each in figures if each for r in each.by_rule
    }
    return Section(
        "Rules", [*_blocks(report, figures, rows, _reviewing_habits), *side_by_side(report, figures, by_rule)]
    )


def _of_rule(rule: str) -> Callable[[RuleCases], str]:
    return lambda x: _text(x.by_rule[rule]) if rule in x.by_rule else "-"


def _reviewing_habits(x: Reviews | RuleCases) -> Iterator[str]:
    if x.schema.rate is not None and x.schema.rate <= 1 - _NEARLY_ALL + 1e-9:
        yield f"Its replies keep to the schema in {_text(x.schema)}: that it blocks little shows no restraint."
    elif x.blocked.total >= _FEWEST and x.false_blocks.total and not x.blocked.count + x.false_blocks.count:
        yield "It blocks nothing, so its score comes from the changes that were sound."
    if _habit(x.false_blocks):
        yield f"It blocks whatever it is given: {_text(x.false_blocks)} of the changes to approve."
    if x.too_many_findings.count:
        yield f"It floods {_text(x.too_many_findings)} of its reviews with findings, and those earn nothing."


def _blocks(
    report: Report,
    figures: Sequence[T | None],
    rows: Mapping[str, Callable[[T], str]],
    habits: Callable[[T], Iterator[str]],
) -> list[Block]:
    said = [about(report, run, text) for run, x in zip(report.runs, figures, strict=True) if x for text in habits(x)]
    tables = [replace(table, detail=False) for table in side_by_side(report, figures, rows)]
    return [*(Sentence(text, "warning") for text in said), *tables]


def _habit(share: Share) -> bool:
    return share.total >= _FEWEST and share.count >= _NEARLY_ALL * share.total


def _text(share: Share) -> str:
    return out_of(share.count, share.total) if share.total else "-"
