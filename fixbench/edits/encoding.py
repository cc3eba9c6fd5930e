"""Bytes -> the text that a model sees, and edited text -> bytes in the file's own encoding and line ends."""

import codecs
import re
from difflib import SequenceMatcher

from fixbench.edits.records import Refused

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_DECLARED = re.compile(rb"(?:[^\n]*\n)??[ \t]*#[^\n]*?coding[:=][ \t]*([-\w.]+)")


def display(path: str, data: bytes) -> str:
    """The file as a model must see it: decoded, with LF line ends and no byte-order mark."""
    return _decoded(data)[2].replace("\r\n", "\n")


def encoded(path: str, text: str, original: bytes) -> bytes:
    """The inverse of `display`, for an edited text."""
    mark, codec, old = _decoded(original)
    if text == old.replace("\r\n", "\n"):
        return original
    declared = _declared(text.encode(errors="replace"))
    if not mark and declared != _declared(original):
        codec = declared or "utf-8"
    try:
        return mark + _with_line_ends(text, old).encode(codec)
    except UnicodeEncodeError as error:
        character = ascii(error.object[error.start])
        raise Refused(f"{path} is encoded as {codec}, which cannot hold {character}. Write it as an escape.") from None


def lines_of(text: str) -> list[str]:
    """Lines without their ends. Unlike `splitlines`, a form feed or a lone CR ends none."""
    return text.removesuffix("\n").split("\n") if text else []


def joined(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _declared(data: bytes) -> str | None:
    """The encoding that a comment in the first two lines names, if it is one in which that comment can be written."""
    if not (match := _DECLARED.match(data[:400])):
        return None
    try:
        return match[1].decode() if "# a.b\\\n".encode(match[1].decode()) == b"# a.b\\\n" else None
    except (LookupError, ValueError):
        return None


def _decoded(data: bytes) -> tuple[bytes, str, str]:
    marked = [(mark, codec) for mark, codec in _MARKS.items() if data.startswith(mark)]
    for mark, codec in [*marked, (b"", _declared(data) or "utf-8"), (b"", "utf-8")]:
        try:
            text = data[len(mark) :].decode(codec)
            if mark + text.encode(codec) == data:
                return mark, codec, text
        except ValueError:
            continue
    return b"", "latin-1", data.decode("latin-1")  # any bytes survive it


def _with_line_ends(text: str, old: str) -> str:
    """A line that stays keeps its end, and a new one gets the file's most common."""
    windows, total = old.count("\r\n"), old.count("\n")
    if windows in (0, total):
        return text.replace("\n", "\r\n") if windows else text
    *before, _ = old.split("\n")
    *after, rest = text.split("\n")
    result = [line + "\r" * (windows * 2 > total) for line in after]
    matcher = SequenceMatcher(None, [line.removesuffix("\r") for line in before], after, autojunk=total > 3000)
    for source, target, size in matcher.get_matching_blocks():
        result[target : target + size] = before[source : source + size]
    return joined(result) + rest
