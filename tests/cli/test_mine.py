from tests.support import fixbench


def test_a_list_with_no_repository_is_named(tmp_path):
    path = tmp_path / "repos.txt"
    path.write_text("# later\n\n")
    done = fixbench("mine", "--repos-file", path, cwd=tmp_path)
    assert done.returncode == 2
    assert f"{path} names no repository" in done.stderr
