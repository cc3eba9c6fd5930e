"""Whether a difference is real."""

from collections import defaultdict

from fixbench.report.document import Block, Section, Sentence, Table
from fixbench.report.figures import Pair, Report
from fixbench.report.sections.shared import about, outcome_words
from fixbench.report.stats import ALPHA
from fixbench.text import counted

_TESTS = {"mcnemar": "the exact McNemar test", "permutation": "a permutation test over tasks"}
_BRIEF_WARNINGS, _BRIEF_PAIRS, _BRIEF_FLIPS = 4, 10, 8


def verdict(report: Report) -> str:
    """The answer for several runs that have finished no task in common."""
    if not any(pair.tasks for pair in report.pairs):
        return "These runs share no task, so they cannot be compared."
    return "No task is finished in all of these runs, so they cannot be ranked."


def pair_verdict(pair: Pair) -> str:
    tasks, p = counted(pair.tasks, "shared task"), f"p {p_text(pair.p_adjusted, '= ')}"
    if not pair.tasks:
        return f"{pair.a} and {pair.b} share no task, so they cannot be compared."
    if pair.better:
        other, points = pair.b if pair.better == pair.a else pair.a, abs(pair.difference or 0) * 100
        return f"{pair.better} is better than {other} by {points:.1f} points on {tasks} ({p})."
    return f"{pair.a} and {pair.b} cannot be told apart on {tasks} ({p}). {why_undecided(pair)}"


def why_undecided(pair: Pair) -> str:
    if pair.p_adjusted < ALPHA:
        return "The gap rests on errors or unfinished attempts: repeat the command to finish them."
    if pair.more_tasks is None:
        low, high = pair.interval or (0, 0)
        return f"Either could still be the better, by up to {max(-low, high) * 100:.0f} points."
    more = int(float(f"{pair.more_tasks:.2g}"))
    return f"On so few tasks, chance alone could give that gap. If it holds, about {counted(more, 'more task')} would tell."


def p_text(value: float, equals: str = "") -> str:
    return "< 0.001" if value < 0.001 else f"{equals}{value:.{3 if value < 0.1 else 2}f}"


def comparison(report: Report) -> Section:
    pairs = [pair for pair in report.pairs if pair.tasks]
    blocks = _many(pairs) if len(report.pairs) > 1 and pairs else [block for pair in pairs for block in _one(pair)]
    if any(pair.test == "permutation" for pair in pairs):
        blocks.append(Sentence("The counts take a task as resolved if any attempt was; the test uses pass@1.", "note"))
    return Section("Difference", blocks + _warnings(report))


def _gap(pair: Pair) -> str:
    low, high = pair.interval or (0, 0)
    return f"{(pair.difference or 0) * 100:+.1f} ({low * 100:+.1f} to {high * 100:+.1f})"


def _one(pair: Pair) -> list[Block]:
    counts = (pair.both, pair.only_a, pair.only_b, pair.neither, pair.union)
    header = ["Resolved by", "both", f"only {pair.a}", f"only {pair.b}", "neither", "union"]
    return [
        Sentence(pair_verdict(pair), detail=True),
        Table(header, [["tasks", *(f"{count:,}" for count in counts)]]),
        Sentence(
            f"{pair.a} minus {pair.b}: {_gap(pair)} points; p {p_text(pair.p_value, '= ')} by {_TESTS[pair.test]}."
        ),
    ]


def _many(pairs: list[Pair]) -> list[Block]:
    header = ["Pair", "better", "tasks", "both", "only 1st", "only 2nd", "union", "1st minus 2nd", "p"]
    rows = []
    for pair in pairs:
        counts = (f"{count:,}" for count in (pair.tasks, pair.both, pair.only_a, pair.only_b, pair.union))
        rows.append([f"{pair.a} {pair.b}", pair.better or "-", *counts, _gap(pair), p_text(pair.p_adjusted)])
    tests = " or ".join(dict.fromkeys(_TESTS[pair.test] for pair in pairs))
    note = (
        "A dash: the two cannot be told apart, or only by errors and unfinished attempts. Differences are in "
        f"points; p is by {tests}, with Holm's correction for the number of pairs."
    )
    if len({pair.tasks for pair in pairs}) == 1:
        header, *rows = ([*row[:2], *row[3:]] for row in (header, *rows))
        note = f"Each pair shares {counted(pairs[0].tasks, 'task')}. {note}"
    detail = len(pairs) > _BRIEF_PAIRS
    return [Table(header, rows, text_columns=2, detail=detail), Sentence(note, "note", detail)]


def _warnings(report: Report) -> list[Block]:
    pairs_by_warning = defaultdict(list)
    for pair in report.pairs:
        for warning in pair.warnings:
            pairs_by_warning[warning].append(f"{pair.a} and {pair.b}")
    several = len(report.pairs) > 1
    return [
        Sentence(f"{', '.join(names)}: {text}" if several else text, "warning", several and index >= _BRIEF_WARNINGS)
        for index, (text, names) in enumerate(pairs_by_warning.items())
    ]


def rescored(report: Report) -> Section:
    blocks: list[Block] = []
    for run in report.runs:
        if not (found := run.rescored):
            continue
        text = f"Of {counted(found.compared, 'attempt')} scored again, {found.gained:,} flipped to resolved and "
        text += f"{found.lost:,} from it; {len(found.flips) - found.gained - found.lost:,} changed only in cause."
        if found.stopped_early:
            text += f" {found.stopped_early:,} stopped early, at a round whose feedback now differs."
        blocks.append(Sentence(about(report, run, text)))
        rows = [
            [flip.instance_id + f" #{flip.attempt}" * (run.attempts_per_task > 1)]
            + [outcome_words(outcome) for outcome in (flip.before, flip.after)]
            for flip in found.flips
        ]
        blocks += [Table(["Task", "was", "is"], rows, 3, detail=len(rows) > _BRIEF_FLIPS)] if rows else []
    return Section("Rescored", blocks)
