"""The HTML page, opened from a file in headless Chromium."""

import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from fixbench.errors import InputError
from fixbench.tasks.results import AgentRun
from tests.support import need
from tests.support.browser import DESKTOP, PHONE, cell, cut_off, ids, printed
from tests.support.runs import diff, played, result, run_passing, save_text, task, task_id, write_run

expect.set_options(timeout=30_000)
RELEASED = Path(__file__).parent.parent / "formats/1/run"


@pytest.fixture(scope="module")
def tab():
    """One for all the tests here, since a new one costs more than most of them."""
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    need(path, "chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        page, seen = browser.new_page(offline=True), []
        page.on("request", lambda request: re.match(r"file:.*/page\.html", request.url) or seen.append(request.url))
        page.on("console", lambda message: seen.append(message.text))
        page.on("pageerror", lambda error: seen.append(error))
        yield page, seen


@pytest.fixture
def width():
    return DESKTOP


on_both_screens = pytest.mark.parametrize("width", [DESKTOP, PHONE])


@pytest.fixture
def visit(tab, width, cli, tmp_path):
    """Open the page of some runs. Afterwards, it must have asked for nothing else and logged no fault."""
    (page, seen), path = tab, tmp_path / "page.html"
    seen.clear()
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media="screen", color_scheme="light")

    def open_page(*runs, anchor=""):
        cli("report", *runs, "--html", path)
        page.goto(path.as_uri() + anchor)
        return page

    yield open_page
    assert seen == []


def contenders(folder, tasks, costs):
    """A run for each cost of an attempt. The first resolves every task, and each later one fewer."""
    for number, cost in enumerate(costs):
        solved = tasks * (len(costs) - 1 - number) // (len(costs) - 1)
        results = [result(n, "resolved" if n < solved else "hidden_failed", cost_usd=cost) for n in range(tasks)]
        yield write_run(folder / str(number), tasks, results, model=f"openai/a-model-with-a-long-name-{number}")


@on_both_screens
def test_the_page_leads_with_the_answer_the_table_and_the_plot_and_cuts_nothing_off(tmp_path, visit):
    page = visit(*contenders(tmp_path, 40, [3, 0.04, 0.0002, 0, None]))
    assert page.locator(".lead > *").first.inner_text().startswith("openai/a-model-with-a-long-name-0 leads")
    assert "91.2 to 100.0%" in page.locator(".lead tbody tr").first.inner_text()
    dear, middling, cheap, free, unpriced = (dot.bounding_box() for dot in page.locator("#plot .area .badge").all())
    assert free["x"] + 20 < cheap["x"] < middling["x"] - 20 < dear["x"] - 40 < unpriced["x"] - 60
    assert dear["y"] < middling["y"] < cheap["y"] < free["y"] < unpriced["y"]
    page.click("#compare summary")
    assert page.locator("#compare tbody tr").nth(3).inner_text().endswith("< 0.001")
    expect(page.locator("#grid tbody tr").first.locator("button:visible")).to_have_count(5)
    assert cut_off(page) == []


@on_both_screens
def test_one_run_shows_its_interval_no_local_path_and_its_terms(tmp_path, visit):
    page = visit(run_passing(tmp_path / "run", 4, {0, 1}, model=f"replay/{tmp_path}/replies.jsonl"))
    assert page.title() == "replay/replies.jsonl on 4 tasks from sample/shop · fixbench"
    assert str(tmp_path) not in page.content()
    assert "15.0 to 85.0%" in page.inner_text(".lead")
    assert cut_off(page) == []
    assert {"arm", "muted", "pass@1", "round"} <= set(page.locator("dt").all_text_contents())
    page.locator(".lead a", has_text="pass@1").click()
    expect(page.get_by_text("the chance that a single try")).to_be_in_viewport()


@on_both_screens
def test_any_pair_can_be_chosen_and_an_undecided_one_says_why(tmp_path, visit):
    passes = {"gold": {0, 1, 2}, "noop": set(), "openai/x": {1}}
    page = visit(*(run_passing(tmp_path / name, 3, solved, model=name) for name, solved in passes.items()))
    assert {"gold", "noop"} <= set(page.locator("dt").all_text_contents())
    assert "no plot of score against cost" in page.inner_text(".lead")
    page.select_option("#second", "B")
    assert re.match(r"A and B cannot be told apart on 3 .* chance .* \d+ more tasks", page.inner_text(".verdict"))
    page.select_option("#first", "B")
    assert page.input_value("#second") == "A"
    page.select_option("#second", "C")
    page.reload()
    assert page.inner_text(".verdict").startswith("B and C")
    page.get_by_role("button", name="1 Resolved by C, not by B").click()
    assert ids(page) == [task_id(1)]
    expect(cell(page, 0, 0)).to_be_in_viewport()


@on_both_screens
def test_a_resolved_go_attempt_of_an_earlier_release_reads_as_a_pass(visit):
    page = visit(RELEASED, anchor="#demo__shop-de8b70d8bd4b/A/0")
    expect(page.locator("dialog pre").last).to_have_text("Every graded test passed. PASS")


@on_both_screens
def test_an_attempt_shows_what_the_model_was_asked_on_screen_and_on_paper(tmp_path, visit):
    rounds = [played("compile_error", "compiler"), played("regression", "tests")]
    agent = result(1, "resolved", rounds=[], agent=AgentRun(steps=1))
    run = write_run(tmp_path / "run", 2, [result(0, "regression", rounds=rounds), agent])
    first = f"=== user ===\nMend {'cart.go' * 200}\n\n"
    save_text(run, 0, "round-0.prompt.txt", first)
    save_text(run, 0, "round-1.prompt.txt", f"{first}=== assistant ===\nDone\n\n=== user ===\nSend a repair.\n\n")
    page = visit(run, anchor=f"#{task_id(0)}/A/0")
    page.click("#prompt summary")
    assert "Mend cart.go" in page.inner_text("#prompt")
    page.get_by_text("Round 1, a repair: graded afterwards as “broke other tests”; this round counts").click()
    assert page.locator(".round").last.locator("pre").first.inner_text() == "Send a repair."
    assert "never shown to the model" in page.locator(".round").last.inner_text()
    assert cut_off(page) == []
    text, lost = printed(page)
    assert "Build errors (shown to the model in round 1)\ncompiler said no" in text
    assert ("Terms" in text, lost) == (False, [])
    page.keyboard.press("j")
    expect(page.locator("dialog")).to_contain_text("wrote its own prompts")


@on_both_screens
def test_filters_do_not_take_absent_or_ungraded_attempts_for_losses(tmp_path, visit):
    tasks = [task(0), task(1), task(2, repo="sample/bank"), task(3, source_chars=1), task(4), task(5)]
    ends = ["resolved", "resolved", "timeout", "timeout", "resolved", "resolved"]
    a = write_run(tmp_path / "a", tasks, map(result, range(6), ends))
    ours = [result(0, "resolved"), result(1, "no_edit"), result(2, "no_edit"), result(4, "error")]
    page = visit(a, write_run(tmp_path / "b", tasks[:5], ours))
    assert "on all of each run's tasks" in page.inner_text(".lead figcaption")
    for control, choice, expected in [
        ("#outcome", "Runs disagree", [1]),
        ("#outcome", "Resolved by every run", [0]),
        ("#outcome", "Resolved by no run", [2]),
        ("#outcome", "Not graded in every run", [3, 4, 5]),
        ("#outcome", "Resolved by A, not by B", [1]),
        ("#outcome", "unfinished", [3]),
        ("#outcome", "no edit", [1, 2]),
        ("#repo", "sample/bank", [2]),
        ("#run", "In A: a", []),
    ]:
        page.select_option(control, label=choice)
        assert ids(page) == list(map(task_id, expected)), choice
    page.click("#clear")
    page.select_option("#order", label="Smallest first")
    assert ids(page) == list(map(task_id, [3, 0, 1, 2, 4, 5]))
    page.fill("#search", "BUG 2")
    assert (ids(page), page.inner_text("#shown")) == ([task_id(2)], "1 of 6 tasks · “BUG 2”")


@on_both_screens
def test_filtering_by_a_cause_opens_an_attempt_with_that_cause(tmp_path, visit):
    a = [result(0, "resolved"), result(0, "timeout", attempt=1), result(1, "resolved")]
    b = write_run(tmp_path / "b", 2, [result(0, "resolved"), result(1, "timeout")])
    page = visit(write_run(tmp_path / "a", 2, a, attempts=2), b)
    page.select_option("#outcome", "timeout")
    page.get_by_role("button", name="1 of 2 resolved").first.click()
    chosen = page.locator("[aria-pressed=true]")
    expect(chosen).to_have_text("A #1 ✗ tests timed out")
    page.click("#next")
    expect(chosen).to_have_text("B ✗ tests timed out")
    page.get_by_role("button", name="#1").click()
    expect(page.locator("#detail-body")).to_contain_text("This attempt is unfinished")


@on_both_screens
def test_a_link_to_what_is_not_there_says_so_and_opens_nothing(tmp_path, visit):
    page = visit(run_passing(tmp_path / "a", 2, {0}), run_passing(tmp_path / "b", 1, {0}), anchor="#gone/A/0")
    expect(page.locator("#bad-link")).to_contain_text("no task “gone”")
    for anchor, words in {
        f"{task_id(0)}/Z/0": "no run “Z”",
        f"{task_id(1)}/B/0": "run B does not have the task",
        f"{task_id(0)}/A/1": "no attempt “1”",
        f"{task_id(0)}/A/length": "no attempt “length”",
        "tasks?outcome=constructor": "no “constructor” to choose",
    }.items():
        page.evaluate("(anchor) => { location.hash = anchor }", anchor)
        expect(page.locator("#bad-link")).to_contain_text(words)
        expect(page.locator("#bad-link")).to_be_in_viewport()
        expect(page.locator("dialog")).to_be_hidden()


@on_both_screens
def test_back_and_reload_keep_the_filters_and_the_place(tmp_path, visit):
    page = visit(run_passing(tmp_path / "run", 112, {0}))
    page.select_option("#outcome", "hidden_failed")
    page.click("#more")
    cell(page, 105, 0).click()
    page.reload()
    expect(page.locator("#detail-title")).to_have_text("Fix bug 106")
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()
    expect(cell(page, 105, 0)).to_be_in_viewport()
    page.reload()
    expect(cell(page, 105, 0)).to_be_in_viewport()
    page.get_by_role("link", name="Terms").click()
    assert page.input_value("#outcome") == "hidden_failed"
    page.go_back()
    page.go_back()
    expect(page.locator("#shown")).to_have_text("112 of 112 tasks")


def test_printing_keeps_every_run_every_task_and_every_pair(tmp_path, visit):
    page = visit(*contenders(tmp_path, 105, [1, 2, 3, 4, 5, 6]))
    text, lost = printed(page)
    assert lost == []
    assert all(task_id(number) in text for number in range(105))
    assert text.count("✓") + text.count("✗") == 6 * 105
    assert all(words in text for words in ("E F\tE", "96.5 to 100.0%", "Score against cost", "single try"))
    assert len(ids(page)) == 100


def test_the_keyboard_alone_opens_an_attempt_and_comes_back(tmp_path, visit):
    rounds = [played("compile_error", "compiler"), played("regression")]
    lost = result(1, "regression", rounds=rounds, patch=diff(2), failed_tests=["shop::TestOld"])
    b = write_run(tmp_path / "b", 3, [result(1, "error"), lost])
    save_text(b, 1, "round-0.reply.txt", "my first try")
    save_text(b, 1, "round-1.test.log", "--- FAIL: TestOld")
    page = visit(run_passing(tmp_path / "a", 3, {0}), b)
    for key in ["/", "Tab", "Tab", "Tab", "Tab", "ArrowDown", "ArrowRight", "Enter"]:
        page.keyboard.press(key)
    story = ["Fix bug 1", "my first try", "compiler said no", "+line 1", "+line 0", "shop::TestOld", "--- FAIL"]
    expect(page.locator("dialog pre")).to_contain_text(story)
    ours, real = (each.bounding_box() for each in page.locator(".beside pre").all())
    assert ours["y"] == real["y"] and ours["x"] + ours["width"] <= real["x"]
    page.keyboard.press("j")
    expect(page.locator("#detail-title")).to_have_text("Fix bug 2")
    page.keyboard.press("Escape")
    expect(cell(page, 2, 1)).to_be_focused()


def test_hostile_text_stays_text(tmp_path, visit):
    text = "</script><!-- data --><img src=x onerror=\"document.title='run'\">{{ 7*7 }}&amp; gold"
    tasks = [task(0, problem_statement=text + "\ud800", patch=text, repo=text, created_at=text)]
    rounds = [played("regression", feedback=text)]
    lost = result(0, "regression", patch=text, failed_tests=[text], rounds=rounds, cost_usd=1)
    run = write_run(tmp_path / "run", tasks, [lost], model=text, warnings=[text], settings={text: text})
    for name in ("prompt.txt", "reply.txt", "test.log"):
        save_text(run, 0, f"round-0.{name}", text)
    page = visit(run, write_run(tmp_path / "other", tasks, [lost]), anchor=f"#{task_id(0)}/A/0?search=<img")
    expect(page.locator("dialog pre")).to_contain_text([text] * 8)
    assert text in page.title()
    assert all(text in page.text_content(part) for part in (".answer", ".lead table", "#plot", "#pair", "#grid"))
    assert page.locator("img").count() == 0


def test_5000_tasks_are_drawn_a_part_at_a_time_and_all_can_be_found(tmp_path, visit):
    page = visit(run_passing(tmp_path / "run", 5000, range(0, 5000, 3)))
    assert page.evaluate("document.querySelectorAll('*').length") < 2000
    page.locator("#grid button").last.press("ArrowDown")
    assert len(ids(page)) == 101
    page.click("#more")
    assert len(ids(page)) == 601
    page.fill("#search", "bug 4999")
    page.click("#grid button")
    expect(page.locator("dialog pre").first).to_have_text("Fix bug 4999")


def test_the_page_follows_the_system_theme(tmp_path, visit):
    page = visit(run_passing(tmp_path / "run", 1, {0}))
    ground = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(ground)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(ground) != light
    page.click("#theme")
    assert page.evaluate(ground) == light


def test_the_page_is_never_written_over_a_run(tmp_path, cli):
    run = run_passing(tmp_path, 1, {0})
    for target in (run, run / "results.jsonl"):
        with pytest.raises(InputError, match="needs the name of the page"):
            cli("report", run, "--html", target)
