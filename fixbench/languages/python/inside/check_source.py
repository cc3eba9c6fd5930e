"""Runs in the sandbox, on Python 3.6 or later: compile a file and, given its module's name, import it.

Its arguments are the path, the module, the folder in which tests start, and Django's test command if there is one.
"""

import importlib
import os
import sys
import traceback
from contextlib import suppress

import fixbench_django

path, module, folder, *django = sys.argv[1:]
sys.dont_write_bytecode = True  # pytest may compile it under other rules for warnings.


def checked(step):
    try:
        step()
    except BaseException as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if "importlib" not in f.filename]
        lines = traceback.format_list([frame for frame in frames if frame.filename != __file__])
        os.write(
            1, "".join(["\0", *lines, *traceback.format_exception_only(type(error), error)]).encode(errors="replace")
        )
        os._exit(1)


def load(*_):
    checked(lambda: module and importlib.import_module(module))
    os.write(1, b"\0")
    os._exit(0)


with open(path, "rb") as file:
    checked(lambda: compile(file.read(), path, "exec", dont_inherit=True))
if module and django:
    os.chdir(folder)
    fixbench_django.under_django(django, load)
if module and os.environ.get("DJANGO_SETTINGS_MODULE"):
    with suppress(Exception):  # The import says what is wrong, if it is the module's fault.
        importlib.import_module("django").setup()
load()
