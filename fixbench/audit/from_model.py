"""Statements that a model writes from the commit, in the voice of a user who met the bug."""

import re
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import PurePath

from jinja2 import StrictUndefined, Template

from fixbench import edits
from fixbench.audit.describing import Found, Source, from_commit, note_name, report_without_leads
from fixbench.edits.prompt import in_fence
from fixbench.errors import InputError
from fixbench.miner.signals import flagged
from fixbench.miner.signals.subject import Subject
from fixbench.models import Call, Message, ModelSpec, open_model
from fixbench.models.budget import Budget
from fixbench.models.prices import listed_price
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.records import Task, digest
from fixbench.tasks.results import Reply
from fixbench.text import shortened

TRIES = 3
_PART_CHARS = 16_000
_MOST_CHARS = 8000
_MOST_TESTS = 20
_REFUSAL = re.compile(
    r"\W*(I['\u2019]?m sorry|I am sorry|Sorry|I apologi[sz]e|As an AI|Unfortunately)?[^.\n]{0,40}?\bI"
    r"( can ?not| can['\u2019]t| won['\u2019]t| will not|( am|['\u2019]m) (unable|not able) to)"
    r" (help|assist|comply|fulfil+|do (that|this)|(write|provide|create) (that|this|such|(a|the) (bug )?report))\b",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(r"\A(sure\b.*|here(['\u2019]s| is)\b.*):[ \t]*\n", re.IGNORECASE)
_WRAPPED = re.compile(r"(`{3,})(?:markdown|md|text)?\n(.*)\n\1", re.DOTALL)

_REFUSED, _TOO_LONG = "the model refused", "the commit is too long for the model"
_CUT, _EMPTY, _LEAKS = "the reply was cut or too long", "the reply was empty", "the report gave the fix away"
_COMPLAINTS = {
    _CUT: "That was too long. Write the whole report again, much shorter.",
    _EMPTY: "That held no report. Reply with the report itself.",
    _LEAKS: "That report gives the fix away. {evidence}\n"
    "Write it again. Say only what the user did, saw and expected, and nothing of how to mend it.",
}


def model_source(spec: ModelSpec, at_once: int, max_cost: float | None) -> Source:
    if spec.model in ("gold", "noop"):
        raise InputError(f"{spec.model} is a control, and writes no reports.", "Name a model, such as openai/NAME.")
    price = spec.price or listed_price(spec)
    if max_cost is not None and not price:
        raise InputError("--max-cost needs a price.", "Add --price IN,OUT, in dollars per million tokens.")
    model = open_model(spec.model, spec.options) if isinstance(spec.model, str) else spec.model
    budget = Budget(at_once, max_cost)
    template = files(__package__).joinpath("report_prompt.md").read_text(encoding="utf-8")
    # Sets are published, so the server's address and this machine's folders stay out of the note.
    kind, slash, rest = model.name.partition("/")
    name = " ".join(PurePath(word).name for word in rest.split()) if kind in ("command", "replay") else rest
    writer = f"{kind}{slash}{name} (settings {digest([model.name, getattr(model, 'sent', {}), template])[:8]})"
    prompt = Template(template, undefined=StrictUndefined)
    written, failed = f"Written by the model {writer}.", f"None from the model {writer}: "

    def ask(messages: list[Message], call: Call) -> Reply:
        return budget.pay(partial(model.reply, messages, call), price)

    def find(task: Task, mirror: Mirror) -> Found:
        # A file of replies costs nothing, and may have been mended since.
        note = "" if kind == "replay" else task.audit.notes.get(note_name("model"), "")
        stored = (task.earlier_statements | {task.statement_source: task.problem_statement}).get("model")
        if note.startswith(written) and stored:
            return Found(stored)
        if failed in note:
            return Found(reason=note.partition(failed)[2])
        text, reason = _write(ask, _opening(prompt, task, mirror), task, mirror)
        if text:
            return Found(text, note=written)
        # An earlier model's report stays, and so must the line that names that model.
        author = task.audit.notes.get(note_name("model"), "").partition("\n")[0] if stored else ""
        return Found(reason=reason, note=f"{author}\n{failed}{reason}".strip())

    return Source(find, at_once, partial(budget.halt, "Stopped."))


def _opening(prompt: Template, task: Task, mirror: Mirror) -> str:
    def quoted(language: str, text: str) -> str:
        return in_fence(language, shortened(text.replace("\r\n", "\n"), _PART_CHARS).rstrip() + "\n").rstrip()

    return prompt.render(
        repo=task.repo.partition("/")[2],
        message=quoted("text", from_commit(task, mirror).text or "(none)"),
        patch=quoted("diff", task.patch),
        tests=quoted("diff", task.test_patch),
        failing=", ".join(task.FAIL_TO_PASS[:_MOST_TESTS]),
    )


def _write(ask: Callable[[list[Message], Call], Reply], opening: str, task: Task, mirror: Mirror) -> tuple[str, str]:
    """A report that the leak check accepts, or the reason why there is none."""
    Subject.of(mirror, task)  # A damaged task is found before it is paid for.
    messages: list[Message] = [{"role": "user", "content": opening}]
    for number in range(TRIES):
        reply = ask(messages, Call(task.instance_id, number=number))
        said = _LEAD_IN.sub("", edits.answer(reply.text).strip()).strip()
        said = wrapped[2] if (wrapped := _WRAPPED.fullmatch(said)) else said
        text = report_without_leads(said[: _MOST_CHARS * 2], task, mirror)
        evidence = ""
        if not (reason := _fault(reply, text)):
            checked = flagged(Subject.of(mirror, task.with_statement(text, "model")))
            if not (evidence := checked.audit.evidence.get("statement_leaks_fix", "")):
                return text, ""
            reason = _LEAKS
        if reason not in _COMPLAINTS:
            break
        # Providers refuse an empty turn.
        answer: Message = {"role": "assistant", "content": shortened(said, _MOST_CHARS) or "(no answer)"}
        messages = [*messages, answer, {"role": "user", "content": _COMPLAINTS[reason].format(evidence=evidence)}]
    return "", reason


def _fault(reply: Reply, text: str) -> str:
    if reply.finish_reason == "context_overflow":
        return _TOO_LONG
    if reply.finish_reason == "refusal" or _REFUSAL.match(text):
        return _REFUSED
    if reply.finish_reason != "stop" or len(text) > _MOST_CHARS:
        return _CUT
    return "" if re.search(r"\w", text) else _EMPTY
