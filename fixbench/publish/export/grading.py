"""The files that grade a task in its image. They enter a container only once the patch is in it."""

import string
from urllib.parse import quote

from fixbench.environments import services
from fixbench.errors import Rejected
from fixbench.grading.patching import is_mixed
from fixbench.languages.judge import script_tests
from fixbench.languages.registry import language_of
from fixbench.publish.export.images import agent_variables, generated_files, path_list, run_variables, script
from fixbench.sandbox.script import Script, quoted
from fixbench.tasks.patches import import_stream
from fixbench.tasks.records import Task
from fixbench.tasks.tree import File, Tree, changed_paths, overlay

_KEPT = string.punctuation.replace("%", "").replace(">", "")


def alias(test: str) -> str:
    """A test's id with nothing at which a log parser would cut it, or take it for a marker. No two ids share one."""
    return quote(test, safe=_KEPT, errors="backslashreplace")


def grading_files(task: Task, start: Tree, red: Tree, green: Tree, timeout: int) -> dict[str, File]:
    environment, language = task.environment, language_of(task)
    inside = [path for path in changed_paths(start, red) if path in start and is_mixed(task, path)]
    if stuck := [path for path in inside if not language.runner.exports_tests(start[path].data, red[path].data)]:
        raise Rejected("export", f"an export cannot put its hidden tests inside {stuck[0]}")
    sandbox = Script("tests", environment.workdir)
    sandbox.variables |= run_variables(environment)
    language.builder.enter(sandbox, environment)
    sandbox.variables |= environment.variables
    generated = generated_files(environment)
    suite = language.runner.build(sandbox, environment, overlay(green, generated, generated), task.test_targets, ())
    if environment.services:
        sandbox.script('bash "$1" start >&2', services.SCRIPT)
    for command in environment.before_tests:
        sandbox.script('cd "$1"; timeout -s KILL "$2" bash -ec "$3" >&2 || true', sandbox.cwd, str(timeout), command)
    script_tests(sandbox, suite.judge, timeout)
    if environment.services:
        sandbox.script('bash "$1" check >&2', services.SCRIPT)
    hidden = [path for path in changed_paths(start, red) if path not in inside]
    settings = (
        f"TREE={quoted(sandbox.cwd)}\n"
        f"PROTECTED={quoted(language.files.protected_pattern(task.test_paths))}\n"
        f"AGENT_VARIABLES=({' '.join(agent_variables(environment)[0])})\n"
    )
    expected = "".join(f"{alias(test)} {test}\n" for test in (*task.FAIL_TO_PASS, *task.PASS_TO_PASS))
    return sandbox.files() | {
        "grade.sh": File(script("grade.sh")),
        "settings.sh": File(settings.encode(errors="replace")),
        "expected": File(expected.encode(errors="backslashreplace")),
        "targets": File("".join(f"{target}\n" for target in task.test_targets).encode(errors="backslashreplace")),
        "hidden": File(import_stream("hidden", red, hidden)),
        "removed": path_list(path for path in hidden if path not in red),
    }
