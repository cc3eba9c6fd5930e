import pytest

import fixbench


class Scripted:
    name = "scripted"

    def __init__(self, answer):
        self.reply = lambda messages, call: answer()


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"attempts": 0}, "attempts=0"),
        ({"timeout": "60"}, "timeout='60'"),
        ({"arm": "guess"}, "no arm named"),
        ({"price": "3,15"}, "not understood"),
        ({"task": []}, "is empty"),
        ({"task": "absent"}, "no task absent"),
        ({"model": print}, "not a Model"),
        ({"model": Scripted(lambda: "text")}, "returned a str"),
    ],
)
def test_evaluate_names_a_bad_keyword(keywords, words, go_set, tmp_path):
    with pytest.raises(fixbench.InputError, match=words):
        fixbench.evaluate(go_set, output=tmp_path, **{"model": "noop"} | keywords)


def test_an_unfinished_run_raises_and_the_same_call_resumes_it(go_set, tmp_path):
    def busy():
        raise fixbench.InfrastructureError("Busy.")

    with pytest.raises(fixbench.InfrastructureError, match="Busy"):
        fixbench.evaluate(go_set, model=Scripted(busy), arm="edit", limit=1, output=tmp_path)
    assert [result.status for result in fixbench.load_run(tmp_path).results] == ["error"]
    run = fixbench.evaluate(
        go_set, model=Scripted(lambda: fixbench.Reply(text="")), arm="edit", limit=1, output=tmp_path
    )
    assert [result.cause for result in run.results] == ["no_edit"]


def test_mine_raises_for_each_repository_that_it_cannot_read(tmp_path):
    with pytest.raises(fixbench.InputError, match="first") as raised:
        fixbench.mine([tmp_path / "first", tmp_path / "second"], output=tmp_path / "set")
    assert "second" in raised.value.__notes__[0]
