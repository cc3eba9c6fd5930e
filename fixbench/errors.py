"""The faults that fixbench expects. Each carries its remedy and the exit code of the command it ends."""

from fixbench.scrubbing import loggable, scrubbed

USE_WSL = ("fixbench does not run on Windows itself.", "Use WSL: run `wsl --install`, and install fixbench there.")


class FixbenchError(Exception):
    """An expected fault: what happened, and what to do about it."""

    exit_code = 2

    def __init__(self, message: str, remedy: str = "") -> None:
        super().__init__(message, remedy)
        self.message = scrubbed(message)
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.message}\n{self.remedy}" if self.remedy else self.message


class InputError(FixbenchError):
    """A file, flag or name that the user gave is wrong."""


class SetupError(FixbenchError):
    """This machine or account cannot do the work at all: no engine, no toolchain, a refused key."""


class InfrastructureError(FixbenchError):
    """The engine, the network or a provider failed. It says nothing of a task or a model, and is tried again."""

    exit_code = 3


class FetchError(InfrastructureError):
    """A dependency could not be downloaded or installed. Trying again at once is unlikely to help."""


class Rejected(FixbenchError):
    """A commit gives no task, and trying again would not change that. A failed download is never this."""

    def __init__(self, reason: str, message: str, remedy: str = "") -> None:
        super().__init__(message, remedy)
        self.reason = reason
        self.args = (reason, message, remedy)


class InternalError(FixbenchError):
    """An exception that fixbench did not expect."""

    exit_code = 3

    @classmethod
    def logged(cls, error: Exception, where: str = "") -> "InternalError":
        """A short message for the person, with the traceback in a file."""
        import tempfile
        import traceback

        with tempfile.NamedTemporaryFile("wb", prefix="fixbench-", suffix=".log", delete=False) as log:
            log.write(loggable("".join(traceback.format_exception(error))).encode(errors="replace"))
        fault = cls(f"{where}A fault in fixbench itself: {error!r}", f"Please report it, with {log.name}.")
        fault.__cause__ = error
        return fault
