"""A Go file's imports, changed without touching another byte."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from fixbench.languages.go.declarations import COMMENT, parse
from fixbench.languages.syntax import MANY_IMPORTS, Declaration, Unreadable, without_span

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


def without(text: str, unwanted: Sequence[Spec]) -> str:
    """Less one import for each that is listed."""
    left, gone = Counter(unwanted), dict[int, list[Declaration]]()
    for spec, place, holder in located(text) if unwanted else []:
        if left[spec] > 0:
            left[spec] -= 1
            places = gone.setdefault(holder.start, [])
            places.append(place)
            if len(places) >= len(holder.members):
                places[:] = [holder]
    for place in reversed([place for places in gone.values() for place in places]):
        text = without_span(text, place.start, place.end)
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


def united(text: str, fragments: Sequence[str]) -> str:
    """All their imports. Of two that bind one name, like `math/rand` and `crypto/rand`, the one sent last stays."""
    old = specs(text)
    kept, present, named = dict.fromkeys(old), set(old), dict[str, list[Spec]]()
    for spec in old:
        named.setdefault(spec.name, []).append(spec)
    for fragment in fragments:
        sent = dict.fromkeys(specs(fragment))
        for spec in [spec for spec in sent if spec not in kept]:
            kept[spec] = None
            for other in named.setdefault(spec.name, []) if spec.name not in ("_", ".") else []:
                # `k8s.io/api/core/v1` binds v1, so two paths that end in a version may well not collide.
                if other not in sent and not (spec.path.endswith("/v1") or other.path.endswith("/v1")):
                    kept.pop(other, None)
            named.setdefault(spec.name, []).append(spec)
    text = _with_specs(text, [spec for spec in kept if spec not in present])
    return reduce(_with_preamble, fragments, without(text, [spec for spec in old if spec not in kept]))


def _with_specs(text: str, new: list[Spec]) -> str:
    if len(new) <= MANY_IMPORTS:
        return reduce(with_spec, new, text)
    end = max((d.end for d in parse(text) if d.kind in ("package", "import")), default=0)
    group = "".join(f"\t{spec}\n" for spec in new if spec.path != "C")
    text = f"{text[:end]}\n\nimport (\n{group})" + "\n" * (not end) + text[end:]
    return reduce(with_spec, [spec for spec in new if spec.path == "C"], text)


def _with_preamble(text: str, fragment: str) -> str:
    """The comment above `import "C"` is code."""
    if '"C"' not in fragment:
        return text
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
        present = set(specs(text))
        text = _with_specs(text, [spec for spec in dict.fromkeys(wanted) if spec not in present])
        text = without(text, list((Counter(specs(text)) - Counter(wanted)).elements()))
    except Unreadable:
        return source
    return mark + (text.replace("\n", "\r\n") if windows else text).encode(errors="surrogateescape")
