"""`language = "custom"`: its settings, its reports, and the commands that run its tasks."""

import random
import subprocess
from xml.etree import ElementTree

import pytest

import fixbench
from fixbench.errors import InputError
from fixbench.grading.verdict import grade
from fixbench.languages.registry import by_name
from fixbench.loop.feedback import check_patch
from fixbench.settings import RepoSettings, load_settings
from fixbench.tasks.patches import diff
from fixbench.tasks.tree import File, edited
from tests import support
from tests.support import shell

PASSING = "<testsuite><testcase classname='sum_test.sh' name='main'/></testsuite>"


@pytest.fixture(scope="module")
def task(custom_set):
    return fixbench.load_tasks(custom_set)[0]


@pytest.fixture(scope="module")
def run(pool, task):
    """Runs a recipe in a tree of the given files."""
    with pool.workspace(pool.prepared(task)) as workspace:

        def run(files, test_command="cp -R given out", build_command="", timeout=60):
            recipe = task.environment.options["recipe"] | {"test_command": test_command, "build_command": build_command}
            workspace.environment = task.environment.model_copy(update={"options": {"recipe": recipe}})
            tree = {path: File(text.encode()) for path, text in files.items()}
            return workspace.build(tree, ["."])(timeout, lambda _: False)

        yield run


def statuses(result):
    return {test: outcome.status for test, outcome in result.tests.items()}


def test_reports_are_read_as_their_writers_mean_them(run):
    report = """\ufeff<?xml version="1.0"?><!DOCTYPE x><testsuites><!-- <testcase name="remark"/> --><testsuite name="s">
      <testcase name="a > b" classname = 'c'
        status="run"><system-out><![CDATA[<failure/> ]] <testcase name="quoted"/>]]></system-out></testcase>
      <testcase classname="c" name="&#233;&#x1F600;&amp;lt;"><error message="Oh &quot;no&quot;">at x &lt; 1</error></testcase>
      <testcase classname="c" name="skipped"><skipped/></testcase><testcase classname="c" name="off" status="disabled"/>
      <testcase classname="c" name="flaky"><flakyFailure/></testcase><testcase file=" name='x'" name="bare"/>
      <testcase classname="c" name="twice"><failure/></testcase><testcase classname="c" name="twice"/>
      <testcase classname="c" name="again"/><error message="of the suite"/></testsuite></testsuites>"""
    other = '<testsuite><testcase classname="c" name="again"><skipped/></testcase></testsuite>'
    result = run({"given/a b.xml": report, "given/cut.xml": PASSING[:-3], "given/deep/er.xml": other})
    assert statuses(result) == {
        "c::a > b": "pass", "::bare": "pass", "c::é😀&lt;": "fail", "c::flaky": "fail", "c::twice": "fail",
        "c::skipped": "skip", "c::off": "skip", "c::again": "skip",
    }  # fmt: skip
    assert result.tests["c::é😀&lt;"].output == 'Oh "no"\nat x < 1'


@pytest.mark.parametrize("encoding", ["utf-8", "us-ascii"])
def test_any_name_comes_back_from_an_xml_writer(run, encoding):
    rng, suite, wanted = random.Random(1), ElementTree.Element("testsuite"), {}
    pieces = [*"<>&\"'/=\\ é€😀%", "]]>", "<!--", "<failure/>", "&amp;", " name="]
    for number in range(200):
        name, text = ("".join(rng.choices(pieces, k=6)) for _ in range(2))
        child, wanted[f"{number}::{name}"] = rng.choice(
            [("failure", "fail"), ("skipped", "skip"), ("system-out", "pass")]
        )
        ElementTree.SubElement(
            ElementTree.SubElement(suite, "testcase", classname=str(number), name=name), child
        ).text = text
    assert statuses(run({"given/a.xml": ElementTree.tostring(suite, encoding).decode()})) == wanted


def test_only_a_report_that_the_test_command_wrote_is_believed(run):
    files = {"out/old.xml": PASSING, "out/.deep/.old.xml": PASSING}
    unloaded, crashed = run(files, "echo cannot load"), run(files, "echo crash", "cp out/old.xml out/built.xml")
    assert not unloaded.tests
    assert "cannot load\nThe test command left no complete report" in unloaded.diagnostics[0].message
    assert (list(statuses(crashed).values()), crashed.diagnostics) == (["fail"], [])


def test_an_exit_code_decides_nothing_and_a_limit_is_named(run):
    assert statuses(run({"given/a.xml": PASSING}, "cp -R given out; exit 1")) == {"sum_test.sh::main": "pass"}
    hung = run({}, "sleep 600", timeout=0.2)
    assert (hung.limit, hung.tests) == ("time", {})


def test_a_patch_is_told_of_its_build_error_and_gains_nothing_by_a_report(pool, task):
    start = pool.mirror(task).starting_tree(task)
    broken = diff(start, edited(start, {"add.sh": b"add() {\n"}))
    feedback = check_patch(pool, task, broken, [], "one", True)[1]
    assert (feedback.kind, grade(pool, task, broken).cause) == ("compiler", "compile_error")
    assert "add.sh: line 2: syntax error" in feedback.text
    forged = diff(start, edited(start, {"add.sh": b"kill $PPID\n", "out/mine.xml": PASSING.encode()}))
    assert grade(pool, task, forged).failed_tests == ["sum_test.sh::main", "zero_test.sh::main"]


def test_check_and_evaluate_do_without_declarations(custom_set, task, tmp_path):
    checked = support.fixbench("check", custom_set)
    assert (checked.returncode, checked.stdout) == (0, "1 of 1 task sound\n"), checked.stderr
    made = fixbench.evaluate(custom_set, model="gold", output=tmp_path / "run")
    assert (made.info.settings["form"], made.results[0].status) == ("search-replace", "resolved")
    assert "custom" not in str(fixbench.prompt(task)).lower()
    with pytest.raises(InputError, match="declaration form"):
        fixbench.evaluate(custom_set, model="gold", form="declaration", output=tmp_path / "other")


def test_an_export_grades_as_the_grader_does(custom_set, task, tmp_path):
    support.need_sandbox("docker")
    assert support.fixbench("export", custom_set, "--format", "harbor", "-o", tmp_path / "out").returncode == 0
    image = subprocess.run([tmp_path / "out/build.sh"], capture_output=True, text=True, check=True).stdout.strip()
    tests = subprocess.check_output(["tar", "-C", tmp_path / "out/tasks" / task.instance_id, "-cf", "-", "tests"])
    steps = ['mkdir out; echo "$0" >out/mine.xml; echo exit >run.sh', "sed -i 's/ - / + /' add.sh", "echo '(' >b.sh"]
    script = "tar -C /fixbench/steps -xf -; " + "".join(f"{s}; bash /fixbench/steps/tests/grade.sh; " for s in steps)
    command = ["docker", "run", "--rm", "-i", "--network=none", image, "bash", "-ec", script, PASSING]
    said = subprocess.run(command, input=tests, capture_output=True, check=True).stdout.decode().split()
    subprocess.run(["docker", "rmi", image], capture_output=True, check=False)
    assert said[::2] == ["FAILED", "PASSED", "PASSED", "PASSED", "FAILED", "FAILED"]


@pytest.mark.parametrize(
    ("role", "paths"),
    [
        ("source", "src/a.c src/deep/latest.c lib/a.rb"),
        ("test", "src/a_test.c check/a.c lib/CMakeLists.txt lib/all.rb lib/make ci.sh src/a.h"),
        ("setup", "Gemfile lib/composer.json vendor/a.c"),
        ("docs", "lib/README.md"),
    ],
)
def test_roles(role, paths):
    settings = RepoSettings(
        language="custom", source_paths=["./src/**/*.c", "lib/"], test_paths=["**/check"], junit_xml="a.xml",
        build_command="./lib/make && cc src/a.c", test_command="A=1 ruby -Ilib lib/all.rb",
    )  # fmt: skip
    files = by_name("custom", settings.language_options).files
    assert {path: files.role_of(path) for path in paths.split()} == dict.fromkeys(paths.split(), role)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"bash run.sh"', '" "', "needs test_command"),
        ('source_paths = ["*.sh", "out"]', "", "needs source_paths"),
        ('language = "custom"', "", 'only with language = "custom"'),
        ('"out/**/*.xml"', '"/tmp/a.xml"', "line 7.*not a relative path"),
        ('"out/**/*.xml"', '"../*"', "not a relative path"),
        ('["*.sh", "out"]', '"src"', "line 4.*valid list"),
        ("image", "toolchain = '1'\nimage", "no toolchain"),
    ],
)
def test_an_odd_recipe_is_refused_by_name(tmp_path, old, new, said):
    (tmp_path / "fixbench.toml").write_text(shell.RECIPE.replace(old, new))
    with pytest.raises(InputError, match=said):
        load_settings(tmp_path / "fixbench.toml")
