"""Print docs/commands.md, from the program's own help."""

import typer
from typer.main import get_command

from fixbench.cli import app

HEAD = """\
# Commands

`make docs` writes this page from the program's help.

Results go to stdout, and progress to stderr. Without `-o`, a command writes below `sets/` or `runs/` and says where.

| exit code | meaning |
|---|---|
| 0 | done, whatever the score |
| 1 | `check`, `gate` or `apply` said no |
| 2 | bad input or set-up |
| 3 | unfinished items remain (infrastructure errors, a spent budget); the same command goes on |
| 130 | interrupted |
"""


def reference() -> str:
    group = get_command(app)
    root = typer.Context(group, info_name="fixbench", terminal_width=110, max_content_width=110)
    parts = [HEAD, f"```text\n{group.get_help(root)}\n```\n"]
    for name, command in group.commands.items():
        context = typer.Context(command, info_name=name, parent=root)
        parts.append(f"## {name}\n\n```text\n{command.get_help(context)}\n```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    print(reference(), end="")
