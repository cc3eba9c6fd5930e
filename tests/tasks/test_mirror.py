from fixbench.tasks import mirror as mirrors
from fixbench.tasks.patches import diff, import_stream
from fixbench.tasks.tree import File
from tests.support.sets import make_task


def test_a_setup_patch_is_applied_once_and_no_other_patch_lingers(tmp_path, monkeypatch):
    base, one, two = ({"a": File(data)} for data in (b"0\n", b"1\n", b"2\n"))
    mirror = mirrors.Mirror(tmp_path, "sample/shop")
    mirror.git("fast-import", "--quiet", data=import_stream("main", base, base))
    tree = mirror.git("rev-parse", "main^{tree}").decode().strip()
    first, second = (make_task(1, base_tree=tree, setup_patch=diff(base, start)) for start in (one, two))
    applied, apply_patch = [], mirrors.apply_patch
    monkeypatch.setattr(mirrors, "apply_patch", lambda files, patch: applied.append(patch) or apply_patch(files, patch))

    assert mirror.starting_tree(first, diff(one, base)) == base
    mirror.starting_tree(first).clear()
    assert [mirror.starting_tree(task) for task in (first, second)] == [one, two]
    assert applied.count(first.setup_patch) == 1
