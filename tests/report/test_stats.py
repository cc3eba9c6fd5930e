import itertools
import random
from statistics import fmean

import pytest
from scipy import stats as scipy

from fixbench.report import stats


@pytest.mark.parametrize(("passes", "n"), [(0, 1), (1, 1), (0, 51), (11, 51), (51, 51), (1, 5000), (2500, 5000)])
def test_one_attempt_a_task_gives_scipys_wilson_interval(passes, n):
    expected = scipy.binomtest(passes, n).proportion_ci(method="wilson")
    assert stats.interval_over_tasks([1] * passes + [0] * (n - passes)) == pytest.approx(tuple(expected), abs=1e-12)


@pytest.mark.parametrize(("a", "b"), [(5, 3), (0, 1), (0, 6), (7, 7), (30, 12), (0, 900), (24_800, 25_200)])
def test_mcnemar_is_scipys_exact_binomial_test(a, b):
    assert stats.mcnemar(a, b) == pytest.approx(scipy.binomtest(a, a + b).pvalue, rel=1e-8)
    assert stats.sign_flip([1] * a + [-1] * b + [0] * 9) == stats.mcnemar(b, a)


def test_runs_that_agree_everywhere_have_a_p_of_one():
    assert stats.sign_flip([0, 0]) == stats.sign_flip([]) == 1


@pytest.mark.parametrize("seed", range(5))
def test_the_permutation_test_is_scipys(seed):
    gaps = random.Random(seed).choices(range(-3, 6), k=10)
    expected = scipy.permutation_test([gaps], lambda x, axis: x.sum(axis), permutation_type="samples").pvalue
    assert stats.sign_flip(gaps) == pytest.approx(expected)


def test_the_approximation_for_large_runs_is_close_to_the_count(monkeypatch):
    gaps = random.Random(0).choices([-3, -2, -1, 1, 2, 3, 1], k=300)
    exact = stats.sign_flip(gaps)
    monkeypatch.setattr(stats, "_EXACT_STEPS", 0)
    assert exact != stats.sign_flip(gaps) == pytest.approx(exact, abs=1e-3)


def test_pass_at_k_is_the_share_of_draws_that_hold_a_pass():
    for passes, k in itertools.product(range(7), range(1, 7)):
        draws = itertools.combinations([1] * passes + [0] * (6 - passes), k)
        assert stats.pass_at_k(6, passes, k) == pytest.approx(fmean(map(any, draws)))
    assert stats.pass_at_k(200, 3, 50) == pytest.approx(scipy.hypergeom.sf(0, 200, 3, 50))


def test_attempts_that_always_agree_do_not_narrow_the_interval():
    scores = [1] * 11 + [0] * 40
    assert stats.interval_over_tasks(scores, 10) == pytest.approx(stats.wilson(11 / 51, 51))


@pytest.mark.parametrize(("alpha", "beta"), [(0.2, 0.6), (2, 2), (20, 60)])
def test_the_interval_over_tasks_covers_the_true_rate(alpha, beta):
    rng, covered = random.Random(1), 0
    for _ in range(600):
        chances = [rng.betavariate(alpha, beta) for _ in range(30)]
        low, high = stats.interval_over_tasks([sum(rng.random() < p for _ in range(5)) / 5 for p in chances], 5)
        covered += low <= alpha / (alpha + beta) <= high
    assert 0.93 <= covered / 600 <= 0.99


@pytest.mark.parametrize(("only_a", "only_b"), [(0.1, 0.06), (0.2, 0.02), (0.3, 0.3)])
def test_the_paired_interval_covers_the_true_difference(only_a, only_b):
    coverage = 0
    outcomes = [(a, b, 51 - a - b) for a in range(52) for b in range(52 - a)]
    chances = scipy.multinomial.pmf(outcomes, 51, [only_a, only_b, 1 - only_a - only_b])
    for (a, b, same), chance in zip(outcomes, chances, strict=True):
        low, high = stats.paired_interval([1] * a + [-1] * b + [0] * same)
        coverage += chance * (low <= only_a - only_b <= high)
    assert 0.94 <= coverage <= 0.98


def test_holm_keeps_the_order_of_the_p_values():
    assert stats.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
