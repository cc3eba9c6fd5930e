"""The pieces of a streamed chat completion, joined into the message that an unstreamed one holds.

The SDK's own joiner needs an index on every tool call, which Gemini leaves out.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

_IN_PIECES = ("content", "refusal", "reasoning", "reasoning_content", "arguments", "text", "summary", "thinking")


def joined(deltas: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Unknown fields are kept, since a provider may want them back, as Gemini does its signatures."""
    message: dict[str, Any] = {}
    calls: list[dict[str, Any]] = []
    for delta in deltas:
        _merge(message, {**delta, "content": text_of(delta.get("content")), "tool_calls": None})
        for piece in delta.get("tool_calls") or []:
            _merge(_call_for(piece, calls), piece)
    unnumbered = [{name: value for name, value in call.items() if name != "index"} for call in calls]
    return message | {"tool_calls": [{"type": "function"} | call for call in unnumbered]}


def text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] == "text")
    return content or ""


def _call_for(piece: Mapping[str, Any], calls: list[dict[str, Any]]) -> dict[str, Any]:
    """The call that `piece` continues, or a new one."""
    last = next((call for call in reversed(calls) if piece.get("index") in (None, call.get("index"))), None)
    if last is None or _begins_another(piece, last):
        calls.append(last := {})
    return last


def _begins_another(piece: Mapping[str, Any], last: Mapping[str, Any]) -> bool:
    function = piece.get("function") or {}
    if not function.get("name"):
        return False
    if piece.get("id") and last.get("id"):
        return bool(piece["id"] != last["id"])
    try:
        json.loads(last["function"]["arguments"])
    except (LookupError, TypeError, ValueError):
        return False
    return bool(function.get("arguments"))


def _merge(whole: dict[str, Any], piece: Mapping[str, Any]) -> None:
    for name, value in piece.items():
        if value is None or (value == "" and name in whole):
            continue
        if isinstance(value, dict):
            _merge(whole.setdefault(name, {}), value)
        elif isinstance(value, list):
            _extend(whole.setdefault(name, []), value)
        elif isinstance(value, str) and name in _IN_PIECES:
            whole[name] = whole.get(name, "") + value
        else:
            whole[name] = value


def _extend(blocks: list[Any], pieces: list[Any]) -> None:
    """A block of reasoning comes in pieces too, and its signature covers the whole of it."""
    for piece in pieces:
        last = blocks[-1] if blocks else None
        is_open = isinstance(last, dict) and not last.get("signature") and not last.keys().isdisjoint(_IN_PIECES)
        if last and is_open and all(piece.get(name) == last.get(name) for name in ("type", "index")):
            _merge(last, piece)
        else:
            blocks.append(piece)
