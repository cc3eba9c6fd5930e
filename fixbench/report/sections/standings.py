"""Which run to choose: one table, and one sentence."""

from collections.abc import Iterator

from fixbench.report.document import Block, Sentence, Table, percent, span
from fixbench.report.figures import Report, Standing
from fixbench.report.sections.comparison import p_text, verdict, why_undecided
from fixbench.report.sections.shared import dollars, duration
from fixbench.report.standings import sets_controls_aside
from fixbench.text import counted


def standings(report: Report) -> list[Block]:
    if not report.standings:
        return [Sentence(verdict(report), "answer")]
    header = ["", "contender", "solved", "pass@1", "95% interval", "cost", "per solved", "time", "p vs best"]
    table = Table(header, [_row(row) for row in report.standings], text_columns=2)
    return [table, Sentence(" ".join(_answer(report)), "answer"), *_notes(report)]


def _row(row: Standing) -> list[str]:
    return [
        row.label,
        row.name,
        f"{row.resolved:,} of {row.attempts:,}" + f", {counted(row.errors, 'error')}" * bool(row.errors),
        percent(row.pass_at_1),
        span(row.interval),
        dollars(row.cost_usd),
        dollars(row.cost_per_resolved_usd),
        "-" if row.median_working_seconds is None else duration(row.median_working_seconds),
        "best" if row.p_adjusted is None else p_text(row.p_adjusted),
    ]


def _answer(report: Report) -> Iterator[str]:
    best, *others = report.standings
    aside = sets_controls_aside(report.standings)
    rivals = [(row, pair) for row, pair in zip(others, report.against_best, strict=True) if not (aside and row.control)]
    close = [(row, pair) for row, pair in rivals if pair.better != best.label]
    second = (close or rivals)[0][0]
    lead = f"{(best.pass_at_1 - second.pass_at_1) * 100:.1f} points ahead of {second.name}"
    tasks = counted(best.tasks, "task")
    if not close:
        yield f"{best.name} leads: it is {lead} on {tasks}, which is too much to be chance."
    elif best.pass_at_1 == second.pass_at_1:
        yield f"{best.name} and {second.name} are level on {tasks}, and cannot be told apart."
    else:
        yield f"{best.name} is {lead} on {tasks}, but they cannot be told apart yet."
    if close:
        yield why_undecided(close[0][1])
    yield from _cheapest([best, *(row for row, _ in close or rivals)], are_close=bool(close))


def _cheapest(rows: list[Standing], *, are_close: bool) -> Iterator[str]:
    costs = [row.cost_per_resolved_usd for row in rows if row.cost_per_resolved_usd is not None]
    if len(set(costs)) > 1 and all(row.cost_usd is not None for row in rows):
        name = next(row.name for row in rows if row.cost_per_resolved_usd == min(costs))
        among = "Of the leaders, " if are_close else ""
        yield f"{among}{name} costs least, at {dollars(min(costs))} for each solved task."


def _notes(report: Report) -> Iterator[Sentence]:
    best = report.standings[0]
    if any(run.tasks > best.tasks for run in report.runs):
        yield Sentence(
            f"The table counts only the {counted(best.tasks, 'task')} that every run has finished.", "warning"
        )
    if unpriced := [row.name for row in report.standings if row.cost_usd is None and not row.control]:
        yield Sentence(
            f"The cost of {', '.join(unpriced)} is not known: it has no price, or a reply had no token counts.", "note"
        )
    aside = " A control cannot be the best." * (sets_controls_aside(report.standings) and report.standings[-1].control)
    yield Sentence(
        "Time is what the model or agent took in the median attempt. A p below 0.05 means that the gap to the best is "
        f"unlikely to be chance.{aside}",
        "note",
    )
