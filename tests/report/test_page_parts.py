"""What the HTML page works out before a browser sees it."""

import random

import pytest

from fixbench.report.build import build_report
from fixbench.report.page.names import run_names, without_local_paths
from fixbench.report.page.plot import plot
from fixbench.report.reading import read_runs
from tests.support.runs import result, run_passing, save_text, write_run


@pytest.fixture
def plotted(tmp_path):
    def of_costs(*costs):
        runs = [write_run(tmp_path / str(n), 1, [result(0, "timeout", cost_usd=cost)]) for n, cost in enumerate(costs)]
        return plot(build_report(read_runs(runs)).standings)

    return of_costs


@pytest.mark.parametrize(
    ("costs", "ticks", "lanes"),
    [
        ((0.1, 0.3), ["$0", "$0.10", "$0.20", "$0.30"], []),
        ((0, 5), ["$0", "$2", "$4", "$6"], []),
        ((None, 0.00003), ["$0", "$0.00001", "$0.00002", "$0.00003"], ["no price"]),
        ((0, 0.01, 1), ["$0.01", "$0.10", "$1"], ["free"]),
        ((2e-6, 900, None), ["$0.000001", "$0.001", "$1", "$1,000"], ["no price"]),
    ],
)
def test_the_cost_axis_suits_the_costs(plotted, costs, ticks, lanes):
    drawn = plotted(*costs)
    assert ([words for _, words in drawn.ticks], [name for *_, name in drawn.lanes]) == (ticks, lanes)
    places = [point.x for point in drawn.points]
    assert len(set(places)) == len(costs)
    assert min(places) > 0 and max(places) < 1


@pytest.mark.parametrize("costs", [(None, None), (0, 0), (0, None), (1,)])
def test_there_is_no_plot_with_no_costs_to_compare(plotted, costs):
    assert plotted(*costs) is None


def test_runs_at_one_spot_do_not_hide_each_other(plotted):
    assert [point.shift for point in plotted(2, 2, 2).points] == [0, -1, -2]


@pytest.mark.parametrize(
    ("models", "names"),
    [
        (["replay//home/me/a.jsonl", "openai//srv/weights/b/"], ["replay/a.jsonl", "openai/b"]),
        (["command//usr/bin/python ~/me/ask.py --in=/tmp/x"], ["command/python ask.py --in=x"]),
        (["/home/me/step-900", "openai/meta/llama"], ["step-900", "openai/meta/llama"]),
        (["replay/old/a.jsonl", "replay/new/a.jsonl"], ["run0", "run1"]),
    ],
)
def test_a_model_is_named_without_its_local_folders(tmp_path, models, names):
    runs = [run_passing(tmp_path / f"run{n}", 1, {0}, model=model) for n, model in enumerate(models)]
    assert list(run_names(without_local_paths(build_report(read_runs(runs)))).values()) == names


def test_a_prompt_that_runs_share_is_held_once(tmp_path, cli):
    prompt = random.Random(0).randbytes(25_000).hex()
    runs = [run_passing(tmp_path / name, 1, {0}) for name in "abc"]
    sizes = []
    for run in runs:
        save_text(run, 0, "round-0.prompt.txt", prompt)
        cli("report", *runs, "--html", tmp_path / "page.html")
        sizes.append((tmp_path / "page.html").stat().st_size)
    assert sizes[-1] - sizes[0] < 1000
