"""The HTML page, opened from a file in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from fixbench.errors import InputError
from tests.support import need
from tests.support.runs import diff, played, result, run_passing, save_text, task, task_id, write_run

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    need(path, "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser, cli, tmp_path):
    """Open the page of some runs. Afterwards, it must have asked for nothing else and logged no fault."""
    page, path, seen = browser.new_page(offline=True), tmp_path / "page.html", []
    page.on("request", lambda request: request.url.startswith(path.as_uri()) or seen.append(request.url))
    page.on("console", lambda message: seen.append(message.text))
    page.on("pageerror", lambda error: seen.append(error))

    def open_page(*runs, anchor=""):
        cli("report", *runs, "--html", path)
        page.goto(path.as_uri() + anchor)
        return page

    yield open_page
    page.close()
    assert seen == []


def ids(page):
    return page.locator("#grid tbody small").all_text_contents()


def test_the_grid_filters_by_text_outcome_and_repository(tmp_path, visit):
    tasks = [task(0), task(1), task(2, repo="sample/bank"), task(3, source_chars=1)]
    a = write_run(tmp_path / "a", tasks, map(result, range(3), ["resolved", "resolved", "timeout"]))
    page = visit(a, write_run(tmp_path / "b", tasks[:3], map(result, range(3), ["resolved", "no_edit", "no_edit"])))
    assert "cannot be told apart" in page.inner_text(".answer")
    for control, choice, expected in [
        ("#outcome", "Runs disagree", [1]),
        ("#outcome", "Resolved by no run", [2, 3]),
        ("#outcome", "unfinished", [3]),
        ("#outcome", "no edit", [1, 2]),
        ("#repo", "sample/bank", [2]),
        ("#repo", "Any repository", [1, 2]),
        ("#outcome", "Any outcome", [0, 1, 2, 3]),
        ("#order", "Smallest first", [3, 0, 1, 2]),
    ]:
        page.select_option(control, label=choice)
        assert ids(page) == list(map(task_id, expected))
    page.fill("#search", "BUG 2")
    assert (ids(page), page.inner_text("#shown")) == ([task_id(2)], "1 of 4 tasks")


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
    expect(page.locator("#grid tbody tr").nth(2).locator("button").nth(1)).to_be_focused()


def test_hostile_text_stays_text(tmp_path, visit):
    text = "</script><!-- data --><img src=x onerror=\"document.title='run'\">{{ 7*7 }}&amp;"
    tasks = [task(0, problem_statement=text + "\ud800", patch=text, repo=text, created_at=text), task(1)]
    lost = result(0, "regression", patch=text, failed_tests=[text], rounds=[played("regression", feedback=text)])
    run = write_run(tmp_path / "run", tasks, [lost], model=text, warnings=[text], settings={text: text})
    save_text(run, 0, "round-0.reply.txt", text)
    save_text(run, 0, "round-0.test.log", text)
    page = visit(run, anchor=f"#{task_id(0)}/A/0")
    expect(page.locator("dialog pre")).to_contain_text([text] * 7)
    assert page.title().startswith(text)
    assert page.locator("img").count() == 0


def test_each_attempt_of_several_can_be_opened(tmp_path, visit):
    results = [result(0, "resolved"), result(0, "error", attempt=1, error="the engine stopped")]
    page = visit(write_run(tmp_path / "run", 1, results, attempts=2))
    page.get_by_role("button", name="1 of 2 resolved").click()
    page.get_by_role("button", name="#1").click()
    expect(page.locator("#detail-body")).to_contain_text("the engine stopped")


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


def test_the_page_follows_the_system_theme_and_fits_a_phone(tmp_path, visit):
    page = visit(run_passing(tmp_path / "a", 9, {0}), run_passing(tmp_path / "b", 9, {1}))
    ground = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(ground)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(ground) != light
    page.click("#theme")
    assert page.evaluate(ground) == light
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_the_page_is_never_written_over_a_run(tmp_path, cli):
    run = run_passing(tmp_path, 1, {0})
    for target in (run, run / "results.jsonl"):
        with pytest.raises(InputError, match="needs the name of the page"):
            cli("report", run, "--html", target)
