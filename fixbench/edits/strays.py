"""In a strict language, what reads as a declaration of the file but may belong in a body, a class or an object."""

import re
from collections.abc import Sequence

from fixbench.edits.original import Surroundings
from fixbench.edits.records import Refused
from fixbench.languages.syntax import Declaration, base_name


def strays(sent: Sequence[Declaration], around: Surroundings) -> list[Declaration]:
    sent = [d for d in sent if d.code not in around.original.codes]
    found = {id(d) for d in sent if _is_stray(d, around)}
    # What the rest of the reply uses is new at the top level, whatever else has its name.
    others = [d for d in around.sent if id(d) not in found and d.kind != "import"] if found else []
    used = {word for d in others for word in re.findall(r"(?<![.\w$])[\w$]+", d.code)}
    meant = {id(d) for d in sent if d.binds & used and not (d.indent or d.method or d.kind == "loose")}
    return [d for d in sent if id(d) in found - meant]


def _is_stray(new: Declaration, around: Surroundings) -> bool:
    if new.kind == "loose":
        return True
    names = set(map(base_name, new.names))
    if new.method:
        inner = any(f".{name}" in around.inner for name in names)
        if inner and new.names[0] in around.original.members:
            raise Refused(
                f"Both a class and an object define `{min(names)}`, and it is not clear which you mean. "
                "Put a method inside its class; send an object's method within the whole declaration."
            )
        return inner
    known = not around.original.top_names.isdisjoint(new.names)
    if new.exported or new.kind == "import" or (known and not new.indent):
        return False
    if names & around.inner or (new.kind == "function" and not known and names & around.original.members):
        return True
    if known or (new.kind != "statement" and "." not in new.names[0] and new.kind in ("function", "class")):
        return False
    if new.kind == "statement" and (new.indent or new.code.partition("\n")[0].strip() in around.inner_lines):
        return True
    own = around.original.syntax.locals(new.code)
    unbound = (
        {name for name in new.needs - own if "." not in name} - around.top_level - {"exports", "module", "require"}
    )
    return not (unbound.isdisjoint(around.inner) and unbound.isdisjoint(around.original.members))
