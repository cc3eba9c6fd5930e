"""What a model would have to say to each real agent, for it to make a task's real fix."""

import base64
import json

from fixbench.settings import cache_folder
from fixbench.tasks.sources import Sources
from tests.support.provider import Use

PROVIDERS = {"claude-code": "anthropic", "codex": "openai", "aider": "openai", "mini-swe-agent": "openai"}
_SHELLS = {"Bash": "command", "bash": "command", "exec_command": "cmd", "shell_command": "command"}


def fixing(agent, task):
    """Those with a shell also run the tests, and the policy ends only once it has been shown that they passed."""
    patch = base64.b64encode(task.patch.encode()).decode()
    command = f'echo {patch} | base64 -d | git apply; eval "$FIXBENCH_TEST_COMMAND" >~/log; echo tests-gave-$?'

    def with_a_shell(body):
        names = [tool.get("function", tool).get("name") for tool in body.get("tools", [])]
        shell = next((name for name in names if name in _SHELLS), None)
        if shell and "base64 -d" not in json.dumps(body):
            return Use(shell, {_SHELLS[shell]: command} | ({"yield_time_ms": 30000} if shell == "exec_command" else {}))
        if agent == "mini-swe-agent":
            return Use("bash", {"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"})
        return "It is fixed."

    def with_whole_files(body):
        if "I added these files" not in json.dumps(body) and "added these files to the chat" not in json.dumps(body):
            return f"Please add {' and '.join(task.source_files)} to the chat."
        fixed = Sources(cache_folder()).mirror(task.repo).starting_tree(task, task.patch)
        return "".join(f"{path}\n```\n{fixed[path].data.decode()}```\n\n" for path in task.source_files)

    return with_whole_files if agent == "aider" else with_a_shell
