"""Small source files, and short ways to apply a scripted reply to them."""

import pytest

from fixbench.edits import Refused, apply_reply
from fixbench.edits.syntaxes import editing_language

GO = """\
// Copyright someone.

//go:build linux

// Package q queues.
package q

import (
	"errors"
	"math/rand"
)

// Limits.
const (
	// Max is the most.
	Max = 10 // items
	Min = 1
)

const (
	Red Colour = iota
	Green
	Blue
)

var ErrEmpty = errors.New("empty")

type Queue struct {
	items []int
}

// A stray remark.

// Len counts.
func (q *Queue) Len() int {
	return len(q.items) + 1
}

func Len(s string) int { return len(s) }

// Pop takes one.
func (q *Queue) Pop() (int, error) {
	var err error
	if len(q.items) == 0 {
		err = ErrEmpty
	}
	at := rand.Intn(Max)
	if at > Min {
		at = Min
	}
	return q.items[at], err
}
"""
LEN = "func (q *Queue) Len() int {\n\treturn len(q.items)\n}\n"
GO_FIXED = GO.replace("len(q.items) + 1", "len(q.items)")

PYTHON = '''\
#!/usr/bin/env python
"""Shapes."""

import os
from typing import Any, overload

try:
    import fast
except ImportError:
    fast = None

if os.name == "nt":

    def home():
        return "C:"

    def drive():
        return "C"

else:

    def home():
        return "/"

SCALE = 2


@dataclass(frozen=True)
class Box(Base):
    """A box."""

    width: int
    height: int = 1

    # Cheap.
    @property
    def size(self):
        return self.width

    @size.setter
    def size(self, value):
        self.width = value

    def area(self):
        side = self.width
        side += 1
        return side * self.height

    class Meta:
        order = 1


class Disc:
    def area(self):
        return 3

    def roll(self):
        return "away"


@overload
def grow(x: int) -> int: ...
@overload
def grow(x: str) -> str: ...
def grow(x: Any) -> Any:
    def twice(y):
        return y + y

    return twice(x)


register(Box, 1)
UNIT = grow(SCALE)

if __name__ == "__main__":
    print(UNIT)
'''


def applied(reply, form="declaration", **files):
    """The new text of each changed file, and the leniencies. A keyword `a_go` stands for the path `a.go`."""
    tree = {name.replace("__", "/").replace("_", "."): text.encode() for name, text in (files or {"q_go": GO}).items()}
    edit = apply_reply(reply, form, tree, list(tree))
    return {path: data and data.decode() for path, data in edit.changes.items()}, set(edit.leniencies)


def refusal(reply, form="declaration", **files):
    with pytest.raises(Refused) as caught:
        applied(reply, form, **files)
    return caught.value


def go(fragment, source=GO):
    return applied(f"```go\n{fragment}\n```", q_go=source)[0].get("q.go", source)


def python(fragment, source=PYTHON):
    return applied(f"```python\n{fragment}\n```", s_py=source)[0].get("s.py", source)


def edited(path, fragment, source):
    reply = f"````{path.rpartition('.')[2]}\n{fragment}\n````"
    edit = apply_reply(reply, "declaration", {path: source.encode()}, [path], editing_language(path))
    return edit.changes.get(path, source.encode()).decode()


def javascript(fragment, source):
    return edited("a.ts", fragment, source)
