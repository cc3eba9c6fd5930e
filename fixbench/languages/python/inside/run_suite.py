"""Runs in an exported image, on Python 3.6 or later: what fixbench's runner does from outside the sandbox.

Findings go to stdout, and the log to stderr.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

PLAN = json.loads(Path(sys.argv[1]).read_text())
TREE, RUNNER = Path(PLAN["tree"]), Path(PLAN["runner"])
MAX_CRASHES, MAX_LIMITS = 20, 3


def say(text):
    sys.stderr.buffer.write(text.encode(errors="replace"))


def start(script, arguments, folder):
    """Returns the exit code, or None at the time limit, and the output. Whatever it left running is ended."""
    log = RUNNER / "output"
    with log.open("wb") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        command = [sys.executable, str(RUNNER / script), *arguments]
        process = subprocess.Popen(command, cwd=str(TREE / folder), start_new_session=True, **streams)
    code = None
    with suppress(subprocess.TimeoutExpired):
        code = process.wait(PLAN["timeout"])
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    return code, log.read_bytes()


class Events:
    """What one pytest process reported."""

    def __init__(self, path):
        self.passed, self.collected, self.errors = {}, set(), set()
        self.failed, self.collecting, self.running, self.reports = set(), "", "", set()
        for line in path.read_bytes().splitlines() if path.exists() else []:
            with suppress(ValueError, TypeError, KeyError):
                self.note(json.loads(line.decode()))

    def note(self, event):
        kind = event["event"]
        if event.get("text") or event.get("error"):
            say("{}\n{}\n".format(self.running or self.collecting, event.get("text") or event["error"]))
        if kind == "collecting":
            self.collecting = event["unit"]
        elif kind == "collected":
            self.collecting = ""
            self.collected.add(event["unit"])
            self.errors.update([event["unit"]] if event["error"] else [])
        elif kind == "start":
            self.running, self.reports = event["test"], set()
        elif kind == "end":
            self.passed[self.running] = self.reports == {"pass"}
            self.failed.update([self.running] if "fail" in self.reports else [])
            self.running = ""
        elif kind in ("pass", "fail", "skip"):
            self.reports.add(kind)


def rewritten(units):
    """Whether the code under test has changed a test file, which it can do before pytest reads that."""
    watched = (TREE / path for path in PLAN["test_files"] if path in units or Path(path).name == "conftest.py")
    began = (RUNNER / "began").stat().st_mtime_ns
    return any(not path.exists() or path.lstat().st_ctime_ns > began for path in watched)


def pytest(folder, named, without):
    names, own = [os.urandom(8).hex() for _ in range(4)], RUNNER / "run"
    shutil.rmtree(str(own), ignore_errors=True)
    own.mkdir()
    must_fail = own / f"test_{names.pop()}.py"
    must_fail.write_text(PLAN["must_fail"].format(*names))
    order = {name: PLAN[name] for name in ("tree", "test_files", "hypothesis")}
    arguments = ["-q", "--basetemp=/tmp/pytest", *(str(TREE / path) for path in named if path not in without)]
    order.update(arguments=arguments, events=str(own / "events"), without=without, must_fail=str(must_fail))
    (own / "order").write_text(json.dumps(order))
    code, output = start("run_tests.py", [str(own / "order")], folder)
    sys.stderr.buffer.write(output + (b"\nStopped at the time limit.\n" if code is None else b""))
    events = Events(own / "events")
    witnesses = {f"test_{name}" for name in names}
    if not witnesses <= events.failed or rewritten(events.collected):
        events.passed = dict.fromkeys(events.passed, False)
    if events.running in witnesses:
        events.running = ""
    return events, code


def run(folder, named, passed, seen, broken):
    """The tests run again without each test or file that ends the process."""
    without, limits = [], 0
    while len(without) <= MAX_CRASHES and limits < MAX_LIMITS and not (named and set(named) <= set(without)):
        events, code = pytest(folder, named, without)
        passed.update(events.passed)
        seen.update(events.collected)
        broken.update(events.errors)
        if events.running:
            passed[events.running] = False
        elif events.collecting and (TREE / events.collecting).is_file():
            broken.add(events.collecting)
        else:
            if not events.collected or events.collecting or (code not in (0, 1, 5) and not events.passed):
                broken.update(named or [folder])
            return
        without.append(events.running or events.collecting)
        limits += code is None


def main():
    passed, seen, broken = {}, set(), set()
    (RUNNER / "began").touch()
    for folder in PLAN["suites"]:
        run(folder, [], passed, seen, broken)
    rest = [path for path in PLAN["files"] if path not in seen | broken]
    if rest:
        run(PLAN["folder"], rest, passed, seen, broken)
    findings = [f"broken {target}" for target in PLAN["suites"] + PLAN["files"] if target in broken]
    for path, module in PLAN["sources"]:
        code, output = start("check_source.py", [path, module], ".") if (TREE / path).exists() else (0, b"\0")
        if code != 0 or b"\0" not in output:
            sys.stderr.buffer.write(output.replace(b"\0", b""))
            findings.append(f"broken {path}")
    findings += [f"pass {test}" for test, ok in passed.items() if ok and "\n" not in test]
    sys.stdout.buffer.write("".join(f"{line}\n" for line in findings).encode(errors="backslashreplace"))


main()
