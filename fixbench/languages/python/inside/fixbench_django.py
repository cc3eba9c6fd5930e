"""Runs in the sandbox, on Python 3.6 or later: a project's own test script, with pytest in place of Django's loop."""

import os
import runpy
import sys
import traceback


def give_up(text):
    os.write(1, f"\n{text}\n".encode(errors="replace"))
    os._exit(3)


def why():
    kind, error, trace = sys.exc_info()
    frames = [frame for frame in traceback.extract_tb(trace) if "importlib" not in frame.filename]
    return "".join(traceback.format_list(frames[-4:]) + traceback.format_exception_only(kind, error))


def under_django(command, work):
    """Calls `work` with Django's test runner, once the project has set it up. It never returns."""
    try:
        sys.path.insert(0, os.getcwd())
        from django.test.runner import DiscoverRunner

        def run_tests(runner, *_, **__):
            runner.interactive, runner.parallel, runner.verbosity = False, 0, 0
            runner.setup_test_environment()
            work(runner)

        DiscoverRunner.run_tests = run_tests
        if command[0] == "-m":
            sys.argv = command[1:]
            runpy.run_module(command[1], run_name="__main__")
        else:
            sys.argv = list(command)
            sys.path.insert(0, os.path.dirname(os.path.abspath(command[0])))
            runpy.run_path(os.path.abspath(command[0]), run_name="__main__")
    except BaseException:
        give_up(why())
    give_up(f"`{' '.join(command)}` did not start Django's test runner.")


class Databases:
    """A plugin of pytest. As with Django, the databases are made once all tests, and so all models, are imported."""

    def __init__(self, runner):
        self.runner = runner

    def pytest_collection_modifyitems(self, items):
        from django.test import TestCase

        # The others may empty the tables, and take what the migrations put there.
        items.sort(key=lambda item: not issubclass(getattr(item, "cls", None) or object, TestCase))

    def pytest_collection_finish(self, session):
        import django
        from django.db import connections

        classes = {getattr(item, "cls", None) for item in session.items}
        named = [getattr(each, "databases", ()) for each in classes]
        aliases = {a for a in connections if a == "default" or any(n == "__all__" or a in n for n in named)}
        options = {"aliases": aliases} if django.VERSION >= (2, 2) else {}
        if django.VERSION >= (4,) and not any(getattr(each, "serialized_rollback", False) for each in classes):
            options["serialized_aliases"] = set()
        try:
            if "dummy" not in connections["default"].settings_dict["ENGINE"]:
                self.runner.setup_databases(**options)
        except BaseException:
            give_up("The test database cannot be made.\n" + why())
