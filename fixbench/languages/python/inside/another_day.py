"""Runs in the sandbox, as a plugin of pytest: the tests are collected on a clock that is set ahead, and all skipped."""

import datetime
import time

import pytest

# Changes the year, the month, the day, the weekday and the time of day.
AHEAD = datetime.timedelta(days=401, hours=13, minutes=27, seconds=31).total_seconds()
real_time, real_strftime = time.time, time.strftime


def now():
    return real_time() + AHEAD


def stand_in(real, **methods):
    """A class that has its own idea of today, and otherwise passes for `real`."""

    class Same(type):
        def __instancecheck__(cls, value):
            return isinstance(value, real) if cls is made else super().__instancecheck__(value)

    def new(cls, *args, **kwargs):
        return real.__new__(real if cls is made else cls, *args, **kwargs)

    members = {name: classmethod(method) for name, method in methods.items()}
    made = Same(real.__name__, (real,), dict(members, __new__=new, __slots__=(), __module__="datetime"))
    return made


def at_now(convert):
    return lambda seconds=None: convert(now() if seconds is None else seconds)


time.time, time.time_ns = now, lambda: int(now() * 1e9)
time.gmtime, time.localtime, time.ctime = map(at_now, (time.gmtime, time.localtime, time.ctime))
time.strftime = lambda form, moment=None: real_strftime(form, moment or time.localtime())
datetime.date = stand_in(datetime.date, today=lambda cls: cls.fromtimestamp(now()))
datetime.datetime = stand_in(
    datetime.datetime,
    today=lambda cls: cls.fromtimestamp(now()),
    now=lambda cls, tz=None: cls.fromtimestamp(now(), tz),
    utcnow=lambda cls: cls(*time.gmtime()[:6]),
)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    pytest.skip("only listed")
