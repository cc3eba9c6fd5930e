"""A Python module's top-level imports, changed one name at a time."""

import ast
import re
from typing import NamedTuple

from fixbench.languages.python.declarations import parse
from fixbench.languages.syntax import Declaration, Unreadable, line_start, without_span


class Binding(NamedTuple):
    module: str
    """What follows `from`; empty in a plain `import`."""
    name: str
    alias: str

    @property
    def item(self) -> str:
        return f"{self.name} as {self.alias}" if self.alias else self.name

    @property
    def dotted(self) -> str:
        return f"{self.module}{'.' * bool(self.module.strip('.'))}{self.name}"

    @property
    def bound(self) -> str:
        return self.alias or self.name

    def __str__(self) -> str:
        return f"from {self.module} import {self.item}" if self.module else f"import {self.item}"


class Located(NamedTuple):
    binding: Binding
    statement: Declaration
    start: int
    end: int


def located(text: str) -> list[Located]:
    return [found for statement in parse(text) if statement.kind == "import" for found in _bindings(statement)]


def _bindings(statement: Declaration) -> list[Located]:
    code = statement.code.lstrip()
    try:
        node = ast.parse(code).body[0]
    except (SyntaxError, ValueError):
        raise Unreadable("an import is not valid", statement.source, statement.code_start) from None
    assert isinstance(node, ast.Import | ast.ImportFrom)
    module = "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else ""
    lines = code.split("\n")

    def offset(row: int, column: int) -> int:
        above = sum(len(line) + 1 for line in lines[: row - 1])
        return (
            statement.end
            - len(code)
            + above
            + len("".join(lines[row - 1 : row]).encode()[:column].decode(errors="ignore"))
        )

    return [
        Located(
            Binding(module, alias.name, alias.asname or ""),
            statement,
            offset(alias.lineno, alias.col_offset),
            offset(alias.end_lineno or alias.lineno, alias.end_col_offset or 0),
        )
        for alias in node.names
    ]


def without(text: str, unwanted: Binding) -> str:
    present = located(text)
    if not (found := next((each for each in present if each.binding == unwanted), None)):
        return text
    siblings = [each for each in present if each.statement is found.statement]
    if len(siblings) == 1:
        # Comments above an import are more often about the file, or about the imports below, than about it.
        return without_span(text, found.statement.code_start, found.statement.end)
    start = line_start(text, found.start)
    rest = re.compile(r",?[ \t]*(?:#.*)?\n").match(text, found.end)
    if rest and not text[start : found.start].strip() and "\\" not in found.statement.code:
        return text[:start] + text[rest.end() :]
    index = siblings.index(found)
    if index + 1 < len(siblings):
        return text[: found.start] + text[siblings[index + 1].start :]
    return text[: siblings[index - 1].end] + text[found.end :]


def with_binding(text: str, new: Binding) -> str:
    present = located(text)
    if any(each.binding == new for each in present):
        return text
    kin = [each for each in present if new.module and each.binding.module == new.module]
    one_a_line = len({each.statement.start for each in present}) == len(present)
    if kin and not one_a_line and "*" not in (new.name, kin[-1].binding.name):
        return _extended(text, [each for each in kin if each.statement is kin[-1].statement], new)
    declarations = parse(text)
    opening = _opening(declarations, future=new.module == "__future__")
    above = [each.statement for each in kin] or _alike(opening, present, new) or opening
    if above:
        gap = "\n" if above[-1].kind == "import" and "__future__" not in above[-1].code else "\n\n"
        return f"{text[: above[-1].end]}{gap}{new}{text[above[-1].end :]}"
    if not declarations:
        return text + "\n" * (text[-1:] not in ("", "\n")) + f"{new}\n"
    first = declarations[0]
    gap = {"function": "\n\n\n", "class": "\n\n\n"}.get(first.kind, "\n\n")
    return f"{text[: first.start]}{new}{gap}{text[first.start :]}"


def _opening(declarations: tuple[Declaration, ...], *, future: bool) -> list[Declaration]:
    """The docstring and the first run of imports."""
    found: list[Declaration] = []
    for declaration in declarations:
        if declaration.names != ("__doc__",) and (future or declaration.kind != "import"):
            break
        found.append(declaration)
    return found


def _alike(opening: list[Declaration], present: list[Located], new: Binding) -> list[Declaration]:
    """A plain import goes among the plain ones, and an absolute one above the relative ones."""

    def rank(binding: Binding) -> int:
        return 0 if not binding.module or binding.module == "__future__" else 1 + binding.module.startswith(".")

    return [each.statement for each in present if each.statement in opening and rank(each.binding) <= rank(new)]


def _extended(text: str, listed: list[Located], new: Binding) -> str:
    last = listed[-1]
    margin = text[line_start(text, last.start) : last.start]
    separator = f",\n{margin}" if not margin.strip() and "\\" not in last.statement.code else ", "
    if later := next((each for each in listed if each.binding.name > new.name), None):
        return f"{text[: later.start]}{new.item}{separator}{text[later.start :]}"
    return f"{text[: last.end]}{separator}{new.item}{text[last.end :]}"


def united(text: str, fragment: str) -> str:
    """Both sets of imports. Where two would bind one name, the fragment's stays."""
    old, sent = ([each.binding for each in located(source)] for source in (text, fragment))
    new = [binding for binding in sent if binding not in old]
    for binding in new:
        text = with_binding(text, binding)
    taken = {binding.bound for binding in new} - {"*"}
    for binding in old:
        if binding.bound in taken and binding not in sent:
            text = without(text, binding)
    return text
