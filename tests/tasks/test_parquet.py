import json
from datetime import date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fixbench.errors import InputError
from fixbench.tasks import parquet
from fixbench.tasks.sets import open_set
from tests.support.sets import make_set, make_task


def write(path, *changes):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [make_task(number).model_dump() | change for number, change in enumerate(changes)]
    rows = [
        row | {name: json.dumps(row[name]) for name in ("environment", "audit", "earlier_statements")} for row in rows
    ]
    pq.write_table(pa.Table.from_pylist(rows), path)
    return path


def test_another_tools_types_are_read(tmp_path):
    theirs = {"created_at": datetime(2025, 3, 1, 12), "PASS_TO_PASS": "[]", "flags": None, "seen": date(2025, 4, 1)}
    assert open_set(write(tmp_path / "rows.parquet", theirs)).tasks == [make_task(0, seen="2025-04-01")]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"source_files": ["../up"]}, "row 1: source_files"),
        ({"format_version": 99}, "format_version 99"),
        ({"other_fields": '{"repo_url": "ext::sh"}'}, "row 1: repo_url"),
        ({"other_fields": "[]"}, "not a JSON object"),
    ],
)
def test_a_bad_row_is_refused_by_its_place(tmp_path, change, complaint):
    with pytest.raises(InputError, match=complaint):
        open_set(write(tmp_path / "rows.parquet", change))


@pytest.mark.parametrize(
    ("content", "remedy"), [(b"", "again"), (b"PAR1 cut", "again"), (b"version https://git-lfs", "git lfs pull")]
)
def test_a_damaged_file_is_explained(tmp_path, content, remedy):
    (tmp_path / "rows.parquet").write_bytes(content)
    with pytest.raises(InputError, match=remedy):
        open_set(tmp_path / "rows.parquet")


@pytest.mark.parametrize("bulk", [["x" * 10_000] * 200, [{"text": "x" * 10_000}] * 200, [0] * 100_000])
def test_a_small_file_that_unfolds_to_a_huge_one_is_refused(tmp_path, monkeypatch, bulk):
    monkeypatch.setattr(parquet, "MAX_BYTES", 2**20)
    path = write(tmp_path / "rows.parquet", {"bulk": bulk})
    assert path.stat().st_size < 2**16
    with pytest.raises(InputError, match="over the limit"):
        open_set(path)


def test_a_split_may_have_several_files_and_its_manifest_names_no_local_folder(tmp_path):
    write(tmp_path / "data/test-00000-of-00002.parquet", {})
    write(tmp_path / "data/test-00001-of-00002.parquet", {"instance_id": "second"})
    make_set(tmp_path / "splits/test", [], repo_paths={"sample/shop": "/srv/private"}, settings={"repeats": 3})
    task_set = open_set(tmp_path)
    assert (len(task_set.tasks), task_set.manifest.repo_paths, task_set.manifest.settings) == (2, {}, {"repeats": 3})
