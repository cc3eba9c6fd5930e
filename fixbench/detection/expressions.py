"""A workflow's `${{ }}`. Only the matrix and the workflow's own variables are known: a secret never has a value."""

import ast
import re
from collections.abc import Mapping

UNKNOWN = "\0"
"""Stands in the text where a value cannot be known."""
_TOKEN = re.compile(r"'(?:[^']|'')*'|&&|\|\||[=!]=|[(),!]|[\w.-]+(?:\['?\d+'?\])?|\S")
_OPERATORS = {"&&": "and", "||": "or", "!": "not", **{same: same for same in ("==", "!=", "(", ")", ",")}}
_TESTS = {"contains": str.__contains__, "startswith": str.startswith, "endswith": str.endswith}
_MAX_CHARS = 2000


def filled(text: str, known: Mapping[str, str]) -> str:
    return re.sub(r"\$\{\{(.{0,2000}?)\}\}", lambda match: _value(match[1], known), text, flags=re.S)[:100_000]


def may_hold(condition: str, known: Mapping[str, str]) -> bool:
    return _is_true(_value(re.sub(r"\$\{\{|\}\}", "", condition), known)) if condition else True


def _value(expression: str, known: Mapping[str, str]) -> str:
    try:
        words = [_word(token, known) for token in _TOKEN.findall(expression[:_MAX_CHARS])]
        return _evaluated(ast.parse(" ".join(words), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError):
        return UNKNOWN


def _word(token: str, known: Mapping[str, str]) -> str:
    """The token, as Python."""
    if token in _OPERATORS or token.lower() in _TESTS:
        return _OPERATORS.get(token, token.lower())
    if token.startswith("'"):
        return repr(token[1:-1].replace("''", "'"))
    if port := re.fullmatch(r"job\.services\.[\w-]+\.ports\['?(\d+)'?\]", token):
        return repr(port[1])
    if re.fullmatch(r"[\d.]+|true|false", token):
        return repr(token)
    return repr(known.get(token.lower(), "" if token.startswith("matrix.") else UNKNOWN))


def _is_true(value: str) -> bool:
    return value not in ("", "false", "0")


def _evaluated(node: ast.expr) -> str:
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.BoolOp(op=operator, values=operands):
            values = list(map(_evaluated, operands))
            decides = (value for value in values if _is_true(value) == isinstance(operator, ast.Or))
            return next(decides, UNKNOWN if UNKNOWN in values else values[-1])
        case ast.UnaryOp(operand=operand) if UNKNOWN not in (value := _evaluated(operand)):
            return str(not _is_true(value)).lower()
        case ast.Compare(left=left, ops=[operator], comparators=[right]):
            one, other = _evaluated(left).lower(), _evaluated(right).lower()
            return UNKNOWN if UNKNOWN in one + other else str((one == other) == isinstance(operator, ast.Eq)).lower()
        case ast.Call(func=ast.Name(id=name), args=[left, right]):
            one, other = _evaluated(left).lower(), _evaluated(right).lower()
            return UNKNOWN if UNKNOWN in one + other else str(_TESTS[name](one, other)).lower()
    return UNKNOWN
