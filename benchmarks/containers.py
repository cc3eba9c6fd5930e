"""Mining a Go repository, against a new container for each run.  python -m benchmarks.containers REPO

Both sides decide the newest candidates with one worker and one repeat, and fixbench builds its environments too.
The containers are spared the downloads: their modules come from this machine.
"""

import argparse
import secrets
import subprocess
from pathlib import Path

from benchmarks import plain
from benchmarks.timing import FIXBENCH, alternate, run, scratch

TEST = (
    'docker run --rm --network=none -v "$PWD:/src" -v "$(go env GOMODCACHE):/go/pkg/mod:ro" -w /src golang:1.26 '
    "go test -vet=off ./..."
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", type=lambda path: Path(path).absolute())
    parser.add_argument("--candidates", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=1)
    parser.set_defaults(test=TEST, install="go mod download")
    options = parser.parse_args()
    listed = subprocess.check_output([*FIXBENCH, "mine", options.repo, "--dry-run"], text=True).splitlines()
    commits = [line.split()[1] for line in listed[: options.candidates]]
    with scratch() as folder:
        clone = plain.cloned(options.repo, folder())

        def mine():
            # Under a new name, a repository has no mirror and no environment yet.
            flags = ["--name", f"benchmark/{secrets.token_hex(4)}", "--sandbox=docker", "-j1", "--repeats=1"]
            run(*FIXBENCH, "mine", options.repo, *(f"--commit={commit}" for commit in commits), *flags, "-o", folder())

        sides = {"containers": lambda: [plain.with_and_without(clone, c, options) for c in commits], "fixbench": mine}
        medians, _ = alternate(sides, options.rounds)
    print(f"containers / fixbench: {medians['containers'] / medians['fixbench']:.1f}")


if __name__ == "__main__":
    main()
