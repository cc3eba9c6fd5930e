"""Java, for the declaration applier."""

import re
from collections.abc import Iterable, Sequence

from fixbench.languages import braces
from fixbench.languages.java import imports
from fixbench.languages.java.declarations import FIELDS, METHODS, TYPES, names_of, signature, top_level, tree_of
from fixbench.languages.java.grammar import GRAMMAR, tree_sitter_language
from fixbench.languages.syntax import Declaration, Import, Syntax, Unreadable

_MODIFIERS = r"(?:\b(?:public|protected|private|static|final|abstract|sealed|non-sealed|strictfp)\s+)*"
_NAME = re.compile(rf"({_MODIFIERS})((?<![.\w$@])(?:class|@?interface|enum|record)\s+[\w$]+)")
_PACKAGE = re.compile(r"^[ \t]*(package\s+[\w$.]+\s*;)", re.M)


class JavaSyntax(braces.Defaults):
    name = "java"
    suffixes = ("java",)
    opens_code = (
        rf"\s*{_MODIFIERS}(?:class|@?interface|enum|record) [A-Z].*\{{$|package [\w.]+;|\s*/\*\*"
        r"|\s*(?:public|protected|private|static) .*[{;]$|\s*[\w.<>\[\]]+ \w+\(.*\{$"
    )

    def fences(self, path: str) -> Sequence[str]:
        return ("java",)

    def parse(self, text: str) -> Sequence[Declaration]:
        return top_level(text)

    def check(self, text: str) -> None:
        if bare := next((d for d in top_level(text) if d.method or d.kind == "loose"), None):
            raise Unreadable("a member is outside any class", text, bare.code_start)

    def bare(self, text: str) -> str:
        return braces.blanked(tree_of(text), GRAMMAR.strings)

    def imports(self, text: str) -> list[Import]:
        return [Import(name, f"import {name};") for name, _ in imports.statements(text)]

    def with_imports(self, text: str, fragments: Sequence[str]) -> str:
        return imports.united(text, fragments)

    def without_imports(self, text: str, names: Sequence[str]) -> tuple[str, bool]:
        present = [name for name, _ in imports.statements(text)]
        found = [imports.called(present, name) for name in names]
        return imports.without(text, {each for called in found for each in called}), not all(found)

    def spelled(self, target: str) -> str:
        target = re.sub(r"#|::", ".", re.sub(r" (?://|- |= ).*", "", target).rstrip(" ;"))
        if match := re.search(r"([\w$.]+)\((.*)\)", target):
            return signature(match[1], match[2])
        if re.fullmatch(r"[\w$.]+(?:, *[\w$.]+)+", target):
            return re.sub(r", *", "\n", target)
        return target if target.endswith("{}") else (target.rstrip(" {").split() or [target])[-1]

    def reindented(self, code: str, old: str, new: str, context: str) -> str:
        return code if old == new or not code else braces.reindented(tree_of(code), GRAMMAR.strings, old, new)

    def shell(self, declaration: Declaration) -> tuple[str, str]:
        _, _, name, _, components, *_ = self._divided(declaration)
        return f"{name}{components.strip()} {{", "}"

    def merged_header(self, old: Declaration, new: Declaration) -> str:
        had, has = self._divided(old), self._divided(new)
        has[0] = self.reindented(has[0] + "x", new.indent, old.indent, old.source)[:-1]
        has[1] = "" if braces.words(has[1]) < braces.words(had[1]) else has[1]
        has[3] = "" if "extends" not in has[3] and braces.words(has[3]) <= braces.words(had[3]) else has[3]
        modifiers, name, generics, components, *bases = (
            now if now.strip(" \t\n()") and now.split() != was.split() else was
            for was, now in zip(had[1:], has[1:], strict=True)
        )
        header = f"{braces.united_notes(had[0], has[0], self.bare)}{modifiers}{name}{generics}{components}"
        for clause in filter(None, bases):
            header += clause if header[-1].isspace() else f" {clause}"
        return header + "{"

    def _divided(self, declaration: Declaration) -> list[str]:
        """Its annotations, modifiers, keyword and name, type parameters, components, and each clause of its bases."""
        header = declaration.source[declaration.code_start : declaration.body]
        code = self.bare(f"{header}}}")[:-2]
        if not (match := _NAME.search(code)):
            return ["", "", header[:-1], *[""] * 5]
        cuts = [0, match.start(1), match.start(2), match.end(), end := braces.closed(code, match.end())]
        end = max(end, code.rfind(")") if declaration.keyword == "record" else 0)
        clauses = [len(code)]
        for word in ("permits", "implements", "extends"):
            found = re.compile(rf"\b{word}\b").search(code, end, clauses[0])
            clauses.insert(0, found.start() if found else clauses[0])
        cuts += clauses
        return [header[cuts[at] : cuts[at + 1]] for at in range(8)]

    def locals(self, function: str) -> set[str]:
        """Its local types; and, each after a dot, the members of those and of its anonymous classes."""
        opening = "enum _ {\n" if re.match(r"\s*[\w$]+\s*[({].*[,;]$", function, re.S) else "class _ {\n"
        source, found = braces.parsed(tree_sitter_language(), function, 0, opening, "}"), set()
        for node in braces.descendants(source.root):
            if node.type in (*TYPES, *METHODS, *FIELDS) and source.start(node) > len(function) - len(function.lstrip()):
                found |= {"." * (node.type not in TYPES) + name for name in names_of(source, node)}
        return found

    def completed(self, text: str, path: str, neighbours: Iterable[str]) -> str:
        if _PACKAGE.search(text) or path.endswith("module-info.java"):
            return text
        package = next((match[1] for other in neighbours if (match := _PACKAGE.search(other))), "")
        return f"{package}\n\n{text}" if package else text


SYNTAX: Syntax = JavaSyntax()
