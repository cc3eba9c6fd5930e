"""The small language of docs/languages.md, and a repository that it or a recipe can mine."""

import re
from pathlib import Path

from fixbench import mine
from tests.support.history import History

BUGGY, FIXED = "add() {\n    echo $(($1 - $2))\n}\n", "add() {\n    echo $(($1 + $2))\n}\n"
RUNNER = r"""mkdir -p out
for file in *_test.sh; do
    bash "$file"
    case $? in 0) inside= ;; 77) inside='<skipped/>' ;; *) inside='<failure message="It failed."/>' ;; esac
    echo "<testsuite><testcase classname='$file' name='main'>$inside</testcase></testsuite>" >"out/$file.xml"
done
"""
RECIPE = """[repos."demo/sums"]
language = "custom"
image = "python:3.11"
source_paths = ["*.sh", "out"]
build_command = 'for file in *.sh; do bash -n "$file"; done'
test_command = "bash run.sh"
junit_xml = "out/**/*.xml"
"""


def documented():
    """The names that the page's code defines."""
    page = (Path(__file__).parents[2] / "docs/languages.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], names := {})
    return names


def expecting(arguments, result):
    return f'. ./add.sh\n[ "$(add {arguments})" = {result} ]\n'


def mined(folder, settings='[repos."demo/sums"]\nimage = "python:3.11"', commits=None):
    """The set's folder."""
    history = History(folder / "sums")
    start, fix = commits or (
        {"add.sh": BUGGY, "zero_test.sh": expecting("1 0", 1), "run.sh": RUNNER},
        {"add.sh": FIXED, "sum_test.sh": expecting("1 2", 3)},
    )
    history.commit("Start", start)
    history.commit("Fix sums that come out too small", fix)
    (folder / "fixbench.toml").write_text(settings)
    mine(history.path, name="demo/sums", repeats=1, output=folder / "set", config=folder / "fixbench.toml")
    return folder / "set"
