"""Seeded fixes, taken through each ordinary form of a patch, give the tree that git has for them."""

import random
from pathlib import Path

import pytest

from fixbench.loop.predictions import Prediction
from fixbench.tasks.applying import apply_patch
from fixbench.tasks.mirror import Mirror
from tests.support.history import History
from tests.support.patch_forms import TRIMMINGS, git_forms, output, plain_forms

NAMES = [
    "x.py",
    "a/x.py",
    "b/x.py",
    "a/b/x.py",
    "pkg/x.py",
    "pkg/my file.py",
    "pkg/naïve.py",
    'pkg/q"uote.py',
    "Makefile",
]
LINES = ["", "", "}", "    return x", "-- a/x.py", "++ b/x.py", "@@ -1 +1 @@", "```", "- ", "\\ x", "é\x0c\u2028z"]


def lines(rng, count):
    return [rng.choice(LINES).rstrip(" ") if rng.random() < 0.5 else f"n = {rng.random()}" for _ in range(count)]


def text(rows, end, last=True):
    return end.join(rows) + end * last


def edit(rng, data):
    end = "\r\n" if b"\r\n" in data else "\n"
    rows = data.decode().removesuffix(end).split(end)
    for _ in range(rng.randint(1, 3)):
        at = rng.choice([0, len(rows), rng.randrange(len(rows))])
        rows[at : at + rng.randint(0, 2)] = lines(rng, rng.randint(0, 2))
    rows.insert(rng.randrange(len(rows)), f"fixed = {rng.random()}")
    return text(rows, end, rng.random() < 0.8 or not rows[-1])


def make_fix(folder, seed, *, text_only):
    """A history whose fix takes three commits, and the trees before and after it."""
    rng, history = random.Random(seed), History(folder / "repo")
    files = {name: text(lines(rng, 25), rng.choice(["\n", "\n", "\r\n"])) for name in NAMES}
    base = history.commit("Begin", files | {"logo.png": b"\0" + rng.randbytes(3000), "blanks.txt": "1 \n2\t\n3\n4 \n"})
    live = list(NAMES)
    for step in range(3):
        edited, gone, moved = rng.sample(live, 3)
        changes = {name: edit(rng, (history.path / name).read_bytes()) for name in (edited, live[0])}
        if step == seed % 3:
            changes |= {gone: None, f"{rng.choice(['', 'pkg/', 'a/', 'fresh/'])}new {step}.py": "new = 1\n"}
            changes["blanks.txt"] = "1 \n2\t\nthree\n4 \n"
            live.remove(gone)
        elif not text_only:
            image = (history.path / "logo.png").read_bytes()
            changes |= {moved: None, f"moved/{step} é.py": edit(rng, (history.path / moved).read_bytes())}
            changes |= {"logo.png": image + b"more", f"{step}.bin": b"\0\1", f"empty {step}": "", f"l{step}": Path("a")}
            live[live.index(moved)] = f"moved/{step} é.py"
            (history.path / "blanks.txt").chmod(0o755)
        fix = history.commit(f"Fix, part {step}\n\n- a list\n+ more\n@@ not a hunk", changes)
    mirror = Mirror(folder / "cache", "sample/forms")
    mirror.fetch(str(history.path))
    return history.path, base, fix, mirror.tree(base), mirror.tree(fix)


@pytest.mark.parametrize("seed", range(6))
def test_every_form_that_git_writes_gives_the_same_tree(tmp_path, seed):
    repo, base, fix, before, after = make_fix(tmp_path, seed, text_only=False)
    for name, patch in git_forms(repo, base, fix).items():
        assert apply_patch(before, patch) == (after, set()), name


@pytest.mark.parametrize("seed", range(6))
def test_every_form_that_diff_writes_or_an_editor_saves_gives_the_same_tree(tmp_path, seed):
    repo, base, fix, before, after = make_fix(tmp_path, seed, text_only=True)
    forms = plain_forms(tmp_path / "plain", before, after)
    for clean in (output(repo, "git", "diff", base, fix), forms["diff -u x.orig x"]):
        forms |= {f"{name}, {clean[:10]}": trim(clean) for name, trim in TRIMMINGS.items()}
    for name, patch in forms.items():
        assert apply_patch(before, Prediction(instance_id="a", model_patch=patch).patch) == (after, set()), name
        assert apply_patch(before, patch) == (after, set()), name
