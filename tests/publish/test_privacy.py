import pytest

from fixbench.errors import InputError
from fixbench.publish.dataset import plan_upload, write_dataset
from fixbench.publish.privacy import made_public
from fixbench.tasks.files import write_records
from fixbench.tasks.records import Rejection
from fixbench.tasks.sets import TaskSet, open_set
from tests.support.sets import ENVIRONMENT, make_set, make_task


def test_no_path_credential_or_address_is_in_any_file(tmp_path):
    task = make_task(
        0,
        repo_url="https://PRIVATE@example.invalid/shop",
        problem_statement="Fix totals, as found by <PRIVATE@sample.invalid>",
        note="see /srv/my PRIVATE/shop/x and https://me:PRIVATE@example.invalid",
    )
    settings = {"repeats": 3, "file": "/etc/PRIVATE/list", "repos": {"a": {"variables": {"GITHUB_TOKEN": "PRIVATE"}}}}
    make_set(tmp_path / "set", [task], settings=settings, repo_paths={"sample/shop": "/srv/my PRIVATE/shop"})
    detail = (
        "open /var/PRIVATE/x.go: ~/PRIVATE file:///PRIVATE PRIVATE@sample.invalid API_KEY=PRIVATE a/b.go:3 m@v1.2.3"
    )
    write_records(
        tmp_path / "set/rejected.jsonl", [Rejection(repo="sample/shop", commit="c", reason="r", detail=detail)]
    )
    warnings = []
    write_dataset(plan_upload(open_set(tmp_path / "set"), "sample/tasks", warn=warnings.append), tmp_path / "out")

    read = open_set(tmp_path / "out")
    assert "PRIVATE" not in repr(read.tasks)
    assert [path for path in (tmp_path / "out").rglob("*.*") if b"PRIVATE" in path.read_bytes()] == []
    assert read.manifest.settings["repeats"] == 3
    assert read.rejections()[0].detail.endswith("a/b.go:3 m@v1.2.3")
    assert task.instance_id in warnings[0]


def test_an_address_that_is_part_of_the_bug_stays():
    statement = "Parse a+b@sample.invalid, x@example.com and git@sample.invalid:a/b; see /etc/hosts"
    task = make_task(0, problem_statement=statement, test_patch='+parse("a+b@sample.invalid")')
    public = made_public(TaskSet("set", [task]))
    assert (public.tasks, public.altered) == ([task], [])


@pytest.mark.parametrize(
    ("recipe", "complaint"),
    [
        ({"variables": {"NPM_TOKEN": "PRIVATE"}}, "credential"),
        ({"variables": {"PROXY": "https://me:PRIVATE@example.invalid"}}, "credential"),
        ({"setup": ["API_KEY=PRIVATE make"]}, "credential"),
        ({"dependencies": ["lib @ git+https://PRIVATE@example.invalid/lib"]}, "credential"),
        ({"dependencies": ["lib @ file:///srv/lib"]}, "local path"),
        ({"setup": ["cp /home/me/data ."]}, "local path"),
    ],
)
def test_a_recipe_is_refused_rather_than_changed(recipe, complaint):
    with pytest.raises(InputError, match=complaint) as raised:
        made_public(TaskSet("set", [make_task(0, environment=ENVIRONMENT | recipe)]))
    assert "PRIVATE" not in str(raised.value)


def test_an_ordinary_recipe_passes(monkeypatch):
    monkeypatch.chdir("/tmp")
    variables = {"SECRET_KEY": "dummy", "TMPDIR": "/tmp", "DB": "postgres://test:test@localhost/db"}
    task = make_task(0, environment=ENVIRONMENT | {"variables": variables, "dependencies": ["example.com/m@v1.0.0"]})
    assert made_public(TaskSet("set", [task])).tasks == [task]
