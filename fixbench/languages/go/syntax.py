"""Go, for the declaration applier."""

import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from functools import reduce
from pathlib import Path

from fixbench.languages.go import imports, members
from fixbench.languages.go.declarations import OPAQUE, QUOTED, bare, parse
from fixbench.languages.syntax import Declaration, Import, Syntax
from fixbench.text import last_words

_CONSTRAINT = re.compile(r"^//go:build .*", re.M)
_PACKAGE = re.compile(r"^[ \t]*package[ \t]+(\w+)", re.M)
_DIRECTIVE = re.compile(r"//(?:go:\w|export |line | ?\+build )")
_LOCALS = re.compile(r"\b(?:var|const|type) (\w+(?:, \w+)*)|\b(\w+(?:, \w+){0,9}) :=")


class GoSyntax:
    name = "go"
    comment = "//"
    suffixes = ("go",)
    opens_code = ""
    define_before_use = False
    filler = ""
    strict = False

    def fences(self, path: str) -> Sequence[str]:
        return ("go",)

    def parse(self, text: str) -> Sequence[Declaration]:
        return parse(text)

    def check(self, text: str) -> None:
        parse(text)

    def bare(self, text: str) -> str:
        return bare(text)

    def is_well_indented(self, text: str) -> bool:
        return True

    def imports(self, text: str) -> list[Import]:
        return [Import(spec.path, f"import {spec}") for spec in imports.specs(text)]

    def with_imports(self, text: str, fragments: Sequence[str]) -> str:
        return reduce(_with_constraint, fragments, imports.united(text, fragments))

    def spelled(self, target: str) -> str:
        return ""

    def without_imports(self, text: str, names: Sequence[str]) -> tuple[str, bool]:
        paths, present = {name.split()[-1].strip("\"`'") for name in names}, imports.specs(text)
        unwanted = [spec for spec in present if spec.path in paths]
        return imports.without(text, unwanted), len({spec.path for spec in unwanted}) < len(paths)

    def enclosed(self, fragment: str, text: str) -> str | None:
        return members.enclosed(fragment, text)

    def directives(self, text: str) -> list[str]:
        comments = [found.rstrip() for found in OPAQUE.findall(text) if _DIRECTIVE.match(found)]
        preambles = [holder.comments for spec, _, holder in imports.located(text) if spec.path == "C"]
        return sorted(comments) + preambles + [d.names[0] for d in parse(text) if d.kind == "package"]

    def reindented(self, code: str, old: str, new: str, context: str) -> str:
        if old == new:
            return code
        # A raw string is matched as a whole, so that the lines in it are passed over.
        pattern = re.compile(rf"(?P<margin>^{re.escape(old)}(?=[^\n]))|`[^`]*`|//[^\n]*|{QUOTED}", re.M)
        return pattern.sub(lambda match: match[0] if match["margin"] is None else new, code)

    def shell(self, declaration: Declaration) -> tuple[str, str]:
        return f"{declaration.keyword} (", ")"

    def merged_header(self, old: Declaration, new: Declaration) -> str:
        return old.source[old.code_start : old.body]

    def locals(self, function: str) -> set[str]:
        return {name for match in _LOCALS.findall(bare(function)) for name in "".join(match).split(", ")}

    def completed(self, text: str, path: str, neighbours: Iterable[str]) -> str:
        if _PACKAGE.search(text):
            return text
        packages = {match[1].removesuffix("_test") for other in neighbours if (match := _PACKAGE.search(bare(other)))}
        return f"package {packages.pop()}\n\n{text}" if len(packages) == 1 else text

    def tidied(self, path: str, data: bytes) -> tuple[bytes, str]:
        if not (program := shutil.which("goimports")):
            return data, (
                "goimports is not on PATH, so missing imports were not added, nor unused ones dropped.\n"
                "Install it with `go install golang.org/x/tools/cmd/goimports@latest`."
            )
        command = [program, "-srcdir", str(Path(path).absolute())]
        try:
            done = subprocess.run(command, input=data, capture_output=True, timeout=120, check=False)
        except (OSError, subprocess.TimeoutExpired) as error:
            return data, f"goimports did not finish, so the imports are as sent: {error}"
        if done.returncode:
            complaint = last_words(done.stderr.decode(errors="replace"))
            return data, f"goimports failed, so the imports are as sent:\n{complaint}"
        return imports.with_imports_of(data, done.stdout), ""


def _with_constraint(text: str, fragment: str) -> str:
    def above_code(source: str) -> re.Match[str] | None:
        return _CONSTRAINT.search(source, 0, next((d.code_start for d in parse(source)), len(source)))

    if not (new := above_code(fragment)):
        return text
    if old := above_code(text):
        return text[: old.start()] + new[0] + text[old.end() :]
    return f"{new[0]}\n\n{text}"


SYNTAX: Syntax = GoSyntax()
