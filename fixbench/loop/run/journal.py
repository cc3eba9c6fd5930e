"""An attempt's conversation on disk. A reply is saved before anything is done with it, so none is paid for twice."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import TypeVar

from fixbench import log
from fixbench.errors import InfrastructureError
from fixbench.loop.prompts import transcript
from fixbench.models.base import Call, Message, Model, Price
from fixbench.models.budget import Budget
from fixbench.models.clock import current_clock
from fixbench.models.tools import Step, ToolUser, conversation, tool_messages
from fixbench.tasks.files import read_record, write_file, write_record
from fixbench.tasks.records import Record
from fixbench.tasks.results import Reply

R = TypeVar("R", bound=Record)
_FINISH = "Finish that run, then rescore again."
ROUND_ZERO = ("round-0", "decide-")
"""How the names of the steps begin that `--from` shares: round 0, or the replies that lead to a decision."""
WRITER = "writer-"
"""How the names of the steps begin in which the writer is asked for a test."""
FEEDBACK = ".heard"
"""How the name ends under which a step's feedback is stored."""


@dataclass(frozen=True)
class PricedModel:
    model: Model
    price: Price | None = None


class Journal:
    """Steps are named, like `round-0`. With no `folder`, nothing is kept."""

    def __init__(
        self, folder: Path | None, instance_id: str, attempt: int, budget: Budget, earlier: Path | None = None
    ):
        """`earlier` is the folder of another run's attempt, whose round 0 this one shares."""
        self._folder, self._earlier, self._budget = folder, earlier, budget
        self._instance_id, self.attempt = instance_id, attempt
        self._calls: Counter[int] = Counter()
        self._costs: list[float | None] = []
        self._seconds: list[float | None] = []
        self._relayed: Iterator[int] = count()

    def start_over(self) -> None:
        """For an agent's new session. The calls of an earlier one stay on disk, and in the budget."""
        self._calls, self._costs = Counter(), []
        self._relayed = count(len(list(self._folder.glob("call-*.request.*"))) if self._folder else 0)

    @property
    def cost(self) -> float | None:
        """None unless a model was asked, and each that was has a price and gave token counts."""
        return _total(self._costs)

    @property
    def seconds(self) -> float | None:
        """What the replies took when they were first asked for."""
        return _total(self._seconds)

    def ask(self, step: str, asked: PricedModel, messages: list[Message]) -> Reply:
        self.write(f"{step}.prompt.txt", transcript(messages))
        return self._answer(step, asked, partial(asked.model.reply, messages))

    def act(self, step: str, asked: PricedModel, opening: list[Message], steps: Sequence[Step]) -> Reply:
        """As `ask`, of a model that has a shell. A later prompt is the first and the stored steps, so it is not kept."""
        if not steps:
            self.write(f"{step}.prompt.txt", transcript(opening))
        if isinstance(asked.model, ToolUser):
            return self._answer(step, asked, partial(asked.model.act, opening, steps))
        return self._answer(step, asked, partial(asked.model.reply, conversation(opening, steps, tool_messages)))

    def pay(self, carry: Callable[[str], Reply], price: Price | None) -> None:
        """For a call that another program makes. `carry` is given the name of its step."""

        def call() -> Reply:
            step = f"call-{next(self._relayed)}"
            ended = log.started(f"relay: {self._instance_id}, attempt {self.attempt}, {step}")
            reply = self.keep(f"{step}.reply", Reply, partial(carry, step))
            ended(f"{reply.tokens.input} tokens in and {reply.tokens.output} out")
            return reply

        reply = self._budget.pay(call, price)
        self._costs.append(price.of(reply.tokens) if price else None)

    def _answer(self, step: str, asked: PricedModel, send: Callable[[Call], Reply]) -> Reply:
        model, price = asked.model, asked.price
        call = Call(
            self._instance_id, self.attempt, self._calls[id(model)], "test" if step.startswith(WRITER) else "fix"
        )
        self._calls[id(model)] += 1
        name = f"{step}.reply"
        if saved := self.saved(name, Reply):
            reply = saved
        elif reused := self._reused(step):
            reply = self._save(name, reused)
        else:
            # Saved before the next call may start, so a kill loses no more replies than there are calls at once.
            reply = self._budget.pay(lambda: self._save(name, _reply(model, send, call)), price)
        self.write(f"{step}.reply.txt", reply.text)
        self._seconds.append(reply.seconds)
        is_uncounted = bool(reply.text) and not (reply.tokens.input or reply.tokens.output)
        self._costs.append(price.of(reply.tokens) if price and not is_uncounted else None)
        return reply

    def keep(self, name: str, kind: type[R], make: Callable[[], R]) -> R:
        """What was saved under `name`, or else what `make` gives. So a resumed attempt sends the same prompts."""
        return self.saved(name, kind) or self._save(name, make())

    def _save(self, name: str, record: R) -> R:
        if self._folder:
            write_record(self._folder / f"{name}.json", record)
        return record

    def saved(self, name: str, kind: type[R]) -> R | None:
        return read_saved(self._folder, name, kind)

    def write(self, name: str, text: str | bytes) -> None:
        if self._folder:
            write_file(self._folder / name, text)

    def may_answer(self, name: str, feedback: Record) -> bool:
        """Whether the loop may go on from the feedback kept under `name`."""
        return True

    def _reused(self, step: str) -> Reply | None:
        return read_saved(self._earlier, f"{step}.reply", Reply) if step.startswith(ROUND_ZERO) else None


class Rescoring(Journal):
    """Takes every reply from the `earlier` attempt, for as long as they answer the same feedback."""

    def may_answer(self, name: str, feedback: Record) -> bool:
        earlier = read_saved(self._earlier, name, type(feedback))
        if earlier is None and name.endswith(FEEDBACK):
            raise InfrastructureError("The earlier run did not finish this attempt.", _FINISH)
        return earlier == feedback

    def _reused(self, step: str) -> Reply:
        if saved := read_saved(self._earlier, f"{step}.reply", Reply):
            return saved
        raise InfrastructureError(f"The earlier run has no reply for {step}.", _FINISH)


def _reply(model: Model, send: Callable[[Call], Reply], call: Call) -> Reply:
    ended = log.started(f"model {model.name}: {call.instance_id}, attempt {call.attempt}, call {call.number}")
    with (clock := current_clock()).timing():  # It leaves out failed tries, and the waits between them.
        began, reply = clock.seconds, send(call)
    ended(f"{reply.finish_reason}, {reply.tokens.input} tokens in and {reply.tokens.output} out")
    return reply.model_copy(update={"seconds": round(max(clock.seconds - began, 0), 2)})


def _total(parts: Sequence[float | None]) -> float | None:
    known = [part for part in parts if part is not None]
    return sum(known) if known and len(known) == len(parts) else None


def read_saved(folder: Path | None, name: str, kind: type[R]) -> R | None:
    path = folder / f"{name}.json" if folder else None
    return read_record(kind, path) if path and path.exists() else None
