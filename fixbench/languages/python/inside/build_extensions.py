"""Runs in the sandbox, on Python 3.6 or later, in the tree: VERB ORDER.

`requires` prints what the build asks for. `prepare` builds into the first store. `build` puts the extensions into the
tree, and compiles them, into the second store, only if neither has a build of these very sources.
NUL comes before the result, or before why there is none.
"""

import glob
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile

VERB, ORDER = sys.argv[1], json.loads(sys.argv[2])
HOOK = """
import functools, glob, importlib, json, subprocess, sys
name, hook, output = sys.argv[1:]
module, _, inner = name.partition(":")
backend = functools.reduce(getattr, filter(None, inner.split(".")), importlib.import_module(module))
if hook == "build":
    script = b"".join(open(path, "rb").read() for path in glob.glob("setup.py"))
    for path in glob.glob("**/*.pyx", recursive=True):
        # The script expects that Cython has been run by hand.
        if b"cython" not in script.lower() and path[:-3].encode() + b"c" in script:
            subprocess.check_call([sys.executable, "-m", "cython", path])
    backend.build_wheel(output)
else:
    print("\\0", json.dumps(getattr(backend, "get_requires_for_build_wheel", list)()))
"""
ERROR = re.compile(r"\berror\b|Error|:\d+:\d+: (?!warning|note)")


def finish(text="", code=0):
    sys.stdout.buffer.write(f"\0{text}".encode(errors="replace"))
    sys.exit(code)


def files_below(folder):
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name != ".git")
        yield from (os.path.join(parent, name) for name in sorted(names))


def digest_of(folder):
    found = hashlib.sha256(folder.encode())
    for path in files_below(folder):
        if re.search(ORDER["inputs"], path) and os.path.isfile(path):
            with open(path, "rb") as file:
                found.update(os.fsencode(path) + b"\0" + hashlib.sha256(file.read()).digest())
    return found.hexdigest()[:20]


def call(folder, backend, hook, scratch):
    """In a copy, so that nothing but the extensions gets into the tree."""
    shutil.copytree(".", f"{scratch}/tree", symlinks=True, ignore=shutil.ignore_patterns(".git"))
    os.mkdir(f"{scratch}/wheel")
    done = subprocess.run(
        [sys.executable, "-c", HOOK, backend, hook, f"{scratch}/wheel"],
        cwd=f"{scratch}/tree/{folder}",
        env=dict(os.environ, SETUPTOOLS_SCM_PRETEND_VERSION=ORDER["version"]),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    return done.stdout.decode(errors="replace").replace(f"{scratch}/tree/", "")


def complaint(output):
    """From just before the compiler's first error. Cython prints the source above its own."""
    lines = [line for line in output.splitlines() if len(line) < 300]
    first = next((index for index, line in enumerate(lines) if ERROR.search(line)), max(0, len(lines) - 25))
    return "\n".join(["The extension does not compile.", *lines[max(0, first - 2) :][:40]])


def compile_into(store, folder, backend):
    """A project may pass over a compiler's error, so it is the files that count."""
    with tempfile.TemporaryDirectory() as scratch:
        output = call(folder, backend, "build", scratch)
        for path in glob.glob(f"{scratch}/wheel/*.whl"):
            with zipfile.ZipFile(path) as wheel:
                names = set(wheel.namelist())
                # A compiled copy of a Python file would hide every later change to that file.
                built = [n for n in names if n.endswith(".so") and re.sub(r"\.[^/]*$", ".py", n) not in names]
                if built or any(name.endswith(".so") for name in names):
                    shutil.rmtree(f"{store}.new", ignore_errors=True)
                    os.makedirs(f"{store}.new")
                    wheel.extractall(f"{store}.new", built)
                    return os.rename(f"{store}.new", store)
    finish(complaint(output), 1)


def put_in_tree(store):
    for path in files_below(store):
        name = os.path.relpath(path, store)
        homes = [root for root in ORDER["roots"] if os.path.isdir(os.path.join(root, os.path.dirname(name)))]
        target = os.path.join((homes or ORDER["roots"])[0], name)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if os.path.lexists(target):
            os.remove(target)
        shutil.copy(path, target)


asked = []
for folder, backend in ORDER["projects"]:
    if VERB == "requires":
        with tempfile.TemporaryDirectory() as scratch:
            _, said, answer = call(folder, backend, "requires", scratch).rpartition("\0")
        asked += json.loads(answer.splitlines()[0]) if said else []
        continue
    name = digest_of(folder)
    prepared, own = (f"{store}/{name}" for store in ORDER["stores"])
    store = prepared if VERB == "prepare" or os.path.isdir(prepared) else own
    if not os.path.isdir(store):
        compile_into(store, folder, backend)
    put_in_tree(store)
finish("\n".join(asked))
