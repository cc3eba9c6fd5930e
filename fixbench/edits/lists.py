"""The commas between an enum's constants, and the semicolon after them."""

import re

from fixbench.edits.outline import Node
from fixbench.languages.syntax import Declaration

_STOPS = re.compile(r"[ \t,;]*[,;]|")


def punctuate(scope: Node) -> None:
    """A constant brings the punctuation of its place in the reply, and needs that of its place in the file."""
    items = [node for node in scope.members if node.declaration.listed]
    if not items:
        return
    olds = [each for each in scope.declaration.members if each.listed]
    ending = _stops(olds[-1]) if olds else ""
    in_one_line = bool(olds) and "\n" not in olds[0].source[scope.declaration.body : olds[-1].end]
    for node, following in zip(items, [*scope.members[1:], None], strict=False):
        item, gap = node.declaration, re.sub(r"//.*|/\*(?s:.*?)\*/", "", following.gap) if following else ""
        rest = item.source[item.body : item.end]
        if node is not items[-1]:
            stops = "" if "," in gap else _stops(item) if _stops(item).strip() == "," else ","
        else:
            stops = ";" if following and ";" not in gap + ending else ending
        code, remark = node.head.rstrip("\n").removesuffix(rest), rest.removeprefix(_stops(item))
        line_end = node.head[len(node.head.rstrip("\n")) :]
        if in_one_line and not item.comments:
            line_end = line_end if remark else ""
            joins = node is not items[0] and not node.gap.strip() and "//" not in items[node.index - 1].head
            node.gap = " " if joins and "\n" in node.gap else node.gap
            code = code.lstrip() if joins else code
        node.head = code + stops + remark + line_end
    if in_one_line and items[-1] is scope.members[-1] and "//" not in items[-1].head:
        scope.tail = olds[0].source[scope.declaration.members[-1].end : scope.declaration.end]


def _stops(item: Declaration) -> str:
    match = _STOPS.match(item.source, item.body, item.end)
    return match[0] if match else ""
