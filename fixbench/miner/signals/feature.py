"""`feature`: the commit adds behaviour rather than repairing it."""

import re
from collections.abc import Iterator

from fixbench.languages.roles import DOCS
from fixbench.miner.signals.reading import code_lines, is_chore, quoted, without_scope
from fixbench.miner.signals.subject import Subject
from fixbench.miner.signals.unstated import TEXT_HINT
from fixbench.tasks.tree import Tree, changed_paths

_LABELLED = re.compile(r"\W*(feat(ure)?|enh(ancement)?)\b", re.IGNORECASE)
_REPAIR = re.compile(
    r"\b((bug|hot)?fix\w*|bugs?|regression|(in)?correct\w*|proper(ly)?|wrong\w*|broken|panic\w*|crash\w*|prevent\w*"
    r"|avoid\w*|^don't|^do not|reject\w*|disallow\w*|restor\w+|missing)\b",
    re.IGNORECASE,
)
# "Fixes #12" closes a request for a feature too.
_REFERENCE = re.compile(r"\(?\b(fix(e[sd])?|closes?|resolves?):? (for )?(issue )?#\d+\W*| ?\(#\d+\)", re.IGNORECASE)
_ADDITION = re.compile(
    r"^(add|implement|introduc|support|allow|enabl|expos|export|provid|accept|new)(e|e?s|ed|ing)?\b"
    r"|\b(support (for|of|to)|ability to|possible to|option to|configurable|customi[sz]able)\b|^(?!remove|drop).*\bsupport$",
    re.IGNORECASE,
)
_SAFEGUARD = re.compile(r"\badd\w* (\S+ ){0,3}(checks?|guards?|locks?|validation)\b", re.IGNORECASE)
_CHANGELOG = re.compile(r"change|news|history|release", re.IGNORECASE)
_HEADING = re.compile(r"#.*|\W*[A-Za-z]+( [A-Za-z]+){0,2}\W*|\W*(v|Version )?\d+\.\d.*")
_FEATURES = re.compile(r"added|new|feat|(new )?features?|enhancements?", re.IGNORECASE)
_FIXES = re.compile(r"(bug ?)?fix(e[sd])?|bugs?", re.IGNORECASE)
_DECLARED = re.compile(
    r"\b(?:def|class|fn|function|fun|struct|enum|interface) ([A-Za-z]\w*)"
    r"|^(?:func(?: \([^)\n]*\))?|type|var|const) ([A-Z]\w*)",
    re.MULTILINE,
)
_KEYWORD = re.compile(r"\b([a-z]\w*)(?:=(?!=)|: [\w |\[\]]{1,40} = )")


def feature(subject: Subject) -> str:
    task = subject.task
    title = _REFERENCE.sub("", task.commit_message or task.problem_statement).strip().partition("\n")[0]
    if _LABELLED.match(title):
        return f"The commit is labelled as a feature: {quoted(title)}"
    kinds = dict(_news(subject))
    if any(map(_FIXES.fullmatch, kinds)):
        return ""
    if kind := next(filter(_FEATURES.fullmatch, kinds), ""):
        return f"{kinds[kind]} files it under {quoted(kind)}."
    wish = without_scope(title)
    if _REPAIR.search(title) or _REPAIR.search(wish) or _SAFEGUARD.search(wish):
        return ""
    if _ADDITION.search(wish) and not is_chore(" ".join(wish.split()[:3])):
        return f"The commit says that it adds something: {quoted(title)}"
    if name := _new_name(subject):
        return f"The commit adds {quoted(name)}, which its tests use, and its title speaks of no fault."
    return ""


def _news(subject: Subject) -> Iterator[tuple[str, str]]:
    """How the commit's changelog entries are filed, each with its path: by a heading, or as in `12.feature.rst`."""
    for path in changed_paths(subject.red, subject.green):
        if not (DOCS.search(path) and _CHANGELOG.search(path)):
            continue
        if path not in subject.red:
            yield from ((kind, path) for kind in re.split(r"[./]", path)[1:-1])
        old, heading = set(_text(subject.red, path).splitlines()), ""
        for line in _text(subject.green, path).splitlines():
            if _HEADING.fullmatch(line[:80]) and not line.lstrip().startswith(("- ", "* ")):
                heading = line[:80].strip("#*: ")
            elif line not in old and re.search(r"\w", line):
                yield heading, path


def _new_name(subject: Subject) -> str:
    """A public name or an option that the commit brings in and the hidden tests use."""
    task = subject.task
    added, tests = ("\n".join(code_lines(patch, "+")) for patch in (task.patch, task.test_patch))
    old = "\n".join(_text(subject.start, path) for path in task.source_files)
    new = (_words(added) & _words(tests)) - _words(old)
    offered = {match[1] or match[2] for match in _DECLARED.finditer(added)}
    offered |= set(_KEYWORD.findall(tests)) & set(_KEYWORD.findall(added))
    # The hints have the fields and constants that no keyword declares.
    offered |= {
        name
        for name in _words(" ".join(hint for hint in task.new_symbols if TEXT_HINT not in hint))
        if name[0].isupper()
    }
    # A fix often brings a new error with it.
    return min((name for name in new & offered if not re.search("^Err|(Error|Exception|Warning)$", name)), default="")


def _text(tree: Tree, path: str) -> str:
    return tree[path].data.decode(errors="replace") if path in tree else ""


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))
