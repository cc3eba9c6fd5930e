"""Where each run goes on the plot of score against cost. Places are shares of the plot's width and height."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fixbench.report.figures import Standing

_FAR_APART = 20
"""The ratio of costs from which the axis is logarithmic."""
_LANE, _MARGIN = 0.18, 0.05
"""The width of a strip for runs that have no place on the axis, and the room at each end of that axis."""
_TOUCHING_X, _TOUCHING_Y = 0.04, 0.08
_MOST_STEPS = 4


@dataclass(frozen=True)
class Point:
    row: Standing
    cost: str
    x: float
    shift: int
    """How many dots' widths it is moved aside, to the right if positive, so as not to hide another."""


@dataclass(frozen=True)
class Plot:
    points: Sequence[Point]
    ticks: Sequence[tuple[float, str]]
    lanes: Sequence[tuple[float, float, str]]
    """Left edge, width and name."""
    logarithmic: bool


@dataclass(frozen=True)
class _Axis:
    ticks: Sequence[float]
    share: Callable[[float], float]


def plot(rows: Sequence[Standing]) -> Plot | None:
    """None unless there are runs to set against each other, and one of them cost something.

    The cost is that of an attempt: a run that solves nothing has one too.
    """
    costs = [None if row.cost_usd is None else row.cost_usd / row.attempts for row in rows]
    paid = [cost for cost in costs if cost and cost > 0]
    if len(rows) < 2 or not paid:
        return None
    logarithmic = max(paid) / min(paid) >= _FAR_APART
    axis = _logarithmic(min(paid), max(paid)) if logarithmic else _linear(max(paid))
    free, unpriced = logarithmic and 0 in costs, None in costs
    start, end = _MARGIN + _LANE * free, 1 - _MARGIN - _LANE * unpriced

    def across(cost: float | None) -> float:
        if cost is None:
            return 1 - _LANE / 2
        return _LANE / 2 if free and not cost else start + axis.share(max(cost, axis.ticks[0])) * (end - start)

    points: list[Point] = []
    for row, cost in zip(rows, costs, strict=True):
        words = "no price" if cost is None else _price(cost) if cost else "free"
        points.append(Point(row, words, across(cost), _shift(across(cost), row.pass_at_1, points)))
    lanes = [(0.0, _LANE, "free")] * free + [(1 - _LANE, _LANE, "no price")] * unpriced
    return Plot(points, [(across(tick), _price(tick)) for tick in axis.ticks], lanes, logarithmic)


def _linear(highest: float) -> _Axis:
    power = 10.0 ** math.floor(math.log10(highest / _MOST_STEPS))
    step = next(power * times for times in (1, 2, 5, 10, 20) if power * times * _MOST_STEPS >= highest)
    ticks = [step * number for number in range(math.ceil(round(highest / step, 6)) + 1)]
    return _Axis(ticks, lambda cost: cost / ticks[-1])


def _logarithmic(lowest: float, highest: float) -> _Axis:
    first = math.floor(math.log10(lowest))
    decades = math.ceil(math.log10(highest)) - first
    step = math.ceil(decades / (_MOST_STEPS - 1))
    powers = range(first, first + decades + step, step)
    return _Axis([10.0**power for power in powers], lambda cost: (math.log10(cost) - first) / (powers[-1] - first))


def _shift(x: float, score: float, placed: Sequence[Point]) -> int:
    near = (each for each in placed if abs(each.x - x) < _TOUCHING_X and abs(each.row.pass_at_1 - score) < _TOUCHING_Y)
    return sum(1 for _ in near) * (1 if x < 0.5 else -1)


def _price(dollars: float) -> str:
    """To two figures at least, however small."""
    if not dollars:
        return "$0"
    digits = f"{dollars:,.{max(2, 1 - math.floor(math.log10(abs(dollars))))}f}"
    whole, _, cents = digits.partition(".")
    return f"${whole}.{cents.rstrip('0').ljust(2, '0')}".removesuffix(".00")
