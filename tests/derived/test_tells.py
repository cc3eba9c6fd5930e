import pytest

from fixbench.miner.derived.tells import has_tell, without_changed_comments
from fixbench.tasks.hunks import read_hunks


def test_a_comment_that_differs_leaves_both_sides_and_the_rest_stays():
    before = '//go:build linux\n\npackage a\n\n// Kept.\nvar u = "http://x"\n\n// F adds.\nfunc F() { g(1) }\n'
    after = before.replace("linux", "unix").replace("adds.\n", "adds.\n// No longer /* twice */.\n")
    after = after.replace("g(1) }", "g(/* was 1 */2) } // See the report.")
    rest = '\n\npackage a\n\n// Kept.\nvar u = "http://x"\n\nfunc F() { g(%d) }\n'
    assert without_changed_comments("a.go", before, after) == (
        "//go:build linux" + rest % 1,
        "//go:build unix" + rest % 2,
    )


def test_a_changed_docstring_goes_and_a_changed_string_stays():
    text = 'def f():\n    r"""Runs.%s"""\n    run(\n        """SELECT %s"""\n    )\n\ndef g():\n    """Only %s."""\n'
    bare = 'def f():\n    run(\n        """SELECT %s"""\n    )\n\ndef g():\n    """Only %s."""\n'
    found = without_changed_comments("a.py", text % ("", 1, 1), text % ("\n\n    Mended in 2.1.\n    ", 2, 2))
    assert found == (bare % (1, 1), bare % (2, 2))


@pytest.mark.parametrize(
    ("path", "line", "tells"),
    [
        ("a.py", '__version__ = "1.2.1"', True),
        ("a.py", 'warn("see #412")', True),
        ("RELEASES", "Sums add up.", True),
        ("a.py", "suffix = prefix + 1", False),
    ],
)
def test_code_that_speaks_of_a_fix_is_flagged(path, line, tells):
    assert has_tell(read_hunks(f"--- a/{path}\n+++ b/{path}\n@@ -0,0 +1 @@\n+{line}\n", "diff")) is tells
