import pytest

from fixbench.errors import InputError
from fixbench.tasks.selection import Selection, select
from tests.support.sets import make_task

TASKS = [
    make_task(0, created_at="2025-01-31T23:59:59Z", source_chars=100),
    make_task(1, created_at="2025-02-01T00:00:00Z", source_chars=101, flags=["vague_statement"]),
    make_task(2, created_at="2025-03-01T00:00:00Z", failure_kind="compile", patch_id="same"),
    make_task(3, "sample/mill", created_at="2024-01-01T00:00:00Z", license="Apache-2.0"),
]


@pytest.mark.parametrize(
    ("wanted", "kept"),
    [
        ({}, [0, 1, 2, 3]),
        ({"max_chars": 100}, [0]),
        ({"max_chars": 0}, []),
        ({"since": "2025-02-01"}, [1, 2]),
        ({"until": "2025-01-31"}, [0, 3]),
        ({"until": "2025-02-01T01:00+01:00"}, [0, 1, 3]),
        ({"repos": ["Sample/Mill"]}, [3]),
        ({"licenses": ["apache-2.0", "ISC"]}, [3]),
        ({"failure_kind": "compile"}, [2]),
        ({"without": ["vague_statement", "unstable_tests"]}, [0, 2, 3]),
        ({"exclude": [make_task(1, "a/fork")]}, [0, 2, 3]),
        ({"exclude": [make_task(9, patch_id="same")]}, [0, 1, 3]),
        ({"max_per_repo": 1}, [2, 3]),
        ({"max_per_repo": 1, "failure_kind": "assertion", "sample": 2}, [1, 3]),
        ({"sample": 9}, [0, 1, 2, 3]),
    ],
)
def test_each_step_keeps_what_it_says(wanted, kept):
    chosen, removed = select(TASKS, Selection(**wanted))
    assert chosen == [TASKS[number] for number in kept]
    assert sum(removed.values()) == len(TASKS) - len(kept)


def test_a_sample_depends_on_the_seed_and_not_on_the_order():
    tasks = [make_task(number) for number in range(50)]

    def drawn(tasks, sample, seed):
        return {task.instance_id for task in select(tasks, Selection(sample=sample, seed=seed))[0]}

    assert drawn(tasks, 10, 1) == drawn(tasks[::-1], 10, 1) != drawn(tasks, 10, 2)
    assert drawn(tasks, 10, 1) < drawn(tasks, 20, 1)


@pytest.mark.parametrize(
    ("wanted", "complaint"),
    [
        ({"since": "01/02/2025"}, "not a date"),
        ({"repos": ["sample/shop", "sample/shpo"]}, "sample/shpo matches nothing"),
        ({"without": ["vague"]}, "vague_statement"),
    ],
)
def test_a_value_that_could_only_be_a_slip_is_refused(wanted, complaint):
    with pytest.raises(InputError, match=complaint):
        select(TASKS, Selection(**wanted))
