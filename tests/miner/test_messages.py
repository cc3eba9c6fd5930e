import pytest

from fixbench.miner.licenses import license_of
from fixbench.miner.messages import may_be_fix, reads_as_fix, statement
from fixbench.miner.signals.leak import leaks_fix
from fixbench.miner.signals.vague import is_vague
from fixbench.tasks.tree import File


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Fix the total of an empty basket", True),
        ("basket: don't round twice", True),
        ("Round once\n\nCloses #12", True),
        ("Merge pull request #7 from someone/topic\n\nStop a panic on nil", True),
        ("Merge pull request #7 from someone/fix-crash", False),
        ("Merge branch 'bugfix' into main", False),
        ("Add a prefix option", False),
        ("Fix a typo", False),
        ("feat: add coupons\n\n* fix review remarks", False),
        ("Add coupons\n\n- [ ] Bug fix\n- [x] Feature", False),
    ],
)
def test_a_message_reads_as_a_fix(message, expected):
    assert reads_as_fix(message) is expected


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Handle an empty list", True),
        ("[SHOP-12] Round once (#7)", True),
        ("cart: add a missing check", True),
        ("Add a guard, to stop a crash", True),
        ("Fix a typo", False),
        ("SHOP-12: Add coupons", False),
        ("[cart] refactor the totals", False),
        ("SHOP-12 feat(cart): coupons", False),
        ("Merge pull request #7 from someone/fix-crash", False),
    ],
)
def test_a_message_that_names_no_other_work_may_be_a_fix(message, expected):
    assert may_be_fix(message) is expected


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Fix rounding (#12)\n\nSigned-off-by: A B <a@example.invalid>\nChange-Id: I12ab", "Fix rounding"),
        (
            "Fix rounding\r\n\r\nIt lost a cent. Fixes #12, #13.\r\nCloses owner/name#4",
            "Fix rounding\n\nIt lost a cent.",
        ),
        ("Fix rounding\n\nSee https://github.com/o/n/pull/3", "Fix rounding"),
        ("Fix [rounding](https://git.example.org/o/n/issues/3)", "Fix rounding"),
        ("Fix what abc1234 broke\n\n(cherry picked from commit abc1234)", "Fix what  broke"),
        ("Merge pull request #7 from someone/topic\n\nFix \x1b[2Jrounding", "Fix [2Jrounding"),
    ],
)
def test_a_statement_loses_what_leads_to_the_fix(message, expected):
    assert statement(message, "https://git.example.org/o/n", lambda words: words & {"abc1234"}) == expected


@pytest.mark.parametrize(
    "message",
    [
        "Fix parsing of deadbeef and f47ac10b-58cc-4372",
        "Fix the colour #000 and the entity &#39;",
        "Follow https://www.rfc-editor.org/rfc/rfc3986#section-3 in github.com/o/n/url",
        "refs: fix the lookup of packed ones",
        "Fix totals\n\nBug: the last item is lost",
    ],
)
def test_a_statement_keeps_the_bugs_own_data(message):
    assert statement(message, "", lambda words: ()) == message


def test_vague_statements_are_told_from_clear_ones():
    assert is_vague("")
    assert is_vague("Fix basket handling")
    assert not is_vague("Fix a panic when the basket is empty")


def test_a_statement_leaks_by_quoting_or_by_naming_the_remedy():
    patch = "+++ b/a.go\n+\treturn math.RoundToEven(total)\n"
    assert leaks_fix("It should be `return math.RoundToEven(total)`", patch, "")
    assert leaks_fix("Fix totals by calling RoundToEven", patch, "")
    assert not leaks_fix("Halves are always rounded up", patch, "")


ROUNDING = "--- a/a.go\n+++ b/a.go\n-\treturn math.Ceil(total)\n+\treturn math.RoundToEven(total)\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fix totals\n\nHalves went up. We now\nuse the rounding that bankers do.", True),
        ("Fix totals by rounding halves to the even cent", True),
        ("Fix totals\n\n* add a sign check\n* add tests", True),
        ("Totals want RoundToEven rather than what they have", True),
        ("Fix totals\n\nRemove math.Ceil", True),
        ("A total of 2.5 gives 3 instead of 2", False),
        ("RoundToEven and the receipt disagree on halves", False),
        ("Fix totals\n\n* use a table in the tests\n* move the changelog entry", False),
        ("", False),
    ],
)
def test_a_remedy_in_prose_leaks_but_a_symptom_or_a_chore_does_not(text, expected):
    assert leaks_fix(text, ROUNDING, "") is expected


def test_a_few_words_leak_a_long_patch_only_by_naming_its_code():
    long = ROUNDING + "+\tcents++\n" * 30
    assert leaks_fix("Use fairer rounding", ROUNDING + "+\t// A remark.\n" * 30, "")
    assert not leaks_fix("Use fairer rounding", long, "")
    assert leaks_fix("Use RoundToEven", long, "")


def test_quoting_a_line_that_the_base_has_is_no_leak():
    text = "It panics at `return math.RoundToEven(total)`"
    assert leaks_fix(text, ROUNDING, "")
    assert not leaks_fix(text, ROUNDING, "\treturn math.RoundToEven(total)\n")


def test_a_licence_is_named_only_when_recognised():
    bsd = b"Redistribution and use in source\nand binary forms ... in binary form must reproduce"
    assert license_of({"LICENSE.txt": File(bsd)}) == "BSD-2-Clause"
    assert license_of({"COPYING": File(bsd + b" endorse or promote")}) == "BSD-3-Clause"
    assert license_of({"LICENSE": File(b"All rights reserved."), "vendor/LICENSE": File(bsd)}) == ""
