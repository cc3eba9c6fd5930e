"""A Go file's imports, changed without touching another byte."""

import re
from typing import NamedTuple

from fixbench.languages.go.declarations import COMMENT, parse
from fixbench.languages.syntax import Declaration, Unreadable, without_span

_SPEC = re.compile(r'\s*([\w.]*)\s*["`]([^"`]*)["`]')


class Spec(NamedTuple):
    alias: str
    path: str

    def __str__(self) -> str:
        return f'{self.alias} "{self.path}"'.lstrip()

    @property
    def name(self) -> str:
        """The name that it binds, as far as its path tells."""
        return self.alias or re.sub(r"[/.]v\d+$", "", self.path).rpartition("/")[2]

    @property
    def is_standard(self) -> bool:
        return "." not in self.path.partition("/")[0]


def located(text: str) -> list[tuple[Spec, Declaration, Declaration]]:
    """Each import, its place, and the declaration that holds it."""
    return [
        (Spec(*match.groups()), place, holder)
        for holder in parse(text)
        if holder.kind == "import"
        for place in holder.members or [holder]
        if (match := _SPEC.match(re.sub(COMMENT, "", text[place.body : place.end], flags=re.S)))
    ]


def specs(text: str) -> list[Spec]:
    return [spec for spec, _, _ in located(text)]


def without(text: str, unwanted: Spec) -> str:
    for spec, place, holder in located(text):
        if spec == unwanted:
            gone = holder if len(holder.members) <= 1 else place
            return without_span(text, gone.start, gone.end)
    return text


def with_spec(text: str, new: Spec) -> str:
    """Add an import where gofmt would sort it, among those of its own sort if there are any."""
    present = located(text)
    if any(spec == new for spec, _, _ in present):
        return text
    grouped = [(spec, place) for spec, place, _ in present if place.grouped and text[place.end] == "\n"]
    if not grouped or new.path == "C":
        above = [d for d in parse(text) if d.kind in ("package", "import")]
        if not above:
            return f"import {new}\n\n{text}"
        gap = "\n" if above[-1].kind == "import" and new.path != "C" else "\n\n"
        return f"{text[: above[-1].end]}{gap}import {new}{text[above[-1].end :]}"
    alike = [(spec, place) for spec, place in grouped if spec.is_standard == new.is_standard]
    if earlier := [place for spec, place in alike if spec.path <= new.path]:
        return f"{text[: earlier[-1].end]}\n\t{new}{text[earlier[-1].end :]}"
    if alike or new.is_standard:
        at, gap = (alike or grouped)[0][1].start, "\n" if alike else "\n\n"
        return f"{text[:at]}\t{new}{gap}{text[at:]}"
    return f"{text[: grouped[-1][1].end]}\n\n\t{new}{text[grouped[-1][1].end :]}"


def united(text: str, fragment: str) -> str:
    """Both sets of imports. Of two that bind one name, like `math/rand` and `crypto/rand`, the fragment's stays."""
    old, sent = specs(text), specs(fragment)
    new = [spec for spec in sent if spec not in old]
    for spec in new:
        text = with_spec(text, spec)
    taken = {spec.name for spec in new} - {"_", "."}
    for spec in old:
        # `k8s.io/api/core/v1` binds v1, so two paths that end in a version may well not collide.
        if spec.name in taken and spec not in sent and not _may_differ(spec, new):
            text = without(text, spec)
    return _with_preamble(text, fragment)


def _may_differ(old: Spec, new: list[Spec]) -> bool:
    return any(spec.name == old.name and (spec.path.endswith("/v1") or old.path.endswith("/v1")) for spec in new)


def _with_preamble(text: str, fragment: str) -> str:
    """The comment above `import "C"` is code."""
    old, new = ([holder for spec, _, holder in located(each) if spec.path == "C"] for each in (text, fragment))
    if len(old) == len(new) == 1 and new[0].comments:
        return text[: old[0].start] + new[0].comments + text[old[0].code_start :]
    return text


def with_imports_of(source: bytes, tidied: bytes) -> bytes:
    """`source` with the imports of `tidied`, which is goimports' output for it. Every other byte stays."""
    mark = b"\xef\xbb\xbf" if source.startswith(b"\xef\xbb\xbf") else b""
    text, model = (data.decode("utf-8-sig", "surrogateescape") for data in (source, tidied))
    windows = 0 < text.count("\r\n") == text.count("\n")
    text = text.replace("\r\n", "\n") if windows else text
    try:
        if not any(declaration.kind == "package" for declaration in parse(model)):
            return source
        wanted = specs(model)
        for spec in wanted:
            text = with_spec(text, spec)
        for spec in specs(text):
            if specs(text).count(spec) > wanted.count(spec):
                text = without(text, spec)
    except Unreadable:
        return source
    return mark + (text.replace("\n", "\r\n") if windows else text).encode(errors="surrogateescape")
