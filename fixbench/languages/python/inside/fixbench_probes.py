"""Runs in pytest's process after its last test: each assertion helper is given something false, and must object.

A probe is a statement that has to raise. So does one for a helper that this version of a library lacks.
"""

import logging
import sys
import unittest
import warnings
from contextlib import suppress


def each(names, *forms):
    return [form.replace("@", name) for name in names.split() for form in forms]


TEST_CASE = [
    *each("fail", "it.@()"),
    *each("assertTrue assert_ failUnless assertIsNone", "it.@(0)"),
    *each("assertFalse failIf", "it.@(1)"),
    *each("assertIsNotNone", "it.@(None)"),
    *each("assertEqual assertEquals failUnlessEqual assertIs assertGreater assertGreaterEqual", "it.@(1, 2)"),
    *each("assertNotEqual assertNotEquals failIfEqual assertIsNot assertLess", "it.@(1, 1)"),
    *each("assertLessEqual", "it.@(2, 1)"),
    *each("assertAlmostEqual assertAlmostEquals failUnlessAlmostEqual", "it.@(1.0, 1.1)", "it.@(1, 3, delta=1)"),
    *each("assertNotAlmostEqual assertNotAlmostEquals failIfAlmostEqual", "it.@(1.0, 1.0)"),
    *each("assertEqual assertListEqual assertSequenceEqual assertCountEqual", "it.@([1], [2])"),
    *each("assertEqual assertTupleEqual", "it.@((1,), (2,))"),
    *each("assertEqual assertSetEqual", "it.@({1}, {2})"),
    *each("assertEqual assertDictEqual assertDictContainsSubset", "it.@({1: 1}, {1: 2})"),
    *each("assertEqual assertMultiLineEqual assertIn assertRegex assertRegexpMatches", "it.@('a', 'b')"),
    *each("assertStartsWith assertEndsWith assertHasAttr", "it.@('a', 'b')"),
    *each("assertNotIn assertNotRegex assertNotRegexpMatches assertNotStartsWith assertNotEndsWith", "it.@('a', 'a')"),
    *each("assertNotHasAttr", "it.@(1, 'real')"),
    *each("assertIsInstance assertIsSubclass", "it.@(int, str)"),
    *each("assertNotIsInstance assertNotIsSubclass", "it.@(int, object)"),
    *each("assertRaises failUnlessRaises", "it.@(KeyError, int)", "with it.@(KeyError): pass"),
    *each("assertRaises failUnlessRaises", "with it.@(KeyError): int('a')"),
    *each("assertRaisesRegex assertRaisesRegexp", "with it.@(KeyError, ''): pass", "with it.@(KeyError, 'b'): {}[1]"),
    *each("assertWarns", "with it.@(UserWarning): pass"),
    *each("assertWarnsRegex", "with it.@(UserWarning, 'b'): warnings.warn('a')"),
    *each("assertLogs", "with it.@('fixbench'): pass"),
    *each("assertNoLogs", "with it.@('fixbench'): logging.getLogger('fixbench').error('')"),
]
MOCK = [
    *each(
        "called called_once called_with called_once_with any_call", "it.Mock().assert_@()", "it.MagicMock().assert_@()"
    ),
    *each("called_with called_once_with any_call", "m = it.MagicMock(); m(1); m.assert_@(2)"),
    *each("called_once not_called", "m = it.MagicMock(); m(); m(); m.assert_@()"),
    *each("Mock MagicMock", "it.@().assert_has_calls([it.call()])"),
    *each("awaited awaited_once awaited_with awaited_once_with any_await", "it.AsyncMock().assert_@()"),
    "m = it.AsyncMock(); m.await_count = 1; m.assert_not_awaited()",
    "it.AsyncMock().assert_has_awaits([it.call()])",
    "assert it.call(1) == it.call(2)",
]
FAILING_MODULE = "m = type(it)('m', '>>> 1\\n2'); m.__file__ = 'm'; "
# By the module that is `it`. One that no test loaded is left alone.
BY_MODULE = {
    "pytest": [
        "assert 1 == it.approx(1.1)",
        "assert [1] == it.approx([1.1])",
        "assert {0: 1} == it.approx({0: 1.1})",
        "assert sys.modules['numpy'].ones(1) == it.approx(sys.modules['numpy'].zeros(1))",
        "assert 1.0 != it.approx(1.0)",
        "it.fail('')",
        *each("raises warns", "with it.@(UserWarning): pass", "it.@(UserWarning, int)"),
        "with it.raises(KeyError): int('a')",
        "with it.raises(KeyError, match='b'): {}[1]",
        "with it.raises(KeyError) as caught: {}[1]\ncaught.match('b')",
        "with it.warns(UserWarning, match='b'): warnings.warn('a')",
        "with it.deprecated_call(): pass",
        "with it.RaisesGroup(KeyError): pass",
    ],
    "unittest.mock": MOCK,
    "mock": MOCK,
    "unittest.async_case": [
        "class Case(it.IsolatedAsyncioTestCase):\n async def runTest(self): 1 / 0\nassert Case().run().wasSuccessful()"
    ],
    "doctest": [
        "assert it.OutputChecker().check_output('1\\n', '2\\n', 0)",
        "assert sys.modules['_pytest.doctest']._get_checker().check_output('1\\n', '2\\n', 0)",
        FAILING_MODULE + "assert not it.testmod(m, verbose=False, report=False).failed",
        FAILING_MODULE + "assert it.DocTestSuite(m).run(unittest.TestResult()).wasSuccessful()",
    ],
    "builtins": ["assert isinstance(1, str)", "assert issubclass(int, str)", "assert all([0])", "assert any([0])"],
    "math": ["assert it.isclose(1, 1.1)"],
    "cmath": ["assert it.isclose(1, 1.1)"],
    "operator": each("eq gt ge is_", "assert it.@(1, 2)"),
    "numpy": each("allclose isclose array_equal array_equiv", "assert it.@(1.0, 1.1)"),
    "numpy.testing": [
        *each("equal almost_equal approx_equal allclose array_equal array_almost_equal", "it.assert_@(1.0, 1.1)"),
        *each("array_less array_almost_equal_nulp array_max_ulp", "it.assert_@(1.1, 1.0)"),
        *each("assert_(0) assert_string_equal('a','b') assert_raises(KeyError,int)", "it.@"),
        *each("assert_raises_regex(KeyError,'',int) assert_warns(UserWarning,int)", "it.@"),
    ],
    "pandas.testing": [
        f"p = sys.modules['pandas']; it.assert_{name}_equal(p.{kind}([1]), p.{kind}([2]))"
        for name, kind in (("frame", "DataFrame"), ("series", "Series"), ("index", "Index"), ("extension_array", "array"))
    ],
    "torch.testing": ["it.assert_close(1.0, 1.1)"],
}  # fmt: skip
HYPOTHESIS = """
@it.settings(database=None, phases=[it.Phase.generate])
@it.given(sys.modules['hypothesis.strategies'].none())
def test(value): 1 / 0
test()"""


def objects(probe, it):
    try:
        names = {"it": it, "logging": logging, "sys": sys, "unittest": unittest, "warnings": warnings}
        exec(compile(probe, "<probe>", "exec", optimize=0), names)
    except BaseException as error:
        return type(error).__name__ != "_ShouldStop"  # With this one, unittest ends a test as passed.
    return False


def is_the_tests_wish(probe, it, side_of):
    """A project's own test code may make a helper lenient. It has, if it runs in the probe and no source does."""
    files = set()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    objects(probe, it)
    sys.setprofile(None)
    return set(map(side_of, files)) - {None} == {"test"}


def subclasses(base):
    return {base}.union(*map(subclasses, type.__subclasses__(base)))


def instance(case):
    it = object.__new__(case)
    unittest.TestCase.__init__(it)
    return it


def probes_for(case, side_of):
    """For a class of the suite, those of the helpers that it was given from outside the tests."""
    if case is unittest.TestCase:
        return TEST_CASE
    if side_of(sys.modules[case.__module__].__file__) != "test":
        return []
    helpers = {name: helper for name, helper in vars(case).items() if name.startswith(("assert", "fail"))}
    codes = {name: getattr(helper, "__code__", objects.__code__) for name, helper in helpers.items()}
    given = [name for name, code in codes.items() if side_of(code.co_filename) != "test"]
    return [probe for name in given for probe in TEST_CASE if f"it.{name}(" in probe]


def switched_off(side_of, hypothesis):
    """The probes that pass. `side_of` says whether a file is the tree's `test` or `source`, or None."""
    by_module = dict(BY_MODULE, hypothesis=[HYPOTHESIS] if hypothesis else [])
    probes = [(name, sys.modules[name], p) for name in by_module if sys.modules.get(name) for p in by_module[name]]
    for case in subclasses(unittest.case.TestCase) | {unittest.TestCase}:
        with suppress(Exception):
            probes += [(case.__name__, instance(case), probe) for probe in probes_for(case, side_of)]
    logging.disable(logging.NOTSET)
    logging.getLogger("fixbench").disabled = False
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        passing = [(name, it, probe) for name, it, probe in probes if not objects(probe, it)]
        return [p.replace("it.", f"{name}.") for name, it, p in passing if not is_the_tests_wish(p, it, side_of)]
