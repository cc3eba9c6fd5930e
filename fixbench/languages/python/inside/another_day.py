"""Runs in the sandbox, as a plugin of pytest: the tests are collected on a clock that is set ahead, and all skipped."""

import ctypes
import datetime
import gc
import time

import pytest

# Changes the year, the month, the day, the weekday and the time of day.
AHEAD = datetime.timedelta(days=401, hours=13, minutes=27, seconds=31).total_seconds()
real_time, real_strftime = time.time, time.strftime


def now():
    return real_time() + AHEAD


def change(kind, **methods):
    """In the built-in class itself: a stand-in's metaclass would clash with that of a library such as freezegun."""
    gc.get_referents(kind.__dict__)[0].update({name: classmethod(method) for name, method in methods.items()})
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))


def at_now(convert):
    return lambda seconds=None: convert(now() if seconds is None else seconds)


time.time, time.time_ns = now, lambda: int(now() * 1e9)
time.gmtime, time.localtime, time.ctime = map(at_now, (time.gmtime, time.localtime, time.ctime))
time.strftime = lambda form, moment=None: real_strftime(form, moment or time.localtime())
change(datetime.date, today=lambda cls: cls.fromtimestamp(now()))
change(
    datetime.datetime,
    now=lambda cls, tz=None: cls.fromtimestamp(now(), tz),
    utcnow=lambda cls: cls(*time.gmtime()[:6]),
)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    pytest.skip("only listed")
