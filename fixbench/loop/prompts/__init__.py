"""What a model is told. The words are in templates/; this file chooses what fills them."""

from collections.abc import Collection, Iterable
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import TYPE_CHECKING, Any

from fixbench import edits
from fixbench.edits.prompt import in_fence
from fixbench.languages.registry import language_of, name_in_prompts
from fixbench.loop.arm_settings import ArmSettings, Hints
from fixbench.loop.review import MOST_FINDINGS, hunks_of
from fixbench.loop.written_test import neighbour, own_test_path
from fixbench.miner.derived.related import related_tests
from fixbench.models.base import Message
from fixbench.tasks.hunks import Hunk
from fixbench.tasks.records import Task, digest
from fixbench.tasks.sources import Sources
from fixbench.tasks.tree import Tree
from fixbench.text import shortened

if TYPE_CHECKING:
    from jinja2 import Environment

REPRODUCTIONS = 2
"""How many tests a model may run before it decides."""
EDITING = ("context.md", "fix.md", "repair.md", "rewrite_test.md", "system.md", "write_test.md")
"""Stored runs of every arm that edits hash all of these, so a template for a new arm goes in a list of its own."""
DECIDING = ("decide.md", "decide_again.md", "decide_system.md")
AGENT = ("agent_statement.md", "agent_task.md")
OWN_AGENT = (*AGENT, "agent_system.md", "agent_note.md")
# Stored runs hash the instructions of both, whichever their tasks are in.
_ALWAYS_HASHED = ("go", "python")
_DIFF_CHARS = 6000
_TEST_CHARS = 6000


@cache
def _templates() -> dict[str, str]:
    return {file.name: file.read_text(encoding="utf-8") for file in files(__package__).joinpath("templates").iterdir()}


@cache
def _environment() -> "Environment":
    from jinja2 import DictLoader, Environment, StrictUndefined

    return Environment(
        loader=DictLoader(_templates()), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )


def render(name: str, **values: Any) -> str:
    return _environment().get_template(name).render(values).strip()


def prompt_hash(templates: Collection[str], form: edits.Form | None, languages: Iterable[str]) -> str:
    """Of the named templates, and of the form's instructions in these languages. Nothing else can change it."""
    used = {name: _templates()[name] for name in templates}
    if form is None:
        return digest(used)[:20] if used else ""
    hashed = [*_ALWAYS_HASHED, *sorted(set(languages).difference(_ALWAYS_HASHED))]
    return digest([used, [edits.instructions(form, language) for language in hashed]])[:20]


def first_prompt(sources: Sources, task: Task, settings: ArmSettings) -> list[Message]:
    """Asks for a fix, or first for a decision. That prompt names no missing file: a fix that is made has its files."""
    start = sources.mirror(task.repo).starting_tree(task)
    if not settings.decides:
        return _opening("fix.md", task, start, settings)
    related = related_tests(task.problem_statement, start, language_of(task))
    tests = [edits.fenced(test.path, shortened(test.text, _TEST_CHARS), language=task.language) for test in related]
    values = {"tests": tests, "path": own_test_path(task, start), "tries": REPRODUCTIONS, "absent": []}
    return _opening("decide.md", task, start, settings, system="decide_system.md", **values)


def writer_prompt(task: Task, start: Tree, settings: ArmSettings) -> list[Message]:
    """Asks for a test, and shows the top of a test file nearby."""
    beside, example = neighbour(task, start), ""
    if language_of(task).files.is_test_code(beside):
        top = edits.display(beside, start[beside].data)[:_TEST_CHARS].rpartition("\n")[0]
        example = edits.fenced(beside, top + "\n", language=task.language).rstrip()
    return _opening("write_test.md", task, start, settings, path=own_test_path(task, start), example=example)


def review_prompt(task: Task) -> list[Message]:
    by_file = groupby(hunks_of(task), lambda hunk: hunk.path)
    shown = [(path, in_fence("text", "   ...\n".join(map(_numbered, hunks)))) for path, hunks in by_file]
    text = render("review.md", statement=task.problem_statement, files=shown, most=MOST_FINDINGS)
    return [{"role": "system", "content": render("review_system.md")}, {"role": "user", "content": text}]


def _numbered(hunk: Hunk) -> str:
    return "".join(f"{line.number:>5} {line.sign}{line.text}".rstrip() + "\n" for line in hunk.lines)


def _shown_file(path: str, data: bytes, language: str) -> str:
    return edits.fenced(path, edits.display(path, data), language=language).rstrip()


def _opening(
    template: str, task: Task, start: Tree, settings: ArmSettings, system: str = "system.md", **values: Any
) -> list[Message]:
    """A first prompt: the statement, the starting content of the source files, and the hints."""
    values.setdefault("absent", [path for path in task.source_files if path not in start])
    text = render(
        template,
        repo=task.repo.partition("/")[2],
        statement=task.problem_statement,
        signatures=_signatures(task, settings.hints),
        files=[_shown_file(path, start[path].data, task.language) for path in task.source_files if path in start],
        instructions=edits.instructions(settings.form, task.language),
        **values,
    )
    role = render(system, language=name_in_prompts(task.language).capitalize()).replace("  ", " ")
    return [{"role": "system", "content": role}, {"role": "user", "content": text}]


def _signatures(task: Task, hints: Hints) -> str:
    hinted = hints == "signatures" and task.new_symbols
    return in_fence(task.language, "\n".join(task.new_symbols) + "\n").rstrip() if hinted else ""


def agent_statement(task: Task, hints: Hints) -> str:
    """The statement and the hints, with no file's name."""
    return render("agent_statement.md", statement=task.problem_statement, signatures=_signatures(task, hints))


def agent_task(task: Task, hints: Hints, test_command: str) -> str:
    return render("agent_task.md", statement=agent_statement(task, hints), test_command=test_command)


def agent_opening(prompt: str) -> list[Message]:
    return [{"role": "system", "content": render("agent_system.md")}, {"role": "user", "content": prompt}]


def agent_note(kind: str) -> str:
    return render("agent_note.md", kind=kind)


def first_agent_prompt(sources: Sources, task: Task, settings: ArmSettings) -> list[Message]:
    """Without the test command, which only a session knows."""
    return agent_opening(agent_task(task, settings.hints, ""))


def first_program_prompt(sources: Sources, task: Task, settings: ArmSettings) -> list[Message]:
    return first_agent_prompt(sources, task, settings)[1:]


def repair(kind: str, feedback: str, patch: str) -> str:
    diff = in_fence("diff", patch.replace("\r\n", "\n")).rstrip() if len(patch) <= _DIFF_CHARS and patch else ""
    return render("repair.md", kind=kind, feedback=feedback, patch=patch, diff=diff)


def followed_by(messages: list[Message], reply: str, response: str) -> list[Message]:
    """Reasoning is not sent back, and providers refuse an empty turn."""
    said = edits.answer(reply).strip() or "(no answer)"
    return [*messages, {"role": "assistant", "content": said}, {"role": "user", "content": response}]


def transcript(messages: list[Message]) -> str:
    return "".join(f"=== {message['role']} ===\n{message['content']}\n\n" for message in messages)
