"""Telling a person how long work is going: a bar on a terminal, plain lines elsewhere, nothing for a program."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fixbench.text import printable

Step = Callable[[str], None]
"""Counts one finished item, with a line that says how it ended."""


class Progress:
    """Silent."""

    def say(self, message: str) -> None:
        pass

    @contextmanager
    def counting(self, title: str, total: int) -> Iterator[Step]:
        yield lambda _: None


class Lines(Progress):
    def say(self, message: str) -> None:
        sys.stderr.write(f"{printable(message)}\n")

    @contextmanager
    def counting(self, title: str, total: int) -> Iterator[Step]:
        numbers = iter(range(1, sys.maxsize))
        yield lambda line: self.say(f"[{next(numbers)}/{total}] {line}")


class Bar(Progress):
    def __init__(self) -> None:
        from rich.console import Console

        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)

    def say(self, message: str) -> None:
        self._console.print(printable(message), soft_wrap=True)

    @contextmanager
    def counting(self, title: str, total: int) -> Iterator[Step]:
        from rich import progress as rich

        columns = (rich.SpinnerColumn(), rich.TextColumn("{task.description}", markup=False), rich.BarColumn())
        clocks = (rich.MofNCompleteColumn(), rich.TimeElapsedColumn(), rich.TimeRemainingColumn())
        with rich.Progress(*columns, *clocks, console=self._console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(title, total=total)

            def step(line: str) -> None:
                self._console.print(printable(line), style="dim", no_wrap=True, overflow="ellipsis")
                bar.advance(task)

            yield step


def on_stderr() -> Progress:
    return Bar() if sys.stderr.isatty() else Lines()
