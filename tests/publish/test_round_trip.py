import shutil

import pytest

from fixbench.publish.dataset import plan_upload
from fixbench.publish.hub import push
from fixbench.settings import cache_folder
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.runs import load_run
from fixbench.tasks.sets import open_set
from tests.support import fixbench, need
from tests.support.history import History


def source(body):
    return f"package shop\n\nfunc Total(price, count int) int {{\n\t{body}\n}}\n"


def checking(name, call, want):
    check = f'if got := {call}; got != {want} {{\n\t\tt.Fatal("got", got)\n\t}}'
    return f'package shop\n\nimport "testing"\n\nfunc Test{name}(t *testing.T) {{\n\t{check}\n}}\n'


@pytest.mark.filterwarnings("ignore:Use .content=:DeprecationWarning")  # in the Hub's own client
def test_a_set_with_its_sources_is_solved_from_the_hub_after_its_repository_is_gone(tmp_path):
    need(shutil.which("go"), "Go")
    history = History(tmp_path / "shop")
    history.commit("Start", {"go.mod": "module shop\n\ngo 1.21\n", "shop.go": source("return price + count")})
    history.commit(
        "Fix the total of several items",
        {"shop.go": source("return price * count"), "several_test.go": checking("Several", "Total(3, 4)", 12)},
    )
    history.commit(
        "Fix the total for a negative count",
        {"shop.go": source("return price * max(count, 0)"), "minus_test.go": checking("Minus", "Total(3, -1)", 0)},
    )
    # A name of its own, so that the mirror to remove is no other test's.
    name = "sample/travels"
    mined = fixbench("mine", history.path, "--name", name, "--repeats", 1, "--sandbox", "host", "-o", tmp_path / "set")
    assert mined.returncode == 0, mined.stderr
    push(plan_upload(open_set(tmp_path / "set"), "sample/tasks", with_sources=True))
    for folder in (history.path, tmp_path / "set", Mirror(cache_folder(), name).path, tmp_path / "huggingface/hub"):
        shutil.rmtree(folder)

    done = fixbench("evaluate", "hf:sample/tasks", "--model", "gold", "--sandbox", "host", "-o", tmp_path / "run")
    assert done.returncode == 0, done.stderr
    assert [result.status for result in load_run(tmp_path / "run").results] == ["resolved", "resolved"]
