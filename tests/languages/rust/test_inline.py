"""Parting a file's tests from its source."""

from hypothesis import given, settings
from hypothesis import strategies as st

from fixbench.languages.rust.inline import with_tests

SOURCE = [
    "//! Words.\n",
    "\n/// Adds.\npub fn add() -> u8 {{ {} }} // so\n",
    "\n#[cfg(not(test))]\nconst REAL: u8 = {};\n",
    '\nconst TEXT: &str = "#[cfg(test)] mod tests {{ {} }}";\n',
]
TESTS = [
    "#[cfg(test)]\nuse helper::n{};\n",
    "\n// Why.\n#[test]\n#[should_panic]\nfn alone() {{ {}; }}\n",
    '\n#[cfg(all(feature = "a", test))]\nmod gated {{ const N: u8 = {}; }}\n',
    "\n#[cfg(test)]\nmod tests {{\n    fn a() {{ {}; }}\n}}\n",
]
NESTED = "\nimpl Sum {{\n    fn new() {{ {}; }}\n{}}}\n"
versions = st.lists(st.integers(0, 2), min_size=5, max_size=5)


def file(source, tests, line_end):
    """0 leaves a test out."""
    shown = [text.format(number) if number else "" for text, number in zip(TESTS, tests, strict=False)]
    helper = f"\n    #[cfg(test)]\n    fn fake() {{ {tests[4]}; }}\n" * bool(tests[4])
    parts = [f"{text.format(number)}{test}" for text, number, test in zip(SOURCE, source, shown, strict=False)]
    return "".join([*parts[:2], NESTED.format(source[4], helper), *parts[2:]]).replace("\n", line_end).encode()


@settings(max_examples=100, derandomize=True, deadline=None)
@given(versions, versions, versions, versions, st.sampled_from(["\n", "\r\n"]))
def test_the_source_of_one_and_the_tests_of_the_other_give_that_file_byte_for_byte(a, b, c, d, line_end):
    assert with_tests(file(a, b, line_end), file(c, d, line_end)) == file(a, d, line_end)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.binary(max_size=30), st.integers(0, 300))
def test_any_bytes_are_taken_and_a_file_with_its_own_tests_is_unchanged(junk, place):
    whole = file([1] * 5, [1] * 5, "\n")
    damaged = whole[:place] + junk + whole[place:]
    assert with_tests(damaged, damaged) == damaged
    assert b"mod tests {\n    fn a() { 1; }" in with_tests(damaged, whole)


def test_an_import_that_the_source_now_needs_is_not_put_back_and_a_helper_outlives_its_impls_header():
    helper = "    #[cfg(test)]\n    fn fake() {}\n}\n"
    base = f"#[cfg(test)]\nuse std::cmp::Ordering;\nimpl<'a> Sum<'a> {{\n{helper}".encode()
    patched = f"use std::cmp::{{min, Ordering}};\nimpl Sum<'_> {{\n{helper}".encode()
    assert (with_tests(patched, base), with_tests(base, patched)) == (patched, base)
