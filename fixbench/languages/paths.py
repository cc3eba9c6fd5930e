"""Paths in a tree, whose top folder is `.`."""

import posixpath


def join(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*parts))


def is_below(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(f"{folder}/")
