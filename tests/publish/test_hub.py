import shutil

import pytest
from huggingface_hub import DatasetCard

from fixbench.errors import InfrastructureError, InputError, SetupError
from fixbench.publish.dataset import plan_upload
from fixbench.publish.hub import push
from fixbench.tasks import hub as reading
from fixbench.tasks.sets import TaskSet, open_set
from fixbench.tasks.sources import Sources
from tests.support import fixbench
from tests.support.server import HANG_UP, Response
from tests.support.sets import make_local_set, make_set, make_task

pytestmark = pytest.mark.filterwarnings("ignore:Use .content=:DeprecationWarning")  # in the Hub's own client

ID = "sample/tasks"
FIRST, SECOND = [make_task(0)], [make_task(1), make_task(2, grade="hard")]


def pushed(tasks, **how):
    return push(plan_upload(TaskSet("set", tasks), ID, **how))


@pytest.fixture
def impatient(monkeypatch):
    """The Hub's client waits for half a minute before it gives up."""
    monkeypatch.setattr("time.sleep", lambda seconds: None)


def test_the_command_pushes_a_private_dataset(hub, tmp_path):
    done = fixbench("upload", make_set(tmp_path / "set", FIRST), ID)
    assert done.returncode == 0, done.stderr
    assert hub.datasets[ID].private
    assert "%|" not in done.stderr  # no bars in a log
    assert open_set(done.stdout.split()[-1]).tasks == FIRST


def test_a_dry_run_writes_what_a_push_would_and_sends_nothing(hub, tmp_path):
    done = fixbench("upload", make_set(tmp_path / "set", FIRST), ID, "--dry-run", "-o", tmp_path / "out")
    assert (done.returncode, hub.requests) == (0, []), done.stderr
    pushed(FIRST)
    sent = {name: content for name, content in hub.files(ID).items() if name != ".gitattributes"}
    assert sent == {name: (tmp_path / "out" / name).read_bytes() for name in sent}


def test_ten_thousand_rows_lose_and_retype_nothing(hub, tmp_path, load):
    late = {"flags": ["vague_statement"], "PASS_TO_PASS": ["a::Test/é"], "license": "", "source_chars": 2**40}
    tasks = [make_task(n, problem_statement=str(n), **(late if n > 9_990 else {})) for n in range(10_000)]
    pushed(tasks)
    assert open_set(f"hf:{ID}").tasks == tasks
    for row, task in zip(load(hub.clone(ID, tmp_path / "clone"))["test"].to_list(), tasks, strict=True):
        as_text = {name: row[name] for name in ("environment", "audit", "earlier_statements")}
        assert row == task.model_dump() | as_text | {"other_fields": ""}


def test_a_second_push_replaces_the_split_and_keeps_what_a_person_added(hub, tmp_path, load):
    first = pushed(FIRST)
    card = hub.files(ID)["README.md"].replace(b"---\n", b"---\nlicense: mit\n", 1) + b"\n## Citation\nOurs.\n"
    hub.datasets[ID].commit({"README.md": card, "notes.txt": b"Kept."})
    pushed(SECOND)
    card = DatasetCard(hub.files(ID)["README.md"].decode())
    assert (card.data.license, card.text.count("## Split"), hub.files(ID)["notes.txt"]) == ("mit", 1, b"Kept.")
    assert card.text.endswith("## Citation\nOurs.\n")
    assert load(hub.clone(ID, tmp_path / "clone"))["test"]["grade"][:] == [None, "hard"]
    assert (open_set(f"hf:{ID}").tasks, open_set(f"hf:{ID}@{first}").tasks) == (SECOND, FIRST)


def test_pushing_the_same_again_makes_no_commit():
    assert pushed(FIRST) == pushed(FIRST)


def test_a_new_split_keeps_the_others(hub, tmp_path, load):
    pushed(FIRST, split="dev")
    assert open_set(f"hf:{ID}").tasks == FIRST
    pushed(SECOND, split="train")
    assert load(hub.clone(ID, tmp_path / "clone")).num_rows == {"dev": 1, "train": 2}
    assert hub.files(ID)["README.md"].count(b"## Split") == 2
    assert open_set(f"hf:{ID}@main#train").tasks == SECOND
    with pytest.raises(InputError, match="It has: dev, train"):
        open_set(f"hf:{ID}")


def test_sources_outlive_the_repository_and_are_downloaded_only_when_needed(hub, tmp_path):
    push(plan_upload(open_set(make_local_set(tmp_path / "set", tmp_path / "repo")), ID, with_sources=True))
    shutil.rmtree(tmp_path / "repo")
    task_set = open_set(f"hf:{ID}")
    assert not any(request.path.endswith(".pack") for request in hub.requests)
    mirror = Sources(tmp_path / "empty").mirror_for(task_set, task_set.tasks)["sample/shop"]
    assert [mirror.starting_tree(task)["version"].data for task in task_set.tasks] == [b"0", b"1"]

    warnings = []
    pushed(FIRST, warn=warnings.append)
    assert "now has none" in warnings[0]
    assert open_set(f"hf:{ID}").packs("sample/shop") == []


def test_nothing_goes_to_a_public_dataset_without_the_flag(hub):
    pushed(FIRST, public=True)
    with pytest.raises(InputError, match="is public"):
        pushed(SECOND)
    assert open_set(f"hf:{ID}").tasks == FIRST


def test_the_flag_opens_a_private_dataset_unless_that_exposes_other_splits(hub):
    pushed(FIRST)
    with pytest.raises(InputError, match="would also expose"):
        pushed(SECOND, split="train", public=True)
    assert hub.datasets[ID].private
    pushed(FIRST, public=True)
    assert not hub.datasets[ID].private


@pytest.mark.parametrize(("token", "complaint"), [("hf_someWrongToken", "refused the token"), ("", "needs a")])
def test_a_refused_or_missing_token_is_a_fault_of_the_set_up(hub, monkeypatch, token, complaint):
    monkeypatch.setenv("HF_TOKEN", token)
    with pytest.raises(SetupError, match=complaint) as raised:
        pushed(FIRST)
    assert "hf_some" not in str(raised.value)
    assert hub.datasets == {}


@pytest.mark.parametrize(
    ("where", "fault"),
    [("/lfs/", HANG_UP), ("/lfs/", Response({}, 500)), ("/api/datasets/sample/tasks/commit", HANG_UP)],
)
def test_a_broken_transfer_changes_nothing_and_can_be_repeated(hub, impatient, where, fault):
    commit = pushed(FIRST)
    hub.intercept = lambda request: request.path.startswith(where) and fault
    with pytest.raises(InfrastructureError, match="run the same command again"):
        pushed(SECOND)
    assert hub.datasets[ID].head == commit
    hub.intercept = lambda request: None
    pushed(SECOND)
    assert open_set(f"hf:{ID}").tasks == SECOND


def test_an_edit_made_during_a_push_is_not_overwritten(hub):
    def edit(request):
        if request.path.endswith("/commit/main"):
            hub.datasets[ID].commit({"README.md": b"Theirs."})

    hub.intercept = edit
    with pytest.raises(InfrastructureError, match="A commit has happened"):
        pushed(FIRST)
    assert hub.files(ID)["README.md"] == b"Theirs."


def test_a_push_that_does_not_read_back_is_reported(hub):
    def corrupt(request):
        if "/revision/" in request.path:
            hub.files(ID)["README.md"] = hub.files(ID)["README.md"].upper()

    hub.intercept = corrupt
    with pytest.raises(InfrastructureError, match="is not what was sent"):
        pushed(FIRST)


@pytest.mark.parametrize(
    ("location", "complaint"),
    [
        ("hf:tasks", "OWNER/NAME"),
        ("hf:../tasks", "OWNER/NAME"),
        ("hf:sample/other", "not on the Hub"),
        (f"hf:{ID}@v9", "no such revision"),
        (f"hf:{ID}#train", "no split named train"),
    ],
)
def test_a_wrong_name_is_explained(location, complaint):
    pushed(FIRST)
    with pytest.raises(InputError, match=complaint):
        open_set(location)


def test_a_download_is_measured_before_it_starts(hub, monkeypatch):
    pushed(FIRST)
    hub.requests.clear()
    monkeypatch.setattr(reading, "MAX_DOWNLOAD_BYTES", 100)
    with pytest.raises(InputError, match="over the limit"):
        open_set(f"hf:{ID}")
    assert len(hub.requests) == 1


def test_a_broken_download_is_an_infrastructure_error(hub, tmp_path, impatient):
    pushed(FIRST)
    shutil.rmtree(tmp_path / "huggingface/hub")
    hub.intercept = lambda request: request.method == "GET" and "/resolve/" in request.path and HANG_UP
    with pytest.raises(InfrastructureError):
        open_set(f"hf:{ID}")
