"""Runs in the sandbox, on Python 3.6 or later: Python's judge, as fixbench/languages/judge.py describes it."""

import json
import marshal
import os
import re
import shlex
import shutil
import sys
from contextlib import suppress

HERE = os.path.dirname(__file__)
MAX_CRASHES, MAX_LIMITS = 20, 3
# A test has a report for its setup, its call, its teardown and each subtest. The worst stands.
WORST_FIRST = ("fail", "skip", "pass")


def say(kind, name="", unit="", doubt="", text=""):
    # A parameter may hold a path, which on the host differs from sandbox to sandbox.
    for path, usual in PLAN["usual_paths"]:
        name = name.replace(path, usual)
    row = "".join(field.replace("\0", "") + "\0" for field in (kind, name, unit, doubt, text))
    sys.stdout.buffer.write(row.encode(errors="backslashreplace"))


def read(path):
    with suppress(OSError), open(path, "rb") as file:
        return file.read()


def write(path, data):
    with suppress(FileNotFoundError):
        os.remove(path)
    with open(path, "wb") as file:
        file.write(data)


def ask(folder, script, *arguments):
    command = " ".join(map(shlex.quote, [sys.executable, f"{HERE}/{script}", *arguments]))
    say("next", text=f"cd {shlex.quote(folder)} && exec {command}")


class Events:
    """What one pytest process reported."""

    def __init__(self):
        self.statuses, self.failures, self.errors, self.collected, self.reports = {}, {}, {}, set(), set()
        self.collecting = self.running = ""
        self.switched_off = None
        for line in (read(f"{HERE}/events") or b"").splitlines():
            with suppress(ValueError, TypeError, RecursionError):
                self.note(**{name: str(value) for name, value in dict(json.loads(line.decode())).items()})

    def note(self, event, unit="", test="", text=""):
        if event == "collecting":
            self.collecting = unit
        elif event == "collected":
            self.collecting = ""
            self.collected.add(unit)
            self.errors.update({unit: text} if text else {})
        elif event == "start":
            self.running, self.reports = test, set()
        elif event == "end" and self.running:
            self.statuses[self.running] = next((status for status in WORST_FIRST if status in self.reports), "skip")
            self.running = ""
        elif event in WORST_FIRST:
            self.reports.add(event)
            self.failures[self.running] = self.failures.get(self.running, "") + (text and f"{text}\n")
        elif event == "helpers":
            self.switched_off = text
        elif event == "rewritten":  # Its bytecode may outlive it, so later processes are in doubt too.
            PLAN["doubt"] = f"{unit} was rewritten before pytest read it."


def start_tests(folder, named):
    """Each process finds the tests' code as it was, whatever an earlier one did to it."""
    if "began" not in PLAN:
        originals = {path: read(path) for path in PLAN["test_files"] if path.endswith(".py")}
        write(f"{HERE}/originals", marshal.dumps(originals))
        PLAN["began"] = os.stat(f"{HERE}/originals").st_mtime_ns
    else:
        for path, data in marshal.loads(read(f"{HERE}/originals")).items():
            with suppress(OSError):
                if data is not None and read(path) != data:
                    write(path, data)
    PLAN["secret"] = os.urandom(8).hex()
    shutil.rmtree(f"{HERE}/run", ignore_errors=True)
    os.makedirs(f"{HERE}/run", exist_ok=True)
    must_fail = f"{HERE}/run/test_{os.urandom(8).hex()}.py"
    write(must_fail, read(f"{HERE}/must_fail.py").replace(b"RANDOM", PLAN["secret"].encode()))
    arguments = [os.path.join(PLAN["tree"], path) for path in named if path not in PLAN["without"]]
    order = {name: PLAN[name] for name in ("tree", "test_files", "hypothesis", "began", "django")}
    order.update(arguments=["-q", f"--basetemp={PLAN['tmp']}/pytest", *arguments], must_fail=must_fail)
    write(f"{HERE}/order", json.dumps(dict(order, without=PLAN["without"] + PLAN["muted"])).encode())
    write(f"{HERE}/events", b"")
    ask(os.path.join(PLAN["tree"], folder), "run_tests.py")


def doubt_about(events):
    """Why the process's passes prove nothing, if so. The tests that must fail are taken out of `events`."""
    names = set(re.findall(r"def (test_RANDOM\w+)", read(f"{HERE}/must_fail.py").decode()))
    names = {name.replace("RANDOM", PLAN["secret"]) for name in names}
    verdicts = {events.statuses.pop(name, None) for name in names}
    if events.running in names:
        events.running = ""
    if events.switched_off:
        return f"These no longer fail when they should: {events.switched_off}."
    if verdicts != {"fail"} or events.switched_off is None:
        return "A test that must fail did not fail."
    return PLAN["doubt"]


def refuse(units, text):
    for unit in units:
        say("broken", unit=unit, text=text)
    PLAN["files"] = [path for path in PLAN["files"] if path not in units]


def modules_below(folder):
    return [path for path in PLAN["modules"] if folder == "." or path.startswith(f"{folder}/")]


def last_words(code, output):
    said = re.sub(r"^[.sxXFE]* *(\[ *\d+%\])?\n|^.* in [\d.]+ ?s(econds)?\b.*\n", "", f"{output}\n", flags=re.M)
    lines = said.partition("Extension modules:")[0].strip().splitlines()
    return "\n".join([f"pytest ended early, with exit code {code}.", *lines[-25:]])


def judge_tests(folder, named, code, limit, output):
    """Returns whether the tests are to run again, without the test or the file that ended the process."""
    events = Events()
    doubt = doubt_about(events)
    ending = f"Stopped at the {limit} limit." if limit else last_words(code, output[-100000:])
    PLAN["files"] = [path for path in PLAN["files"] if path not in events.collected]
    for test, status in events.statuses.items():
        say(status, test, test.partition("::")[0], doubt, events.failures.get(test, ""))
    for unit, error in events.errors.items():
        if os.path.basename(unit) == "__init__.py":
            unit = os.path.dirname(unit) or "."
        below = [path for path in modules_below(unit) if path not in events.collected]
        refuse([unit] if os.path.isfile(unit) else below, error)
    if events.running:
        text = events.failures.get(events.running, "") + ending
        say("fail", events.running, events.running.partition("::")[0], "It ended the process.", text)
    elif os.path.isfile(events.collecting):
        refuse([events.collecting], ending)
    else:
        if not events.collected or events.collecting or (code not in (0, 1, 5) and not events.statuses):
            refuse(named or [folder, *modules_below(folder)], next(iter(events.errors.values()), ending))
            PLAN.update({"suites": [], "files": [], "sources": []} if limit else {})
        return False
    without = PLAN["without"]
    without.append(events.running or events.collecting)
    say("ended", without[-1])
    PLAN["limits"] += bool(limit)
    return len(without) <= MAX_CRASHES and PLAN["limits"] < MAX_LIMITS and not (named and set(named) <= set(without))


def judge_source(target, path, code, limit, output):
    _, finished, complaint = output.rpartition("\0")
    if code or not finished:
        ending = f"It met the {limit} limit." if limit else "It ended the process."
        refuse([target], complaint if finished else f"{path} does not import. {ending}")


def judge_extensions(code, limit, output):
    PLAN["extensions"] = []
    if code:
        text = f"Compiling the extension met the {limit} limit." if limit else output.rpartition("\0")[2][-4000:]
        modules = [path for folder in PLAN["suites"] for path in modules_below(folder)]
        refuse([*PLAN["suites"], *modules, *PLAN["files"], *(source[0] for source in PLAN["sources"])] or ["."], text)
        PLAN.update(suites=[], sources=[])


def start_next():
    PLAN.update(without=[], limits=0, tests=None)
    if PLAN["extensions"]:
        return ask(PLAN["tree"], "build_extensions.py", *PLAN["extensions"])
    if PLAN["suites"]:
        PLAN["tests"] = [PLAN["suites"].pop(0), []]
    elif PLAN["files"]:  # The project's settings may keep a file out of its suite.
        PLAN.update(tests=[PLAN["folder"], PLAN["files"]], files=[])
    if PLAN["tests"]:
        start_tests(*PLAN["tests"])
    elif PLAN["sources"]:  # Last, so that no source runs before pytest does.
        target, path, module = PLAN["sources"].pop(0)
        PLAN["source"] = [target, path]
        ask(PLAN["tree"], "check_source.py", path, module, PLAN["folder"], *PLAN["django"])


GIVEN = sys.stdin.buffer.read().decode(errors="replace")
STARTING = sys.argv[1] == "start"
PLAN = dict(json.loads(GIVEN), doubt="") if STARTING else json.loads(read(f"{HERE}/plan").decode())
os.makedirs(PLAN["tree"], exist_ok=True)
os.chdir(PLAN["tree"])
if STARTING:
    PLAN["sources"] = [source for source in PLAN["sources"] if os.path.lexists(source[1])]
    start_next()
elif PLAN["extensions"]:
    judge_extensions(int(sys.argv[1]), sys.argv[2], GIVEN)
    start_next()
elif not PLAN["tests"]:
    judge_source(*PLAN["source"], int(sys.argv[1]), sys.argv[2], GIVEN)
    start_next()
elif judge_tests(*PLAN["tests"], int(sys.argv[1]), sys.argv[2], GIVEN):
    start_tests(*PLAN["tests"])
else:
    start_next()
write(f"{HERE}/plan", json.dumps(PLAN).encode())
