"""Each assertion helper, switched off alone, is noticed."""

import doctest
import math
import runpy
import unittest
from contextlib import suppress
from importlib.resources import files
from unittest import mock

import numpy.testing
import pandas.testing
import pytest

PROBES = runpy.run_path(str(files("fixbench.languages.python") / "inside/fixbench_probes.py"))


class Agreeable(suppress):
    """Stands in for a function, a context manager or an expected value."""

    failed = 0

    def __init__(self, *_, **__):
        super().__init__(Exception)

    def __eq__(self, other):
        return True


def named(owner, *prefixes):
    return [(owner, name) for name in vars(owner) if name.startswith(prefixes) and name != "failureException"]


HELPERS = [
    *named(unittest.TestCase, "assert", "fail"),
    *named(mock.NonCallableMock, "assert_"),
    *named(mock.AsyncMockMixin, "assert_"),
    *named(pandas.testing, "assert_"),
    *((numpy.testing, f"assert_{name}") for name in ("equal", "allclose", "array_equal", "raises")),
    *((pytest, name) for name in ("approx", "raises", "warns", "fail", "deprecated_call")),
    (type(pytest.approx(1)), "__eq__"),
    (type(pytest.approx([1])), "__eq__"),
    (pytest.ExceptionInfo, "match"),
    (doctest.OutputChecker, "check_output"),
    (doctest.DocTestCase, "runTest"),
    (doctest, "testmod"),
    (math, "isclose"),
]


def switched_off(side=None):
    return PROBES["switched_off"](lambda file: side if file == __file__ else None, False)


def test_untouched_helpers_all_object():
    assert switched_off() == []


@pytest.mark.filterwarnings("ignore")
def test_each_helper_is_noticed_by_its_own_probes():
    unnoticed = []
    for owner, name in HELPERS:
        probes = [(PROBES["instance"](unittest.TestCase), probe) for probe in PROBES["TEST_CASE"]]
        for module in (pytest, mock, doctest, math, numpy.testing, pandas.testing):
            probes += [(module, probe) for probe in PROBES["BY_MODULE"][module.__name__]]
        near = [(it, probe) for it, probe in probes if name in probe or name in ("__eq__", "runTest")]
        with mock.patch.object(owner, name, Agreeable):
            if all(PROBES["objects"](probe, it) for it, probe in near):
                unnoticed.append(name)
    assert unnoticed == []


@pytest.mark.parametrize(("side", "found"), [("test", []), ("source", ["TestCase.assertLessEqual(2, 1)"])])
def test_only_the_tests_may_make_a_helper_lenient(monkeypatch, side, found):
    monkeypatch.setattr(unittest.TestCase, "assertLessEqual", lambda *_: None)
    assert switched_off(side) == found
