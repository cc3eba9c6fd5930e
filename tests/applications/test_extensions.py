"""A C extension, with a header in a submodule."""

import shutil

from fixbench import load_tasks
from fixbench.grading.verdict import grade
from tests.support import fixbench, need
from tests.support.history import History

SETUP = """from setuptools import Extension, setup
setup(name="dozen", packages=["dozen"], ext_modules=[Extension("dozen.fast", ["dozen/fast.c"], ["third_party/units"])])
"""
SOURCE = """#include <Python.h>
#include "units.h"

static PyObject *gross(PyObject *self, PyObject *args) { return PyLong_FromLong(DOZEN + DOZEN); }
static PyMethodDef methods[] = {{"gross", gross, METH_NOARGS, ""}, {0}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", "", -1, methods};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
"""


def test_a_patch_to_its_source_is_compiled_and_the_compiler_is_heard(pool, tmp_path):
    need(shutil.which("gcc"), "a C compiler")
    units, history = History(tmp_path / "units"), History(tmp_path / "dozen")
    units.commit("Start", {"units.h": "#define DOZEN 12\n"})
    history.git("-c", "protocol.file.allow=always", "submodule", "add", str(units.path), "third_party/units")
    start = {"setup.py": SETUP, "dozen/__init__.py": "from dozen.fast import gross\n", ".python-version": "3.11"}
    history.commit("Start", start | {"dozen/fast.c": SOURCE})
    test = "import dozen\n\n\ndef test_gross():\n    assert dozen.gross() == 144\n"
    history.commit("A gross is 144", {"dozen/fast.c": SOURCE.replace(" + ", " * "), "tests/test_gross.py": test})
    done = fixbench("mine", history.path, "-o", tmp_path / "set", "--repeats", 1, "--sandbox", "bubblewrap")
    assert done.returncode == 0, done.stderr
    (task,) = load_tasks(tmp_path / "set")
    assert (task.source_files, str(tmp_path) in task.model_dump_json()) == (["dozen/fast.c"], False)

    assert grade(pool, task, task.patch.replace("DOZEN * DOZEN", "144")).resolved
    assert grade(pool, task, task.patch.replace("DOZEN * DOZEN", "143")).cause == "hidden_failed"
    broken = task.patch.replace("DOZEN * DOZEN", "SCORE")
    assert grade(pool, task, broken).cause == "compile_error"
    with pool.workspace(pool.prepared(task)) as workspace:
        run = workspace.run(pool.mirror(task).starting_tree(task, broken), task.test_targets)
    assert "dozen/fast.c:4:" in run.diagnostics[0].message and "SCORE" in run.diagnostics[0].message


def test_cython_is_run_where_the_setup_script_names_only_its_output(tmp_path):
    need(shutil.which("gcc"), "a C compiler")
    history = History(tmp_path / "dozen")
    start = {"setup.py": SETUP, "dozen/__init__.py": "from dozen.fast import gross\n", ".python-version": "3.11"}
    history.commit("Start", start | {"dozen/fast.pyx": "def gross():\n    return 24\n"})
    test = "import dozen\n\n\ndef test_gross():\n    assert dozen.gross() == 144\n"
    history.commit("A gross is 144", {"dozen/fast.pyx": "def gross():\n    return 144\n", "tests/test_gross.py": test})
    done = fixbench("mine", history.path, "-o", tmp_path / "set", "--repeats", 1, "--sandbox", "bubblewrap")
    assert done.returncode == 0, done.stderr
    assert [(task.source_files, task.failure_kind) for task in load_tasks(tmp_path / "set")] == [
        (["dozen/fast.pyx"], "assertion")
    ]
