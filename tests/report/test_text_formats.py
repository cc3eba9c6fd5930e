from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from fixbench.report.document import Document, Section, Sentence, Table, percent
from fixbench.report.markdown import as_markdown, escaped
from tests.support.runs import result, run_passing, task, write_run

PIECES = [*"\\`*_[]()<>|~#-+=!&$@.: \n1a", "<b>", "&amp;", "http://example.invalid", "@name", "```", "---"]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip))
@example("![x](http://example.invalid/x.png) <img src=x> `a|b`")
@example("1. one")
def test_any_text_stays_text_in_markdown(text):
    markdown = as_markdown(Document(text, [Section("s", [Sentence(text), Table(["h"], [[text]])])]))
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    inlines = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inlines for child in children} <= {"text", "code_inline"}
    same = " ".join(text.split())
    assert ["".join(child.content for child in children) for children in inlines] == [same, "s", same, "h", same]


def test_a_forge_is_given_no_mention_or_link_and_ordinary_words_stay_readable():
    assert escaped("@name see http://example.invalid #12") == "`@name` see `http://example.invalid` `#12`"
    assert escaped("pass@1 of sample__shop-1 by pass_at_1") == "pass@1 of sample__shop-1 by pass_at_1"


def test_markdown_holds_the_full_report(tmp_path, cli):
    runs = run_passing(tmp_path / "a", 51, range(11)), run_passing(tmp_path / "b", 51, range(5, 14))
    markdown = cli("report", "--markdown", *runs).stdout
    assert "**a is 3.9 points ahead of b on 51 tasks, but they cannot be told apart yet." in markdown
    assert "| tasks | 6 | 5 | 3 | 37 | 14 |" in markdown
    assert "| Sandbox | docker | docker |" in markdown


def test_records_cannot_steer_the_terminal(tmp_path, cli):
    text = "[b]x[/b]:cat:\x1b[2J"
    run = write_run(tmp_path, [task(0, repo=text), task(1)], [result(0, "resolved")], model=text, warnings=[text])
    printed = cli("report", "--full", run).stdout
    assert "\x1b" not in printed
    assert printed.count("[b]x[/b]:cat:\\x1b[2J") == 4


def test_a_share_is_never_rounded_to_none_or_all():
    assert [percent(share) for share in (0, 1e-5, 1 - 1e-5, 1)] == ["0.0%", "0.1%", "99.9%", "100.0%"]
