"""Runs in the sandbox, on Python 3.6 or later: compile a file and, given its module's name, import it."""

import importlib
import os
import sys
import traceback

path, module = sys.argv[1:]
try:
    with open(path, "rb") as file:
        compile(file.read(), path, "exec", dont_inherit=True)
    if module:
        importlib.import_module(module)
except BaseException as error:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__)[1:] if "importlib" not in frame.filename]
    lines = traceback.format_list(frames) + traceback.format_exception_only(type(error), error)
    os.write(1, ("\0" + "".join(lines)).encode(errors="replace"))
    os._exit(1)
os.write(1, b"\0")
os._exit(0)
