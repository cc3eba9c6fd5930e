"""A request that gave no reply, and what the server's words say about it."""

import json
import re
from collections.abc import Mapping

from fixbench.tasks.results import FinishReason, Tokens

_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum (context|prompt|model) length|(prompt|input) is too long"
    r"|(exceeds?|longer than|greater than) (the )?(model.s |available |maximum )*context"
    r"|exceeds the maximum number of tokens|context length is only|cannot be greater than max_(model_len|total_tokens)",
    re.I,
)
_FILTERED = re.compile(
    r"content_filter\b|content filtering policy|ResponsibleAIPolicyViolation|PROHIBITED_CONTENT"
    r"|(content|misalignment)_policy_violation|\b(bio|cyber)_policy\b"
    r'|"error_type": ?"refusal"|flagged_input|Request blocked: '
)
# OpenAI's code for a flagged prompt. OpenRouter also gives it to a malformed one, and then says so.
_FLAGGED, _MALFORMED = "invalid_prompt", re.compile(r'"error_type": ?"(invalid_|context_length)')
_REPEATING = "token repeat limit reached"
_SPENT = re.compile(
    r"insufficient_quota|billing_hard_limit|billing_error|credit balance is too low|API usage limits"
    r"|openrouter_(guardrail_budget|workspace_budget|key_limit)"
)
_CREDIT_HELD = "openrouter_in_flight_budget"


class Fault(Exception):
    """With no status, the connection broke or the answer made no sense."""

    def __init__(
        self,
        words: object,
        status: int | None = None,
        headers: Mapping[str, str] | None = None,
        silent: bool = False,
        *,
        quoting: str = "",
        tokens: Tokens | None = None,
    ) -> None:
        """`quoting` is shown, and never searched: it may hold the model's own text. `tokens` were used all the same."""
        self._said = json.dumps(words, ensure_ascii=False, default=str) if isinstance(words, dict) else str(words)
        self.words = f"{self._said}: {quoting}" if quoting else self._said
        self.status, self.headers, self.silent, self.tokens = status, headers or {}, silent, tokens or Tokens()
        super().__init__(self.words)

    @property
    def is_credit_held(self) -> bool:
        """OpenRouter sets credit aside for each call under way, and frees what is left of it afterwards."""
        return _CREDIT_HELD in self._said

    @property
    def is_spent(self) -> bool:
        return not self.is_credit_held and (self.status == 402 or bool(_SPENT.search(self._said)))

    @property
    def answer(self) -> FinishReason | None:
        """How the reply ended, if this is what the model makes of the prompt, so that asking again would be a second try."""
        if self.status in (401, 408, 429):  # Whatever the words, these say nothing of the prompt.
            return None
        if _FILTERED.search(self._said):
            return "refusal"
        if _OVERFLOW.search(self._said):
            return "context_overflow"
        if _FLAGGED in self._said and not _MALFORMED.search(self._said):
            return "refusal"
        return "length" if _REPEATING in self._said else None

    @property
    def retryable(self) -> bool:
        if self.is_spent or self.answer:
            return False
        if self.status is None or self.is_credit_held:
            return True
        return self.status in (408, 409, 429, 499) or (self.status >= 500 and self.status != 501)


def repeating() -> Fault:
    """For an ollama that breaks such a reply off without a word."""
    return Fault(_REPEATING)
