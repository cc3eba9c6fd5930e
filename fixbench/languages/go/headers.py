"""What the top of a Go file says: its package, its imports, and whether it is built at all."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

_COMMENT = rb"//[^\n]*|/\*.*?\*/"
_PACKAGE = re.compile(
    rb'(?:\xef\xbb\xbf)?(?:\s|%s)*+package\s+([^\s;/]+)(?:[ \t]*// import "([^"]+)")?' % _COMMENT, re.S
)
_IMPORT = re.compile(rb'(?:[\s;]|%s)*+import\b\s*(\((?:%s|[^)])*+\)|[^"`]*["`][^"`]*["`])' % (_COMMENT, _COMMENT), re.S)
_SYSTEMS = "aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd plan9 solaris wasip1 windows zos"
_MACHINES = "386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle ppc64 ppc64le riscv64 s390x wasm"
_PLATFORMS = frozenset(f"{_SYSTEMS} {_MACHINES}".split())
# Both common machines count, so that a recipe holds on either.
_ALWAYS = frozenset({"linux", "unix", "gc", "cgo", "amd64", "arm64"})


@dataclass(frozen=True)
class Header:
    package: str = ""
    imports: tuple[str, ...] = ()
    import_comment: str = ""
    constraint: str = ""
    """In `//go:build` notation."""


@lru_cache(maxsize=20_000)
def read_header(source: bytes) -> Header:
    clause = _PACKAGE.match(source)
    if clause is None:
        return Header()
    imports: list[bytes] = []
    position = clause.end()
    while found := _IMPORT.match(source, position):
        imports += filter(None, re.findall(rb'%s|["`]([^"`\n]+)["`]' % _COMMENT, found[1], re.S))
        position = found.end()
    package, comment, top = (part.decode(errors="replace") for part in (clause[1], clause[2] or b"", clause[0]))
    return Header(package, tuple(name.decode(errors="replace") for name in imports), comment, _constraint(top))


def _constraint(top: str) -> str:
    if modern := re.search(r"^//go:build (.+)", top, re.M):
        return modern[1]
    lines = re.findall(r"^// ?\+build (.+)", top, re.M)
    return " && ".join(f"({' || '.join(option.replace(',', ' && ') for option in line.split())})" for line in lines)


def is_built(path: str, header: Header, tags: Collection[str]) -> bool:
    """Whether the go command takes this file on Linux."""
    name = path.rpartition("/")[2]
    suffixes = name.removesuffix(".go").removesuffix("_test").split("_")[1:][-2:]
    if name[0] in "_." or not header.package:
        return False
    if suffixes and suffixes[-1] in _PLATFORMS and any(s in _PLATFORMS - _ALWAYS for s in suffixes):
        return False
    try:
        return not header.constraint or _either(re.findall(r"[\w.]+|&&|\|\||[!()]", header.constraint)[::-1], tags)
    except (IndexError, RecursionError):
        return False


def _either(tokens: list[str], tags: Collection[str]) -> bool:
    """Evaluate a constraint, whose tokens are reversed and are consumed."""
    alternatives = [_operand(tokens, tags)]
    while tokens and (operator := tokens.pop()) != ")":
        value = _operand(tokens, tags)
        alternatives.append(value if operator == "||" else alternatives.pop() and value)
    return any(alternatives)


def _operand(tokens: list[str], tags: Collection[str]) -> bool:
    token = tokens.pop()
    if token == "!":
        return not _operand(tokens, tags)
    return _either(tokens, tags) if token == "(" else token in _ALWAYS or token in tags or token.startswith("go1.")
