"""A file's imports. Each is what follows the keyword, such as `java.util.List` or `static java.lang.Math.max`."""

import re
from bisect import bisect
from collections.abc import Sequence, Set

from fixbench.languages.braces import with_import
from fixbench.languages.java.declarations import top_level
from fixbench.languages.syntax import Declaration, without_span


def statements(text: str) -> list[tuple[str, Declaration]]:
    return [(_plain(each.code), each) for each in top_level(text) if each.kind == "import"]


def _plain(code: str) -> str:
    words = re.findall(r"[\w$*]+", re.sub(r"//.*|/\*(?s:.*?)\*/", "", code))[1:]
    return "static " + ".".join(words[1:]) if words[:1] == ["static"] else ".".join(words)


def called(present: Sequence[str], target: str) -> list[str]:
    """What a `delete: import` stands for: a path, with `static` or without, or its last name."""
    name = _plain(f"import {target}")
    exact = [each for each in present if name in (each, each.removeprefix("static "))]
    return exact or [each for each in present if name != "*" and each.endswith(f".{name}")]


def without(text: str, unwanted: Set[str]) -> str:
    for name, statement in reversed(statements(text)) if unwanted else []:
        if name in unwanted:
            text = without_span(text, statement.code_start, statement.end)
    return text


def united(text: str, fragments: Sequence[str]) -> str:
    """All their imports, each sorted in among its kind. A type that is sent displaces another of its name."""
    present = dict(statements(text))
    sent = {name for fragment in fragments for name, _ in statements(fragment)}
    new, names = sorted(sent - present.keys()), sorted(present)
    if not present:
        code = "\n".join(f"import {name};" for name in new)
        return with_import(text, top_level(text), code, None) if new else text
    kinds = {static: [name for name in names if name.startswith("static ") == static] for static in (False, True)}
    pieces = []
    for name in new:
        alike = kinds[name.startswith("static ")] or names
        if index := bisect(alike, name):
            pieces.append((present[alike[index - 1]].end, f"\nimport {name};"))
        else:
            pieces.append((present[alike[0]].code_start, f"import {name};\n"))
    for at, piece in sorted(pieces, reverse=True):
        text = text[:at] + piece + text[at:]
    bound = set(map(_type_name, new)) - {""}
    return without(text, {name for name in present.keys() - sent if _type_name(name) in bound})


def _type_name(name: str) -> str:
    """Static imports of one name may be overloads, so they displace nothing."""
    return "" if name.startswith("static ") or name.endswith("*") else name.rpartition(".")[2]
