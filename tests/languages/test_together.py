"""One run over tasks in every language."""

import re

import fixbench
from fixbench.languages.registry import LANGUAGES
from fixbench.report.logs import readable_log
from fixbench.report.reading import saved_text
from fixbench.tasks.sets import open_set
from tests.support import fixbench as command

NAMES = [name for name, language in LANGUAGES.items() if language.syntax]


def test_a_set_of_all_languages_is_solved_by_declaration_edits_with_no_alarm(request, tmp_path):
    sets = [request.getfixturevalue(f"{name}_set") for name in NAMES]
    assert command("select", *sets, "--max-per-repo", 1, "-o", tmp_path / "set").returncode == 0
    languages = {task.instance_id: task.language for task in open_set(str(tmp_path / "set")).tasks}
    assert sorted(languages.values()) == sorted(NAMES)
    run = fixbench.evaluate(tmp_path / "set", model="gold", arm="edit-loop", output=tmp_path / "run")
    assert [(each.status, [turn.feedback for turn in each.rounds]) for each in run.results] == [
        ("resolved", [""])
    ] * len(NAMES)
    for each in run.results:
        log = readable_log(saved_text(tmp_path / "run", each, 0, "test.log"), languages[each.instance_id], each)
        assert re.fullmatch(r"Every graded test passed.\s+((PASS\s+)+|\d+ passed, 0 failed.*\s+)", log)
