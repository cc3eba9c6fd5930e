"""What the judge is told to run for a tree and its targets, and its findings made ready to read."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence

from fixbench.languages.base import BUILD, Decisive, Diagnostic, Judge, SuiteRun
from fixbench.languages.judge import run_tests, summary
from fixbench.languages.rust import inline, paths
from fixbench.languages.rust.crates import DOC, crates_of
from fixbench.languages.rust.prepare import flags_for, set_variables
from fixbench.languages.rust.recipe import options_of
from fixbench.sandbox.sandbox import Sandbox
from fixbench.sandbox.script import Script
from fixbench.tasks.records import Environment
from fixbench.tasks.tree import File, Tree
from fixbench.text import shortened

# cargo writes to its folder of builds. The dependencies' large files stay where they are, behind links.
_OWN_TARGET = """
mkdir -p "$2/debug"
cd "$1/debug"
[ ! -d deps ] || cp -Rs "$PWD/deps" "$2/debug/"
for folder in .fingerprint build; do [ ! -d $folder ] || cp -Rp $folder "$2/debug/"; done
chmod -R u+w "$2"
"""
_HAS_TESTS = re.compile(rb"^\s*#\[(\w+::)*test[\](]", re.M)
_COMPARED_TO_ERRORS = re.compile(r"(^|/)tests/.*(ui|fail|expand|fixtures?|data)[^/]*/")
_PLACE = re.compile(r"^ *--> (\S+?):(\d+):\d+\n", re.M)
_NOISE = re.compile(r"^(note: run with `RUST_BACKTRACE.*| *\|)\n|(?<=') \(\d+\)(?= panicked)", re.M)
_OUTPUT_CHARS = 4000


def set_offline(sandbox: Sandbox, environment: Environment) -> None:
    set_variables(sandbox, environment)
    sandbox.variables |= {"CARGO_NET_OFFLINE": "true", "CI": "true"}


def enter(sandbox: Sandbox, environment: Environment) -> None:
    set_offline(sandbox, environment)
    sandbox.script(_OWN_TARGET, f"{sandbox.env}/target", f"{sandbox.work}/target")
    sandbox.variables["CARGO_TARGET_DIR"] = f"{sandbox.work}/target"


def by_hand(sandbox: Sandbox, environment: Environment) -> str:
    packages = options_of(environment).packages
    return " && ".join(shlex.join(["cargo", "test", *flags_for(folder, environment)]) for folder in packages)


class RustSuite:
    """A target is a package's folder, or the root file of one of its programs with tests."""

    def __init__(
        self, sandbox: Sandbox, environment: Environment, tree: Tree, targets: Sequence[str], muted: Collection[str]
    ):
        self._sandbox, self._tree, self._root = sandbox, tree, options_of(environment).root
        steps = list(_steps(sandbox, environment, tree, [each for each in targets if each not in muted], muted))
        code = {path: file.data for path, file in tree.items() if paths.FILES.owns(path) and file.is_regular}
        marked = {path for path in code if _HAS_TESTS.search(code[path]) and not _COMPARED_TO_ERRORS.search(path)}
        marked |= {unit.removeprefix(DOC) for _, unit, _ in steps if not unit.startswith(BUILD)} & code.keys()
        guarded = marked | {path for path in code if paths.FILES.role_of(path) == "test"}
        given = {
            "steps": "".join(f"{word}\0" for step in steps for word in step).encode(errors="surrogateescape"),
            "guarded": "".join(f"{path}\0" for path in sorted(guarded)).encode(errors="surrogateescape"),
            "marked": "".join(f"{path}\0" for path in sorted(marked)).encode(errors="surrogateescape"),
        }
        if isinstance(sandbox, Script):  # There, nobody has yet put the tests into the patched sources.
            tests = (
                (path, inline.movable_tests(code[path])) for path in sorted(code) if paths.FILES.may_hold_tests(path)
            )
            given["tests"] = b"".join(b"%s\0%s\0" % (path.encode(), text) for path, text in tests)
        sandbox.put(folder := f"{sandbox.work}/runner", {name: File(data) for name, data in given.items()})
        self.judge = Judge([f"{sandbox.env}/judge", folder, sandbox.cwd, self._root], {})

    def __call__(self, timeout: float, decisive: Decisive) -> SuiteRun:
        result = SuiteRun()
        run_tests(self._sandbox, self.judge, result, timeout, decisive, self._clean)
        result.diagnostics = list(map(self._located, dict.fromkeys(result.diagnostics)))
        result.log = summary(result)
        return result

    def _located(self, diagnostic: Diagnostic) -> Diagnostic:
        if place := _PLACE.search(diagnostic.message):
            path = next((path for path in (f"{self._root}/{place[1]}", place[1]) if path in self._tree), "")
            if path:
                return Diagnostic(
                    diagnostic.unit, diagnostic.message.replace(place[0], "").strip(), path, int(place[2])
                )
        return Diagnostic(diagnostic.unit, diagnostic.message.strip())

    def _clean(self, text: str) -> str:
        return shortened(_NOISE.sub("", text).replace(f"{self._sandbox.cwd}/", ""), _OUTPUT_CHARS)


def _steps(
    sandbox: Sandbox, environment: Environment, tree: Tree, wanted: list[str], muted: Collection[str]
) -> Iterator[tuple[str, str, str]]:
    """A package's folder, a unit, and the command that builds it and runs its tests."""

    def cargo(verb: str, folder: str, *flags: str) -> str:
        words = ["cargo", verb, "--quiet", "--ignore-rust-version", *flags_for(folder, environment), *flags]
        return f"cd {shlex.quote(sandbox.cwd)} && exec {shlex.join(words)}"

    crates = crates_of(tree)
    yield from ((folder, BUILD + folder, cargo("build", folder)) for folder in crates if BUILD + folder in wanted)
    for folder, crate in crates.items():
        if folder in options_of(environment).packages:
            for unit, flags in crate.units().items():
                if unit not in muted and (unit in wanted or folder in wanted):
                    yield folder, unit, cargo("test", folder, *flags, "--", "--format=pretty", "--test-threads=1")
