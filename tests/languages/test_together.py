"""One run over tasks in every language."""

import fixbench
from fixbench.languages.registry import LANGUAGES
from fixbench.tasks.sets import open_set
from tests.support import fixbench as command

NAMES = [name for name, language in LANGUAGES.items() if language.syntax]


def test_a_set_of_all_languages_is_solved_by_declaration_edits_with_no_alarm(request, tmp_path):
    sets = [request.getfixturevalue(f"{name}_set") for name in NAMES]
    assert command("select", *sets, "--max-per-repo", 1, "-o", tmp_path / "set").returncode == 0
    assert sorted(task.language for task in open_set(str(tmp_path / "set")).tasks) == sorted(NAMES)
    run = fixbench.evaluate(tmp_path / "set", model="gold", arm="edit-loop", output=tmp_path / "run")
    assert [(each.status, [turn.feedback for turn in each.rounds]) for each in run.results] == [
        ("resolved", [""])
    ] * len(NAMES)
