"""What a path says of a file in a Rust project."""

import re

from fixbench.languages.roles import FileRules
from fixbench.languages.rust.inline import with_tests

CODE = re.compile(r"\.rs$")
MANIFEST = re.compile(r"(^|/)(Cargo\.(toml|lock)|\.cargo/config(\.toml)?)$")
_INTEGRATION_TEST = re.compile(r"(^|/)tests/[^/]+\.rs$")
FILES = FileRules(
    code=CODE,
    roles=[
        (MANIFEST, "setup"),
        (re.compile(r"(^|/)(\.cargo(/|$)|rust-toolchain(\.toml)?$)|^vendor/"), "setup"),
        (re.compile(r"(^|/)((benches|proptest-regressions|fuzz)/|(\w+_)?tests?\.rs$)"), "test"),
        (re.compile(r"(^|/)(examples/|\.?(rustfmt|clippy|deny)\.toml$)"), "docs"),
    ],
    collects=lambda path: bool(_INTEGRATION_TEST.search(path)),
    with_tests=with_tests,
)
