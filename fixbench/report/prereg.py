"""Predictions made before a run, and how they came out."""

import difflib
from dataclasses import is_dataclass
from pathlib import Path
from statistics import fmean
from types import NoneType, UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin, get_type_hints

from pydantic import Field, ValidationError, model_validator

from fixbench.errors import InputError
from fixbench.report.entries import Entry, read_entries
from fixbench.report.figures import Judged, Prereg, Rate, RunFigures
from fixbench.tasks.records import digest


class Prediction(Entry):
    """That a figure will lie within bounds, both included."""

    figure: str
    low: float | None = None
    high: float | None = None
    probability: float = Field(ge=0, le=1)
    note: str = ""

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.low is None and self.high is None:
            raise ValueError("give low, high or both")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError("low is above high")
        return self


def read_predictions(path: Path) -> dict[str, Any]:
    """Check a file of predictions, and return them with their hash, as `RunInfo.prereg` stores them."""
    predictions = read_entries(path, "prediction", Prediction)
    if not predictions:
        raise InputError(f"{path} holds no prediction.", "Add a [[prediction]] with figure, low, high and probability.")
    for number, prediction in enumerate(predictions, 1):
        try:
            _, kind = _locate(prediction.figure)
        except LookupError as error:
            raise InputError(f"{path}, prediction {number}: no figure {prediction.figure!r}.", error.args[0]) from None
        if kind == Rate and not all(0 <= (bound or 0) <= 1 for bound in (prediction.low, prediction.high)):
            raise InputError(
                f"{path}, prediction {number}: {prediction.figure} runs from 0 to 1.", "Write 25% as 0.25."
            )
    rows = [prediction.model_dump() for prediction in predictions]
    return {"predictions": rows, "hash": digest(rows)}


def judge(stored: dict[str, Any], run: RunFigures) -> Prereg:
    """Mark each prediction. None counts if they were changed after hashing, or while attempts are outstanding."""
    rows, stored_hash = stored.get("predictions"), str(stored.get("hash", ""))
    intact = digest(rows) == stored_hash
    try:
        predictions = [Prediction.model_validate(row) for row in (rows if isinstance(rows, list) else [])]
    except ValidationError:
        predictions, intact = [], False
    judged = [_judged(prediction, run, intact) for prediction in predictions]
    decided = [each for each in judged if each.outcome in ("hit", "miss")]
    hits = sum(each.outcome == "hit" for each in decided)
    brier = fmean((each.probability - (each.outcome == "hit")) ** 2 for each in decided) if decided else None
    return Prereg(stored_hash, intact, hits, len(decided) - hits, brier, judged)


def _judged(prediction: Prediction, run: RunFigures, intact: bool) -> Judged:
    value, low, high = _value(prediction.figure, run), prediction.low, prediction.high
    outcome: Literal["hit", "miss", "open", "void"]
    if intact and (run.unfinished or run.errors):
        outcome = "open"
    elif not intact or value is None:
        outcome = "void"
    else:
        # Rounded, so that a figure which equals a bound is not put outside it by the last binary digit.
        inside = (low is None or round(value - low, 12) >= 0) and (high is None or round(high - value, 12) >= 0)
        outcome = "hit" if inside else "miss"
    return Judged(prediction.figure, low, high, prediction.probability, prediction.note, value, outcome)


def _value(figure: str, run: RunFigures) -> float | None:
    try:
        keys, _ = _locate(figure)
    except LookupError:
        return None
    value: Any = run
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else getattr(value, str(key), None)
    return value if isinstance(value, int | float) else None


def _locate(figure: str) -> tuple[list[str | int], Any]:
    """The keys that lead to a number in a run's figures, and its type. A LookupError holds the remedy."""
    kind: Any = RunFigures
    keys: list[str | int] = []
    parts = figure.split(".")
    while parts:
        key, kind = _descend(kind, parts)
        keys.append(key)
        if get_origin(kind) in (Union, UnionType):
            kind = next(option for option in get_args(kind) if option is not NoneType)
    if kind not in (int, float, Rate):
        raise LookupError("Name one number in a run of `report --json`, such as pass_at_1 or loop.converted.")
    return keys, kind


def _descend(kind: Any, parts: list[str]) -> tuple[str | int, Any]:
    """Take the next key from `parts`, and give the type of what it names."""
    choices: dict[str, Any] = {}
    if is_dataclass(kind):
        choices = get_type_hints(kind, include_extras=True)
        choices = {name: hint for name, hint in choices.items() if name not in ("prereg", "rescored")}
    elif get_origin(kind) is dict:
        key, value = get_args(kind)
        if key is int and parts[0].isdecimal():
            return int(parts.pop(0)), value
        if key is str:  # a name from the data, such as a repository's, may hold dots
            length = max(len(parts) - is_dataclass(value), 1)
            return ".".join(parts.pop(0) for _ in range(length)), value
        choices = dict.fromkeys(get_args(key), value)
    name = parts.pop(0)
    if name not in choices:
        close = difflib.get_close_matches(name, choices, 1)
        hint = f"Did you mean {close[0]}?" if close else f"{name!r} is not among: {', '.join(choices) or 'its keys'}."
        raise LookupError(f"{hint} Figures are named as in a run of `report --json`, joined by dots.")
    return name, choices[name]
