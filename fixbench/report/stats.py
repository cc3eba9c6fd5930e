"""Intervals and tests. The task is always the unit: attempts at one task are not independent draws."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import NormalDist, fmean

Interval = tuple[float, float]

ALPHA = 0.05
_Z = NormalDist().inv_cdf(1 - ALPHA / 2)
_EXACT_STEPS = 2_000_000


def wilson(rate: float, n: float) -> Interval:
    """The Wilson score interval for a rate seen in `n` trials."""
    centre = rate + _Z**2 / (2 * n)
    reach = _Z * math.sqrt(rate * (1 - rate) / n + _Z**2 / (4 * n**2))
    scale = 1 + _Z**2 / n
    return 0.0 if rate == 0 else (centre - reach) / scale, 1.0 if rate == 1 else (centre + reach) / scale


def interval_over_tasks(scores: Sequence[float], draws: float = 1) -> Interval:
    """Wilson's interval for the mean of per-task scores, at the sample size that their spread is worth.

    That size lies between the number of tasks, when a task's attempts always agree, and `draws` times as many.
    """
    tasks, mean = len(scores), fmean(scores)
    if mean in (0, 1) or draws == 1:
        return wilson(mean, tasks)
    variance = sum((score - mean) ** 2 for score in scores) / max(tasks - 1, 1)
    worth = mean * (1 - mean) / variance if variance else draws
    return wilson(mean, tasks * min(max(worth, 1), draws) if tasks > 1 else 1)


def pass_at_k(attempts: int, passes: int, k: int) -> float:
    """The chance that `k` of a task's attempts, drawn without replacement, hold a pass."""
    return 1 - math.comb(attempts - passes, k) / math.comb(attempts, k)


def paired_interval(differences: Sequence[float]) -> Interval:
    """The Bonett-Price interval for a mean of per-task differences: Wald's, after each side is given one more win."""
    padded = [*differences, 1, -1]
    mean = fmean(padded)
    reach = _Z * math.sqrt(sum((value - mean) ** 2 for value in padded)) / len(padded)
    return max(mean - reach, -1.0), min(mean + reach, 1.0)


def mcnemar(only_a: int, only_b: int) -> float:
    """The two-sided p of the exact McNemar test."""
    if abs(only_a - only_b) <= 1:
        return 1.0
    n = only_a + only_b
    whole = math.lgamma(n + 1) - n * math.log(2)
    tail = (math.exp(whole - math.lgamma(k + 1) - math.lgamma(n - k + 1)) for k in range(min(only_a, only_b) + 1))
    return min(2 * math.fsum(tail), 1.0)


def sign_flip(differences: Sequence[int]) -> float:
    """The two-sided p of the paired permutation test, which is McNemar's when all differences have one size.

    Exact while the distribution is small enough to count, and by the normal approximation beyond.
    """
    sizes = [abs(value) for value in differences if value]
    if len(set(sizes)) <= 1:
        wins = sum(value > 0 for value in differences)
        return mcnemar(wins, len(sizes) - wins)
    observed, unit = abs(sum(differences)), math.gcd(*sizes)
    if len(sizes) * min(2 ** min(len(sizes), 64), sum(sizes) // unit) > _EXACT_STEPS:
        return math.erfc(max(observed - unit, 0) / math.sqrt(2 * sum(size**2 for size in sizes)))
    return min(math.fsum(chance for total, chance in _signed_sums(sizes).items() if abs(total) >= observed), 1.0)


def _signed_sums(sizes: Sequence[int]) -> dict[int, float]:
    chances = {0: 1.0}
    for size, count in Counter(sizes).items():
        steps = [(size * (2 * plus - count), math.comb(count, plus) / 2**count) for plus in range(count + 1)]
        following: dict[int, float] = defaultdict(float)
        for total, chance in chances.items():
            for step, weight in steps:
                following[total + step] += chance * weight
        chances = following
    return chances


def more_tasks(differences: Sequence[float], alpha: float) -> int:
    """How many more tasks like these would give the paired test an 80% chance of a p below `alpha`.

    Connor's formula. Below it lies the exact test's floor: one side must win enough tasks, even if it loses none.
    """
    mean, square = abs(fmean(differences)), fmean(value**2 for value in differences)
    level, power = NormalDist().inv_cdf(1 - alpha / 2), NormalDist().inv_cdf(0.8)
    needed = ((level * math.sqrt(square) + power * math.sqrt(max(square - mean**2, 0))) / mean) ** 2
    floor = (math.floor(math.log2(2 / alpha)) + 1) / fmean(map(bool, differences))
    return max(math.ceil(max(needed, floor)) - len(differences), 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p, corrected for the number of comparisons by Holm's method."""
    adjusted, highest = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = highest = max(highest, min(p_values[index] * (len(p_values) - rank), 1.0))
    return adjusted
