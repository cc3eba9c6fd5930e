"""One block of a reply in the declaration form, divided into what it declares, deletes and leaves loose."""

import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass

from fixbench.edits.elision import is_elision
from fixbench.edits.encoding import joined, lines_of, margin
from fixbench.edits.matching import realigned
from fixbench.edits.original import Original, opening
from fixbench.edits.records import Leniencies
from fixbench.languages.syntax import Declaration, Syntax, Unreadable

_DELETE = re.compile(r"\s*(?://|#)\s*(?:delete:\s*(\S.*)|(?i:delete|remove):\s*([\w.]+|import \S+)\s*)")
_BARE_DELETE = re.compile(r"^(?=delete: \S)", re.M)
_KEYWORD = re.compile(r"(?:func|type|var|const|def|class|method|function) ")
_ROLES = ("static", "get", "set", "type", "interface", "namespace")
_MODIFIERS = {"export", "async", "function", "class", "const", "let", "var", "enum", "private", "protected", "public"}
_RECEIVER = re.compile(r"^\((?:\w+ )?\*?(\w+)[^()]*\)[. ]?(?=\w)")


@dataclass(frozen=True)
class Fragment:
    text: str
    declarations: Sequence[Declaration] = ()
    deleted: frozenset[str] = frozenset()
    deleted_imports: tuple[str, ...] = ()
    unreadable: str = ""
    """Why it could not be divided."""


def deletes_file(text: str) -> bool:
    return bool(re.fullmatch(r"(?://|#|--)? ?delete: ?file", text.strip(), re.I))


def read_fragment(text: str, original: Original, leniencies: Leniencies) -> Fragment:
    syntax, known = original.syntax, original.lines
    if _BARE_DELETE.search(text) and "\ndelete: " not in original.text:
        text = _BARE_DELETE.sub(f"{syntax.comment} ", text)
    if not syntax.strict and (moved := _realigned(text, original)) != text:
        leniencies.add("whitespace_mismatch")
        text = moved
    try:
        declarations = syntax.parse(text)
    except Unreadable as error:
        return Fragment(text, unreadable=str(error))
    kept, deleted, imports, offset = [], set(), [], 0
    for line in lines_of(text):
        directive, elision = _DELETE.fullmatch(line), is_elision(line) and line.lstrip().startswith(("/", "#"))
        is_code = line in known or (syntax.strict and line.lstrip().startswith("#"))  # a private member
        prefix = _scope(declarations, offset, line) if (directive or elision) and not is_code else None
        offset += len(line) + 1
        if prefix is None:
            kept.append(line)
            continue
        kept.append("")
        if not directive:
            leniencies.add("elision_between_declarations")
        elif (target := (directive[1] or directive[2]).strip().strip("`")).startswith(("import ", "from ")):
            imports.append(target.removeprefix("import "))
        elif spelling := syntax.spelled(target):
            if spelling.startswith("use ") and not prefix:
                imports.append(spelling)
            else:
                deleted |= {original.spellings.meant(each, prefix) for each in spelling.split("\n")}
        else:
            names = _exact(target, prefix, original) if syntax.strict else []
            deleted |= {name if name.startswith(prefix) else prefix + name for name in names or _names(target)}
    try:
        return Fragment(joined(kept), syntax.parse(joined(kept)), frozenset(deleted), tuple(imports))
    except Unreadable as error:
        return Fragment(text, unreadable=str(error))


def _realigned(text: str, original: Original) -> str:
    """The block, with its first line put back among the others if it has lost or doubled its indent."""
    code = [line for line in lines_of(text) if line.strip()]
    if len(code) < 2 or _DELETE.fullmatch(code[0]) or code[0].startswith(("import ", "from ")):
        return text
    second, sent, syntax = margin(code[1]), margin(code[0]), original.syntax
    for indent in dict.fromkeys([second, second.removesuffix("\t"), second.removesuffix("    ")]):
        lines = realigned(lines_of(text), indent)
        if indent == sent or (moved := joined(lines)) == text:
            continue
        had, has = (opening(line) in original.openings for line in (code[0], indent + code[0].lstrip()))
        if not syntax.define_before_use:
            # Where indentation means nothing, the line that closes the first one shows what was meant.
            fits = has and not had if indent == second else margin(code[-1]) == indent
        elif _stands_alone(text, syntax):
            fits = has and not had and _stands_alone(moved, syntax)
        else:
            defines = _begins_definition(code[0])
            fits = (has or defines or bool(sent) or not _begins_definition(code[1])) and _stands_alone(moved, syntax)
            fits = fits and not (had and not has and not defines and not sent)
        if fits:
            return moved
    return text


def _begins_definition(line: str) -> bool:
    return line.lstrip().startswith(("def ", "async ", "class ", "@"))


def _stands_alone(text: str, syntax: Syntax) -> bool:
    first = next((line for line in lines_of(text) if line.strip() and not line.lstrip().startswith(syntax.comment)), "")
    indent = margin(first)
    code = (line for line in lines_of(syntax.bare(text)) if line.strip() not in ("", '""'))
    return all(line.startswith(indent) for line in code) and syntax.is_well_indented(
        f"async def f():\n{text}" if indent else text
    )


def _exact(target: str, prefix: str, original: Original) -> list[str]:
    """A name as the file has it, perhaps after words that tell it from another: `static size`, `type Size`."""
    target = target.rstrip(";").replace('"', "'")
    *words, name = target.removesuffix("()").split() or [""]
    roles = "_".join("type" if word == "interface" else word for word in words if word in _ROLES)
    plain = [name] if set(words) - {"export"} and set(words) <= _MODIFIERS else []
    spellings = [target, *([f"{name}@{roles}"] if roles else []), *plain]
    return [each for each in spellings if {each, prefix + each} & original.qualified_names][:1]


def _names(target: str) -> list[str]:
    """`A, T.B`, `func (t *T) B(x int)` and the like. Anything else is a statement, named by how it begins."""
    plain = re.split(r" (?://|#|- |\((?=[a-z]+[ )]))", _RECEIVER.sub(r"\1.", _KEYWORD.sub("", target, 1)))[0]
    if _KEYWORD.match(target) or target.startswith("("):
        plain = plain.partition("(")[0]
    names = [part.strip(" `*").removesuffix("()") for part in plain.split(",")]
    return names if all(re.fullmatch(r"[\w.@$#]+", name) for name in names) else [target.rstrip(":")]


def _scope(declarations: Sequence[Declaration], offset: int, line: str) -> str | None:
    """The prefix of the class whose members a line lies among; None if it is in the body of something else."""
    if not (count := bisect(declarations, offset, key=lambda d: d.code_start)):
        return ""
    above = declarations[count - 1]
    inside = offset < above.end
    if above.kind == "class" and (inside or len(margin(line)) > len(above.indent)):
        prefix = _scope(above.members, offset, line)
        return None if prefix is None else above.prefix + prefix
    if inside and above.kind in ("group", "import") and not above.positional:
        return _scope(above.members, offset, line)
    return None if inside else ""
