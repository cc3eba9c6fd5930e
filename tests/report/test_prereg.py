import json

import pytest

from fixbench.errors import InputError
from fixbench.report.prereg import read_predictions
from tests.support.runs import result, run_passing, task, write_run


def predicting(tmp_path, *entries):
    path = tmp_path / "predictions.toml"
    path.write_text("".join(f"[[prediction]]\n{entry.replace('; ', chr(10))}\n" for entry in entries))
    return read_predictions(path)


def test_each_prediction_is_a_hit_a_miss_or_void(tmp_path, figures, words):
    stored = predicting(
        tmp_path,
        'figure = "pass_at_1"; low = 0.1; high = 0.3; probability = 0.8',
        'figure = "by.repo.sample/shop.js.resolved"; low = 4; probability = 0.6',
        'figure = "causes.malformed"; high = 0; probability = 1',
        'figure = "pass_at_k.1.rate"; low = 0.3; probability = 1',
        'figure = "loop.converted"; high = 2; probability = 0.5',
    )
    results = [result(n, "resolved" if n < 3 else "regression") for n in range(10)]
    run = write_run(tmp_path / "run", [task(n, repo="sample/shop.js") for n in range(10)], results, prereg=stored)
    found = figures(run)["runs"][0]["prereg"]
    assert [each["outcome"] for each in found["predictions"]] == ["hit", "miss", "hit", "hit", "void"]
    assert found["brier"] == pytest.approx((0.2**2 + 0.6**2) / 4)
    assert "3 hit, 1 missed" in words(run)


def test_predictions_changed_afterwards_are_not_marked(tmp_path, figures, words):
    stored = predicting(tmp_path, 'figure = "pass_at_1"; low = 0.9; probability = 0.8')
    stored["predictions"][0]["low"] = 0.1
    run = run_passing(tmp_path / "run", 2, {0}, prereg=stored)
    assert figures(run)["runs"][0]["prereg"]["hits"] == 0
    assert "do not match their hash" in words(run)


def test_an_unfinished_run_leaves_them_open(tmp_path, words):
    stored = predicting(tmp_path, 'figure = "pass_at_1"; high = 0.5; probability = 0.8')
    assert "pass_at_1 open" in words(write_run(tmp_path / "run", 2, [result(0, "resolved")], prereg=stored))


def test_json_gives_the_same_hash_as_toml(tmp_path):
    path = tmp_path / "predictions.json"
    path.write_text(json.dumps([{"probability": 1, "figure": "errors", "high": 0}]), encoding="utf-16")
    assert read_predictions(path) == predicting(tmp_path, 'figure = "errors"; high = 0.0; probability = 1.0')


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ('figure = "pass@1"; low = 0; probability = 1', "Did you mean pass_at_1"),
        ('figure = "causes.bored"; low = 0; probability = 1', "no figure 'causes.bored'"),
        ('figure = "loop"; low = 0; probability = 1', "Name one number"),
        ('figure = "prereg.hits"; low = 0; probability = 1', "no figure"),
        ('figure = "pass_at_1"; low = 25; probability = 1', "Write 25% as 0.25"),
        ('figure = "errors"; probability = 1', "give low, high or both"),
        ('figure = "errors"; low = 2; high = 1; probability = 1', "low is above high"),
        ('figure = "errors"; low = nan; probability = 1', "prediction 1: low"),
        ('figure = "errors"; low = 0; probability = 80', "probability"),
        ('figure = "errors"; low = 0; hihg = 1; probability = 1', "hihg"),
        ("figure = errors", "is not TOML.*line 2"),
    ],
)
def test_a_faulty_prediction_is_refused_before_the_run(tmp_path, entry, complaint):
    with pytest.raises(InputError, match=complaint):
        predicting(tmp_path, entry)


def test_a_file_with_no_prediction_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no prediction"):
        predicting(tmp_path)
