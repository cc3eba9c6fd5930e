import json
import shutil

import pytest

from fixbench.errors import InputError
from fixbench.publish.dataset import plan_upload, write_dataset
from fixbench.publish.features import COLUMNS
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.records import Funnel, Manifest, Task
from fixbench.tasks.sets import TaskSet, open_set
from tests.support.sets import audited, make_local_set, make_task


def written(folder, tasks, manifest=None, **how):
    write_dataset(plan_upload(TaskSet("set", tasks, manifest or Manifest()), "sample/tasks", **how), folder)
    return folder


def test_every_field_of_a_task_is_declared():
    assert COLUMNS.keys() - {"other_fields"} == Task.model_fields.keys()


def test_further_fields_get_a_column_if_one_can_hold_them_and_are_kept_either_way(tmp_path, load):
    odd = {"nested": {"key": [1, None]}, "nothing": None, "huge": 2**70, "other_fields": "theirs", "a.b": 1}
    tasks = [
        make_task(0, mixed=1, tags=[], cache_key="k"),
        make_task(1, mixed=1.0, tags=["a"], score=0.5, easy=True, **odd),
    ]
    rows = load(written(tmp_path / "out", tasks))["test"]
    assert (rows["tags"][:], rows["score"][:], rows["easy"][:]) == ([[], ["a"]], [None, 0.5], [None, True])
    read = open_set(tmp_path / "out").tasks
    assert [json.dumps(t.model_dump(), sort_keys=True) for t in read] == [
        json.dumps(t.model_dump(), sort_keys=True) for t in tasks
    ]


def test_text_that_is_not_utf8_comes_back_exactly(tmp_path, load):
    tasks = [make_task(0, patch="caf\udce9\r\n\0", source_files=["caf\udce9.go"])]
    assert load(written(tmp_path / "out", tasks))["test"][0]["patch"] == "caf\ufffd\r\n\0"
    assert open_set(tmp_path / "out").tasks == tasks


def test_splits_with_different_fields_load_together(tmp_path, load):
    first, second = [make_task(0, only_first="a", both=1)], [make_task(1, only_second="b", both="one")]
    written(tmp_path / "out", first)
    dataset = load(written(tmp_path / "out", second, split="train"))
    assert (dataset["test"][0]["only_second"], dataset["train"][0]["only_second"]) == (None, "b")
    assert (open_set(tmp_path / "out").tasks, open_set(f"{tmp_path}/out#train").tasks) == (first, second)


def test_the_card_counts_valid_tasks_and_says_when_a_model_wrote_statements(tmp_path):
    tasks = [audited(make_task(0, statement_source="model")), audited(make_task(1), feature="Add"), make_task(2)]
    card = (written(tmp_path / "out", tasks) / "README.md").read_text()
    for row in ("**valid** | **1**", "flagged feature | 1", "not audited | 1", "statement source commit | 2"):
        assert f" {row} |" in card
    assert "A model wrote the statement of 1 of" in card
    assert "A model wrote" not in (written(tmp_path / "other", tasks[1:]) / "README.md").read_text()


def test_the_card_gives_the_funnel_and_the_licences(tmp_path):
    funnel = Funnel(commits=1200, candidates=9, tasks={"assertion": 5}, rejections={"never_red": 4})
    tasks = [make_task(0), make_task(1, "sample/mill", license="", flags=["a|b <!--"])]
    card = (written(tmp_path / "out", tasks, Manifest(funnel={"sample/shop": funnel})) / "README.md").read_text()
    for line in [
        "The counts from mining leave out sample/mill, for which none were recorded.",
        "| commits read | 1,200 |",
        "| rejected: never_red | 4 |",
        "| verified in mining | 5 |",
        "| **tasks in this split** | **2** |",
        "| sample/mill | not recognised | go | 1 | 2025-03-01 | 2025-03-01 |",
        "| sample/shop | MIT | go | 1 | 2025-03-01 | 2025-03-01 |",
        r"| flagged a\|b \<!-- | 1 |",
    ]:
        assert line in card.splitlines()


def test_a_persons_text_survives_even_where_they_deleted_a_mark(tmp_path):
    card = written(tmp_path / "out", [make_task(0)]) / "README.md"
    card.write_text(card.read_text().replace("<!-- fixbench ends split test -->", "Our own notes."))
    for _ in range(2):
        written(tmp_path / "out", [make_task(1)])
    assert "Our own notes." in card.read_text()


@pytest.mark.parametrize(
    ("card", "complaint"),
    [
        ("---\na: [\n---\n", "Cannot read the metadata"),
        ("---\nconfigs:\n- config_name: default\n  data_files: rows.csv\n---\n", "did not lay out"),
    ],
)
def test_a_card_that_cannot_be_merged_is_left_alone(tmp_path, card, complaint):
    (written(tmp_path / "out", [make_task(0)]) / "README.md").write_text(card)
    with pytest.raises(InputError, match=complaint):
        written(tmp_path / "out", [make_task(1)])
    assert (tmp_path / "out/README.md").read_text() == card
    assert open_set(tmp_path / "out").tasks == [make_task(0)]


def test_sources_are_the_base_trees_with_no_commit_and_nothing_later(tmp_path, load):
    task_set = open_set(make_local_set(tmp_path / "set", tmp_path / "repo"))
    write_dataset(plan_upload(task_set, "sample/tasks", with_sources=True), tmp_path / "out")
    shutil.rmtree(tmp_path / "repo")
    mirror = Mirror(tmp_path / "empty", "sample/shop")
    [pack] = open_set(tmp_path / "out").packs("sample/shop")
    mirror.unpack(pack.read_bytes())
    kinds = mirror.git("cat-file", "--batch-all-objects", "--batch-check=%(objecttype)").split()
    assert sorted(kinds) == [b"blob", b"blob", b"tree", b"tree"]
    assert mirror.missing(task.base_tree for task in task_set.tasks) == []
    assert len(load(tmp_path / "out")["test"]) == 2


@pytest.mark.parametrize(
    ("tasks", "how", "complaint"),
    [
        ([], {}, "has no tasks"),
        ([make_task(0, repo_url="")], {}, "--with-sources"),
        ([make_task(0)], {"split": "../up"}, "cannot name a split"),
        ([make_task(0)], {"split": "all"}, "cannot name a split"),
    ],
)
def test_a_set_that_others_could_not_use_is_refused(tmp_path, tasks, how, complaint):
    with pytest.raises(InputError, match=complaint):
        written(tmp_path / "out", tasks, **how)


def test_a_folder_of_other_files_is_not_written_over(tmp_path):
    (tmp_path / "README.md").write_text("Mine.")
    with pytest.raises(InputError, match="holds other files"):
        written(tmp_path, [make_task(0)])


@pytest.mark.parametrize("public", [True, False])
def test_only_a_public_upload_warns_of_a_missing_licence(tmp_path, public):
    warnings = []
    written(tmp_path / "out", [make_task(0, license="")], public=public, warn=warnings.append)
    assert ["sample/shop" in warning for warning in warnings] == [True] * public
