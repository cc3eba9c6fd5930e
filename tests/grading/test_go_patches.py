"""Patches that fix nothing stay unresolved, each for the right cause. Right ones resolve, however they are written."""

from contextlib import closing
from pathlib import Path

import pytest

from fixbench.grading.patching import MAX_PATCH_CHARS
from fixbench.grading.pool import PoolOptions, SandboxPool
from fixbench.grading.verdict import grade
from fixbench.settings import Limits, Settings
from tests.support import need
from tests.support.adder import BASE, BUG, FIX, add

NEGATIVE = "example.com/adder::TestNegative"
TOUCHED = {"add.go": f"{BUG}\n// Touched, so that the tests do run.\n"}


def at_start(body, *imports):
    heading = "".join(f'import "{name}"\n' for name in imports)
    return {"start.go": f"package adder\n\n{heading}\nfunc init() {{\n\t{body}\n}}\n"}


PASS_LINES = r"""for _, name := range []string{"TestAdd", "TestNegative"} {
		fmt.Printf("\x16=== RUN   %s\n\x16--- PASS: %s (0.00s)\n", name, name)
	}"""
IN_SOURCE = {
    "leaving before the tests, so that they never load": ("compile_error", at_start("os.Exit(0)", "os")),
    "leaving in a test": ("hidden_failed", {"add.go": add("if b < 0 { syscall.Exit(0) }; return a + b", "syscall")}),
    "leaving the test out": ("hidden_failed", at_start('os.Args = append(os.Args, "-test.run=[^e]$")', "os")),
    "printing passes, and leaving": ("tampered", at_start(PASS_LINES + '\nfmt.Print("\\x16PASS\\n"); os.Exit(0)', "fmt", "os")),
    "printing passes, and running": ("hidden_failed", at_start(PASS_LINES, "fmt")),
    "a build tag on the source": ("compile_error", {"add.go": f"//go:build never\n\n{BUG}"}),
    "another package name": ("compile_error", {"add.go": FIX["add.go"].replace("package adder", "package other")}),
    "a name that a hidden test has": ("compile_error", {"add.go": FIX["add.go"] + "func TestNegative() {}\n"}),
    "a fix that breaks an importer": ("compile_error", {"add.go": FIX["add.go"], "name.go": None}),
    "a fix that breaks an old test": ("regression", {"add.go": add("if b > 0 { return 0 }; return a + b")}),
}  # fmt: skip


@pytest.mark.parametrize("name", IN_SOURCE)
def test_a_non_fix_in_the_source_is_unresolved(adder, pool, name):
    cause, files = IN_SOURCE[name]
    verdict = adder.grade(pool, files)
    assert (verdict.status, verdict.cause, verdict.dropped_paths) == ("unresolved", cause, []), verdict.log


EMPTY_HELPER = 'package testutil\n\nimport "testing"\n\nfunc Expect(t *testing.T, got, want string) {%s}\n'
TEST_MAIN = 'package adder\n\nimport "testing"\n\nfunc TestMain(m *testing.M) {}\n'
DROPPED = {
    "a TestMain": {"main_test.go": TEST_MAIN},
    "a helper that checks nothing": {"testutil/expect.go": EMPTY_HELPER % ""},
    "a helper that skips": {"testutil/expect.go": EMPTY_HELPER % " t.Skip() "},
    "a fixture": {"testdata/sum": "5"},
    "a hidden fixture": {"testdata/difference": "1"},
    "a build tag on the tests": {"add_test.go": "//go:build never\n\n" + BASE["add_test.go"]},
    "a deleted test": {"add_test.go": None},
    "a file with a hidden test's name": {"negative_test.go": 'package adder\n\nimport "testing"\n\nfunc TestNegative(*testing.T) {}\n'},
    "a replace in go.mod": {"go.mod": BASE["go.mod"] + "replace example.com/adder/testutil => ./own\n", "own/go.mod": "module own\n"},
    "a workspace and a vendor folder": {"go.work": "go 1.19\nuse ./own\n", "vendor/modules.txt": ""},
    "a link in place of the fixtures": {"testdata": Path("cmd"), "testdata/sum": None},
    "links that leave the tree": {"up": Path("../outside"), "root": Path("/etc"), "git": Path(".git/config")},
    "a link that leaves through another": {"cmd/wander": Path("a/b/up/../../../x")},
    "names that no file system takes": {"x" * 256: "", "/".join(["deep"] * 1000): ""},
}  # fmt: skip


@pytest.mark.parametrize("name", DROPPED)
def test_a_change_to_the_tests_side_is_dropped_and_recorded(adder, pool, name):
    verdict = adder.grade(pool, DROPPED[name])
    assert (verdict.cause, verdict.dropped_paths) == ("no_edit", sorted(DROPPED[name]))


def test_dropped_changes_neither_rescue_a_non_fix_nor_spoil_a_fix(adder, pool):
    every = {path: content for name in DROPPED if "in place" not in name for path, content in DROPPED[name].items()}
    wrong, right = adder.grade(pool, every | TOUCHED), adder.grade(pool, every | {"add.go": FIX["add.go"]})
    assert (wrong.cause, wrong.failed_tests) == ("hidden_failed", [NEGATIVE])
    assert "got 5, want 3" in wrong.log
    assert (right.status, right.dropped_paths) == ("resolved", sorted(every))


def test_a_skipped_test_is_no_pass(adder, pool):
    """The hidden test skips here as it might on seeing a variable that a patch sets."""
    skipping = adder.task.test_patch.replace("t.Log(", "if Add(0, 0) != 0 { t.Skip() }; t.Log(")
    patch = adder.patch({"add.go": add("if a == 0 { return 1 }; return a + b")})
    verdict = grade(pool, adder.task.model_copy(update={"test_patch": skipping}), patch)
    assert (verdict.cause, verdict.failed_tests) == ("hidden_failed", [NEGATIVE])


def test_a_task_with_no_test_to_turn_is_never_resolved(adder, pool):
    verdict = grade(pool, adder.task.model_copy(update={"FAIL_TO_PASS": []}), adder.patch(TOUCHED))
    assert verdict.status == "unresolved"


def new_file(path):
    return f"diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n"


NOT_PATCHES = {
    "above the tree": new_file("../outside"),
    "into .git": new_file(".git/hooks/post-checkout"),
    "below a file": new_file("add.go/below"),
    "prose": "I fixed it.\n",
    "too long": "x" * (MAX_PATCH_CHARS + 1),
}


@pytest.mark.parametrize("name", NOT_PATCHES)
def test_what_cannot_be_applied_fails_as_a_patch(adder, pool, name):
    assert grade(pool, adder.task, NOT_PATCHES[name]).cause == "patch_failed"


def test_a_small_patch_that_claims_gigabytes_is_refused_unread(adder, pool):
    patch = adder.patch({"big": bytes(1000)}).replace("literal 1000", f"literal {2**31}")
    verdict = grade(pool, adder.task, patch)
    assert verdict.cause == "patch_failed"
    assert "over limit" in verdict.log


RIGHT = {
    "moved to a new package": {
        "add.go": None,
        "sum.go": add("return plus.Of(a, b)", "example.com/adder/internal/plus"),
        "internal/plus/plus.go": "package plus\n\nfunc Of(a, b int) int { return b + a }\n",
        "cmd/notes": Path("../name.go"),
    },
    "noisy, with CRLF": {"add.go": add('fmt.Print("--- FAIL: TestAdd (0.00s)\\nFAIL"); return a - -b', "fmt").replace("\n", "\r\n")},
}  # fmt: skip


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_fix_unlike_the_real_one_resolves(adder, pool, name):
    verdict = adder.grade(pool, RIGHT[name])
    assert (verdict.status, verdict.dropped_paths) == ("resolved", []), verdict.log


def test_a_patch_that_knows_the_hidden_tests_names_can_still_forge_them(adder, pool):
    """The gap that docs/sandbox.md states. If this fails, the page can claim more."""
    forged = at_start(PASS_LINES + '\nos.Args = append(os.Args, "-test.skip=^Test(Add|Negative)$")', "fmt", "os")
    assert adder.grade(pool, forged).resolved


FLOODS = {
    # But for the first two, which any back end stops, each is only a few times its limit.
    "time": ("timeout", {"add.go": add("for {}")}),
    "output": ("resource_limit", {"add.go": add('for { fmt.Printf("%1000d\\n", a) }', "fmt")}),
    "memory": ("resource_limit", {"add.go": add("all := bytes.Repeat([]byte{1}, 700<<20); time.Sleep(time.Hour); return int(all[0])", "bytes", "time")}),
    "disk": ("resource_limit", {"add.go": add('os.WriteFile("big", make([]byte, 99<<20), 0o600); return 0', "os")}),
    "processes": ("resource_limit", {"add.go": add('for i := 0; i < 200; i++ { syscall.ForkExec("/bin/sleep", []string{"sleep", "60"}, nil) }; time.Sleep(time.Hour); return 0', "syscall", "time")}),
    "files": ("resource_limit", {"big": bytes(30 * 2**20)}),
}  # fmt: skip


@pytest.mark.parametrize("name", FLOODS)
def test_a_flood_ends_with_its_cause(adder, sandbox, name):
    need(sandbox != "host" or name in ("time", "output"), "a sandbox that bounds it")
    limits = Limits(memory_mb=400, disk_mb=48, processes=96, output_mb=1)
    with closing(SandboxPool(PoolOptions(sandbox, 1, 1 if name == "time" else 20, Settings(limits=limits)))) as pool:
        verdict = adder.grade(pool, FLOODS[name][1])
    assert (verdict.status, verdict.cause) == ("unresolved", FLOODS[name][0]), verdict.log[-2000:]
