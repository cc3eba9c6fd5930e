import inspect
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import fixbench

DOC = (Path(__file__).parents[2] / "docs/api.md").read_text()
EXAMPLES = re.findall(r"```python\n(.*?)```", DOC, re.DOTALL)
PRINTED = [r"\S+ 0.0\n\S+ 0.0\n\S+ 1.0\n", r"\[0.0, 0.0, 1.0\]\n", "1 of 3\n", r".*::TestRemoveMoreThanThereIs'\]\n"]
PROMISED = {
    "Call", "Environment", "FixbenchError", "Grader", "InfrastructureError", "InputError", "Message", "Model",
    "Reply", "Result", "Round", "Run", "RunInfo", "SetupError", "Task", "TaskSummary", "Tokens", "Verdict",
    "WrittenTest", "__version__", "evaluate", "load_run", "load_tasks", "mine", "prompt", "to_patch",
    "AgentRun", "CommandResult", "Episode",
}  # fmt: skip
# The flag's default, then the keyword's. A program must say where to write, and None leaves the sandbox to the settings.
REQUIRED = inspect.Parameter.empty
BOTH = {"output": (None, REQUIRED), "sandbox": ("auto", None)}
MEANT_TO_DIFFER = {"mine": BOTH | {"repos": (None, REQUIRED), "commit": (None, ())}, "evaluate": BOTH}


def test_no_promised_name_is_withdrawn():
    assert set(fixbench.__all__) >= PROMISED
    assert all(getattr(fixbench, name).__name__ == name for name in set(fixbench.__all__) - {"__version__"})
    assert not hasattr(fixbench, "SandboxPool")


def test_importing_the_package_loads_no_library():
    code = "import sys, fixbench; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pydantic", "docker", "git", "jinja2", "fixbench.api"} & set(loaded)


@pytest.mark.parametrize("name", ["mine", "evaluate"])
def test_every_flag_is_a_keyword_with_the_same_default(name):
    keywords = inspect.signature(getattr(fixbench, name)).parameters
    flags = inspect.signature(import_module(f"fixbench.cli.{name}").command).parameters
    assert flags.keys() - keywords.keys() <= {"context", "dry_run", "repos_file"}
    defaults = {key: (flags[key].default, keywords[key].default) for key in flags.keys() & keywords.keys()}
    assert {key: pair for key, pair in defaults.items() if pair[0] != pair[1]} == MEANT_TO_DIFFER[name]


@pytest.mark.parametrize(
    ("example", "printed"), list(zip(EXAMPLES, PRINTED, strict=True)), ids=["reward", "episode", "model", "mining"]
)
def test_the_documented_examples_run(example, printed, go_set, generate, tmp_path, monkeypatch, capsys):
    (tmp_path / "sets").mkdir()
    (tmp_path / "sets/shop").symlink_to(go_set)
    (tmp_path / "shop").symlink_to(go_set.parent / "shop")
    monkeypatch.chdir(tmp_path)
    exec(example, {"generate": generate, "act": lambda seen: len(seen) == 2 and "sed -i s/%d.%d/%d.%02d/ money.go"})
    output = capsys.readouterr()
    assert re.fullmatch(printed, output.out)
    assert output.err == ""
