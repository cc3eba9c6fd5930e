"""Short ways to write Go for the tests."""

import re

_STANDARD = ("fmt", "os", "testing", "time")


def source(body, package="shop", imports=(), top=""):
    """A file with the standard imports that `body` uses."""
    used = [f'"{name}"' for name in _STANDARD if re.search(rf"\b{name}\.", body)]
    lines = "".join(f"import {line}\n" for line in [*used, *imports])
    return f"{top}package {package}\n\n{lines}\n{body}\n"


def returns(name, value):
    return f"func {name}() int {{ return {value} }}\n"


def case(name, body=""):
    return f"func Test{name}(t *testing.T) {{\n{body}\n}}\n"


def expects(name, expression, value):
    return case(name, f'if got := {expression}; got != {value} {{ t.Fatal("got", got) }}')
