import pytest

from fixbench.miner.signals.feature import feature
from fixbench.miner.signals.leak import leak
from fixbench.miner.signals.subject import Subject
from fixbench.miner.signals.vague import vagueness
from fixbench.tasks.patches import diff
from fixbench.tasks.tree import edited
from tests.support.sets import make_task

OLD = "def total(prices):\n    prices.sort()\n    return ceil(sum(prices))\n"
FIXED = "def total(prices):\n    prices = sorted(prices)\n    return round_half_even(sum(prices))\n"
CHANGELOG = "# 2.0\n\n### Added\n\n- Baskets.\n\n### Fixed\n\n- Receipts.\n"


def subject(text, changes=None, test="assert total([2.5]) == 2\n", **fields):
    start = edited({}, {"cart.py": OLD.encode(), "CHANGELOG.md": CHANGELOG.encode()})
    red = edited(start, {"test_cart.py": test.encode()})
    green = edited(red, {path: new.encode() for path, new in ({"cart.py": FIXED} | (changes or {})).items()})
    patches = {"patch": diff(red, green), "test_patch": diff(start, red)}
    return Subject(
        make_task(1, problem_statement=text, source_files=["cart.py"], **patches, **fields), start, red, green
    )


@pytest.mark.parametrize(
    "remedy",
    [
        "Copy the prices before they are sorted.",
        "This commit modifies the rounding.",
        "It can be fixed by leaving the list alone.",
        "Perhaps round_half_even should be there.",
        "prices = sorted(prices)",
    ],
)
def test_a_leak_is_quoted(remedy):
    assert f'"{remedy}"' in leak(subject(f"Totals are off for halves\n\n{remedy}"))


@pytest.mark.parametrize(
    "text",
    [
        "total() reorders my list\n\nI call total(prices), and use `prices` afterwards.",
        "Halves go up\n\nSteps:\n1. Call `ceil(x)` on the prices\n2. Compare the sum",
        "Halves go up\n\n```python\n# use ceil(x) to compare\ntotal([2.5])\n```\n\nIt gives 3 instead of 2.",
        "Crash\n\nTraceback (most recent call last):\n    return ceil(sum(prices))\nTypeError: bad operand",
        "Totals are off\n\nIt is triggered by passing a half.",
        "Return the even sum for prices that end in a half",
    ],
)
def test_a_report_with_steps_samples_or_a_traceback_is_no_leak(text):
    assert leak(subject(text)) == ""


def test_an_example_that_the_fix_adds_to_the_docs_is_no_leak():
    example = "total([2.5, 1.0, 1.0]) == 4"
    assert leak(subject(f"Expected:\n\n    {example}", {"README.md": example + "\n"})) == ""


@pytest.mark.parametrize(
    "text",
    ["Fix total rounding", "fix(cart): small fixes", "Fix an issue with totals\n\n* add tests for empty baskets"],
)
def test_a_statement_that_names_only_a_place_is_vague(text):
    assert text.split("\n")[0] in vagueness(subject(text))


@pytest.mark.parametrize(
    "text",
    [
        "Fix totals losing cents",
        "Don't reorder prices",
        "Round halves to the even cent",
        "Wrong total\n\n    >>> total([2.5])\n    3",
        "合計を求めると価格の順序が変わる",
    ],
)
def test_a_short_symptom_a_wish_or_an_example_is_not_vague(text):
    assert vagueness(subject(text)) == ""


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("feat(cart): halves", True),
        ("cart: add coupons\n\nFixes #3", True),
        ("Fix #3: support coupons", True),
        ("Add a check for empty baskets", False),
        ("Add the missing cent", False),
        ("Add tests and round halves down", False),
        ("Round halves to the even cent", False),
    ],
)
def test_the_commit_and_not_the_statement_tells_a_feature(message, expected):
    assert bool(feature(subject("Add anything", commit_message=message))) is expected


def test_a_changelog_overrules_the_title():
    def filed(title, after):
        return feature(subject(title, {"CHANGELOG.md": CHANGELOG.replace(after, f"{after}\n- Halves go down.")}))

    assert filed("Fix halves", "- Baskets.") == 'CHANGELOG.md files it under "Added".'
    assert filed("Allow halves", "- Receipts.") == ""
    assert "news/3.feature.md" in feature(subject("Halves", {"news/3.feature.md": "Halves go down now, too.\n"}))


@pytest.mark.parametrize(
    ("code", "test"),
    [
        ("def coupon(price):\n    return 1\n", "coupon(2)\n"),
        ("def total(prices, coupon=0): ...\n", "total([], coupon=1)\n"),
    ],
)
def test_a_new_name_that_the_tests_use_is_a_feature_unless_the_title_tells_of_a_fault(code, test):
    changes = {"cart.py": OLD + code}
    assert '"coupon"' in feature(subject("Cheaper baskets", changes, test))
    assert feature(subject("Cheaper baskets", changes)) == ""
    assert feature(subject("Fix dear baskets", changes, test)) == ""
