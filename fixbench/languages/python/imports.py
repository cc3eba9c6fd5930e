"""A Python module's top-level imports, changed one name at a time."""

import ast
import re
from collections import defaultdict
from collections.abc import Sequence, Set
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

from fixbench.languages.python.declarations import parse
from fixbench.languages.syntax import MANY_IMPORTS, Declaration, Unreadable, line_start, without_span

_REST_OF_LINE = re.compile(r",?[ \t]*(?:#.*)?\n")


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
    starts = list(accumulate((len(line) + 1 for line in lines), initial=statement.end - len(code)))

    def offset(row: int, column: int) -> int:
        line = "".join(lines[row - 1 : row])
        return starts[row - 1] + (column if line.isascii() else len(line.encode()[:column].decode(errors="ignore")))

    return [
        Located(
            Binding(module, alias.name, alias.asname or ""),
            statement,
            offset(alias.lineno, alias.col_offset),
            offset(alias.end_lineno or alias.lineno, alias.end_col_offset or 0),
        )
        for alias in node.names
    ]


def called(text: str, names: Sequence[str]) -> list[list[Binding]]:
    """The imports that each name in a `delete: import` stands for."""
    by_name: defaultdict[tuple[str, str], list[Binding]] = defaultdict(list)
    for binding in (each.binding for each in located(text)):
        keys = [("", binding.dotted), ("", binding.item), ("as", binding.bound)]
        for key in [*keys, (f"from {binding.module}", binding.item), (f"from {binding.module}", binding.name)]:
            by_name[key].append(binding)
    return [
        [binding for item in statement[2].split(",") for binding in by_name[statement[1], item.strip(" ()")]]
        if (statement := re.fullmatch(r"(from \S+) import (.+)", name))
        else by_name["", name] or by_name["as", name]
        for name in names
    ]


def without(text: str, unwanted: Set[Binding]) -> str:
    # From the end backwards, so that the offsets above each cut still hold.
    for statement in [d for d in reversed(parse(text)) if d.kind == "import"] if unwanted else []:
        listed = _bindings(statement)
        last = max((index for index, each in enumerate(listed) if each.binding not in unwanted), default=None)
        if last is None:
            # Comments above an import are more often about the file, or about the imports below, than about it.
            text = without_span(text, statement.code_start, statement.end)
            continue
        continued = "\\" in statement.code
        for index, found in reversed(list(enumerate(listed))):
            if found.binding not in unwanted:
                continue
            start, rest = line_start(text, found.start), _REST_OF_LINE.match(text, found.end)
            if rest and not continued and not text[start : found.start].strip():
                text = text[:start] + text[rest.end() :]
            elif index < last:
                text = text[: found.start] + text[listed[index + 1].start :]
            else:
                text = text[: listed[index - 1].end] + text[found.end :]
    return text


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

    end = opening[-1].end if opening else 0
    return [each.statement for each in present if each.end <= end and rank(each.binding) <= rank(new)]


def _extended(text: str, listed: list[Located], new: Binding) -> str:
    last = listed[-1]
    margin = text[line_start(text, last.start) : last.start]
    separator = f",\n{margin}" if not margin.strip() and "\\" not in last.statement.code else ", "
    if later := next((each for each in listed if each.binding.name > new.name), None):
        return f"{text[: later.start]}{new.item}{separator}{text[later.start :]}"
    return f"{text[: last.end]}{separator}{new.item}{text[last.end :]}"


def united(text: str, fragments: Sequence[str]) -> str:
    """All their imports. Where two would bind one name, the one sent last stays."""
    old = [each.binding for each in located(text)]
    kept, present, named = dict.fromkeys(old), set(old), defaultdict[str, list[Binding]](list)
    for binding in old:
        named[binding.bound].append(binding)
    for fragment in fragments:
        sent = dict.fromkeys(each.binding for each in located(fragment))
        for binding in [binding for binding in sent if binding not in kept]:
            for other in named[binding.bound] if binding.bound != "*" else []:
                if other not in sent:
                    kept.pop(other, None)
            kept[binding] = None
            named[binding.bound].append(binding)
    new = [binding for binding in kept if binding not in present]
    if len(new) > MANY_IMPORTS:
        end = max((d.end + 1 for d in _opening(parse(text), future=False)), default=0)
        end = end or next((d.start for d in parse(text)), len(text))
        above = text[:end] + "\n" * (text[:end][-1:] not in ("", "\n"))
        text = above + "".join(f"{binding}\n" for binding in new if binding.module != "__future__") + text[end:]
        new = [binding for binding in new if binding.module == "__future__"]
    return without(reduce(with_binding, new, text), present - kept.keys())
