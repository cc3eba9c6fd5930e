"""Text that the hidden tests demand and nothing tells the model: a message that the fix introduces."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import SequenceMatcher

from fixbench.languages.grammar import text
from fixbench.miner.signals.subject import Subject
from fixbench.tasks.records import Task
from fixbench.tasks.tree import Tree
from fixbench.text import decoded

TEXT_HINT = "this exact text is expected: "
_QUOTED = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'""")
# What stands for a value in a format, and escapes.
_GAP = re.compile(r"%(?:\(\w+\))?[-+#0-9.\[\]]*[a-zA-Z]|\{[^{}]*\}|\\[a-zA-Z]|^[a-zA-Z]{1,2}(?=[\"'])")
# A test's own words, for when it fails or to name a case.
_REMARK = re.compile(
    r"(\b\w\.(Error|Fatal|Log|Skip|Run)f?\(|\b(name|desc\w*|id|reason|msg)\s*[:=]|\b(fail|skip)\()\s*$"
)
_MATCHING = re.compile(r"match|regex|contains|prefix|suffix|startswith|\bin (str|\w*(err|exc|msg|message))", re.I)
_ENOUGH_WORDS = 3


def with_hints(subject: Subject) -> Task:
    """The text joins the hints, which makes the task fair."""
    task, syntax = subject.task, subject.language.syntax
    task = task.model_copy(update={"new_symbols": [hint for hint in task.new_symbols if TEXT_HINT not in hint]})
    messages = [re.sub(r"\s*\n\s*", r"\\n", message) for message in _unstated(replace(subject, task=task))]
    hints = [f"{syntax.comment if syntax else '#'} {TEXT_HINT}{message}" for message in messages]
    evidence = "\n".join(f"The hidden tests hold a piece of {message}" for message in messages)
    return task.model_copy(update={"new_symbols": [*task.new_symbols, *hints]}).with_findings(
        {"unstated_text": evidence}
    )


def _unstated(subject: Subject) -> list[str]:
    """The fix's new strings, as it spells them, of which a hidden test holds a piece that the prompt lacks."""
    task = subject.task
    prompt = f" {' '.join(_words(f'{task.problem_statement} {subject.shown}'))} "
    told = f" {' '.join(_words(task.problem_statement))} "
    known = {literal for literal, _ in _strings(subject.start, task.source_files, subject)}
    old_messages = set(_words(" ".join(known)))
    messages = dict.fromkeys(s for s, _ in _strings(subject.green, task.source_files, subject) if s not in known)
    before = {literal for literal, _ in _strings(subject.start, subject.hidden, subject)}
    held = [
        (literal, line)
        for literal, line in _strings(subject.red, subject.hidden, subject)
        if literal not in before and not _REMARK.search(line.partition(literal[:40])[0])
    ]
    demanded = [(_words(_GAP.sub(" ", literal)), line) for literal, line in held]
    new_tests, old_tests = "\n".join(literal for literal, _ in held), "\n".join(before)

    def is_demanded(piece: list[str], held: list[str], line: str) -> bool:
        if set(piece).isdisjoint(held):
            return False
        start, _, size = SequenceMatcher(None, piece, held, autojunk=False).find_longest_match()
        shared = " ".join(piece[start : start + size])
        if size == 1:  # One word is a demand only where it is all that a test looks for.
            unsaid = f" {shared} " not in told and shared not in old_messages
            return len(held) == 1 and len(shared) > 3 and unsaid and bool(_MATCHING.search(line))
        return size >= min(_ENOUGH_WORDS, len(piece), len(held)) and f" {shared} " not in prompt

    def is_quoted(message: str) -> bool:
        """A string of marks and no sentence, such as `[=true|false]`, counts only whole."""
        inner = message.strip("\"'`")
        is_odd = re.search(r"[^\W\d]{2}", inner) and re.search(r"[^\w\s./-]", inner) and not _GAP.search(message)
        return (
            bool(is_odd) and inner in new_tests and inner not in f"{task.problem_statement}{subject.shown}{old_tests}"
        )

    return [
        message
        for message in messages
        if is_quoted(message)
        or (
            re.search(r"[^\W\d]{2}\W*\s\W*\w", message)
            and any(is_demanded(_words(piece), *each) for piece in _GAP.split(message) for each in demanded)
        )
    ]


def _words(said: str) -> list[str]:
    return re.findall(r"[^\W_]+", said.lower())


def _strings(tree: Tree, paths: Iterable[str], subject: Subject) -> Iterator[tuple[str, str]]:
    """Each string of the code, with its line. Every line of a fixture counts as one."""
    for path in paths:
        if path not in tree or not tree[path].is_text:
            continue
        lines = decoded(tree[path].data).split("\n")
        if (grammar := subject.grammar) is None:
            yield from ((literal, line) for line in lines for literal in _QUOTED.findall(line))
        elif subject.language.files.owns(path):
            found = (node for node in grammar.code(grammar.parse(tree[path].data)) if node.type in grammar.strings)
            yield from ((text(node), lines[node.start_point.row]) for node in found)
        else:
            yield from ((line, line) for line in lines)
