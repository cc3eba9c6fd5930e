"""Some servers refuse a prompt that fits, because the cap on its reply would not. That is not the model's loss."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from fixbench import log
from fixbench.models.fault import Fault

CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens")

_CONTEXT = re.compile(r"(?:context length (?:is|of)(?: only)? |context limit: \d+ \+ \d+ > |max_model_len=\D*)(\d+)")
# Not "at least N" or "you passed N": those versions of vLLM stop counting at the first token too many.
_PROMPT = re.compile(r"(?:request has|prompt contains) (\d+) input tokens|context limit: (\d+) \+")
_TOTAL = re.compile(
    r"requested (?:about |a total of )?(\d+) tokens.*?(\d+) (?:in|tokens for) the (?:completion|output)"
)
_RESERVED = re.compile(r"requested (\d+) output tokens")

T = TypeVar("T")


def within_context(fields: Mapping[str, Any], send: Callable[[dict[str, Any]], T], *, needs_cap: bool = False) -> T:
    """`send(fields)`, with a lower cap for as long as the cap is what is refused. `needs_cap` if the protocol does."""
    names = [name for name in CAPS if isinstance(fields.get(name), int)]
    others = {name: value for name, value in fields.items() if name not in names}
    cap: int | None = min((fields[name] for name in names), default=None)
    may_omit, sent = not needs_cap, dict(fields)
    while True:
        try:
            return send(sent)
        except Fault as fault:
            reserved = _reserved(fault, cap) if names else 0
            room = _room(fault.words)
            if reserved <= 1 or (room is not None and room < 1):
                raise
        if room is not None and room < reserved:
            cap = room
        elif may_omit:  # The server then allows what is left of the context, which is less than the cap.
            cap, may_omit = None, False
        else:
            cap = reserved // 2
        log.note(f"a reply of {reserved} tokens would not fit; asking for {cap or 'what is left of the context'}")
        sent = others | (dict.fromkeys(names, cap) if cap else {})


def _reserved(fault: Fault, cap: int | None) -> int:
    """How many tokens the server counted for the reply, if they are part of its complaint."""
    if fault.answer != "context_overflow":
        return 0
    if cap is None:  # It has a cap of its own.
        own = _RESERVED.search(fault.words)
        return int(own[1]) if own else 0
    context = _CONTEXT.search(fault.words)
    return cap if re.search(rf"\b{cap}\b", fault.words) or (context and cap >= int(context[1])) else 0


def _room(words: str) -> int | None:
    """What the prompt leaves of the context, if the server gave both sizes."""
    context, prompt, total = (pattern.search(words) for pattern in (_CONTEXT, _PROMPT, _TOTAL))
    if context and prompt:
        return int(context[1]) - int(prompt[1] or prompt[2])
    return int(context[1]) - int(total[1]) + int(total[2]) if context and total else None
