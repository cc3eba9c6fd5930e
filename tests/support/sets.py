"""Task sets made from records, with nothing mined or run."""

from fixbench.tasks.records import INVALIDATING, Manifest, Task
from fixbench.tasks.sets import write_set
from tests.support.history import History

ENVIRONMENT = {"language": "go", "toolchain": "1.26.0", "image": "golang:1.26.0", "workdir": "src"}


def make_task(number, repo="sample/shop", **fields):
    defaults = {
        "instance_id": f"{repo.replace('/', '__')}-{number:012x}",
        "repo": repo,
        "repo_url": f"https://example.invalid/{repo}",
        "license": "MIT",
        "language": "go",
        "base_commit": f"a{number:039x}",
        "base_tree": f"b{number:039x}",
        "fix_commit": f"c{number:039x}",
        "created_at": "2025-03-01T12:00:00Z",
        "problem_statement": f"Fix bug {number}",
        "patch": "the patch\n",
        "test_patch": "the tests\n",
        "FAIL_TO_PASS": ["shop::TestTotal"],
        "PASS_TO_PASS": [],
        "failure_kind": "assertion",
        "source_files": ["cart.go"],
        "source_chars": 1000,
        "test_targets": ["."],
        "environment": ENVIRONMENT,
    }
    return Task(**defaults | fields)


def audited(task, **evidence):
    """As if every check had run, and found `evidence`."""
    return task.with_findings(dict.fromkeys(INVALIDATING, "") | evidence)


def make_set(folder, tasks, **manifest):
    write_set(folder, tasks, Manifest(**manifest))
    return folder


def make_local_set(folder, repository, count=2):
    """A set of a repository with no URL. Task N starts from a commit whose `version` file says N."""
    history, tasks = History(repository), []
    for number in range(count):
        commit = history.commit(f"Version {number}", {"version": str(number)})
        tree = history.git("rev-parse", "HEAD^{tree}")
        tasks.append(make_task(number, repo_url="", base_commit=commit, base_tree=tree))
    history.commit("The future", {"version": "later"})
    return make_set(folder, tasks, repo_paths={"sample/shop": str(repository)})
