"""The finished tasks of an unfinished run, in a file that only grows.

A record is its length, its CRC-32, a JSON line naming the step and tasks, and their packed results.
A kill or a full disk can only tear the last record, which is then dropped and computed again.
"""

import json
import os
import struct
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from wasabi.results.values import dumps

_HEADER = struct.Struct("<QI")
_SYNC_SECONDS = 10.0  # The most that a power cut loses; a kill loses no finished record.


class Journal:
    """Opens `path`, empty or left by an earlier attempt, for replaying and appending."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._places: dict[str, list[tuple[list[int], int, int]]] = defaultdict(list)
        # Unbuffered, so that a failed write leaves nothing for `close` to trip over.
        self._file = path.open("ab", buffering=0)
        self._file.truncate(self._scan())
        self.resumed = bool(self._places)
        self._synced = time.monotonic()

    def _scan(self) -> int:
        """Note where each whole record is, and return the end of the last."""
        size, end = self._path.stat().st_size, 0
        with self._path.open("rb") as file:
            while end + _HEADER.size <= size:
                length, checksum = _HEADER.unpack(file.read(_HEADER.size))
                if not 0 < length <= size - file.tell():
                    break
                record = file.read(length)
                if zlib.crc32(record) != checksum:
                    break
                start, end = record.index(b"\n") + 1, file.tell()
                step, indices = json.loads(record[:start])
                self._places[step].append((indices, end - length + start, length - start))
        return end

    def replay(self, step: str) -> Iterator[tuple[list[int], bytes]]:
        """The batches of `step` that earlier attempts finished: task indices, packed results."""
        if step in self._places:
            with self._path.open("rb") as file:
                for indices, offset, length in self._places.pop(step):
                    file.seek(offset)
                    yield indices, file.read(length)

    def append(self, step: str, indices: list[int], packed: bytes) -> None:
        record = dumps([step, indices]) + b"\n" + packed
        rest = memoryview(_HEADER.pack(len(record), zlib.crc32(record)) + record)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
            if time.monotonic() - self._synced > _SYNC_SECONDS:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()
        except OSError as error:
            error.filename = str(self._path)
            raise

    def close(self) -> None:
        self._file.close()
