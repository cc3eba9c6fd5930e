import pytest

from tests.support import fixbench
from tests.support.history import History


@pytest.fixture
def listed(tmp_path):
    history = History(tmp_path / "repo")
    for number, (verb, month) in enumerate([("Start", 1), ("Fix", 2), ("Fix", 6), ("Mend", 7)]):
        history.commit(verb, {"a.go": str(number), "a_test.go": str(number)}, date=f"2025-{month:02}-01T00:00:00Z")

    def run(settings, *flags, encoding="utf-8"):
        (tmp_path / "fixbench.toml").write_bytes(settings.encode(encoding))
        done = fixbench("mine", "repo", "--dry-run", *flags, cwd=tmp_path)
        return [line.split()[2][5:7] for line in done.stdout.splitlines()] or (done.returncode, done.stderr)

    return run


def test_the_file_gives_defaults_that_flags_outrank(listed):
    settings = 'jobs = 1\r\n\r\n[mine]\r\nsince = 2025-05-01  # a date\r\nmessage_regex = "fix|mend"\r\n'
    assert listed(settings, encoding="utf-8-sig") == ["07", "06"]
    assert listed(settings, "--since", "2025-01-01") == ["07", "06", "02"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("\n[mine\n", "line 2"),
        ("[mine]\nrepeat = 1\n", "mine.repeat: there is no such setting"),
        ("[mine]\nrepeats = 0\n", "--repeats"),
        ('[repos."a/b"]\n\ntags = "slow"\n', "line 3: repos.a/b.tags"),
        ("[limits]\nmemory = 1\n", "line 2: limits.memory: there is no such setting"),
    ],
)
def test_a_bad_setting_is_named(listed, settings, words):
    code, said = listed(settings)
    assert (code, words in said) == (2, True)
