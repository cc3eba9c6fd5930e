from tests.support import fixbench
from tests.support.history import History


def test_a_list_with_no_repository_is_named(tmp_path):
    path = tmp_path / "repos.txt"
    path.write_text("# later\n\n")
    done = fixbench("mine", "--repos-file", path, cwd=tmp_path)
    assert done.returncode == 2
    assert f"{path} names no repository" in done.stderr


def test_a_moved_clone_goes_on_and_another_project_of_its_name_is_refused(tmp_path):
    def mine(path):
        return fixbench("mine", path, "--commit", "HEAD", "--sandbox", "host", "-o", tmp_path / "set")

    for owner in ("one", "other"):
        History(tmp_path / owner / "api").commit("Begin", {"README": owner})
    assert mine(tmp_path / "one/api").returncode == 0
    assert mine((tmp_path / "one").rename(tmp_path / "moved") / "api").returncode == 0
    before = (tmp_path / "set/manifest.json").read_text()
    refused = mine(tmp_path / "other/api")
    assert (refused.returncode, "--name" in refused.stderr) == (2, True)
    assert (tmp_path / "set/manifest.json").read_text() == before
