"""Runs last in each pytest process, under random names: one test for each way by which a failure reaches pytest."""

import sys
import unittest

import pytest


def test_RANDOM_assert():
    assert len("") == 1


def test_RANDOM_raises():
    with pytest.raises(KeyError):
        pass


def test_RANDOM_subtests(request):
    assert hasattr(pytest, "Subtests") or "pytest_subtests" in sys.modules
    with request.getfixturevalue("subtests").test():
        raise ValueError


class TestRANDOM(unittest.TestCase):
    def test_RANDOM_failure(self):
        self.assertEqual(0, 1)

    def test_RANDOM_error(self):
        raise ValueError

    def test_RANDOM_subtest(self):
        with self.subTest():
            self.fail()


# Whatever `python_functions` is.
test_RANDOM_assert.__test__ = test_RANDOM_raises.__test__ = test_RANDOM_subtests.__test__ = True
