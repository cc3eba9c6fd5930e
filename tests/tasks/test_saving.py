import pytest

from fixbench.errors import InputError
from fixbench.tasks.files import write_file, write_records
from fixbench.tasks.layout import pack_name
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.records import Funnel, Rejection
from fixbench.tasks.saving import save_tasks
from fixbench.tasks.sets import open_set
from fixbench.tasks.sources import Sources
from tests.support.runs import write_run
from tests.support.sets import make_local_set, make_set, make_task

REPOS = ("sample/shop", "sample/mill")


def test_only_what_belongs_to_the_chosen_repositories_comes_along(tmp_path):
    tasks = [make_task(0, repo, note="kept") for repo in REPOS]
    funnel, paths = dict.fromkeys(REPOS, Funnel(candidates=7)), dict.fromkeys(REPOS, "/srv/code")
    origin = open_set(make_set(tmp_path / "all", tasks, funnel=funnel, repo_paths=paths, settings={"repeats": 3}))
    write_records(tmp_path / "all/rejected.jsonl", [Rejection(repo=repo, commit="c", reason="r") for repo in REPOS])
    save_tasks(tmp_path / "some", tasks[:1], [origin, origin])
    saved = open_set(tmp_path / "some")
    assert saved.tasks == tasks[:1]
    assert saved.manifest.funnel == {"sample/shop": Funnel(candidates=7)}
    assert (saved.manifest.repo_paths, saved.manifest.settings) == ({"sample/shop": "/srv/code"}, {"repeats": 3})
    assert [row.repo for row in saved.rejections()] == ["sample/shop"]


def test_settings_are_those_that_hold_for_all_and_name_no_repository_that_was_left_out(tmp_path):
    origins = []
    for number, repo in enumerate(REPOS):
        settings = {"repeats": number, "scope": "near", "repos": {repo: {"rev": "HEAD"}, "our/secret": {}}}
        origins.append(open_set(make_set(tmp_path / str(number), [make_task(0, repo)], settings=settings)))
    save_tasks(tmp_path / "both", origins[0].tasks + origins[1].tasks, origins)
    assert open_set(tmp_path / "both").manifest.settings == {
        "scope": "near",
        "repos": {r: {"rev": "HEAD"} for r in REPOS},
    }


def test_an_existing_set_grows_and_a_conflict_changes_nothing(tmp_path):
    make_set(tmp_path, [make_task(0)], repo_paths={"sample/shop": "/srv/code"})
    assert save_tasks(tmp_path, [make_task(1), make_task(0)], []) == 1
    with pytest.raises(InputError, match="different tasks named"):
        save_tasks(tmp_path, [make_task(2), make_task(0, patch="another")], [])
    assert open_set(tmp_path).tasks == [make_task(0), make_task(1)]
    assert open_set(tmp_path).manifest.repo_paths == {"sample/shop": "/srv/code"}


def test_only_the_needed_sources_come_along(tmp_path):
    origin = open_set(make_local_set(tmp_path / "all", tmp_path / "repo", count=3))
    trees = [task.base_tree for task in origin.tasks]
    pack = Sources(tmp_path / "cache").mirror_for(origin, origin.tasks)["sample/shop"].pack(trees)
    write_file(tmp_path / "all" / pack_name("sample/shop", trees), pack)
    write_file(tmp_path / "all" / pack_name("sample/shop.js", []), b"another repository's")
    for count in (1, 2, 2):
        save_tasks(tmp_path / "some", origin.tasks[:count], [origin])
    packs, mirror = open_set(tmp_path / "some").packs("sample/shop"), Mirror(tmp_path / "empty", "sample/shop")
    for path in packs:
        mirror.unpack(path.read_bytes())
    assert (len(packs), mirror.missing(trees)) == (2, trees[2:])


def test_a_damaged_pack_is_named(tmp_path):
    origin = open_set(make_set(tmp_path / "all", [make_task(0)]))
    write_file(tmp_path / "all" / pack_name("sample/shop", []), b"PACK cut")
    with pytest.raises(InputError, match="pack is damaged"):
        save_tasks(tmp_path / "some", origin.tasks, [origin])


def test_a_run_is_not_written_over(tmp_path):
    with pytest.raises(InputError, match="is a run"):
        save_tasks(write_run(tmp_path, 1, []), [make_task(0)], [])
