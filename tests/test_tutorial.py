"""The tutorial's own commands and settings, on a sample repository."""

import re
import shlex
from pathlib import Path

from tests.support import fixbench

TUTORIAL = (Path(__file__).parent.parent / "docs/tutorial.md").read_text()


def test_the_tutorial_leads_from_a_repository_to_a_comparison(go_set, sample_model, tmp_path):
    (settings,) = re.findall(r"```toml\n(.*?)```", TUTORIAL, re.S)
    (tmp_path / "fixbench.toml").write_text(re.sub(r"http://localhost:\d+/v1", sample_model.url, settings))
    said = ""
    for command in re.findall(r"^\$ fixbench (.*)", TUTORIAL, re.M):
        done = fixbench(*shlex.split(command.replace("path/to/repo", str(go_set.parent / "shop"))), cwd=tmp_path)
        assert done.returncode == 0, (command, done.stderr)
        said += done.stdout
    for words in ("Ready: code can run", "3 tasks", "tasks valid", "With every repair", "are level on 3 tasks"):
        assert words in said
    assert re.search(r"medium +2 of 3", said)
    assert "medium costs least" in (tmp_path / "report.html").read_text()
