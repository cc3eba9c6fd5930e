"""Calls to a model: how many at once, and what they may cost."""

import math
import threading
from collections.abc import Callable

from fixbench.errors import FixbenchError
from fixbench.models.base import Price
from fixbench.models.clock import current_clock
from fixbench.tasks.results import Reply


class Halted(FixbenchError):
    """No further call is made. The attempt stays unfinished, and keeps the replies that it has."""

    exit_code = 3


class Budget:
    def __init__(self, at_once: int = 1, limit: float | None = None, spent: float = 0):
        self._at_once, self._limit, self._spent = at_once, math.inf if limit is None else limit, spent
        self._under_way: list[Price | None] = []
        self._highest_cost: dict[Price, float] = {}
        self._halted: Halted | None = None
        self._changed = threading.Condition()

    def pay(self, call: Callable[[], Reply], price: Price | None = None) -> Reply:
        with current_clock().paused(), self._changed:
            self._changed.wait_for(self._has_room)
            if self._spent >= self._limit:
                self.halt(f"The budget is spent: ${self._spent:.4f} of ${self._limit:g}.", "Raise --max-cost to go on.")
            if self._halted:
                raise self._halted
            self._under_way.append(price)
        reply = None
        try:
            reply = call()
            return reply
        finally:
            with self._changed:
                self._under_way.remove(price)
                if reply and price:
                    cost = price.of(reply.tokens)
                    self._spent += cost
                    self._highest_cost[price] = max(self._highest_cost.get(price, 0), cost)
                is_paid = price is not None and price.input + price.output > 0
                if reply and is_paid and self._limit < math.inf and not reply.tokens.input and reply.text:
                    self.halt("The model reports no token counts, so --max-cost cannot hold.", "Use --limit instead.")
                self._changed.notify_all()

    def halt(self, message: str, remedy: str = "") -> None:
        with self._changed:
            self._halted = self._halted or Halted(message, remedy)
            self._changed.notify_all()

    def _has_room(self) -> bool:
        """Near the limit, and until a model's cost is known, calls go one at a time, so that at most one overshoots."""
        if self._halted or not self._under_way:
            return True
        committed = self._spent + sum(self._highest_cost.get(price, math.inf) for price in self._under_way if price)
        return len(self._under_way) < self._at_once and (self._limit == math.inf or committed < self._limit)
