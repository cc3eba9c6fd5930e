"""Reading rows from Parquet. A small file can unfold to any size, so each part is measured before it is unfolded."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fixbench.errors import InputError

OTHER_FIELDS = "other_fields"
"""A column of JSON objects, with the values that no typed column could hold exactly."""
MAX_BYTES = 2 * 2**30
_BYTES_PER_VALUE = 16


def read_rows(paths: Sequence[Path]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row of the files, after its place. A null is a field that the row does not have."""
    room = MAX_BYTES
    for path in paths:
        try:
            with pq.ParquetFile(path) as file:
                room -= _unfolded_size(path, file.metadata, room)
                if room < 0:
                    raise InputError(f"{path} unfolds to over the limit of {MAX_BYTES >> 30} GB.", "Split the set.")
                rows = (row for batch in file.iter_batches(batch_size=256) for row in batch.to_pylist())
                for number, row in enumerate(rows, 1):
                    yield f"{path}, row {number}", _fields(row)
        except (pa.ArrowException, OSError, ValueError, OverflowError, RecursionError) as error:
            raise InputError(f"Cannot read {path} as Parquet: {error}", _remedy(path)) from None


def _remedy(path: Path) -> str:
    if path.is_file() and path.stat().st_size < 1024 and path.read_bytes().startswith(b"version https://git-lfs"):
        return "It is only a Git LFS pointer: run `git lfs pull`, or read the set as hf:OWNER/NAME."
    return "Download or copy it again."


def _fields(row: dict[str, Any]) -> dict[str, Any]:
    others = json.loads(str(row.pop(OTHER_FIELDS, None) or "{}"))
    if not isinstance(others, dict):
        raise ValueError(f"{OTHER_FIELDS} is not a JSON object")
    # Through JSON, so that the dates and decimals of another tool's columns can be stored again.
    present: dict[str, Any] = json.loads(json.dumps({k: v for k, v in row.items() if v is not None}, default=str))
    return present | others


def _unfolded_size(path: Path, metadata: Any, room: int) -> int:
    """The size of the file's values in memory, counted no further than `room`."""
    size = 0
    columns = range(metadata.num_columns)
    with pq.ParquetFile(path, read_dictionary=[metadata.schema.column(i).path for i in columns]) as folded:
        for number in range(metadata.num_row_groups):
            group = metadata.row_group(number)
            size += _BYTES_PER_VALUE * sum(group.column(i).num_values for i in columns)
            stored = sum(group.column(i).total_uncompressed_size for i in columns)
            if size + stored > room:
                return int(size + stored)
            size += sum(_size(chunk) for column in folded.read_row_group(number).columns for chunk in column.chunks)
    return size


def _size(array: Any) -> int:
    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.take(pc.binary_length(array.dictionary), array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_size, array.flatten()))
    return _size(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)
