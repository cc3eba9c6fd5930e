"""The same jobs on other processes, with caches of their own, give the same records."""

import json
import secrets
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.util import find_spec

import pytest

from fixbench import evaluate, mine
from fixbench.errors import FetchError, InfrastructureError, Rejected, SetupError
from fixbench.grading.pool import PoolOptions
from fixbench.progress import Progress
from fixbench.settings import Settings, cache_folder
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.sets import open_set
from fixbench.workers import dask as cluster_module
from fixbench.workers.dask import ClusterWorkers
from fixbench.workers.local import Needs
from fixbench.workers.roster import Member, Roster
from tests.support import fixbench, need, records
from tests.support.cluster import Cluster, fail_on, sleep_in_a_sandbox, whoami
from tests.support.history import History
from tests.support.processes import FIXBENCH, processes_with, running, wait_for
from tests.support.sets import make_task

NOTHING = Needs("sample/none", ())


@pytest.fixture(scope="module")
def cluster(go_set, sandbox, tmp_path_factory):
    need(find_spec("distributed") and sandbox == "bubblewrap", "Dask and bubblewrap")
    with Cluster(tmp_path_factory.mktemp("cluster")) as started:
        started.add("one", "two")
        yield started


class Said(Progress, list):
    say = list.append


def configured(env):
    """Dask reads its variables on import, which in this process is long past."""
    from distributed.client import dask

    return dask.config.set({name.removeprefix("DASK_").lower().replace("__", "."): path for name, path in env.items()})


@pytest.fixture
def connect(cluster):
    def opened(to=cluster, said=None, **options):
        with configured(to.env):
            options = PoolOptions("bubblewrap", 0, **options)
            return closing(ClusterWorkers(to.address, options, Progress() if said is None else said))

    return opened


def finish(cluster, *args):
    done = fixbench(*args, "--cluster", cluster.address, env=cluster.env)
    assert done.returncode == 0, done.stderr
    return done


def test_mining_with_a_worker_killed_midway_gives_a_local_runs_records(cluster, go_set, tmp_path):
    cluster.add("doomed")
    args = ["mine", go_set.parent / "shop", "--name", "demo/shop", "--repeats", 1, "-o", tmp_path / "set"]
    with running([*FIXBENCH, *args, "--cluster", cluster.address], tmp_path / "log", cluster.env) as driver:
        wait_for(lambda: any(cluster.folder.glob("doomed/mirrors/*/objects/pack/*.idx")), "its first job")
        cluster.workers["doomed"].kill()
        assert driver.wait() == 0, (tmp_path / "log").read_text()
    assert "3 at once" in (tmp_path / "log").read_text()
    assert "its jobs run again" in (tmp_path / "log").read_text()
    assert records.of_set(tmp_path / "set") == records.of_set(go_set)
    assert all(any(cluster.folder.glob(f"{name}/mirrors/demo__shop.git")) for name in ("one", "two"))


def test_an_evaluation_whose_driver_was_killed_resumes_to_a_local_runs_records(cluster, sample_model, tmp_path):
    run = tmp_path / "run"
    args = sample_model.evaluate(run)
    with running([*FIXBENCH, *args, "--cluster", cluster.address], tmp_path / "log", cluster.env) as driver:
        wait_for(lambda: any(run.glob("attempts/*/*/*.reply.json")) or driver.poll(), "a reply")
    assert driver.returncode == -signal.SIGKILL
    finish(cluster, *args)
    assert records.of_run(run) == sample_model.unbroken
    assert sample_model.asked_again == []


def test_check_grade_and_the_api_need_no_sandbox_on_the_driver(cluster, adder, tmp_path, monkeypatch):
    for tool in ("git", "env"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "1 of 1 task sound" in finish(cluster, "check", adder.folder).stdout
    (tmp_path / "patches.json").write_text(json.dumps({adder.task.instance_id: adder.task.patch}))
    finish(cluster, "grade", adder.folder, tmp_path / "patches.json", "-o", tmp_path / "run")
    assert [row["status"] for row in records.of_run(tmp_path / "run")["results"]] == ["resolved"]
    with configured(cluster.env):
        run = evaluate(adder.folder, model="gold", arm="edit", output=tmp_path / "gold", cluster=cluster.address)
    assert [result.status for result in run.results] == ["resolved"]


def test_a_worker_gets_the_files_that_it_lacks_once_and_no_history_or_flags(cluster, connect, tmp_path):
    history, repo, big = History(tmp_path / "repo"), f"new/{secrets.token_hex(6)}", secrets.token_bytes(200_000)
    commits = [history.commit("A version", {"big": big, "version": str(number)}) for number in range(3)]
    Mirror(cache_folder(), repo).fetch(str(history.path))
    with connect(settings=Settings(flags={"base-url": "private"})) as workers:
        trees = [history.git("rev-parse", f"{commit}^{{tree}}") for commit in commits]
        answers = [workers.call(Needs(repo, (tree,)), whoami, repo, tree) for tree in trees]
    name = answers[0][0]
    assert answers == [(name, {}, {"big": big, "version": b"%d" % number}) for number in range(3)]
    theirs = Mirror(cluster.folder / name, repo)
    assert sum(path.stat().st_size for path in theirs.path.glob("objects/pack/*.pack")) < 1.1 * len(big)
    assert b"commit" not in theirs.git("cat-file", "--batch-check", "--batch-all-objects")


def test_a_workers_fault_is_tried_elsewhere_and_a_jobs_own_error_comes_home(connect):
    with connect() as workers:
        first = workers.call(NOTHING, whoami)[0]
        assert workers.call(NOTHING, fail_on, first, FetchError("No network.")) != first
        with pytest.raises(FetchError, match=r"On tls://127\.0\.0\.1:\d+: No space left"):
            workers.call(NOTHING, fail_on, "all", OSError(28, "No space left on device"))
        with pytest.raises(Rejected) as caught:
            workers.call(NOTHING, fail_on, "all", Rejected("not_red", "It passes."))
        assert caught.value.reason == "not_red"


_DRIVER = """
import sys
from fixbench.workers import dask as cluster
from fixbench.grading.pool import PoolOptions
from fixbench.workers.local import Needs
from fixbench.progress import Progress
from fixbench.tasks.sets import open_set
from tests.support.cluster import sleep_in_a_sandbox
address, folder, seconds = sys.argv[1].split("|")
cluster.LEASE_SECONDS = 3
task = open_set(folder).tasks[0]
cluster.ClusterWorkers(address, PoolOptions("bubblewrap"), Progress()).call(Needs.of(task), sleep_in_a_sandbox, task, seconds)
"""


def test_a_dead_drivers_sandboxes_end(cluster, go_set, tmp_path, request):
    seconds = f"600.{secrets.randbelow(10**12)}"
    command = [sys.executable, "-c", _DRIVER, f"{cluster.address}|{go_set}|{seconds}"]
    with running(command, tmp_path / "log", cluster.env | {"PYTHONPATH": request.config.rootpath}) as driver:
        wait_for(lambda: processes_with(seconds) or driver.poll(), "the box")
        assert driver.poll() is None, (tmp_path / "log").read_text()
    wait_for(lambda: not processes_with(seconds), "its end", 60)


def test_closing_stops_a_job_and_its_sandbox(connect, go_set):
    seconds, task = f"600.{secrets.randbelow(10**12)}", open_set(go_set).tasks[0]
    with ThreadPoolExecutor() as pool, connect() as workers:
        job = pool.submit(workers.call, Needs.of(task), sleep_in_a_sandbox, task, seconds)
        wait_for(lambda: processes_with(seconds) or job.done(), "the box")
    assert isinstance(job.exception(), InfrastructureError)
    wait_for(lambda: not processes_with(seconds), "its end", 30)


def test_a_driver_with_other_certificates_is_refused_with_the_remedy(cluster, adder, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.5)
    refused = pytest.raises(SetupError, match=r"(?s)Cannot reach a Dask scheduler.*certificates")
    with configured(Cluster(tmp_path).env), refused:
        mine(adder.folder.parent / "adder", name=adder.task.repo, output=tmp_path / "set", cluster=cluster.address)


def test_workers_that_come_late_or_cannot_work_and_a_scheduler_that_goes(connect, tmp_path, monkeypatch):
    with Cluster(tmp_path) as own:
        monkeypatch.setattr(cluster_module, "PATIENCE_SECONDS", 0)
        with pytest.raises(SetupError, match="no workers"):
            connect(own)
        monkeypatch.undo()
        own.add("bare", PATH=tmp_path)
        with pytest.raises(SetupError, match=r"(?s)No worker can run.*bubblewrap is not installed"):
            connect(own)
        own.add("first")
        said = Said()
        with connect(own, said) as workers:
            assert (workers.slots, "is left out" in said[0]) == (1, True)
            own.add("late")
            wait_for(lambda: workers.slots == 2, "the late worker", 60)
            assert workers.call(NOTHING, fail_on, "first", FetchError("No network.")) == "late"
            own.scheduler.kill()
            with pytest.raises(InfrastructureError, match="was lost"):
                workers.call(NOTHING, whoami)


def test_work_goes_where_its_environment_is_unless_that_worker_is_busy():
    needs, roster = Needs.of(make_task(0)), Roster(most=0, patience=0)
    cold, warm = Member("cold", 8, set()), Member("warm", 1, set())
    warm.did(Needs.of(make_task(1)))
    roster.add(cold)
    roster.add(warm)
    with roster.place(needs) as first, roster.place(needs) as second:
        assert (first, second) == (warm, cold)
    roster.remove("cold")
    roster.remove("warm")
    with pytest.raises(InfrastructureError, match="no workers left"), roster.place(needs):
        pass
