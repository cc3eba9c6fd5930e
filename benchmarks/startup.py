"""`fixbench --help` against importing typer.  python -m benchmarks.startup"""

import sys

from benchmarks.timing import FIXBENCH, alternate, run

if __name__ == "__main__":
    sides = {
        "import typer": lambda: run(sys.executable, "-c", "import typer"),
        "--help": lambda: run(*FIXBENCH, "--help"),
    }
    medians, _ = alternate(sides, rounds=21)
    print(f"ratio {medians['--help'] / medians['import typer']:.2f}")
