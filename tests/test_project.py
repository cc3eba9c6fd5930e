"""The project as a whole: its docs, its wheel and its demo."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support import fixbench

ROOT = Path(__file__).parent.parent


def test_help_loads_nothing_heavy():
    code = "import sys, fixbench.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"pydantic", "rich", "git", "docker", "datasets", "openai", "tree_sitter"}.isdisjoint(loaded)


def test_the_command_reference_is_current():
    script = [sys.executable, ROOT / "scripts/command_reference.py"]
    written = subprocess.run(script, capture_output=True, text=True, check=True).stdout
    assert written == (ROOT / "docs/commands.md").read_text(), "run `make docs`"


def test_links_in_the_docs_lead_somewhere():
    broken = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / name if name else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor and target.is_file() else []
            slugs = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
            if not target.exists() or (anchor and anchor not in slugs):
                broken.append((page.name, name, anchor))
    assert broken == []


def test_the_wheel_runs_the_demo_away_from_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        shipped = set(wheel.namelist())
    sources = (path for path in (ROOT / "fixbench").rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    assert {str(path.relative_to(ROOT)) for path in sources} <= shipped

    away = {"cwd": tmp_path, "env": {"PYTHONPATH": str(tmp_path / "site"), "FIXBENCH_SANDBOX": "host"}}
    done = fixbench("demo", **away)
    assert done.returncode == 0, done.stderr
    samples = 2 if shutil.which("go") else 1
    assert f"Resolved {2 * samples} of {3 * samples} tasks" in done.stdout
    rows = map(json.loads, (tmp_path / "fixbench-demo/run/results.jsonl").read_text().splitlines())
    stories = sorted([(turn["status"], turn["feedback_kind"] or "") for turn in row["rounds"]] for row in rows)
    right, wrong, heard = ("resolved", ""), ("unresolved", ""), ("unresolved", "tests")
    assert stories == sorted([[right], [wrong], [heard, right]] * samples)
    assert fixbench("demo", **away).stdout == done.stdout
