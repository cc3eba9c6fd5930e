"""Finding lines that a reply quotes, exactly or with only their white space wrong."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher

from fixbench.edits.encoding import joined, margin


def occurrences(lines: Sequence[str], quoted: Sequence[str]) -> tuple[list[int], bool]:
    """Where `quoted` begins, by the strictest comparison that finds it at all, and whether that was exact."""
    comparisons: list[Callable[[str], str]] = [str, str.rstrip, lambda line: " ".join(line.split())]
    for normal in comparisons:
        have, want = [normal(line) for line in lines], [normal(line) for line in quoted]
        if found := [i for i, line in enumerate(have) if line == want[0] and have[i : i + len(want)] == want]:
            return found, normal is str
    return [], False


def refitted(new: Sequence[str], quoted: Sequence[str], actual: Sequence[str]) -> list[str]:
    """`new`, with its indentation corrected as that of `quoted` must be to give `actual`."""
    levels = {margin(q): margin(a) for q, a in zip(quoted, actual, strict=True) if q.strip()}
    if all(sent == real for sent, real in levels.items()):
        return list(new)
    tabs = any("\t" in real for real in levels.values()) and not any("\t" in sent for sent in levels)
    least = min(levels, key=len)

    def corrected(indent: str) -> str:
        if base := [sent for sent in levels if indent.startswith(sent)]:
            sent = max(base, key=len)
            return levels[sent] + (indent[len(sent) :].replace("    ", "\t") if tabs else indent[len(sent) :])
        fewer = len(least) - len(indent)
        return levels[least][: max(0, len(levels[least]) - (fewer // 4 if tabs else fewer))]

    return [corrected(margin(line)) + line.lstrip(" \t") if line.strip() else line for line in new]


def not_found(what: str, lines: Sequence[str], quoted: Sequence[str]) -> str:
    """A refusal that shows the file's nearest lines."""
    message = f"{what} not in the file as it is now:\n\n{joined(list(quoted[:40]))}"
    have, want = [line.strip() for line in lines], [line.strip() for line in quoted[:200]]
    match = SequenceMatcher(lambda line: len(line) < 3, want, have).find_longest_match()
    start = match.b - match.a
    if not match.size:
        words = set(" ".join(want).split())
        shared = [len(words & set(line.split())) for line in have]
        if not any(shared):
            return f"{message}\nCopy the lines exactly."
        start = shared.index(max(shared))
    nearest = lines[max(0, start - 2) : max(0, start) + min(len(quoted), 40) + 2]
    return f"{message}\nCopy the lines exactly. The nearest are:\n\n{joined(list(nearest))}"
