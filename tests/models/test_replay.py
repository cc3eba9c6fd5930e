import json

import pytest

from fixbench.errors import InfrastructureError, InputError
from fixbench.models import Call


@pytest.fixture
def replay(tmp_path, ask):
    def replay(rows, call):
        (tmp_path / "replies.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return ask(f"replay/{tmp_path}/replies.jsonl", call=call)

    return replay


ROWS = [
    {"instance_id": "a", "replies": ["a00", "a01"]},
    {"instance_id": "b", "replies": [{"text": "b00", "finish_reason": "length"}]},
    {"instance_id": "a", "replies": ["a10"]},
]


def test_the_attempt_picks_the_row_and_the_number_the_reply(replay):
    assert [replay(ROWS, call).text for call in (Call("a", 1, 0), Call("a", 0, 1))] == ["a10", "a01"]
    assert replay(ROWS, Call("b")).finish_reason == "length"


@pytest.mark.parametrize("call", [Call("c"), Call("b", attempt=1), Call("b", number=1)])
def test_a_reply_that_the_file_lacks_is_an_error_and_not_an_answer(replay, call):
    with pytest.raises(InfrastructureError, match="Add"):
        replay(ROWS, call)


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [([], "no rows"), ([ROWS[0], {"instance_id": "a", "replies": "text"}], "line 2: replies"), ([[]], "line 1")],
)
def test_a_bad_file_is_refused_with_the_place(replay, rows, complaint):
    with pytest.raises(InputError, match=complaint):
        replay(rows, Call("a"))
