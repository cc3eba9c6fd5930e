"""Specs, struct fields and interface methods that were sent without what encloses them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from fixbench.languages.go.declarations import bare, parse, statements
from fixbench.languages.syntax import Declaration, Unreadable

_MEMBER = re.compile(r"\s*+(?!(?:return|defer|go|goto|if|for|switch|break|continue)\b)(\w++(?:, \w++)*+)(.*)", re.S)
_BODY = re.compile(r"\b(struct|interface)\s*\{")


class _Member(NamedTuple):
    names: tuple[str, ...]
    shape: str
    """`=` if it gives a value, `(` if it is a method's signature, and otherwise empty."""
    place: Declaration


class _Holder(NamedTuple):
    """A group, a lone spec, or the body of a struct or interface."""

    keyword: str
    declaration: Declaration
    members: dict[tuple[str, ...], _Member]


_SHAPES = {"const": ["="], "var": ["=", ""], "type": ["=", ""], "struct": [""], "interface": ["("]}


def enclosed(fragment: str, text: str) -> str | None:
    """The members in `fragment` as whole declarations, if each has just one possible place in `text`."""
    try:
        found = [d for d in parse(fragment) if d.kind != "filler"]
    except Unreadable:
        return None
    declared = {name for d in parse(text) for name in d.names}
    whole = [d for d in found if d.kind == "function" or (d.kind in ("group", "value") and declared & set(d.names))]
    sent = [member for d in found if d.kind == "loose" and (member := _member(d))]
    if not sent or len(sent) + len(whole) < len(found) or not (written := _placed(sent, text)):
        return None
    return written + "".join(f"{d.text}\n" for d in whole)


def _placed(sent: list[_Member], text: str) -> str | None:
    homes: defaultdict[tuple[str, ...], list[_Holder]] = defaultdict(list)
    for holder in _holders(text):
        for names in holder.members:
            homes[names].append(holder)
    places = [[h for h in homes[member.names] if member.shape in _SHAPES[h.keyword]] for member in sent]
    if not (known := [holders for holders in places if holders]) or _could_be_statements(sent, text):
        return None
    shared = set.intersection(*({id(holder) for holder in holders} for holders in known))
    common = [holder for holder in known[0] if id(holder) in shared]
    named = [h for h in common if set(h.declaration.names) & set(re.findall(r"\w+", sent[0].place.comments))]
    if len(only := named if len(common) > 1 else common) == 1:
        return _written(only[0], sent) if all(member.shape in _SHAPES[only[0].keyword] for member in sent) else None
    if common or any(len(holders) != 1 for holders in places):
        return None
    shares: dict[int, tuple[_Holder, list[_Member]]] = {}
    for (holder,), member in zip(places, sent, strict=True):
        first, members = shares.setdefault(holder.declaration.code_start, (holder, []))
        if first is not holder:
            return None  # one is nested in the other, and would undo its change
        members.append(member)
    return "".join(_written(holder, members) for holder, members in shares.values())


def _member(place: Declaration) -> _Member | None:
    code = bare(place.source[place.body if place.keyword else place.code_start : place.end])
    match = _MEMBER.fullmatch(code.rstrip())
    if not match or not re.match(r"$|[(=]|\[\w|\s+(?:[\w*\[(\"=]|<-\s*chan)", match[2]):
        return None
    shape = "(" if match[2].startswith("(") else "=" if "=" in match[2].partition("{")[0] else ""
    return _Member(tuple(match[1].split(", ")), shape, place)


def _holders(text: str) -> Iterator[_Holder]:
    for top in parse(text):
        if top.kind not in ("group", "type", "value"):
            continue
        specs = top.members or (top,)
        yield _Holder(top.keyword, top, {m.names: m for m in map(_member, specs) if m})
        for spec in specs:
            yield from _bodies(spec)


def _bodies(spec: Declaration) -> Iterator[_Holder]:
    code, opened = bare(spec.code), []
    keywords = {match.end() - 1: match[1] for match in _BODY.finditer(code)}
    for brace in re.finditer("[{}]", code) if keywords else []:
        if brace[0] == "{":
            opened.append(brace.start())
        elif (start := opened.pop()) in keywords and "\n" in code[start : brace.start()]:
            spans = statements(spec.source, spec.code_start + start + 1, spec.code_start + brace.start())
            members = (_member(Declaration("loose", (), spec.source, *span)) for span in spans)
            yield _Holder(keywords[start], spec, {m.names: m for m in members if m})


def _could_be_statements(sent: list[_Member], text: str) -> bool:
    """Whether some function assigns to or calls each of them, and so is another possible place."""
    bodies = bare("\n".join(d.code for d in parse(text) if d.kind == "function"))
    used = {(names, sign[-1]) for names, sign in re.findall(r"^\s++(?:var )?(\w++(?:, \w++)*+)(\(| :?=)", bodies, re.M)}
    return all((", ".join(member.names), member.shape) in used for member in sent)


def _written(holder: _Holder, sent: list[_Member]) -> str:
    if holder.keyword not in ("struct", "interface"):
        if any(re.search(r"\biota\b", bare(member.place.code)) for member in sent):
            # As a group they would replace the whole of the file's.
            return "".join(f"{m.place.comments}{holder.keyword} {m.place.code.lstrip()}\n" for m in sent)
        specs = "".join(f"{member.place.text}\n" for member in sent)
        return f"{holder.keyword} (\n{specs})\n"
    # Each member that is new goes beside the one before it in the reply, or else above the first that is known.
    runs: dict[tuple[str, ...], list[_Member]] = {}
    run = runs[next(member.names for member in sent if member.names in holder.members)] = []
    for member in sent:
        run = runs.setdefault(member.names, []) if member.names in holder.members else run
        run.append(member)
    spec = holder.declaration
    pieces, position = [f"{spec.indent}{spec.keyword} "], spec.body
    for old in (member for member in holder.members.values() if member.names in runs):
        texts = (_moved(new.place, old.place, keep=new.names == old.names) for new in runs[old.names])
        pieces += [spec.source[position : old.place.start], "\n".join(texts)]
        position = old.place.end
    return "".join([*pieces, spec.source[position : spec.end], "\n"])


def _moved(new: Declaration, old: Declaration, *, keep: bool) -> str:
    """`new` at the indent of `old`, whose comment it keeps if told to and it brings none."""
    indent = old.code[: len(old.code) - len(old.code.lstrip())]
    comments = "".join(f"{indent}{line.strip()}\n" for line in new.comments.splitlines())
    code = new.code.lstrip() if "`" in new.code else new.code.lstrip().replace(f"\n{new.indent}", f"\n{indent}")
    return (comments or old.comments * keep) + indent + code
