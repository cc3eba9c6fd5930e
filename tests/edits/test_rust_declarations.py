import pytest

from fixbench.edits import Refused, apply_reply, instructions, whole_files, write_reply
from fixbench.edits.single import apply_fragment
from tests.support.edits import edited

RUST = """\
//! Queues.
//! Of things.
#![deny(missing_docs)]

use std::fmt::{self, Write};
use std::{
    cmp::{max, min},
    mem, // é
};
pub use crate::shape::Shape;

const LIMIT: usize = 10; // items

/// A queue.
#[derive(Debug)]
pub struct Queue<T> {
    pub items: Vec<T>,
}

impl<T> Queue<T> {
    /// Counts.
    pub fn len(&self) -> usize {
        self.items.len() + 1
    }

    pub fn limit() -> usize {
        LIMIT
    }
}

impl<T: Clone> Queue<T>
where
    T: Default,
{
    fn first(&self) -> T {
        let at = 0;
        assert!(at < LIMIT);
        self.items[at].clone()
    }
}

impl<T> fmt::Display for Queue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("queue")
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("shape")
    }
}

impl From<u8> for Shape {
    fn from(n: u8) -> Self {
        Shape(8)
    }
}

#[cfg(unix)]
fn home() -> &'static str {
    "/"
}

#[cfg(windows)]
fn home() -> &'static str {
    "C:"
}

sized!(u8, 1);
sized!(u16, 2);

extern "C" {
    fn abs(n: i32) -> i32;
}

#[cfg(test)]
mod tests {
    use super::{home, Queue};

    #[test]
    fn counts() {
        assert!(true);
    }
}
"""
LEN = "pub fn len(&self) -> usize {\n    self.items.len()\n}"
FIXED = RUST.replace("len() + 1", "len()")
FIRST = "fn first(&self) -> T {\n    let at = 1;\n    assert!(at < LIMIT);\n    self.items[at].clone()\n}"


def rust(fragment, source=RUST):
    return edited("a.rs", fragment, source)


def inside(header, *members):
    return "\n".join([f"{header} {{", *(f"    {line}" for member in members for line in member.split("\n")), "}"])


def test_a_file_applied_to_itself_is_unchanged():
    assert rust(RUST) == RUST


@pytest.mark.parametrize("header", ["impl<T> Queue<T>", "impl Queue", "impl Queue<T>", "impl Queue<_>"])
def test_a_method_is_found_whatever_generics_its_header_leaves_out(header):
    assert rust(inside(header, LEN)) == FIXED
    assert rust(inside(header, LEN, FIRST)) == FIXED.replace("at = 0", "at = 1")


def test_a_bare_method_needs_one_match():
    assert rust(LEN) == FIXED
    assert rust("// Off by one.\n" + LEN) == FIXED.replace("    /// Counts", "    // Off by one.\n    /// Counts")


@pytest.mark.parametrize("name", ["Display", "fmt::Display", "std::fmt::Display"])
def test_the_trait_tells_methods_of_one_name_apart(name):
    code = 'fn fmt(&self, f: &mut fmt::Formatter<\'_>) -> fmt::Result {\n    f.write_str("q")\n}'
    assert rust(inside(f"impl {name} for Queue", code)) == RUST.replace('"queue"', '"q"')


def test_a_new_method_goes_to_the_block_with_its_bounds():
    new = "fn clear(&mut self) {}"
    assert "LIMIT\n    }\n\n    fn clear" in rust(inside("impl<T> Queue<T>", new))
    assert "clone()\n    }\n\n    fn clear" in rust(inside("impl<T: Clone> Queue<T>", new))
    block = inside("impl<T: Ord> Queue<T>", new)
    assert rust(block).replace(f"\n\n{block}", "") == RUST


def test_a_header_keeps_what_it_leaves_out_and_takes_what_it_states():
    result = rust(inside("impl<T: Copy> Queue<T>", FIRST))
    assert result == RUST.replace("at = 0", "at = 1").replace("T: Clone", "T: Copy")
    assert rust("#[allow(x)]\nmod tests {}") == RUST.replace("mod tests", "#[allow(x)]\nmod tests")
    assert rust("unsafe impl<T> Send for A<T> {}", "unsafe impl<T: Eq> Send for A<T> {}\n").count("Eq") == 0


@pytest.mark.parametrize("header", ["impl<T: Clone> Queue<T> where T: Default", "impl<T: Ord> Queue<T>"])
def test_a_method_that_is_deleted_and_sent_under_another_header_moves(header):
    result = rust("// delete: Queue::len\n" + inside(header, LEN))
    assert "impl<T> Queue<T> {\n    pub fn limit" in result
    assert result.count("fn len") == 1


def test_other_arguments_make_another_impl():
    block = inside("impl From<u16> for Shape", "fn from(n: u16) -> Self {\n    Shape(16)\n}")
    assert rust(block).replace(f"\n\n{block}", "") == RUST


def test_a_condition_tells_items_of_one_name_apart():
    assert rust('#[cfg(windows)]\nfn home() -> &\'static str {\n    "D:"\n}') == RUST.replace("C:", "D:")
    result = rust('// delete: home #[cfg(unix)]\n#[cfg(not(windows))]\nfn home() -> &\'static str {\n    "/"\n}')
    assert "cfg(unix)" not in result
    assert result.count("fn home") == 2


def test_new_items_go_where_they_can_stand():
    assert "fn new() {}\n\n#[cfg(test)]" in rust("fn new() {}")
    assert "fn new() {}\n\n#[cfg(test)]" in rust("mod tests {}\nfn new() {}")
    assert "docs)]\n#![no_std]\n" in rust("const LIMIT: usize = 10;\n#![no_std]")
    result = rust(inside("impl Queue", "pub fn len(&self) -> usize { two!() }") + "\nmacro_rules! two { () => { 2 } }")
    assert result.index("macro_rules! two") < result.index("two!()")


def test_a_module_and_an_extern_block_merge():
    result = rust(inside("mod tests", "use super::home;", "use std::io;", "#[test]\nfn more() {}"))
    assert result.replace("    use std::io;\n", "").replace("\n    #[test]\n    fn more() {}\n", "") == RUST
    assert rust(inside('extern "C"', "fn abs(n: i64) -> i32;")) == RUST.replace("n: i32", "n: i64")


def test_a_macro_call_goes_by_its_first_argument():
    assert rust("sized!(u16, 3);") == RUST.replace("u16, 2", "u16, 3")
    assert rust("sized!(u32, 4);") == RUST.replace("}\n\n#[cfg(test)]", "}\n\nsized!(u32, 4);\n\n#[cfg(test)]")


@pytest.mark.parametrize(
    ("fragment", "old", "new"),
    [
        ("use std::{fmt, cmp::min};\nuse crate::shape::Shape;", "", ""),
        ("use std::fmt::{Display, Write};", "self, Write}", "self, Write, Display}"),
        ("use std::io;", "    mem,", "    io,\n    mem,"),
        ("use log::{info, warn};", "Shape;\n", "Shape;\nuse log::{info, warn};\n"),
        ("// delete: use std::cmp::max", "{max, min}", "{min}"),
        ("// delete: use std::cmp::{max, min};", "    cmp::{max, min},\n", ""),
        ("// delete: import Write", "self, Write}", "self}"),
        ("// delete: Queue::limit", "\n    pub fn limit() -> usize {\n        LIMIT\n    }\n", ""),
        ("impl Queue {\n    // delete: fn limit\n}", "\n    pub fn limit() -> usize {\n        LIMIT\n    }\n", ""),
        ("// delete: sized!(u8)", "sized!(u8, 1);\n", ""),
        ("// delete: #![deny(missing_docs)]", "#![deny(missing_docs)]\n", ""),
        ("//! Queues.\n//! Of all things.", "Of things", "Of all things"),
    ],
)
def test_only_what_is_named_changes(fragment, old, new):
    assert rust(fragment) == RUST.replace(old, new)


def test_a_path_displaces_the_one_that_binds_its_name():
    assert rust("use std::io::Write;", "use std::fmt::Write;\n") == "use std::io::Write;\n"
    assert rust("#[cfg(a)]\nuse a::X;", "#[cfg(b)]\nuse b::X;\n").count("X") == 2


def test_an_impl_is_deleted_by_its_header_and_a_struct_alone():
    assert "Display" not in rust("// delete: impl<T> Display for Queue<T>")
    assert rust("// delete: <Shape as Debug>::fmt").count("fn fmt") == 1
    assert rust("// delete: struct Queue").count("impl") == RUST.count("impl")


@pytest.mark.parametrize(
    ("fragment", "advice"),
    [
        ("fn fmt(&self) {}", "Put it inside `impl<T> fmt::Display"),
        ("fn other(&self) {}", "Put it inside"),
        ("pub fn limit() -> usize { 1 }", "Put it inside"),
        ("impl Shape {\n    fn fmt(&self) {}\n}", "in `impl fmt::Debug for Shape`"),
        ("fn home() {}", "delete: home #[cfg("),
        ("#[cfg(a)]\nconst LIMIT: usize = 1;", "delete: LIMIT"),
        ("// delete: home", "`delete: home #[cfg(unix)]` or"),
        ("// delete: Queue::items", "Send that type without it"),
        ("pub struct Queue<T> {\n    pub items: Box<T>,\n}", "lacks the attributes"),
        ("impl Queue {\n    fn limit() -> usize { 1 }\n}", "lacks the `pub`"),
        ("impl Queue {\n    fn new() {}\n}", "Begin it as the file does"),
        ("impl other::Debug for Shape {\n    fn fmt(&self) {}\n}", "delete: impl fmt::Debug for Shape"),
        ("#[cfg(test)]\nmod tests;", "lacks the body"),
        ("assert!(at <= LIMIT);", "fn first"),
        ("let at = 2;", "fn first"),
        ("impl Queue {\n    fn first(&self) -> T {\n        // ... unchanged\n    }\n}", "in full"),
    ],
)
def test_a_reply_with_two_readings_is_refused(fragment, advice):
    with pytest.raises(Refused) as caught:
        rust(fragment)
    assert advice in caught.value.message


def test_line_ends_stay_and_a_fence_is_optional():
    before, after = (text.replace("\n", "\r\n").encode() for text in (RUST, FIXED))
    assert apply_fragment("a.rs", before, LEN) == after
    reply = f"Here is the fix.\n\n{inside('impl Queue', LEN)}\n"
    assert apply_reply(reply, "declaration", {"a.rs": before}, ["a.rs"], "rust").changes == {"a.rs": after}


@pytest.mark.parametrize(
    ("old", "new"), [("at = 0", "at = 1"), ("#[derive(Debug)]\n", ""), ("(unix)", "(linux)"), ("T: Clone", "T")]
)
def test_gold_needs_no_whole_file(old, new):
    reply = write_reply({"a.rs": RUST.encode()}, {"a.rs": RUST.replace(old, new).encode()}, "declaration", "rust")
    assert not whole_files(reply)
    assert "counts" not in reply


def test_the_example_in_the_instructions_applies():
    reply, path = instructions("declaration", "rust"), "path/to/name.rs"
    assert b"fn pages" in apply_reply(reply, "declaration", {path: RUST.encode()}, [path], "rust").changes[path]
