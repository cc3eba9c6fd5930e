"""What to tell the owner of a repository in a language that fixbench does not know."""

import posixpath
from collections import Counter
from collections.abc import Iterable

from fixbench.errors import InputError
from fixbench.languages.registry import LANGUAGES
from fixbench.miner.advice import table
from fixbench.settings import FILE

_SUFFIXES = {
    "Go": "go", "Python": "py", "TypeScript": "ts tsx mts", "JavaScript": "js jsx mjs cjs", "Rust": "rs", "Java": "java",
    "Kotlin": "kt", "Scala": "scala", "C": "c", "C++": "cc cpp cxx", "C#": "cs", "Ruby": "rb", "PHP": "php",
    "Swift": "swift", "Elixir": "ex exs", "Erlang": "erl", "Dart": "dart", "Haskell": "hs", "Lua": "lua", "Perl": "pm",
    "R": "R", "Julia": "jl", "Zig": "zig", "Clojure": "clj", "OCaml": "ml", "Objective-C": "m",
}  # fmt: skip
_NAMES = {f".{suffix}": name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_RECIPE = {
    "language": "custom",
    "image": "an image with the toolchain",
    "source_paths": ["src"],
    "test_paths": ["test"],
    "test_command": "a command that writes JUnit XML",
    "junit_xml": "report.xml",
}


def unsupported_language(repo: str, paths: Iterable[str]) -> InputError | None:
    counts = Counter(filter(None, (_NAMES.get(posixpath.splitext(path)[1]) for path in paths)))
    if not counts or (name := counts.most_common(1)[0][0]).lower().replace("typescript", "javascript") in LANGUAGES:
        return None
    example = "".join(f"\n    {line}" for line in table(repo, _RECIPE).splitlines())
    return InputError(
        f"{repo} is mostly {name}, which fixbench can mine only with a recipe.",
        f"Write one in {FILE}, as docs/recipes.md shows:{example}",
    )
