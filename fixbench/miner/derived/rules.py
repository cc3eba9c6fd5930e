"""A team's own review cases: `rules/NAME.md`, and `cases/NAME.diff` with the expected answer above the diff."""

import difflib
import re
from pathlib import Path

from fixbench.errors import InputError
from fixbench.miner.derived.reversals import statement_of
from fixbench.tasks.files import MAX_ROW_CHARS, read_text, validate
from fixbench.tasks.hunks import changed_lines, read_hunks
from fixbench.tasks.records import NO_RULE, REVIEWED, Task, digest

_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,79}"
_KEYS = ("decision", "rule", "why")
_HEADER = "Above the diff, write `decision: block` and `rule: NAME`, or `decision: approve`. A `why:` line is optional."


def is_rules_folder(folder: Path) -> bool:
    return (folder / "rules").is_dir() or (folder / "cases").is_dir()


def read_rules_folder(folder: Path) -> list[Task]:
    rules = {}
    for name, path in _files(folder / "rules", (".md", ".txt")).items():
        if name.lower() == NO_RULE:
            raise InputError(f"{path}: `{NO_RULE}` is the answer for an approved change.", "Rename the rule.")
        rules[name] = read_text(path).strip()
        if not rules[name]:
            raise InputError(f"{path}, line 1: the rule is empty.", "Say in it what a change may not do.")
    team = re.sub(r"[^A-Za-z0-9_]+", "-", folder.resolve().name).strip("-")[:60] or "team"
    return [_case(team, name, path, rules) for name, path in _files(folder / "cases", (".diff", ".patch")).items()]


def _files(folder: Path, suffixes: tuple[str, ...]) -> dict[str, Path]:
    """By name. A file of another kind is refused: passing over it would drop a rule or a case without a word."""
    shape = f"Put one file for each in it, named NAME{suffixes[0]} with letters, digits, `-` and `_`."
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()) if folder.is_dir() else []:
        if path.name.startswith(".") or path.name.endswith("~") or path.stem.lower() in ("readme", "thumbs", "desktop"):
            continue
        if path.suffix.lower() not in suffixes or not re.fullmatch(_NAME, path.stem) or not path.is_file():
            raise InputError(f"{path} does not belong in {folder}.", shape)
        if found.setdefault(path.stem, path) != path:
            raise InputError(f"{path} and {found[path.stem].name} have the same name.", "Rename one.")
    if not found:
        raise InputError(f"{folder} is missing or empty.", shape)
    return found


def _case(team: str, name: str, path: Path, rules: dict[str, str]) -> Task:
    text = read_text(path)
    if len(text) > MAX_ROW_CHARS // 8:
        raise InputError(f"{path} is over the limit of {MAX_ROW_CHARS // 8 >> 20} MB.", "Keep a case small.")
    begins = re.search(r"^(?:diff |--- |@@|Index: )", text, re.MULTILINE)
    header, patch = (text[: begins.start()], text[begins.start() :]) if begins else (text, "")
    decision, rule = _answer(path, header, rules)
    first_line = header.count("\n") + 1
    hunks = read_hunks(patch, str(path), first_line)
    if not any(changed_lines(hunks)):
        raise InputError(f"{path}, line {first_line}: no diff that changes a line.", "Add the output of `git diff`.")
    # A case has no repository and nothing to run, so what a task says of those is the same for all.
    row = {
        "instance_id": f"rules__{team}-{name}",
        "repo": f"rules/{team}",
        "language": "any",
        "base_commit": "0" * 40,
        "base_tree": _EMPTY_TREE,
        "fix_commit": digest(patch)[:40],
        "created_at": "1970-01-01T00:00:00Z",
        "problem_statement": statement_of(rules),
        "patch": patch,
        "test_patch": "",
        "FAIL_TO_PASS": [],
        "PASS_TO_PASS": [],
        "expected": decision,
        "derived_as": "rules",
        "rule_id": rule,
        "failure_kind": "assertion",
        "source_files": list(dict.fromkeys(hunk.path.lstrip("/") for hunk in hunks)),
        "source_chars": len(patch),
        "test_targets": [],
        "environment": {"language": "any", "toolchain": "none", "image": "none", "workdir": "none"},
    }
    return validate(Task, row, f"{path}, line {first_line}")


def _answer(path: Path, header: str, rules: dict[str, str]) -> tuple[str, str]:
    """The expected decision and rule."""
    said: dict[str, tuple[str, str]] = {}
    for number, line in enumerate(header.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            key, _, value = (part.strip() for part in line.partition(":"))
            if key.lower() not in _KEYS or key.lower() in said:
                fault = "is said twice" if key.lower() in said else "is not understood"
                raise InputError(f"{path}, line {number}: {key[:60]!r} {fault}.", _HEADER)
            said[key.lower()] = value.strip("\"'`"), f"{path}, line {number}"
    decision, where = said.get("decision", ("", f"{path}, line 1"))
    if (decision := decision.lower()) not in REVIEWED:
        raise InputError(f"{where}: the decision must be approve or block.", _HEADER)
    rule, where = said.get("rule", ("", where))
    if (decision == "approve") != (rule.lower() in ("", NO_RULE)):
        fault = "an approved change breaks no rule" if decision == "approve" else "a blocked change must name its rule"
        raise InputError(f"{where}: {fault}.", _HEADER)
    if decision == "block" and rule not in rules:
        close = difflib.get_close_matches(rule, rules, 1)
        remedy = f"Did you mean {close[0]}?" if close else f"The rules are: {', '.join(rules)}."
        raise InputError(f"{where}: there is no rule named {rule!r}.", remedy)
    return decision, rule if decision == "block" else NO_RULE
