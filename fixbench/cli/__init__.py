"""The `fixbench` command: a module per command, each of which parses, calls and prints.

Command modules import the rest of fixbench inside their function, so that `--help` stays quick.
"""

import atexit
import gc
import os
import signal
import sys
from collections import Counter
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from fixbench import log
from fixbench.cli.common import say
from fixbench.cli.config import load_config
from fixbench.cli.options import Config
from fixbench.errors import USE_WSL, FixbenchError, InputError, InternalError, SetupError
from fixbench.scrubbing import scrubbed
from fixbench.version import __version__

COMMANDS = {
    "Start here": {
        "demo": "See it work on two small samples, with no key and no Docker.",
        "mine": "Turn a repository's bug fixes into tasks.",
        "evaluate": "Let models or agents try the tasks, and compare them.",
        "report": "Show the results again, or write them as a web page.",
    },
    "Look closer": {
        "doctor": "Say what works on this machine, or for a repository.",
        "show": "List tasks or attempts, or show one in full.",
        "shell": "Try a task yourself.",
    },
    "Improve the tasks": {
        "audit": "Flag unfair tasks and weak tests.",
        "describe": "Give tasks better bug reports.",
        "select": "Filter, merge and sample task sets.",
        "check": "Confirm that the tasks work on this machine.",
        "derive": "Make tasks that ask for a review, or for no change.",
    },
    "Grade work done elsewhere": {
        "checkout": "Write a task's starting code to a folder.",
        "grade": "Grade patches from any tool.",
        "rescore": "Grade a run's saved replies again.",
        "apply": "Put functions into a source file by name.",
    },
    "Share and maintain": {
        "upload": "Publish a task set on the Hugging Face Hub.",
        "export": "Write a task set for SWE-bench's harness or Harbor.",
        "gate": "For CI: fail when a run gets worse.",
        "clean": "Show disk use, and free it.",
    },
}


def _refuse_repeats(command: Any, context: Any, args: list[str]) -> None:
    """Left alone, the last would win without a word."""
    _, _, given = command.make_parser(context).parse_args(list(args))
    for flag, count in Counter(given).items():
        if count > 1 and not flag.multiple and flag.expose_value:
            raise InputError(f"{max(flag.opts, key=len)} is given {count} times, and cannot repeat.", "Give it once.")


class _Group(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, commands in COMMANDS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(8), line) for name, line in commands.items()])

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _refuse_repeats(self, ctx, args)
        return super().parse_args(ctx, args)


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _refuse_repeats(self, ctx, args)
        return super().parse_args(ctx, args)

    def get_params(self, ctx: Any) -> list[Any]:
        """`--verbose` is accepted after the command too."""
        return [*super().get_params(ctx), *(flag for flag in ctx.find_root().command.params if flag.name == "verbose")]


app = typer.Typer(
    cls=_Group, add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
for _name in (name for commands in COMMANDS.values() for name in commands):
    app.command(_name, cls=_Command)(import_module(f"fixbench.cli.{_name}").command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fixbench {__version__}")
        raise typer.Exit


def _show_log(asked: bool) -> None:
    if asked:
        log.show_on_stderr()


@app.callback()
def _root(
    context: typer.Context,
    config: Config = None,
    verbose: Annotated[
        bool,
        typer.Option(
            "--verbose",
            callback=_show_log,
            expose_value=False,
            help="Log commands, model calls and tracebacks to stderr.",
        ),
    ] = False,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Turn a git history into verified bug-fix tasks, and find which model or agent fixes them best."""
    load_config(context, config)


def main() -> None:
    """Run a command. Whatever goes wrong, the person gets a short message and the documented exit code."""
    # Looking for garbage among the imported modules, as they load and again at the end, is a quarter of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        if sys.platform == "win32" and sys.argv[1:] and {"--help", "--version"}.isdisjoint(sys.argv):
            raise SetupError(*USE_WSL)
        signal.signal(signal.SIGINT, _interrupt)
        signal.signal(signal.SIGTERM, _interrupt)
        app(prog_name="fixbench")
    except FixbenchError as error:
        _fail(str(error), error.exit_code)
    except OSError as error:
        import errno

        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            _fail("The disk is full.\nFree some space (see `fixbench clean`), and run the same command again.", 3)
        _fail(f"{error.filename or 'A file'}: {error.strerror or error}.\nCheck the path and its permissions.", 2)
    except Exception as error:
        _fail(str(InternalError.logged(error)), InternalError.exit_code)


def _interrupt(number: int, frame: object) -> None:
    """The first time, replies that are on their way are awaited and saved. The second time, nothing is."""
    signal.signal(number, lambda *_: os._exit(130))
    os.write(2, b"\nStopping; the same command resumes. Ctrl-C again leaves at once.\n")
    raise KeyboardInterrupt


def _fail(message: str, code: int) -> None:
    log.note("the command failed", sys.exception())
    say(f"error: {scrubbed(message)}")
    sys.exit(code)
