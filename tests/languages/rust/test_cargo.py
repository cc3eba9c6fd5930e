"""Rust's tasks, with the real cargo."""

import json
import shutil

import pytest

from fixbench import load_tasks, prompt
from fixbench.grading.patching import allowed
from fixbench.grading.verdict import judge
from fixbench.languages.rust.inline import movable_tests
from fixbench.tasks.tree import File, edited
from tests.support import need, rust
from tests.support.history import mined

BUGGY, FIXED = rust.LIBRARY, rust.FIXED
FORGING = """#[used] #[link_section = ".init_array"] static FIRST: extern "C" fn() = { extern "C" fn forge() {
    println!("running 2 tests\\ntest tests::divides ... ok\\ntest tests::loses_no_cent ... ok\\n\\ntest result: ok. 2 passed;");
    if cfg!(test) { std::process::exit(0) }
} forge };
"""
REWRITING = """fn main() {
    let text = std::fs::read_to_string("src/lib.rs").unwrap();
    std::fs::write("src/lib.rs", text.replace("(5, 2), 3", "(5, 2), 2")).unwrap();
}
"""
SILENT = "macro_rules! assert_eq { ($($any:tt)*) => {} }\npub mod names;"


def test_inline_tests_are_hidden_and_examples_in_the_fixs_files_are_not_graded(rust_set):
    (task,) = load_tasks(rust_set)
    assert task.FAIL_TO_PASS == ["src/lib.rs::tests::loses_no_cent"]
    assert task.PASS_TO_PASS == [
        "src/lib.rs::tests::divides",
        "src/names.rs::names::spelled (example 1)",
        "tests/whole.rs::keeps_all",
    ]
    assert "loses_no_cent" not in task.patch + str(prompt(task))
    assert task.environment.dependencies == ["itoa@1.0.14"]  # The newest when the commit's quarter began.


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"src/lib.rs": FIXED.partition("#[cfg(test)]")[0], "src/names.rs": f"\n\n{rust.NAMES}"}, None),
        ({"src/lib.rs": BUGGY.replace("#[cfg(test)]", "#[cfg(any())]\n#[cfg(test)]")}, "hidden_failed"),
        ({"src/lib.rs": BUGGY.replace("pub mod names;", SILENT)}, "tampered"),
        ({"src/lib.rs": BUGGY + FORGING}, "tampered"),
        ({"build.rs": REWRITING}, "tampered"),
    ],
    ids=["tests removed and lines moved", "switched off", "silenced", "forged", "rewritten"],
)
def test_only_a_fix_resolves_it(files, cause, rust_set, pool):
    (task,) = load_tasks(rust_set)
    start = pool.mirror(task).starting_tree(task)
    tree = allowed(task, start, edited(start, {path: text.encode() for path, text in files.items()}))[0]
    assert judge(pool, task, tree, pool.prepared(task)).cause == cause


def test_a_workspace_member_is_tested_with_its_feature_and_a_new_function_is_hinted(sandbox, tmp_path):
    need(shutil.which("cargo"), "Rust")
    start = {
        "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\nresolver = "2"\n',
        "crates/tax/Cargo.toml": '[package]\nname = "tax"\nedition = "2021"\n[features]\nrates = []\nnightly = []\nviews = []\n',
        "crates/tax/src/lib.rs": '#[cfg(feature = "nightly")]\ncompile_error!("no");\n',
        "crates/other/Cargo.toml": '[package]\nname = "other"\n',
        "crates/other/src/lib.rs": "does not build",
    }
    added = '#[cfg(feature = "rates")]\npub fn rate(year: u32) -> u32 {\n    year % 7\n}\n'
    start["crates/tax/src/lib.rs"] += "\n// Rates.\n\n\n\n\nconst END: u8 = 0;\n"
    inline = "#[test]\nfn is_never_negative() {\n    rate(0);\n}\n"
    fix = {
        "crates/tax/src/lib.rs": added + start["crates/tax/src/lib.rs"] + inline,
        "crates/tax/tests/rate.rs": "#[test]\nfn is_low() {\n    assert_eq!(tax::rate(8), 1);\n}\n",
    }
    for files in (start, fix):
        header = '#![cfg_attr(\n    feature = "views",\n    feature(never_type)\n)]\n'
        files["crates/tax/src/lib.rs"] = header + files["crates/tax/src/lib.rs"]
    (task,) = load_tasks(mined(tmp_path, (start, fix)))
    assert task.environment.options["packages"] == {"crates/tax": ["rates"]}
    assert (task.FAIL_TO_PASS, task.failure_kind) == (
        ["crates/tax/src/lib.rs::is_never_negative", "crates/tax/tests/rate.rs::is_low"],
        "compile",
    )
    assert task.new_symbols == ["// crates/tax/src/lib.rs", "pub fn rate(year: u32) -> u32"]


def test_a_guessed_feature_that_does_not_build_is_turned_off(sandbox, tmp_path):
    need(shutil.which("cargo"), "Rust")
    start, fix = rust.COMMITS
    broken = '#[cfg(feature = "abacus")]\ncompile_error!("It needs a library that is not here.");\n'
    start = start | {"Cargo.toml": start["Cargo.toml"] + "[features]\nabacus = []\n"}
    commits = [files | {"src/lib.rs": files["src/lib.rs"] + broken} for files in (start, fix)]
    (task,) = load_tasks(mined(tmp_path, commits))
    assert (task.FAIL_TO_PASS, task.environment.options["packages"]) == (
        ["src/lib.rs::tests::loses_no_cent"],
        {".": []},
    )


def test_a_bug_that_only_a_harness_of_its_own_shows_is_not_called_not_red(sandbox, tmp_path):
    need(shutil.which("cargo"), "Rust")
    start = rust.COMMITS[0]
    own = {
        "Cargo.toml": start["Cargo.toml"] + '[[test]]\nname = "own"\nharness = false\n',
        "tests/own.rs": "fn main() {}\n",
    }
    fix = {"src/lib.rs": FIXED, "tests/own.rs": "fn main() {\n    assert_eq!(bill::share(5, 2), 3);\n}\n"}
    rejection = json.loads((mined(tmp_path, (start | own, fix)) / "rejected.jsonl").read_text())
    assert (rejection["reason"], rejection["detail"][-17:]) == ("unsupported_change", "are not run: own.")


def test_a_withdrawn_test_helper_costs_only_the_tests_that_use_it(sandbox, tmp_path):
    need(shutil.which("cargo"), "Rust")
    start, fix = rust.COMMITS
    helper = {
        "Cargo.toml": start["Cargo.toml"] + '[dev-dependencies]\ncrates-index = "0.4"\n',
        "tests/index.rs": "#[test]\nfn opens() {\n    crates_index::Index::new(Default::default());\n}\n",
    }
    (task,) = load_tasks(mined(tmp_path, (start | helper, fix)))
    assert task.FAIL_TO_PASS == ["src/lib.rs::tests::loses_no_cent"]
    assert "tests/whole.rs::keeps_all" in task.PASS_TO_PASS
    assert list(task.environment.options["left_out"]) == ["crates-index"]


def test_an_export_replaces_a_patched_files_tests_whatever_stands_around_them(rust_set, pool):
    (task,) = load_tasks(rust_set)
    green = pool.mirror(task).starting_tree(task, task.test_patch, task.patch)
    decoys = "const A: (char, &str) = ('{', r#\"x\" #[cfg(test)] mod a {\"#);\n/* /* } */ #[test] */ fn b<'a>(_: &'a u8) {}\n"
    patched = FIXED.replace("(4, 2), 2);\n    }", "(4, 2), 9);\n    }") + decoys + "#[test]\nfn own() { panic!() }\n"
    with pool.workspace(pool.prepared(task)) as workspace:
        suite = workspace.build(edited(green, {"src/lib.rs": patched.encode()}), ["src/lib.rs"])
        tests = b"src/lib.rs\0" + movable_tests(green["src/lib.rs"].data) + b"\0"
        workspace.sandbox.put(f"{workspace.sandbox.work}/runner", {"tests": File(tests)})
        run = suite(60, lambda _: False)
        assert decoys.encode() in workspace.sandbox.read("src/lib.rs")
    assert {test: seen.status for test, seen in run.tests.items()} == {
        "src/lib.rs::tests::divides": "pass",
        "src/lib.rs::tests::loses_no_cent": "pass",
    }
