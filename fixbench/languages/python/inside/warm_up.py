"""Runs in the sandbox as a test, so that what a run will import has its bytecode. Compiling all would take far longer."""

import importlib.util
import os
import sys
from contextlib import suppress

OWN = os.environ["FIXBENCH_OWN"].split()

for name in OWN + os.environ["FIXBENCH_IMPORTED"].split():
    with suppress(BaseException):
        spec = importlib.util.find_spec(name.partition(".")[0])
        if name in OWN or (spec.origin or next(iter(spec.submodule_search_locations))).startswith(sys.prefix):
            importlib.import_module(name)


def test_what_reports_a_failure():
    assert [sys.prefix] == ["a\nb"]
