import json

import pytest

from fixbench.errors import InputError
from fixbench.tasks.files import append_record, claim
from fixbench.tasks.sets import open_set
from tests.support.sets import make_set, make_task


@pytest.mark.parametrize("kept", [1, 40, -1])
def test_a_row_that_a_crash_cut_is_dropped_and_a_whole_one_is_kept(tmp_path, kept):
    path = make_set(tmp_path, [make_task(1), make_task(2)]) / "tasks.jsonl"
    first, second = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(first + second[:kept])
    survivors = [make_task(1), make_task(2)][: 2 if kept == -1 else 1]
    assert open_set(tmp_path).tasks == survivors
    append_record(path, make_task(3))
    assert open_set(tmp_path).tasks == [*survivors, make_task(3)]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b"{oops\n", "line 2: not JSON"),
        (b'"\xff"\n', "line 2: not UTF-8"),
        (b"[" * 100_000 + b"\n", "line 2: JSON too deep"),
        (b'{"format_version": 99}\n', "format_version 99 is newer"),
        (json.dumps(make_task(2).model_dump() | {"instance_id": "../x"}).encode() + b"\n", "line 2: instance_id"),
    ],
    ids=range(5),
)
def test_damage_is_named_by_its_line(tmp_path, line, words):
    path = make_set(tmp_path, [make_task(1)]) / "tasks.jsonl"
    path.write_bytes(path.read_bytes() + line)
    with pytest.raises(InputError, match=words):
        open_set(tmp_path)


def test_unknown_fields_are_kept_and_do_not_change_the_hash(tmp_path):
    (task,) = open_set(make_set(tmp_path, [make_task(1, difficulty="hard")])).tasks
    assert (task.model_dump()["difficulty"], task.hash) == ("hard", make_task(1).hash)


@pytest.mark.parametrize("deep", [False, True])
def test_a_changed_copy_has_its_own_hash(deep):
    task = make_task(1)
    before = task.hash
    changed = task.model_copy(update={"problem_statement": "Another"}, deep=deep)
    assert changed.hash == make_task(1, problem_statement="Another").hash != before
    assert (task, task.hash) == (make_task(1), before)


def test_a_folder_has_one_writer(tmp_path):
    with claim(tmp_path), pytest.raises(InputError, match="Another fixbench"), claim(tmp_path):
        pass
