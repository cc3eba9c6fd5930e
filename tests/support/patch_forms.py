"""One change, written in each ordinary form by the real tools."""

import os
import re
import subprocess

from fixbench.tasks.git import NEUTRAL
from fixbench.tasks.tree import changed_paths

GIT_OPTIONS = [
    "diff",
    "diff --no-renames",
    "diff --no-prefix",
    "diff --no-prefix -U0",
    "diff -U0",
    "diff -U1",
    "diff -U10 --full-index",
    "diff -C -C",
    "diff -B -M",
    "diff --stat -p",
    "diff --color=always",
    "diff --src-prefix=i/ --dst-prefix=w/",
    "diff --src-prefix=c/ --dst-prefix=i/",
    "diff --src-prefix=before/ --dst-prefix=after/",
    "diff --src-prefix=old/repo/ --dst-prefix=new/repo/",
    "diff --src-prefix=./ --dst-prefix=./",
    "-c core.quotePath=false diff",
    "-c core.quotePath=false diff --no-prefix",
    "-c diff.suppressBlankEmpty=true diff",
    "format-patch --stdout",
    "format-patch --stdout --no-prefix --no-signature -U0",
    "log -p",
    "log -p --reverse --stat",
    "log -p --oneline",
    "show",
]
# These keep the content of every line.
WRAPPINGS = {
    "a byte order mark": lambda patch: "\ufeff" + patch,
    "no last newline": lambda patch: patch.removesuffix("\n"),
    "a Markdown fence": lambda patch: f"Here is the fix:\n\n```diff\n{patch}```\n\n- It is small.\n+ It works.\n",
    "indented": lambda patch: re.sub(r"(?m)^(?=.)", "    ", patch),
    "a list after it": lambda patch: f"{patch}\n- It is small.\n",
    "CRLF added to each line": lambda patch: patch.replace("\n", "\r\n"),
}
# These lose the white space at the ends of the lines that the patch adds.
TRIMMINGS = {
    "stripped": str.strip,
    "CRLF from an editor": lambda patch: re.sub(r"\r?\n", "\r\n", patch),
    "LF from an editor": lambda patch: patch.replace("\r\n", "\n"),
    "trailing blanks stripped": lambda patch: re.sub(r"[ \t]+(?=\r?\n)", "", patch),
}


def output(folder, *command):
    done = subprocess.run(command, cwd=folder, env={"PATH": os.environ["PATH"], **NEUTRAL}, capture_output=True)
    assert done.returncode in (0, 1), done.stderr
    return done.stdout.decode(errors="surrogateescape")


def git_forms(repo, base, fix):
    forms = {options: output(repo, "git", *options.split(), "--binary", f"{base}..{fix}") for options in GIT_OPTIONS}
    return forms | {f"{name}, {of}": wrap(forms[of]) for name, wrap in WRAPPINGS.items() for of in ("diff", "log -p")}


def plain_forms(folder, before, after):
    """By `diff`, which knows nothing of modes, links, empty files and binary ones."""
    paths = changed_paths(before, after)
    for top, tree, suffix in [
        *[(top, before, "") for top in ("old", "a", "x/repo")],
        *[(top, after, "") for top in ("new", "b", "y/repo", "edited")],
        ("edited", before, ".orig"),
        ("old", after, ".new"),
    ]:
        (folder / top).mkdir(parents=True, exist_ok=True)
        for path in tree.keys() & paths:
            (folder / top / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / top / (path + suffix)).write_bytes(tree[path].data)

    def each(top, old, new, *options):
        """A file that is there on one side only goes by its own name."""
        names = [
            (old.format(path), new.format(path)) if path in before and path in after else (path, path) for path in paths
        ]
        return "".join(
            output(folder / top, "diff", "-u", *options, *pair)
            if path in before and path in after
            else output(folder / "b", "diff", "-u", os.devnull, path)
            if path in after
            else output(folder / "a", "diff", "-u", path, os.devnull)
            for path, pair in zip(paths, names, strict=True)
        )

    def labelled(heading, old, new, absent):
        return "".join(
            heading.format(path)
            + output(
                folder,
                *("diff", "-uN", "--label", (old if path in before else absent).format(path)),
                *("--label", (new if path in after else absent).format(path), f"a/{path}", f"b/{path}"),
            )
            for path in paths
        )

    stamp = "\tThu Jan 01 00:00:00 1970 +0000"
    return {
        "diff -ruN old new": output(folder, "diff", "-ruN", "-x*.new", "old", "new"),
        "diff -rN -U0 a b": output(folder, "diff", "-rN", "-U0", "a", "b"),
        "diff -ruN ../a .": output(folder / "b", "diff", "-ruN", "../a", "."),
        "diff -ruN, absolute": output(folder, "diff", "-ruN", folder / "x/repo", folder / "y/repo"),
        "git diff --no-index": output(folder, "git", "diff", "--no-index", "--no-renames", "a", "b"),
        "diff -u x.orig x": each("edited", "{}.orig", "{}"),
        "diff -u x x.new": each("old", "./{}", "./{}.new"),
        "diff -u /x.orig /x": each(".", f"{folder}/edited/{{}}.orig", f"{folder}/edited/{{}}"),
        "svn": labelled(f"Index: {{}}\n{'=' * 67}\n", "{}\t(revision 7)", "{}\t(working copy)", "{}\t(nonexistent)"),
        "hg": labelled("diff -r 9117c6561b0b {}\n", "a/{}" + stamp, "b/{}" + stamp, os.devnull + stamp),
    }
