"""How the score came about: the replies, the loop, and what they cost."""

from collections.abc import Callable
from typing import get_args

from fixbench.report.document import Section, out_of, percent
from fixbench.report.figures import Instrument, Loop, Report, Usage, WrittenTests
from fixbench.report.sections.shared import dollars, duration, figures_section
from fixbench.tasks.results import FeedbackKind
from fixbench.text import counted


def instrument(report: Report) -> Section:
    figures = [run.instrument for run in report.runs]
    rows: dict[str, Callable[[Instrument], str]] = {
        "Malformed": lambda x: out_of(x.malformed, x.replies),
        "Truncated": lambda x: out_of(x.truncated, x.replies),
        "Read leniently": lambda x: out_of(x.lenient, x.replies),
    }
    for kind in dict.fromkeys(kind for each in figures if each for kind in each.leniencies):
        rows[f"Leniency: {kind}"] = _leniency(kind)
    return figures_section("Replies", report, figures, _instrument_words, rows)


def _leniency(kind: str) -> Callable[[Instrument], str]:
    return lambda x: out_of(x.leniencies.get(kind, 0), x.replies)


def _instrument_words(x: Instrument) -> str:
    return (
        f"Of {x.replies:,}: {percent(x.malformed_rate)} malformed, {percent(x.truncated_rate)} truncated, "
        f"{percent(x.lenient_rate)} read leniently."
    )


def loop(report: Report) -> Section:
    rows: dict[str, Callable[[Loop], str]] = {
        "Graded attempts": lambda x: f"{x.attempts:,}",
        "Resolved at round 0": lambda x: out_of(x.round_zero_resolved, x.attempts),
        "Resolved at the end": lambda x: out_of(x.resolved, x.attempts),
        "Fired": lambda x: out_of(x.fired, x.attempts),
        **{f"Fired first on the {kind.replace('_', ' ')}": _fired_on(kind) for kind in get_args(FeedbackKind)},
        "Converted a loss": lambda x: out_of(x.converted, x.attempts - x.round_zero_resolved),
        "Broke a pass of round 0": lambda x: out_of(x.broke, x.round_zero_resolved),
        "Gained a pass, then broke it": lambda x: out_of(x.broke_later, x.attempts - x.round_zero_resolved),
        "Complained of a right fix": lambda x: out_of(x.false_alarms, x.attempts),
        "Silent, with hidden tests red": lambda x: out_of(x.silent_failures, x.failures),
    }
    return figures_section("Loop", report, [run.loop for run in report.runs], _loop_words, rows)


def _fired_on(kind: FeedbackKind) -> Callable[[Loop], str]:
    return lambda x: out_of(x.fired_on[kind], x.fired) if x.fired_on[kind] else "-"


def _loop_words(x: Loop) -> str:
    kinds = ", ".join(f"{kind.replace('_', ' ')} {count:,}" for kind, count in x.fired_on.items() if count)
    text = f"{x.round_zero_resolved:,} resolved at round 0, {x.resolved:,} at the end. "
    if x.fired:
        text += f"The loop asked for a repair in {x.fired:,} of {x.attempts:,} ({kinds}), "
        text += f"which saved {x.converted:,} and broke {x.broke:,}."
    else:
        text += "The loop never asked for a repair."
    unseen = f" It saw nothing wrong in {x.silent_failures:,} of {counted(x.failures, 'failure')}."
    return text + unseen * bool(x.failures)


def written_tests(report: Report) -> Section:
    rows: dict[str, Callable[[WrittenTests], str]] = {
        "Built, and red on the bug": lambda x: out_of(x.valid, x.written),
        "Red on the real fix too": lambda x: out_of(x.false_alarms, x.valid),
        "Caught a wrong fix": lambda x: out_of(x.caught_wrong_fix, x.valid),
        "Accused a right fix": lambda x: out_of(x.accused_right_fix, x.valid),
        "Broke a right fix": lambda x: out_of(x.broke_right_fix, x.valid),
        "Disputed by the fixer": lambda x: out_of(x.disputed, x.valid),
    }
    return figures_section("Written tests", report, [run.written_tests for run in report.runs], _written_words, rows)


def _written_words(x: WrittenTests) -> str:
    text = f"{x.valid:,} of {x.written:,} built and were red on the bug."
    return text + bool(x.valid) * (
        f" Of those, {x.false_alarms:,} were red on the real fix too; {x.caught_wrong_fix:,} caught a wrong fix, "
        f"{x.accused_right_fix:,} accused a right one and {x.broke_right_fix:,} broke one."
    )


def usage(report: Report) -> Section:
    rows: dict[str, Callable[[Usage], str]] = {
        "Input tokens": lambda x: _number(x.input_tokens),
        "Of those, cached": lambda x: _number(x.cached_tokens),
        "Output tokens": lambda x: _number(x.output_tokens),
        "Of those, reasoning": lambda x: _number(x.reasoning_tokens),
        "Output characters": lambda x: _number(x.output_chars),
        "Characters in the median reply": lambda x: _number(x.median_reply_chars),
        "Cost": lambda x: dollars(x.cost_usd),
        "Cost per resolved": lambda x: dollars(x.cost_per_resolved_usd),
        "Attempts with no price": lambda x: _number(x.unpriced_attempts if x.cost_usd is not None else 0),
        "Time, summed over attempts": lambda x: duration(x.seconds),
        "Time of the median attempt": lambda x: duration(x.median_seconds or 0),
    }
    figures = [run.usage if run.usage.median_seconds is not None else None for run in report.runs]
    return figures_section("Cost", report, figures, _usage_words, rows)


def _usage_words(x: Usage) -> str:
    parts = []
    if x.cost_usd is not None:
        each = f" ({dollars(x.cost_per_resolved_usd)} per resolved)" * (x.cost_per_resolved_usd is not None)
        unpriced = f", and {counted(x.unpriced_attempts, 'attempt')} with no price" * bool(x.unpriced_attempts)
        parts.append(dollars(x.cost_usd) + each + unpriced)
    if x.input_tokens or x.output_tokens:
        parts.append(f"{x.input_tokens:,} tokens in, {x.output_tokens:,} out")
    if x.output_chars:
        parts.append(f"{x.output_chars:,} characters written")
    return "; ".join([*parts, f"{duration(x.median_seconds or 0)} for the median attempt, waits included."])


def _number(value: float | None) -> str:
    return f"{value:,.0f}" if value else "-"
