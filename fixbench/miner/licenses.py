"""A tree's licence, as an SPDX id."""

import re

from fixbench.tasks.tree import Tree

_FILE = re.compile(r"(un)?licen[cs]e([.-][\w.-]+)?|copying(\.\w+)?", re.IGNORECASE)
# The first whose phrases all occur is taken. The GNU texts name one another, so they go by their titles.
_PHRASES = {
    "AGPL-3.0": ("gnu affero general public license version 3 19",),
    "LGPL-3.0": ("gnu lesser general public license version 3 29",),
    "LGPL-2.1": ("gnu lesser general public license version 2 1 february",),
    "GPL-3.0": ("gnu general public license version 3 29",),
    "GPL-2.0": ("gnu general public license version 2 june",),
    "BUSL-1.1": ("business source license 1 1",),
    "MPL-2.0": ("mozilla public license version 2 0",),
    "EPL-2.0": ("eclipse public license v 2 0",),
    "Apache-2.0": ("apache license version 2 0",),
    "MIT": ("permission is hereby granted free of charge", "shall be included in all copies"),
    "BSD-4-Clause": ("redistribution and use in source and binary forms", "all advertising materials"),
    "BSD-3-Clause": ("redistribution and use in source and binary forms", "endorse or promote"),
    "BSD-2-Clause": ("redistribution and use in source and binary forms", "in binary form must reproduce"),
    "ISC": ("distribute this software for any purpose with or without fee", "appear in all copies"),
    "Unlicense": ("free and unencumbered software released into the public domain",),
    "CC0-1.0": ("cc0 1 0 universal",),
    "PSF-2.0": ("python software foundation license",),
    "WTFPL": ("you want to public license",),
}


def license_of(tree: Tree) -> str:
    """From the licence files at the top; empty when none is recognised. Several are joined with AND, the safe reading."""
    found = set()
    for path, file in tree.items():
        if _FILE.fullmatch(path):
            text = " ".join(re.findall(r"[a-z0-9]+", file.data.decode(errors="replace").lower()))
            if "commons clause" in text:
                return ""
            found.add(next((name for name, phrases in _PHRASES.items() if all(p in text for p in phrases)), ""))
    return " AND ".join(sorted(found - {""}))
