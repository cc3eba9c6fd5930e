"""The names in a patch -> paths in a tree. Tools put anything before a path: `a/`, `old/`, `/tmp/work/` or nothing."""

import posixpath
import re
from collections.abc import Callable, Collection

from unidiff.constants import DEV_NULL, RE_PATCH_FILE_PREFIX

from fixbench.tasks.sections import Section, shared_end
from fixbench.tasks.tree import Tree, folders_of

_DEEPEST_PREFIX = 32


def strip_prefixes(sections: list[Section], tree: Tree, is_dropped: Callable[[str], bool]) -> None:
    """Leave each section with paths from the top of `tree`."""
    marked = [_strip_usual_prefixes(section) for section in sections]
    # `git diff --no-index old new` has a second prefix behind the usual one, in every section.
    if any(
        was and not s.moves and s.old != s.new and shared_end(s.old, s.new)
        for s, was in zip(sections, marked, strict=True)
    ):
        marked = [False] * len(sections)
    if unsure := [section for section, was in zip(sections, marked, strict=True) if not was]:
        known = {*tree, *(section.new for section, was in zip(sections, marked, strict=True) if was)}
        _strip_other_prefixes(unsure, tree, known, is_dropped)
    for section in sections:
        section.old = section.old if section.moves else section.new
    if folder := _folder_made_in([section for section in sections if not is_dropped(section.new)], tree):
        for section in sections:
            section.old, section.new = folder + section.old, folder + section.new


def _strip_usual_prefixes(section: Section) -> bool:
    """Whether the header was one that leaves no doubt of its prefixes."""
    if section.moves:
        kind = "rename" if "rename from" in section.facts else "copy"
        section.old, section.new = section.facts[f"{kind} from"], section.facts.get(f"{kind} to", "")
    elif _has_usual_prefixes(section) and (section.from_git or section.old[2:] == section.new[2:]):
        section.old, section.new = (re.sub(r"^(\./)+", "", name[2:]) for name in (section.old, section.new))
    else:
        return False
    return section.moves or section.old == section.new or bool(shared_end(section.old, section.new))


def _has_usual_prefixes(section: Section) -> bool:
    return section.old[:1] != section.new[:1] and all(map(RE_PATCH_FILE_PREFIX.match, (section.old, section.new)))


def _strip_other_prefixes(
    sections: list[Section], tree: Tree, known: set[str], is_dropped: Callable[[str], bool]
) -> None:
    """A file that exists shows what its prefix is. A new file is taken to have the prefix of the others."""
    found = [(section, _existing_path(section, tree, known)) for section in sections]
    prefixes = {prefix for section, path in found for prefix, rest in _cuts(*_names(section)) if rest == path}
    folders = {folder for path in tree for folder in folders_of(path)}

    def like_others(*names: str) -> str:
        """That one section has no prefix says little of the next, in a patch that is put together from several."""
        is_bare = len(names) > 1 and names[0] == names[1]
        paths = [path for prefix, path in _cuts(*names) if prefix in prefixes]
        return next((path for path in paths if path not in names or is_bare or _top(path) in folders), "")

    for section, path in found:
        if section.moves:
            section.old, section.new = (like_others(name) or name for name in (section.old, section.new))
            continue
        usual = like_others(*_names(section))
        # A stale `tests/util.py` must not be taken for `util.py` behind a prefix.
        section.new = (usual if usual and is_dropped(usual) else path) or usual or _new_path(section, folders)


def _names(section: Section) -> list[str]:
    return [posixpath.normpath(name) for name in (section.new, section.old) if name != DEV_NULL] or [DEV_NULL]


def _top(path: str) -> str:
    return path.partition("/")[0]


def _cuts(*names: str) -> list[tuple[str, str]]:
    """Each prefix that the names could have, the shortest first, and the path that it leaves."""
    split = [name.split("/", _DEEPEST_PREFIX) for name in names]
    cuts = [("/".join([*parts[:at], ""]), "/".join(parts[at:])) for parts in split for at in range(len(parts))]
    return [(prefix, path) for prefix, path in cuts if not path.startswith(("/", "../"))]


def _existing_path(section: Section, tree: Tree, known: Collection[str]) -> str:
    """A name that is a file as it stands, or else the deepest file that one ends in. Of `x` and `x.orig`, it is `x`."""
    if section.creates or section.moves:
        return ""
    if _has_usual_prefixes(section) and section.old[2:] == section.new[2:]:
        return section.new[2:]
    cuts = [(prefix, path) for prefix, path in _cuts(*_names(section)) if path in known]
    if section.deletes and section.hunks and len(cuts) > 1:
        # It shows the whole file, which tells `a/x` from `x`.
        shown = "".join(row[1:] + "\n" for row in section.hunks[0] if row.startswith("-"))
        data = shown.encode(errors="surrogateescape").rstrip()
        cuts = [(prefix, path) for prefix, path in cuts if path in tree and tree[path].data.startswith(data)] or cuts
    return min(cuts, key=lambda cut: (bool(cut[0]), -cut[1].count("/"), len(cut[1])), default=("", ""))[1]


def _new_path(section: Section, folders: Collection[str]) -> str:
    """With no other file to go by."""
    names = _names(section)
    if len(names) == 1 and re.match("[ab]/", names[0]):
        return names[0][2:]
    name = shared_end(names[0], names[-1]) or min(names, key=len)
    if names[0].startswith(("/", "../")):
        return next((path for _, path in _cuts(name) if _top(path) in folders), name)
    return name


def _folder_made_in(sections: list[Section], tree: Tree) -> str:
    """`pkg/`, if none of the patch's files is at the top, and that is the one folder which has them all."""
    made = {section.new for section in sections if section.creates or section.moves}
    paths = {section.old for section in sections if not section.creates and section.binary is None} - made
    if not paths or not paths.isdisjoint(tree):
        return ""
    first = min(paths)
    folders = [path.removesuffix(first) for path in tree if path.endswith(f"/{first}")]
    fitting = [folder for folder in folders if all(folder + path in tree for path in paths)]
    return fitting[0] if len(fitting) == 1 else ""
