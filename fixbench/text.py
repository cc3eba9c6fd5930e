"""Bytes as text, and text from commits, tests and models made fit to show."""

import codecs
import re

_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def decoded(data: bytes) -> str:
    """For bytes that are only read. A file that is edited goes through `edits.encoding`, which can write it back."""
    return data.decode("utf-8-sig", errors="replace")


def saved_encoding(data: bytes) -> str:
    """The codec for a file that a person saved. It is UTF-16 where PowerShell's `>` wrote it."""
    return "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def printable(text: str) -> str:
    """`text` with the characters that would steer a terminal written as escapes."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def shortened(text: str, limit: int) -> str:
    """`text`, less its middle if it is over `limit` characters."""
    if len(text) <= limit:
        return text
    return (
        f"{text[: limit // 2]}\n[... {len(text) - limit:,} characters left out ...]\n{text[len(text) - limit // 2 :]}"
    )


def last_words(text: str, lines: int = 12) -> str:
    """The end of a program's output, where it says why it failed."""
    return "\n".join(text.strip().splitlines()[-lines:])[-2000:]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
