import gzip
import json
import subprocess
import tomllib
from urllib.parse import unquote

import pytest

from fixbench.errors import InputError
from fixbench.progress import Progress
from fixbench.publish.export.grading import alias
from fixbench.publish.export.writing import ExportOptions, export
from fixbench.sandbox.script import Script
from fixbench.tasks.sets import TaskSet, open_set
from tests.support import fixbench

AWKWARD = "a b'c\"$(touch x)`touch x`\\;*é"


def exported(tasks, go_set, folder, format="swebench", **options):
    task_set = TaskSet("set", tasks, open_set(go_set).manifest)
    return export(task_set, folder, ExportOptions(format, **options), Progress())


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def contents(folder):
    files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    return {name: gzip.decompress(data) if name.endswith(".gz") else data for name, data in files.items()}


def test_tasks_share_their_layers_and_an_image_holds_nothing_later(go_set, tmp_path):
    done = fixbench("export", go_set, "--format", "swebench", "-o", tmp_path / "out")
    assert done.stdout == "Exported 3 of 3 tasks.\n", done.stderr
    images = [line.split("\t") for line in (tmp_path / "out/images.tsv").read_text().splitlines()]
    assert [len(set(column)) for column in zip(*images, strict=True)] == [3, 3, 1, 1, 1]
    oldest = rows(tmp_path / "out/dataset.jsonl")[-1]
    assert oldest["image"] == oldest["image_name"] == images[-1][1]
    context = b"".join(contents(tmp_path / "out/tasks" / oldest["instance_id"] / "environment").values())
    assert b"func TestFormat(" in context
    assert b"TestFormatPadsCents" not in context
    assert b"%02d" not in context
    assert str(go_set.parent).encode() not in b"".join(contents(tmp_path / "out").values())


def test_the_same_set_gives_the_same_files(go_set, tmp_path):
    for name in "ab":
        exported(open_set(go_set).tasks[:1], go_set, tmp_path / name)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_a_task_that_the_formats_cannot_grade_is_left_out_by_name(go_set, tmp_path):
    task = open_set(go_set).tasks[0]
    faults = {
        "only patches": {"expected": "no_change"},
        "any patch": {"FAIL_TO_PASS": []},
        "on a line": {"PASS_TO_PASS": ["a::b\nc"]},
        "never built": {"environment": task.environment.model_copy(update={"architecture": ""})},
        "damaged": {"test_patch": "no patch\n"},
    }
    unfit = [task.model_copy(update=fault | {"instance_id": f"t{n}"}) for n, fault in enumerate(faults.values())]
    refused = exported([*unfit, task], go_set, tmp_path / "out")
    assert all(words in refused[f"t{n}"] for n, words in enumerate(faults))
    assert {row["instance_id"]: row["reason"] for row in rows(tmp_path / "out/refused.jsonl")} == refused
    assert [row["instance_id"] for row in rows(tmp_path / "out/dataset.jsonl")] == [task.instance_id]
    with pytest.raises(InputError, match="No task can be exported"):
        exported(unfit, go_set, tmp_path / "none")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_folder_in_use_and_a_bad_image_name_are_refused(go_set, tmp_path):
    tasks = open_set(go_set).tasks
    (tmp_path / "notes").touch()
    with pytest.raises(InputError, match="not empty"):
        exported(tasks, go_set, tmp_path)
    with pytest.raises(InputError, match="cannot name images"):
        exported(tasks, go_set, tmp_path / "out", image_repository="team/tasks:v1")


@pytest.mark.parametrize(("repository", "hints"), [(None, "signatures"), ("localhost:5000/team/tasks", "none")])
def test_a_harbor_task_has_no_network_and_names_an_image_only_when_asked(repository, hints, go_set, tmp_path):
    odd = f"{AWKWARD}\x7f\n\U0001f600"
    task = open_set(go_set).tasks[0].model_copy(update={"license": odd, "new_symbols": ["func Tax() int"]})
    exported([task], go_set, tmp_path / "out", "harbor", image_repository=repository, hints=hints)
    folder = tmp_path / "out/tasks" / task.instance_id
    config = tomllib.loads((folder / "task.toml").read_text())
    assert (config["environment"]["network_mode"], config["metadata"]["license"]) == ("no-network", odd)
    assert config["environment"].get("docker_image", "").rpartition(":")[0] == (repository or "")
    instruction = (folder / "instruction.md").read_text()
    assert task.problem_statement in instruction
    assert ("func Tax() int" in instruction) == (hints == "signatures")


def test_an_alias_is_one_word_and_gives_the_id_back():
    names = ["t.py::a[x y]", "t.py::a[x%20y]", "t.py::a[x\ty - z]", "p::T/>>>>> End Test Output", "t.py::a[\u2028]"]
    assert [unquote(alias(name)) for name in names] == names
    assert all(len(alias(name).split()) == 1 and ">" not in alias(name) for name in names)
    assert alias("example.com/shop::TestSplit/#01") == "example.com/shop::TestSplit/#01"


def test_a_script_passes_any_word_through_unchanged(tmp_path):
    word = f"{AWKWARD}\nmore"
    (tmp_path / word).mkdir()
    sandbox = Script("step")
    sandbox.cwd = str(tmp_path / word)
    sandbox.variables["KEPT"] = word
    sandbox.run(["false"])
    sandbox.otherwise()
    sandbox.run(["sh", "-c", 'printf "%s|" "$0" "$KEPT" "$OWN" "${PWD##*/}"', word], variables={"OWN": word})
    sandbox.run(["false"])
    sandbox.run(["echo", "not reached"])
    done = subprocess.run(["bash", "-c", sandbox.files()["run.sh"].data], capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, f"{word}|" * 4)
    assert not list(tmp_path.rglob("x"))
