"""Reading files as people save them, and writing records so that a crash loses nothing."""

import json
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from fixbench.errors import InputError
from fixbench.tasks.records import FORMAT_VERSION
from fixbench.text import saved_encoding

MAX_ROW_CHARS = 32 * 2**20
MAX_TEXT_CHARS = 512 * 2**20
_RESTORE = "Mend or remove that part, or restore the file from a copy."
_append_lock = threading.Lock()

R = TypeVar("R", bound=BaseModel)


@contextmanager
def _opened(path: Path, newline: str | None = None) -> Iterator[IO[str]]:
    try:
        with path.open("rb") as probe:
            encoding = saved_encoding(probe.read(2))
        # Bad bytes are let through, so that `_require_utf8` can name their line.
        errors = "surrogateescape" if encoding == "utf-8-sig" else "strict"
        with path.open(encoding=encoding, errors=errors, newline=newline) as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not valid UTF-16.", "Save it as UTF-8.") from error


def _require_utf8(text: str, path: Path, first_line: int) -> None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        line = first_line + text.count("\n", 0, error.start)
        raise InputError(f"{path}, line {line}: not UTF-8.", "Save the file as UTF-8.") from None


def read_text(path: Path, *, keep_line_ends: bool = False) -> str:
    """The text of a file in UTF-8 or, with a byte order mark, UTF-16. Every line end reads as LF, unless they are kept."""
    with _opened(path, "" if keep_line_ends else None) as file:
        text = file.read(MAX_TEXT_CHARS + 1)
    if len(text) > MAX_TEXT_CHARS:
        raise InputError(f"{path} is over the limit of {MAX_TEXT_CHARS >> 20} MB.", "Split it.")
    _require_utf8(text, path, 1)
    return text


def parse_json(text: str, path: Path, first_line: int = 1, **decoding: Any) -> Any:
    try:
        return json.loads(text, **decoding)
    except json.JSONDecodeError as error:
        where = f"{path}, line {first_line + error.lineno - 1}"
        raise InputError(f"{where}: not JSON ({error.msg}, column {error.colno}).", _RESTORE) from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}, line {first_line}: JSON too deep or too large to read.", _RESTORE) from None


def read_rows(path: Path, *, torn_end: bool = False, **decoding: Any) -> Iterator[tuple[str, Any]]:
    """Each row of a JSON Lines file, after its place. With `torn_end`, a last row that a crash cut is passed over."""
    with _opened(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_CHARS + 1), ""), 1):
            where = f"{path}, line {number}"
            if len(line) > MAX_ROW_CHARS:
                raise InputError(f"{where}: over the limit of {MAX_ROW_CHARS >> 20} MB a row.", _RESTORE)
            if not line.strip():
                continue
            try:
                _require_utf8(line, path, number)
                yield where, parse_json(line.strip().removeprefix("\ufeff"), path, number, **decoding)
            except InputError:
                if line.endswith("\n") or not torn_end:
                    raise


def validate(kind: type[R], row: Any, where: str) -> R:
    """`row` as a record, or an error that names the place and the field."""
    version = row.get("format_version") if isinstance(row, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{where}: format_version {version} is newer than this fixbench reads ({FORMAT_VERSION}).",
            "Upgrade fixbench.",
        )
    try:
        return kind.model_validate(row)
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, e['loc'])) or 'the row'}: {e['msg']}" for e in error.errors()[:3]]
        raise InputError(f"{where}: {'; '.join(faults)}.", _RESTORE) from None


def read_record(kind: type[R], path: Path) -> R:
    return validate(kind, parse_json(read_text(path), path), str(path))


def read_records(kind: type[R], path: Path, *, torn_end: bool = False) -> Iterator[R]:
    return (validate(kind, row, where) for where, row in read_rows(path, torn_end=torn_end))


def write_file(path: Path, content: str | bytes | Iterable[bytes]) -> None:
    """Replace `path` at once: a reader finds the old content or the new, never a part."""
    if isinstance(content, str):
        content = content.encode(errors="backslashreplace")
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}.tmp")
    try:
        with aside.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def _line(record: BaseModel) -> bytes:
    return json.dumps(record.model_dump()).encode() + b"\n"


def write_record(path: Path, record: BaseModel) -> None:
    write_file(path, json.dumps(record.model_dump(), indent=2) + "\n")


def write_records(path: Path, records: Iterable[BaseModel]) -> None:
    write_file(path, map(_line, records))


def append_record(path: Path, record: BaseModel) -> None:
    """Add a row, on disk before this returns. What a crash or a full disk left of an earlier row is removed."""
    with _append_lock, path.open("a+b") as file:
        if file.tell():
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                _end_last_row(file)
        file.write(_line(record))
        file.flush()
        os.fsync(file.fileno())


def _end_last_row(file: IO[bytes]) -> None:
    start = file.seek(max(0, file.tell() - MAX_ROW_CHARS))
    before, newline, last = file.read().rpartition(b"\n")
    try:
        json.loads(last)
        file.write(b"\n")
    except ValueError:
        file.truncate(start + len(before + newline))


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Make `folder`, and be its one writer."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock")
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another fixbench is writing to {folder}.", "Wait for it, or choose another -o.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.", "Choose another -o.") from error
    try:
        for leftover in folder.glob(".*.tmp"):
            leftover.unlink()
        yield
    finally:
        lock.release()
