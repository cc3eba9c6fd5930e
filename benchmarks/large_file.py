"""One declaration edit to a 2 MB Python file, against parsing it.  python -m benchmarks.large_file [FILE]

The file is made of some 58,000 tiny functions, which is the worst case, or of copies of FILE.
"""

import re
import sys
import time
from pathlib import Path

from fixbench.edits.single import apply_fragment
from fixbench.languages.python.declarations import tree_of

SIZE = 2_000_000


def seconds(work):
    began = time.process_time()
    work()
    return time.process_time() - began


def main():
    piece = Path(sys.argv[1]).read_text() if sys.argv[1:] else "def f(a):\n    return a + 1\n\n\n"
    copies = (re.sub(r"(?m)^(?:class|def) \w+", rf"\g<0>_{n}", piece) for n in range(SIZE // (len(piece) + 5)))
    text = "".join(copies) + "def last(a):\n    return a\n"
    parse = seconds(lambda: tree_of(text))
    edit = seconds(lambda: apply_fragment("a.py", text.encode(), "import os\n\ndef last(a):\n    return os.sep\n"))
    print(f"parse {parse:.2f} s, edit {edit:.2f} s: {edit / parse:.1f} times")


if __name__ == "__main__":
    main()
