"""Rust, for the declaration applier."""

import re
from collections.abc import Sequence

from fixbench.languages import braces
from fixbench.languages.rust import imports
from fixbench.languages.rust.declarations import KINDS, parse, plain, tree_of
from fixbench.languages.rust.grammar import GRAMMAR
from fixbench.languages.syntax import Declaration, Import, Syntax, Unreadable

_MODIFIERS = r"(?:(?:pub(?:\([^()]*\))?|unsafe|default|auto)\s+)*"
_HEADER = re.compile(rf"(.*?)({_MODIFIERS})(\bimpl\b|\b(?:mod|trait)\s+[\w#]+|\bextern\b)([^\]]*|[^#]*)\{{", re.S)
_KEYWORD = re.compile(
    rf'{_MODIFIERS}(?:(?:const |async |unsafe |extern "\w+" )*(?:fn|struct|enum|union|trait|type|const|static(?: mut)?) '
    r"(?P<path>(?!_\b)[\w:.#]*\w)|macro_rules! ?(?P<macro>\w+))"
)


class RustSyntax(braces.Defaults):
    name = "rust"
    suffixes = ("rs",)
    opens_code = (
        rf"\s*{_MODIFIERS}(?:(?:const |async |unsafe )*fn \w+[(<]|(?:struct|enum|union|trait|mod) \w+.*[{{;]$|impl[ <].*\{{$"
        r"|use [\w:]+.*[{;]$|(?:const|static|type) \w+.* = |macro_rules!|#!?\[|//[/!])"
    )

    def fences(self, path: str) -> Sequence[str]:
        return ("rust", "rs")

    def parse(self, text: str) -> Sequence[Declaration]:
        return parse(text)

    def check(self, text: str) -> None:
        if bare := next((d for d in parse(text) if d.method), None):
            raise Unreadable("a method is outside any `impl`", text, bare.code_start)

    def bare(self, text: str) -> str:
        return braces.blanked(tree_of(text), GRAMMAR.strings)

    def imports(self, text: str) -> list[Import]:
        return [Import(use.path, str(use)) for use in imports.uses(text)]

    def with_imports(self, text: str, fragments: Sequence[str]) -> str:
        return imports.united(text, fragments)

    def without_imports(self, text: str, names: Sequence[str]) -> tuple[str, bool]:
        present = imports.uses(text)
        found = [imports.called(present, name) for name in names]
        return imports.without(text, {use for uses in found for use in uses}), not all(found)

    def spelled(self, target: str) -> str:
        target = re.sub(r" (?://|- ).*", "", target).rstrip(" ;{")
        if match := re.match(rf"{_MODIFIERS}(use .*)", target):
            return match[1]
        if match := re.fullmatch(r"<(.+?) as (.+)>::(\w+)", target):
            target = f"impl {match[2]} for {match[1]}.{match[3]}"
        if re.fullmatch(r"[\w:.]+(?:, *[\w:.]+)*(?:\(\))?", target):
            return re.sub(r", *", "\n", target.removesuffix("()").replace("::", "."))
        if match := _KEYWORD.match(target):
            return f"{match['macro']}!" if match["macro"] else match["path"].replace("::", ".")
        for code in (f"{target} {{}}", f"{target};") if "." not in target else ():
            try:
                if len(read := parse(code)) == 1 and len(read[0].names) == 1:
                    return read[0].names[0]
            except Unreadable:
                continue
        return re.sub(r"::(?=\w+$)", ".", target) if ".use " not in target else target

    def reindented(self, code: str, old: str, new: str, context: str) -> str:
        return code if old == new or not code else braces.reindented(tree_of(code), GRAMMAR.strings, old, new)

    def shell(self, declaration: Declaration) -> tuple[str, str]:
        above, *rest = self._divided(declaration)
        conditions = (line.strip() + "\n" + declaration.indent for line in re.findall(r"#\[cfg\(.*?\)\]", above, re.S))
        return "".join([*conditions, *rest]) + "{", "}"

    def merged_header(self, old: Declaration, new: Declaration) -> str:
        had, has = self._divided(old), self._divided(new)
        has[0] = self.reindented(has[0] + "x", new.indent, old.indent, old.source)[:-1]
        if not old.members and not new.members and old.names == new.names:
            return "".join(has) + "{"  # as in `unsafe impl<T: Send> Send for A<T> {}`, where it is all there is
        modifiers, _, generics, subject, where = (
            was if plain(now) == plain(was) or not now.strip() else now
            for was, now in zip(had[1:], has[1:], strict=True)
        )
        if braces.words(has[1]) < braces.words(had[1]):
            modifiers = had[1]
        if ":" not in has[3] and braces.words(has[3]) - {"_"} <= braces.words(had[3]):
            generics = had[3]
        if has[2] == "impl" and braces.words(has[4]) - {"_", "std", "core"} <= braces.words(had[4]):
            subject = had[4]
        subject += " " if where and subject[-1:].strip() else ""
        return f"{braces.united_notes(had[0], has[0], self.bare)}{modifiers}{had[2]}{generics}{subject}{where}{{"

    def _divided(self, declaration: Declaration) -> list[str]:
        """Its attributes, modifiers, keyword and name, generics, what it implements or extends, and `where` clause."""
        header = declaration.source[declaration.code_start : declaration.body]
        code = self.bare(f"{header}}}")[:-1]
        if not (match := _HEADER.fullmatch(code)):
            return ["", "", header[:-1], "", "", ""]
        end = braces.closed(code, start := match.start(4))
        where = found.start() if (found := re.compile(r"\bwhere\b").search(code, end)) else len(code) - 1
        cuts = [0, match.start(2), match.start(3), start, end, where, len(code) - 1]
        return [header[cuts[at] : cuts[at + 1]] for at in range(6)]

    def locals(self, function: str) -> set[str]:
        source = tree_of(function)
        items = (node for top in source.root.children for node in braces.descendants(top) if node != top)
        return {source.code(node.child_by_field_name("name")) for node in items if node.type in KINDS}


SYNTAX: Syntax = RustSyntax()
