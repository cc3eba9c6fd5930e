"""`fixbench apply`: the declaration applier on its own."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fixbench.cli.common import say
from fixbench.errors import InputError


def command(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A Go, Python, JavaScript, TypeScript, Rust or Java file.")
    ],
    fragment: Annotated[
        str, typer.Argument(metavar="FRAGMENT", help="A file of declarations, bare or fenced; - for standard input.")
    ],
    write: Annotated[bool, typer.Option("--write", help="Change FILE instead of printing it.")] = False,
    diff: Annotated[bool, typer.Option("--diff", help="Print the change as a unified diff.")] = False,
) -> None:
    """Put declarations into a source file by name, and print the result."""
    from fixbench.edits import Refused, display
    from fixbench.edits.diff import write_diff
    from fixbench.edits.single import apply_fragment
    from fixbench.edits.syntaxes import editing_language, syntax_of

    before = file.read_bytes()
    if not (syntax := syntax_of(editing_language(file.name))):
        raise InputError(
            f"{file} is not a Go, Python, JavaScript, TypeScript, Rust or Java file.",
            "Give the source file first, and then the fragment.",
        )
    text = display(fragment, sys.stdin.buffer.read() if fragment == "-" else Path(fragment).read_bytes())
    try:
        after = apply_fragment(file.as_posix(), before, text)
    except Refused as refusal:
        say(f"refused: {refusal.message}")
        raise typer.Exit(1) from None
    if after != before:
        after, warning = syntax.tidied(str(file), after)
        if warning:
            say(f"warning: {warning}")
    if write and after != before:
        _replace(file, after)
    if diff and after != before:
        old, new = (data.decode(errors="surrogateescape") for data in (before, after))
        sys.stdout.buffer.write(write_diff(file.as_posix().lstrip("/"), old, new).encode(errors="surrogateescape"))
    elif not diff and not write:
        sys.stdout.buffer.write(after)
    if write:
        say(f"{file}: {'written' if after != before else 'unchanged'}")


def _replace(file: Path, data: bytes) -> None:
    """Write aside and rename, so that a full disk cannot leave half a file. A link stays a link."""
    import shutil
    import tempfile

    target = file.resolve()
    with tempfile.TemporaryDirectory(prefix=".fixbench-", dir=target.parent) as folder:
        draft = Path(folder) / target.name
        draft.write_bytes(data)
        shutil.copymode(target, draft)
        draft.replace(target)
