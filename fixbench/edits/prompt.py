"""What a model is shown: the instructions for a form, and files in fences."""

import re
from importlib.resources import files

from fixbench.edits.encoding import lines_of
from fixbench.edits.records import Form
from fixbench.edits.reply import splitting_tag
from fixbench.edits.syntaxes import shown_syntax, syntax_of
from fixbench.languages.registry import name_in_prompts


def instructions(form: Form, language: str) -> str:
    """The part of a prompt that teaches the form."""
    from jinja2 import Environment, StrictUndefined

    folder = files("fixbench.edits") / "instructions"
    own = folder / f"{form}.{language}.md"
    template = (own if own.is_file() else folder / f"{form}.md").read_text(encoding="utf-8")
    path = f"path/to/name.{syntax.suffixes[0]}" if (syntax := syntax_of(language)) else "path/to/name"
    values = {"language": name_in_prompts(language) or "text", "path": path, "comment": comment_for(path, language)}
    return Environment(undefined=StrictUndefined).from_string(template).render(values).strip()


def fenced(path: str, text: str, mode: str = "", language: str = "") -> str:
    """`text` under its file's tag, in a fence that nothing in it can close. `language` is the task's."""
    syntax = shown_syntax(path, language)
    name = syntax.fences(path)[0] if syntax else "".join(re.findall(r"\.([a-z]+)$", path)) or "text"
    return in_fence(name, text, f"{comment_for(path, language)} file: {path}{f' ({mode})' if mode else ''}\n")


def in_fence(language: str, text: str, tag: str = "") -> str:
    # Only in a fence of three may a line that looks like a tag begin another file.
    shortest = 4 if any(splitting_tag(line) for line in lines_of(text)) else 3
    fence = "`" * max(shortest, *(len(run) + 1 for run in re.findall("`+", text)), 0)
    end = "\n" if text and not text.endswith("\n") else ""
    return f"{fence}{language}\n{tag}{text}{end}{fence}"


def comment_for(path: str, language: str = "") -> str:
    return syntax.comment if (syntax := shown_syntax(path, language)) else "#"
