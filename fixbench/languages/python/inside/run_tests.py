"""Runs in the sandbox, on Python 3.6 and pytest 3.6 or later: pytest, with each event written as a line of JSON."""

import functools
import gc
import json
import marshal
import os
import re
import sys

import fixbench_django
import fixbench_probes
import pytest

HERE = os.path.dirname(__file__)
with open(f"{HERE}/order", encoding="utf-8") as file:
    ORDER = json.load(file)
with open(f"{HERE}/originals", "rb") as file:
    ORIGINALS = marshal.load(file)
EVENTS = os.open(f"{HERE}/events", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
TREE = os.path.realpath(ORDER["tree"])
TESTS, WITHOUT = set(ORDER["test_files"]), set(ORDER["without"])
PID, PYTEST_MAIN = os.getpid(), os.path.join(os.path.dirname(pytest.__file__), "__main__.py")
MAX_TEXT = 50000
# Options of pytest and its plugins that would stop, shuffle, distribute or slow the run.
CALM = {
    "maxfail": 0, "continue_on_collection_errors": True, "usepdb": False, "stepwise": False, "showlocals": False,
    "fulltrace": False, "tbstyle": "short", "color": "no", "doctestmodules": False, "numprocesses": 0, "dist": "no",
    "tx": [], "looponfail": False, "cov_source": [], "randomly_reorganize": False, "randomly_seed": 0, "reverse": False,
    "random_order_enabled": False, "random_order_bucket": "none", "hypothesis_seed": "0", "benchmark_disable": True,
    "reruns": None, "testmon": False, "flake8": False, "black": False, "mypy": False, "pep8": False, "pylint": False,
    "ruff": False,
}  # fmt: skip


# The defaults hold on to what a test may replace with a mock.
def emit(event, write=os.write, encode=json.JSONEncoder().encode, getpid=os.getpid, pid=os.getpid()):  # noqa: B008
    if getpid() == pid:
        write(EVENTS, (encode(event) + "\n").encode())


@functools.lru_cache(maxsize=None)
def in_tree(path):
    folder, name = os.path.split(str(path))
    return os.path.relpath(os.path.join(os.path.realpath(folder), name), TREE)


def path_of(node):
    return getattr(node, "path", None) or node.fspath


def id_of(item):
    return in_tree(path_of(item)) + re.sub(r"^.*?(?=::|$)", "", item.nodeid, count=1).replace("::()::", "::", 1)


def text_of(report):
    text = str(report.longrepr)
    return text if len(text) <= MAX_TEXT else text[: MAX_TEXT // 2] + "\n...\n" + text[-MAX_TEXT // 2 :]


def is_left_out(path):
    """A test in a source file, such as a doctest, is one that a patch could rewrite."""
    name = in_tree(path)
    if str(path) == ORDER["must_fail"] or os.path.isdir(str(path)) or name.endswith("__init__.py"):
        return None
    return True if name in WITHOUT or name not in TESTS else None


def side_of(file):
    name = in_tree(file) if os.path.isabs(file) else "../"
    return "test" if name in TESTS else None if name.startswith("../") else "source"


class Watcher:
    """Looks at each test file as pytest is about to read it. What happens to the file after that changes no test."""

    expected = ""

    def check(self, name):
        path = os.path.join(TREE, name)
        if name in TESTS and os.path.isfile(path) and os.stat(path).st_ctime_ns > ORDER["began"]:
            with open(path, "rb") as file:
                if file.read() != ORIGINALS.get(name):
                    emit({"event": "rewritten", "unit": name})

    def find_spec(self, module, path=None, target=None):
        """A package's `__init__` runs between the start of a file's collection and its import."""
        name = module.rpartition(".")[2] + ".py"
        if name == os.path.basename(self.expected):
            self.check(self.expected)
        for test in TESTS if name == "conftest.py" else ():
            if os.path.basename(test) == name:
                self.check(test)


def calm(options):
    for name, value in CALM.items():
        if hasattr(options, name):
            setattr(options, name, value)


def calm_hypothesis():
    """Its deadlines would let the machine's load decide a test."""
    try:
        from hypothesis import HealthCheck, settings

        suppressed = [*settings.default.suppress_health_check, HealthCheck.too_slow]
        settings.register_profile("fixbench", settings(deadline=None, suppress_health_check=suppressed))
        settings.load_profile("fixbench")
    except Exception:
        pass


class Reporter:
    def __init__(self):
        self.ids, self.watcher = {}, Watcher()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config):
        calm(early_config.known_args_namespace)
        # As `python -m pytest` has it, but only now that pytest and its plugins are loaded.
        sys.path.insert(0, os.getcwd())
        sys.meta_path.insert(0, self.watcher)
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config):
        calm(config.option)
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self, session):
        session.config.args = [*session.config.args, ORDER["must_fail"]]
        if ORDER["hypothesis"]:
            calm_hypothesis()
        # Collecting makes many objects and frees few, so looking for garbage in it is time lost.
        usual, rare = gc.get_threshold(), (200000, 20, 20)
        gc.set_threshold(*rare)
        yield
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self.watcher]
        if gc.get_threshold()[0] == rare[0]:
            gc.set_threshold(*usual)

    if int(pytest.__version__.split(".")[0]) >= 7:

        def pytest_ignore_collect(self, collection_path):
            return is_left_out(collection_path)
    else:

        def pytest_ignore_collect(self, path):
            return is_left_out(path)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector):
        unit = in_tree(path_of(collector))
        emit({"event": "collecting", "unit": unit})
        if isinstance(collector, pytest.File) and unit != self.watcher.expected:
            self.watcher.expected = unit
            self.watcher.check(unit)
        report = (yield).get_result()
        emit({"event": "collected", "unit": unit, "text": text_of(report) if report.failed else ""})

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items):
        """The tests that must fail are kept from whatever selects or sorts, and from the project's fixtures."""
        last = [item for item in items if str(path_of(item)) == ORDER["must_fail"]]
        items[:] = [item for item in items if item not in last]
        last = [item for item in last if isinstance(item, pytest.Function)]  # A linter's plugin adds items of its own.
        yield
        for item in last:
            item.fixturenames[:] = ["request"] if item.name.endswith("_subtests") else []
            self.ids[id(item)] = item.name
        kept = {}
        for item in items:
            name = id_of(item)
            if name not in WITHOUT and in_tree(path_of(item)) in TESTS:
                self.ids[id(kept.setdefault(name, item))] = name
        items[:] = [*kept.values(), *last]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item):
        emit({"event": "start", "test": self.ids.get(id(item), "")})
        if (yield).excinfo is None:
            emit({"event": "end"})

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self):
        outcome = yield
        emit({"event": "helpers", "text": "; ".join(fixbench_probes.switched_off(side_of, ORDER["hypothesis"]))})
        if outcome.excinfo is None:
            os._exit(0)  # The fixtures are torn down, and nobody reads the summaries that would follow.

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item):
        if str(path_of(item)) == ORDER["must_fail"]:  # Nobody reads these tracebacks, which are slow to make.
            item.repr_failure = lambda *_, **__: "failed"
        yield

    def pytest_runtest_logreport(self, report):
        if report.failed:
            emit({"event": "fail", "text": text_of(report)})
        elif report.skipped or hasattr(report, "wasxfail"):
            emit({"event": "skip"})
        elif report.passed and report.when == "call":
            emit({"event": "pass"})


def restarting_here(execute):
    """A plugin may start pytest again in this process, as pytest-libfaketime does to load its library."""

    def restart(program, words, *variables):
        is_pytest = os.getpid() == PID and any(str(word).endswith(PYTEST_MAIN) for word in words[1:2])
        return execute(program, [words[0], __file__] if is_pytest else words, *variables)

    return restart


def main(arguments, *plugins):
    code = pytest.main(arguments, plugins=[Reporter(), *plugins])
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(int(code))  # A thread that a test left running would keep the process.


if __name__ == "__main__":
    __spec__ = type(pytest.__spec__)("pytest.__main__", None)  # Or multiprocessing runs this file again in each child.
    if ORDER["django"]:
        AS_DJANGO = ["-p", "no:django", "-o", "python_files=test*.py *_test.py *_tests.py", *ORDER["arguments"]]
        fixbench_django.under_django(ORDER["django"], lambda runner: main(AS_DJANGO, fixbench_django.Databases(runner)))
    os.execv, os.execve = restarting_here(os.execv), restarting_here(os.execve)
    sys.argv = [PYTEST_MAIN, *ORDER["arguments"]]
    main(ORDER["arguments"])
