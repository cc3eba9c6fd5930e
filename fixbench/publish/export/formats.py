"""What each harness wants beside a task's image and its grading files."""

import base64
from dataclasses import dataclass
from typing import Any

import tomli_w
from jinja2 import Template

from fixbench.environments import services
from fixbench.publish.export.grading import alias
from fixbench.publish.export.images import below, script
from fixbench.sandbox.script import packed
from fixbench.tasks.records import Task
from fixbench.tasks.tree import EXECUTABLE, File, Tree, archive

_COPIED = (
    "instance_id",
    "repo",
    "base_commit",
    "patch",
    "test_patch",
    "setup_patch",
    "created_at",
    "language",
    "license",
)
_AGENT_SECONDS = 3600
_BUILD_SECONDS = 1800


@dataclass(frozen=True)
class Exported:
    task: Task
    statement: str
    image: str
    grading: Tree


def swebench_row(exported: Exported) -> dict[str, Any]:
    """Our script prints the statuses, in every language as pytest would. The Go parser has no room for a package."""
    task = exported.task
    payload = base64.encodebytes(packed(archive(exported.grading))).decode()
    return {name: getattr(task, name) for name in _COPIED} | {
        "problem_statement": exported.statement,
        "hints_text": "",
        "version": task.environment.key,
        "environment_setup_commit": task.base_commit,
        "FAIL_TO_PASS": list(map(alias, task.FAIL_TO_PASS)),
        "PASS_TO_PASS": list(map(alias, task.PASS_TO_PASS)),
        "image": exported.image,
        "image_name": exported.image,
        "eval_type": "pass_and_fail",
        "log_parser": "parse_log_pytest",
        "eval_script": script("eval.sh").decode().format(files=payload),
        "task_hash": task.hash,
    }


def harbor_files(exported: Exported, timeout: int, prebuilt: bool) -> dict[str, File]:
    task = exported.task
    template = Template(script("instruction.md").decode(), keep_trailing_newline=True)
    starter = [f"bash {services.SCRIPT} start"] * bool(task.environment.services)
    starter += [f"({command})" for command in task.environment.before_tests]
    instruction = template.render(repo=task.repo.partition("/")[2], statement=exported.statement, starter=starter)
    facts = ("instance_id", "repo", "base_commit", "created_at", "language", "license")
    tables: dict[str, dict[str, Any]] = {
        "metadata": {name: getattr(task, name) for name in facts} | {"task_hash": task.hash},
        "agent": {"timeout_sec": _AGENT_SECONDS},
        # A target whose tests hang is tried three times, and must then get its 0 rather than an error.
        "verifier": {"timeout_sec": _BUILD_SECONDS + 4 * timeout * len(task.test_targets)},
        "environment": {"network_mode": "no-network", "build_timeout_sec": _BUILD_SECONDS}
        | ({"docker_image": exported.image} if prebuilt else {}),
    }
    solution = {
        "solve.sh": File(script("solve.sh"), EXECUTABLE),
        "fix.patch": File(task.patch.encode(errors="surrogateescape")),
    }
    return below("solution", solution) | {
        "instruction.md": File(instruction.encode(errors="replace")),
        "task.toml": File(tomli_w.dumps({"schema_version": "1.4"} | tables).encode(errors="replace")),
        "tests/test.sh": File(script("test.sh"), EXECUTABLE),
    }
