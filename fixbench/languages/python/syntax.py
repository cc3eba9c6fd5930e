"""Python, for the declaration applier."""

import re
import warnings
from collections.abc import Iterable, Sequence
from itertools import dropwhile

from fixbench.languages.python import imports
from fixbench.languages.python.declarations import PREAMBLE, parse, tree_of
from fixbench.languages.syntax import Declaration, Import, Syntax

_OPAQUE = re.compile(
    r"""#[^\n]*|\"\"\"(?:\\.|[^\\])*?(?:\"\"\"|\Z)|'''(?:\\.|[^\\])*?(?:'''|\Z)|"(?:\\.|[^\\"\n])*+"?|'(?:\\.|[^\\'\n])*+'?""",
    re.S,
)
_CLASS_LINE = re.compile(r"^[ \t]*class\b", re.M)
_BARE_CLASS = re.compile(r"\s*class \w+(?:\(\.\.\.\))?:[^\n]*")
_LOCALS = re.compile(r"^[ \t]++(?:for )?(\w+(?:, \w+)*+)(?:: [^=\n]+)?(?: = | in )| as (\w+):", re.M)


class PythonSyntax:
    name = "python"
    comment = "#"
    suffixes = ("py",)
    opens_code = ""
    define_before_use = True
    filler = "pass"
    strict = False

    def fences(self, path: str) -> Sequence[str]:
        return ("python",)

    def parse(self, text: str) -> Sequence[Declaration]:
        return parse(text)

    def check(self, text: str) -> None:
        tree_of(text)

    def bare(self, text: str) -> str:
        return _OPAQUE.sub('""', text)

    def is_well_indented(self, text: str) -> bool:
        try:
            with warnings.catch_warnings(action="ignore"):
                compile(text, "", "exec", dont_inherit=True)
        except (SyntaxError, ValueError, MemoryError):
            return False
        return True

    def imports(self, text: str) -> list[Import]:
        return [Import(each.binding.dotted, str(each.binding)) for each in imports.located(text)]

    def with_imports(self, text: str, fragments: Sequence[str]) -> str:
        return imports.united(text, fragments)

    def spelled(self, target: str) -> str:
        return ""

    def without_imports(self, text: str, names: Sequence[str]) -> tuple[str, bool]:
        found = imports.called(text, names)
        return imports.without(text, {binding for bindings in found for binding in bindings}), not all(found)

    def enclosed(self, fragment: str, text: str) -> str | None:
        return None  # a member reads as a declaration wherever it stands

    def directives(self, text: str) -> list[str]:
        """An import below other code is there for a reason, such as a cycle, so its being late counts as one."""
        late = dropwhile(lambda d: d.kind in ("import", "value"), parse(text))
        start = next((declaration.start for declaration in late), len(text))
        delayed = sorted(str(each.binding) for each in imports.located(text) if each.start > start)
        return [line for line in text.split("\n", 2)[:2] if PREAMBLE.match(line)] + delayed

    def reindented(self, code: str, old: str, new: str, context: str) -> str:
        if old == new:
            return code
        unit = ("    ", "\t") if "\t" in new else ("\t", "    ") if new else ("", "")

        def moved(text: str) -> str:
            return re.sub(rf"\n{re.escape(old)}([ \t]*)(?=[^\n])", lambda m: f"\n{new}{m[1].replace(*unit)}", text)

        # The dot stands for the string that follows, which may begin its line.
        code, pieces, position = f"\n{code}", [], 0
        for match in _OPAQUE.finditer(code):
            literal, before = match[0], code[position : match.start()]
            is_docstring = re.search(r":\s*\n\s*[rRuU]?\Z", code[max(0, match.start() - 200) : match.start()])
            if "\n" in literal and not is_docstring and (literal in context or moved(literal) not in context):
                pieces += [moved(f"{before}.")[:-1], literal]
                position = match.end()
        return "".join([*pieces, moved(code[position:])])[1:]

    def shell(self, declaration: Declaration) -> tuple[str, str]:
        return f"class {declaration.names[0]}:", ""

    def merged_header(self, old: Declaration, new: Declaration) -> str:
        had = old.source[old.code_start : old.body]
        has = self.reindented(new.source[new.code_start : new.body], new.indent, old.indent, old.source)
        (old_decorators, old_line), (decorators, line) = _divided(had), _divided(has)
        return (decorators or old_decorators) + (old_line if _BARE_CLASS.fullmatch(line) else line)

    def locals(self, function: str) -> set[str]:
        code = _OPAQUE.sub("", function)
        signature = re.search(r"def \w+\((.*?)\)[^()\n]*:\s*$", code, re.S | re.M)
        parameters = re.findall(r"(?:^|,)[\s*]*(\w+)", signature[1]) if signature else []
        return {*parameters, *(name for match in _LOCALS.findall(code) for name in "".join(match).split(", "))}

    def completed(self, text: str, path: str, neighbours: Iterable[str]) -> str:
        return text

    def tidied(self, path: str, data: bytes) -> tuple[bytes, str]:
        return data, ""


def _divided(header: str) -> tuple[str, str]:
    """The decorators, and the `class` line."""
    at = match.start() if (match := _CLASS_LINE.search(header)) else 0
    return header[:at], header[at:]


SYNTAX: Syntax = PythonSyntax()
