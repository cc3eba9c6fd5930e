import pytest

from fixbench.miner.derived.reversals import review_pair
from fixbench.tasks.sets import open_set
from fixbench.tasks.sources import Sources
from tests.support import fixbench
from tests.support.history import History
from tests.support.sets import audited, make_set, make_task


@pytest.fixture
def shop(tmp_path):
    """Tasks by name. Only `old`, `held` and `late` have dates that tell the truth."""
    history, tasks = History(tmp_path / "shop"), {}

    def fix(name, files, day="01", repo="sample/shop"):
        base, tree = history.git("rev-parse", "HEAD", "HEAD^{tree}").split()
        commit = history.commit(name, files)
        fields = {"base_commit": base, "base_tree": tree, "fix_commit": commit, "source_files": list(files)}
        fields |= {"patch": history.git("diff", base, commit) + "\n", "test_patch": "", "repo_url": ""}
        tasks[name] = make_task(len(tasks), repo, created_at=f"2025-03-{day}", **fields)

    history.commit("Start", {"cart.go": "package shop\nvar total = 0\n"})
    fix("old", {"tax.go": "package shop\n"})
    fix("held", {"cart.go": "package shop\nvar total = 1\n"}, "10")
    history.commit("Rewrite", {"cart.go": "package shop\nvar sum = 1\n"})
    fix("descendant", {"a.go": "package shop\n"})
    history.git("checkout", "-q", "-b", "stable", tasks["old"].fix_commit)
    fix("sibling", {"b.go": "package shop\n"})
    fix("late", {"c.go": "package shop\n"}, "11")
    history.commit("Backport", {"cart.go": None, "moved/cart.go": "package shop\nvar total = 1\n"})
    fix("backported", {"d.go": "package shop\n"})
    fix("fork", {"e.go": "package shop\n"}, repo="other/shop")
    tasks["copy"] = make_task(20, "other/renamed", fix_commit=tasks["held"].fix_commit, created_at="2020-01-01")
    tasks["unrelated"] = make_task(21, "sample/mill", source_files=["mill.go"], created_at="2026-01-01")
    return tasks


def trained_on(tmp_path, tasks, held_out):
    paths = dict.fromkeys(["sample/shop", "other/shop"], str(tmp_path / "shop"))
    make_set(tmp_path / "all", list(tasks.values()), repo_paths=paths)
    make_set(tmp_path / "test", held_out, repo_paths=paths)
    done = fixbench("select", "all", "--held-out", "test", "-o", "train", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    kept = open_set(tmp_path / "train").tasks
    return [name for name, task in tasks.items() if task in kept]


def test_no_training_task_shows_a_held_out_fix(tmp_path, shop):
    assert trained_on(tmp_path, shop, [shop["held"]]) == ["old", "sibling", "unrelated"]


def test_a_derived_task_holds_out_its_parents_fix_and_not_its_findings(tmp_path, shop):
    mirror = Sources(tmp_path / "cache").mirror("sample/shop")
    mirror.fetch(str(tmp_path / "shop"))
    bug, _ = review_pair(mirror, audited(shop["held"].with_statement("A report", "model"), weak_tests="a patch"))
    assert (bug.audit.evidence, bug.is_audited, bug.statement_source) == ({}, False, "derived")
    assert trained_on(tmp_path, shop, [bug]) == ["old", "sibling", "unrelated"]
