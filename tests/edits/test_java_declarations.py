import pytest

from fixbench.edits import Refused, apply_reply, fenced, instructions, whole_files, write_reply
from fixbench.edits.single import apply_fragment
from tests.edits.test_rust_declarations import inside
from tests.support.edits import edited

JAVA = """\
/* Copyright someone. */
package a.b;

import static java.lang.Math.max;

import java.util.Date;
import java.util.List;

/** A queue. */
@Deprecated
public final class Queue<T extends Item> extends Base implements Sized {
    private static final int LIMIT = 10; // é
    private static final Queue<Item> EMPTY = empty();
    int low, high;

    static {
        load("a");
        load("b");
    }

    public Queue(int size) {
        this.size = size;
    }

    /** Counts. */
    @Override
    public int size() {
        return items.size() + 1;
    }

    @Nullable
    T put(List<T> items, int... places) {
        int at = 0;
        return items.get(at);
    }

    T put(T item) {
        return item;
    }

    Runnable task() {
        return new Runnable() {
            public void run() {}
        };
    }

    public String toString() {
        return "queue";
    }

    enum Colour {
        RED(1), // warm
        GREEN(2) {
            int code() { return 0; }
        },
        BLUE(3);

        Colour(int code) {}

        public String toString() {
            return "colour";
        }
    }

    enum Side { LEFT, RIGHT }

    record Pair(int a, int b) {
        Pair {}
    }
}
"""
SIZE = "@Override\npublic int size() {\n    return items.size();\n}"
FIXED = JAVA.replace("size() + 1", "size()")
PUT = "\n    T put(T item) {\n        return item;\n    }\n"


def java(fragment, source=JAVA):
    return edited("Queue.java", fragment, source)


def queue(*members):
    return inside("class Queue", *members)


def colour(*members):
    return queue(inside("enum Colour", *members))


def test_a_file_applied_to_itself_is_unchanged():
    assert java(JAVA) == JAVA


@pytest.mark.parametrize("header", ["class Queue", "public class Queue<T>", "public class Queue<T> extends Base"])
def test_a_class_keeps_what_its_header_leaves_out(header):
    assert java("package a.b;\n" + inside(header, "// ... existing fields ...", SIZE)) == FIXED


@pytest.mark.parametrize(
    ("fragment", "old", "new"),
    [
        (SIZE, "size() + 1", "size()"),
        (
            "public Queue(int n) {\n    this.size = n;\n}",
            "size) {\n        this.size = size",
            "n) {\n        this.size = n",
        ),
        ("private static final int LIMIT = 11; // é", "= 10", "= 11"),
        ("class Queue implements Sized, Cloneable {}", "Sized", "Sized, Cloneable"),
        ("@Beta\nclass Queue {}", "@Deprecated\n", "@Deprecated\n@Beta\n"),
        (queue("T put(T item) {\n    return null;\n}"), "return item;", "return null;"),
        (queue('static {\n    load("a");\n    load("c");\n}'), '"b"', '"c"'),
        (queue("record Pair(int a, int b) {\n    Pair { check(a); }\n}"), "Pair {}", "Pair { check(a); }"),
        (colour('public String toString() {\n    return "c";\n}'), '"colour"', '"c"'),
        (colour("RED(7); // warm"), "RED(1)", "RED(7)"),
        (colour("BLUE(4),"), "BLUE(3)", "BLUE(4)"),
        (colour("PINK(4)"), "BLUE(3);", "BLUE(3),\n        PINK(4);"),
        (colour("RED(1), // warm", "PINK(4)"), "warm\n", "warm\n        PINK(4),\n"),
        (queue("enum Side { UP }"), "RIGHT }", "RIGHT, UP }"),
        ("// delete: Colour.BLUE", "},\n        BLUE(3);", "};"),
        ("// delete: Side.RIGHT", "LEFT, RIGHT", "LEFT"),
        ("// delete: Queue.put(T)", PUT, ""),
        ("// delete: T put(T item)", PUT, ""),
        (queue("// delete: put(T)"), PUT, ""),
        ("import java.util.HashMap;", "Date;\n", "Date;\nimport java.util.HashMap;\n"),
        ("import java.sql.Date;", "util.Date", "sql.Date"),
        ("import static java.lang.Math.min;", "max;\n", "max;\nimport static java.lang.Math.min;\n"),
        ("// delete: import java.util.Date;", "import java.util.Date;\n", ""),
        ("// delete: import static java.lang.Math.max", "import static java.lang.Math.max;\n\n", ""),
    ],
)
def test_only_what_is_named_changes(fragment, old, new):
    assert java(fragment) == JAVA.replace(old, new)


def test_type_arguments_and_parameter_names_tell_no_overloads_apart():
    result = java(queue("@Nullable\nT put(final List<? extends T> all, int[] at) { return null; }"))
    assert result.count("T put(") == 2
    assert "places" not in result


def test_an_overload_is_added_if_it_plainly_is_one_and_a_signature_changes_by_deleting():
    assert java(queue("T put() {\n    return put(null);\n}")).count("T put(") == 3
    assert java(queue(PUT.strip(), "T put(long n) { return null; }")).count("T put(") == 3
    result = java("// delete: Queue.put(T)\n" + queue("T put(T item, int n) {\n    return item;\n}"))
    assert result.count("T put(") == 2
    assert PUT not in result


def test_a_new_field_goes_below_what_it_reads_and_above_what_may_read_it():
    result = java(queue(SIZE, "private static final int TWICE = LIMIT * 2;"))
    assert result == FIXED.replace("// é\n", "// é\n    private static final int TWICE = LIMIT * 2;\n")


def test_a_new_method_follows_its_neighbour_and_never_parts_the_constants():
    assert "size();\n    }\n\n    void clear() {}\n" in java(f"{SIZE}\nvoid clear() {{}}")
    assert "BLUE(3);\n\n        void paint() {}" in java(colour("RED(1);", "void paint() {}"))
    assert "LEFT, RIGHT;" in java(queue(inside("enum Side", "void flip() {}")))


@pytest.mark.parametrize(
    ("fragment", "advice"),
    [
        ("public String toString() { return null; }", "`class Queue {` or `enum Colour {`"),
        ("void clear() {}", "Put it inside"),
        (inside("class Fix", SIZE), "has `size()` in `Queue`"),
        ("enum Side { UP }", "Put it inside"),
        ("public void run() { stop(); }", "Runnable task()"),
        (queue("T put(T item, int n) { return item; }"), "delete: Queue.put("),
        (queue("public Queue(long size) {}"), "delete: Queue.Queue(int)"),
        (queue("T put(List<T> items, int... places) { return null; }"), "lacks the annotations"),
        (queue("T put(T item);"), "lacks the body"),
        (queue("int low;"), "would drop `Queue.high`"),
        (queue("static {\n    other();\n}"), "delete: Queue.static {}"),
        (queue("class Side {}"), "enum Side"),
        (colour("RED, PINK(4)"), "lacks the arguments"),
        ("// delete: Queue.put", "`delete: Queue.put(List, int[])` or"),
        ("int at = 1;", "Send each declaration"),
        ("return size();", "Send each declaration"),
        ("return items.get(1);", "Send each declaration"),
        (queue("public int size() {\n    // ... unchanged\n}"), "in full"),
    ],
)
def test_a_reply_with_two_readings_is_refused(fragment, advice):
    with pytest.raises(Refused) as caught:
        java(fragment)
    assert advice in caught.value.message


def test_a_nested_method_that_is_sent_in_the_outer_class_is_refused():
    method = "void f() {\n    a();\n    b();\n    c();\n}"
    with pytest.raises(Refused, match=r"in `Queue\.Inner`"):
        java(queue(method.replace("c()", "d()")), queue(inside("class Inner", method)))


def test_line_ends_stay_and_a_fence_is_optional():
    before, after = (text.replace("\n", "\r\n").encode() for text in (JAVA, FIXED))
    assert apply_fragment("A.java", before, SIZE) == after
    reply = f"Here is the fix.\n\n{queue(SIZE)}\n"
    assert apply_reply(reply, "declaration", {"A.java": before}, ["A.java"], "java").changes == {"A.java": after}


def test_a_new_file_joins_its_package():
    reply = fenced("b/N.java", "class N {}", "new", "java")
    edit = apply_reply(reply, "declaration", {"b/Queue.java": JAVA.encode()}, ["b/Queue.java"], "java")
    assert edit.changes == {"b/N.java": b"package a.b;\n\nclass N {}\n"}


@pytest.mark.parametrize(
    ("old", "new"), [("at = 0", "at = 1"), ("    @Nullable\n", ""), ("(T item)", "(Item item)"), ("RED(1)", "TAN(1)")]
)
def test_gold_needs_no_whole_file(old, new):
    reply = write_reply({"A.java": JAVA.encode()}, {"A.java": JAVA.replace(old, new).encode()}, "declaration", "java")
    assert not whole_files(reply)
    assert "Runnable" not in reply


def test_the_example_in_the_instructions_applies():
    reply, path = instructions("declaration", "java"), "path/to/name.java"
    assert b"holds(" in apply_reply(reply, "declaration", {path: JAVA.encode()}, [path], "java").changes[path]
