"""Reading a bag from front to back. This needs no index, and holds one message at a time."""

from __future__ import annotations

import os
import re
import struct
from bz2 import BZ2Decompressor
from collections import defaultdict
from contextlib import contextmanager
from io import BytesIO
from typing import Any, BinaryIO, Container, Iterator, NamedTuple

from lz4.frame import LZ4FrameDecompressor

from understudy.datasets.bag_format import (
    MAGIC,
    MAX_MESSAGE_BYTES,
    PAIR,
    UINT32,
    UINT64,
    ContentError,
    Message,
    MessageType,
    Op,
    unpack_fields,
)

MAX_HEADER_BYTES = 10_000
MAX_RECORD_BYTES = MAX_MESSAGE_BYTES + 10_000_000
"""A chunk holds a little more than its last message."""
DECOMPRESSORS: dict[bytes, Any] = {b"bz2": BZ2Decompressor, b"lz4": LZ4FrameDecompressor}
RECORD_START = re.compile(rb"(?s).{4}\x04\0\0\0op=[\x02\x07]\x09\0\0\0conn=")
"""How a message or a connection begins in an episode."""
SEARCH_BYTES = 65_536


class FramingError(ContentError):
    """Bytes that are no record."""

    def __init__(self) -> None:
        super().__init__("the bag is cut short or damaged")


class _Record(NamedTuple):
    """A record's header, and where its data lie."""

    source: BinaryIO
    position: int
    op: int
    fields: dict[bytes, bytes]
    start: int
    length: int

    def data(self) -> bytes:
        if self.length > MAX_RECORD_BYTES:
            raise FramingError
        self.source.seek(self.start)
        return self.source.read(self.length)

    def number(self, field: bytes) -> int:
        return UINT32.unpack(self.fields[field])[0]


class BagReader:
    """The messages of an open file, in the order in which they were written."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, file.seek(0, os.SEEK_END)
        self._connections: dict[bytes, tuple[str, MessageType]] = {}
        self._last_position = 0

    def topics(self) -> set[str]:
        """Return the topics that the index lists, or raise if the index is not all there."""
        with _framing():
            header = self._record_at(len(MAGIC))
            (position,) = UINT64.unpack(header.fields[b"index_pos"])
            topics, chunks = [], 0
            for record in _records(self._file, position, self._size):
                if record.op == Op.CONNECTION:
                    topics.append(record.fields[b"topic"].decode())
                chunks += record.op == Op.CHUNK_INFO
            counts = header.number(b"conn_count"), header.number(b"chunk_count")
            if header.op != Op.BAG_HEADER or counts != (len(topics), chunks):
                raise FramingError
            return set(topics)

    def messages(
        self, topics: Container[str] | None = None, position: int = len(MAGIC)
    ) -> Iterator[Message]:
        """Yield the messages on some topics, or on all, up to the first broken record."""
        self._last_position = position
        with _framing():
            for outer in _records(self._file, position, self._size, enter_chunks=True):
                self._last_position = outer.position
                for record in _contents(outer) if _is_compressed(outer) else (outer,):
                    if record.op == Op.MESSAGE:
                        topic, kind = self._connections[record.fields[b"conn"]]
                        if topics is None or topic in topics:
                            yield Message(topic, kind, record.data())
                    elif record.op == Op.CONNECTION:
                        self._declare(record)
                    elif b"time" in record.fields:  # a message whose kind is damaged
                        raise FramingError

    def position_after_damage(self) -> int | None:
        """Once `messages` has raised, return where it can go on, if anywhere."""
        # The last record may itself be at fault, with a length that took in its successors.
        for position in range(self._last_position + 1, self._size, SEARCH_BYTES):
            self._file.seek(position)
            found = RECORD_START.search(self._file.read(SEARCH_BYTES + 100))
            if found:
                return position + found.start()
        return None

    def check_index(self) -> None:
        """Raise unless the index, on which other tools rely, lists exactly the bag's messages."""
        chunks: dict[int, tuple[object, ...]] = {}
        unlisted: dict[int, bytes] = {}
        with _framing():
            for record in _records(self._file, len(MAGIC), self._size):
                if record.op == Op.CHUNK:
                    _require(not unlisted)
                    unlisted, chunks[record.position] = _index_of(record)
                elif record.op == Op.CHUNK_INDEX:
                    entries = unlisted.pop(record.number(b"conn"), None)
                    _require(record.number(b"ver") == 1 and record.data() == entries)
                    _require(record.number(b"count") * 12 == record.length)
                elif record.op == Op.CHUNK_INFO:
                    counts = dict(PAIR.iter_unpack(record.data()))
                    listed = record.fields[b"start_time"], record.fields[b"end_time"], counts
                    (position,) = UINT64.unpack(record.fields[b"chunk_pos"])
                    _require(record.number(b"ver") == 1 and record.number(b"count") == len(counts))
                    _require(chunks.pop(position, None) == listed)
        _require(not chunks and not unlisted)

    def _record_at(self, position: int) -> _Record:
        for record in _records(self._file, position, self._size):
            return record
        raise FramingError

    def _declare(self, record: _Record) -> None:
        details = unpack_fields(record.data())
        texts = (details[key].decode() for key in (b"type", b"message_definition", b"md5sum"))
        declared = record.fields[b"topic"].decode(), MessageType(*texts)
        if self._connections.setdefault(record.fields[b"conn"], declared) != declared:
            raise FramingError


@contextmanager
def _framing() -> Iterator[None]:
    try:
        yield
    except (KeyError, ValueError, struct.error):
        raise FramingError from None


def _require(index_is_right: bool) -> None:
    if not index_is_right:
        raise ContentError("its index does not match its messages")


def _records(
    source: BinaryIO, position: int, end: int, enter_chunks: bool = False
) -> Iterator[_Record]:
    """Yield the records that fill a stretch of bytes, and on request those in plain chunks."""
    while position < end:
        source.seek(position)
        (size,) = UINT32.unpack(source.read(UINT32.size))
        if size > MAX_HEADER_BYTES:
            raise FramingError
        fields = unpack_fields(source.read(size))
        (length,) = UINT32.unpack(source.read(UINT32.size))
        (op,) = fields[b"op"]
        record = _Record(source, position, op, fields, position + size + 2 * UINT32.size, length)
        # An unfinished chunk has no length yet, so none is needed to enter one.
        enter = enter_chunks and op == Op.CHUNK and not _is_compressed(record)
        position = record.start if enter else record.start + length
        if position > end or not Op.MESSAGE <= op <= Op.CONNECTION:
            raise FramingError
        yield record


def _is_compressed(record: _Record) -> bool:
    return record.op == Op.CHUNK and record.fields[b"compression"] != b"none"


def _contents(chunk: _Record) -> Iterator[_Record]:
    """Return the records of a chunk, whose source is the chunk's content."""
    content, size = chunk.data(), chunk.number(b"size")
    if _is_compressed(chunk):
        decompressor = DECOMPRESSORS[chunk.fields[b"compression"]]()
        try:
            content = decompressor.decompress(content, min(size, MAX_RECORD_BYTES))
        except (OSError, RuntimeError):
            raise FramingError from None
    if len(content) != size:
        raise FramingError
    return _records(BytesIO(content), 0, size)


def _index_of(chunk: _Record) -> tuple[dict[int, bytes], tuple[object, ...]]:
    """Return a chunk's index entries by connection, and its first time, last time and counts."""
    entries: dict[int, list[bytes]] = defaultdict(list)
    times = []
    for record in _contents(chunk):
        if record.op == Op.MESSAGE:
            times.append(record.fields[b"time"])
            entries[record.number(b"conn")].append(times[-1] + UINT32.pack(record.position))
    counts = {connection: len(own) for connection, own in entries.items()}
    index = {connection: b"".join(own) for connection, own in entries.items()}
    return index, (min(times, key=PAIR.unpack), max(times, key=PAIR.unpack), counts)
