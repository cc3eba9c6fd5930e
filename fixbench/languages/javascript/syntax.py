"""JavaScript and TypeScript, for the declaration applier."""

import re
from collections.abc import Sequence

from fixbench.languages import braces
from fixbench.languages.javascript import imports
from fixbench.languages.javascript.declarations import parse, tree_of
from fixbench.languages.javascript.names import declared_within
from fixbench.languages.syntax import Declaration, Import, Syntax, Unreadable

_STRINGS = ("string", "template_string", "template_literal_type", "regex")
_FENCES = ("js", "ts", "jsx", "tsx", "mjs", "cjs", "mts", "cts", "javascript", "typescript")
_HEADER = re.compile(
    r"(.*?)((?:\b(?:export|default|declare|abstract)\s+)*)"
    r"(\bclass\b(?:\s+(?!extends\b|implements\b)[\w$]+)?|\b(?:namespace|module)\s[^={]*(?=\s)|\bglobal(?=\s*\{))(.*)",
    re.S,
)


class JavaScriptSyntax(braces.Defaults):
    name = "javascript"
    suffixes = _FENCES[:8]
    opens_code = (
        r"export |(?:async )?function[ *]|(?:abstract )?class [\w$]+ |(?:interface|enum|namespace) [\w$]+.*\{|declare \w"
        r"|(?:let|const|var) [\w${\[]+(?:[ :,;].*[=;]|\s*$)|import [{*']|['\"]use |[\w$.]+ = \S|/\*\*|\s*[\w$#* ]+\(.*\{$"
    )

    def fences(self, path: str) -> Sequence[str]:
        return (re.sub(r"^[cm]", "", path.rpartition(".")[2]), *_FENCES)

    def parse(self, text: str) -> Sequence[Declaration]:
        return parse(text)

    def check(self, text: str) -> None:
        if bare := next((d for d in parse(text) if d.method), None):
            raise Unreadable("a member is outside any class", text, bare.code_start)

    def bare(self, text: str) -> str:
        return braces.blanked(tree_of(text), _STRINGS)

    def imports(self, text: str) -> list[Import]:
        return [Import(each.name or each.module, str(each)) for each in imports.bindings(text)]

    def with_imports(self, text: str, fragments: Sequence[str]) -> str:
        return imports.united(text, fragments)

    def without_imports(self, text: str, names: Sequence[str]) -> tuple[str, bool]:
        present = imports.bindings(text)
        found = [imports.called(present, name) for name in names]
        return imports.without(text, {binding for bindings in found for binding in bindings}), not all(found)

    def directives(self, text: str) -> list[str]:
        return sorted(imports.pragmas(text))

    def reindented(self, code: str, old: str, new: str, context: str) -> str:
        return code if old == new or not code else braces.reindented(tree_of(code), _STRINGS, old, new)

    def shell(self, declaration: Declaration) -> tuple[str, str]:
        before, modifiers, name, *rest = self._divided(declaration)
        named = name.split() == ["class", declaration.names[0]]
        return f"{name} {{" if named else "".join([before, modifiers, name, *rest]).lstrip(), "}"

    def merged_header(self, old: Declaration, new: Declaration) -> str:
        had, has = self._divided(old), self._divided(new)
        has[0] = self.reindented(has[0], new.indent, old.indent, old.source)
        has[1] = "" if set(has[1].split()) < set(had[1].split()) else has[1]
        return "".join(now if now.strip(" \t\n{") else was for was, now in zip(had, has, strict=True))

    def _divided(self, declaration: Declaration) -> list[str]:
        """Its decorators or what it is assigned to, its modifiers, its name, its type parameters, and its bases."""
        header = declaration.source[declaration.code_start : declaration.body]
        code = self.bare(f"{header}}}").replace("=>", "  ")
        if not (match := _HEADER.fullmatch(code[:-1])):
            return ["", "", header, "", ""]
        end = braces.closed(code, start := match.start(4))
        return [*(header[match.start(part) : match.end(part)] for part in (1, 2, 3)), header[start:end], header[end:]]

    def locals(self, function: str) -> set[str]:
        return declared_within(tree_of(function).root)


SYNTAX: Syntax = JavaScriptSyntax()
