"""What a model is told. The words are in templates/; this file chooses what fills them."""

from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from fixbench import edits
from fixbench.edits.prompt import in_fence
from fixbench.languages.registry import PAIR
from fixbench.loop.arms import Arm
from fixbench.models.base import Message
from fixbench.tasks.records import Task, digest
from fixbench.tasks.tree import Tree

if TYPE_CHECKING:
    from jinja2 import Environment

_DIFF_CHARS = 6000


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


def prompt_hash(arm: Arm) -> str:
    """Templates named `decide...` and `review...` count only for an arm that uses them."""
    if arm.reviews:
        return digest({name: text for name, text in _templates().items() if name.startswith("review")})[:20]
    unused = ("review",) if arm.decides else ("review", "decide")
    used = {name: text for name, text in _templates().items() if not name.startswith(unused)}
    return digest([used, [edits.instructions(arm.form, language.name) for language in PAIR]])[:20]


def shown_file(path: str, data: bytes) -> str:
    return edits.fenced(path, edits.display(path, data)).rstrip()


def opening(
    template: str, task: Task, start: Tree, arm: Arm, system: str = "system.md", **values: Any
) -> list[Message]:
    """A first prompt: the statement, the starting content of the source files, and the hints."""
    hinted = arm.hints == "signatures" and task.new_symbols
    values.setdefault("absent", [path for path in task.source_files if path not in start])
    text = render(
        template,
        repo=task.repo.partition("/")[2],
        statement=task.problem_statement,
        signatures=in_fence(task.language, "\n".join(task.new_symbols) + "\n").rstrip() if hinted else "",
        files=[shown_file(path, start[path].data) for path in task.source_files if path in start],
        instructions=edits.instructions(arm.form, task.language),
        **values,
    )
    role = render(system, language=task.language.capitalize())
    return [{"role": "system", "content": role}, {"role": "user", "content": text}]


def repair(kind: str, feedback: str, patch: str) -> str:
    diff = in_fence("diff", patch.replace("\r\n", "\n")).rstrip() if len(patch) <= _DIFF_CHARS and patch else ""
    return render("repair.md", kind=kind, feedback=feedback, patch=patch, diff=diff)


def followed_by(messages: list[Message], reply: str, response: str) -> list[Message]:
    """Reasoning is not sent back, and providers refuse an empty turn."""
    said = edits.answer(reply).strip() or "(no answer)"
    return [*messages, {"role": "assistant", "content": said}, {"role": "user", "content": response}]


def transcript(messages: list[Message]) -> str:
    return "".join(f"=== {message['role']} ===\n{message['content']}\n\n" for message in messages)
