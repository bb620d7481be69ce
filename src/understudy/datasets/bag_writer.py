"""Writing a bag straight to its file, so that only the open chunk's index stays in memory."""

from __future__ import annotations

import os
from collections import defaultdict
from typing import BinaryIO, Container

from understudy.datasets.bag_format import (
    MAGIC,
    PAIR,
    SECOND,
    UINT32,
    UINT64,
    Message,
    MessageType,
    Op,
    pack_fields,
    record_start,
)

CHUNK_BYTES = 768 * 1024
"""A chunk ends with the message that takes it past this size, as in stock rosbag."""
BAG_HEADER_BYTES = 4096
INDEX_VERSION = UINT32.pack(1)


class BagWriter:
    """Writes messages, whose times must rise, to an empty file that the caller flushes."""

    def __init__(self, file: BinaryIO, latched: Container[str] = ()) -> None:
        self._file, self._latched = file, latched
        self._connections: dict[tuple[str, MessageType], int] = {}
        self._connection_records: list[bytes] = []
        self._chunk_infos: list[bytes] = []
        self._chunk_position = self._chunk_size = 0
        self._first_time = self._last_time = b""
        self._chunk_index: dict[int, list[bytes]] = defaultdict(list)
        file.write(MAGIC + self._bag_header(index_position=0))

    def write(self, message: Message, nanoseconds: int) -> None:
        """Add a message."""
        self._last_time = time = PAIR.pack(*divmod(nanoseconds, SECOND))
        if not self._chunk_size:
            self._chunk_position, self._first_time = self._file.tell(), time
            self._file.write(self._chunk_header())
        connection = self._connection(message)
        self._chunk_index[connection].append(time + UINT32.pack(self._chunk_size))
        length = len(message.data)
        self._add(record_start(Op.MESSAGE, length, conn=UINT32.pack(connection), time=time))
        self._add(message.data)
        if self._chunk_size > CHUNK_BYTES:
            self._end_chunk()

    def write_index(self) -> None:
        """Complete the bag."""
        if self._chunk_size:
            self._end_chunk()
        position = self._file.tell()
        self._file.writelines(self._connection_records + self._chunk_infos)
        self._overwrite(len(MAGIC), self._bag_header(position))

    def _add(self, data: bytes) -> None:
        self._file.write(data)
        self._chunk_size += len(data)

    def _overwrite(self, position: int, data: bytes) -> None:
        self._file.seek(position)
        self._file.write(data)
        self._file.seek(0, os.SEEK_END)

    def _connection(self, message: Message) -> int:
        """Return the number of a message's topic and type, declaring them on their first use."""
        key = message.topic, message.type
        if key not in self._connections:
            number = self._connections[key] = len(self._connections)
            details = pack_fields(
                topic=message.topic.encode(),
                type=message.type.name.encode(),
                md5sum=message.type.md5.encode(),
                message_definition=message.type.definition.encode(),
                latching=b"%d" % (message.topic in self._latched),
            )
            fields = {"conn": UINT32.pack(number), "topic": message.topic.encode()}
            record = record_start(Op.CONNECTION, len(details), **fields) + details
            self._connection_records.append(record)
            self._add(record)
        return self._connections[key]

    def _end_chunk(self) -> None:
        self._overwrite(self._chunk_position, self._chunk_header())
        counts = b""
        for connection, entries in self._chunk_index.items():
            index = b"".join(entries)
            fields = {"conn": UINT32.pack(connection), "count": UINT32.pack(len(entries))}
            start = record_start(Op.CHUNK_INDEX, len(index), ver=INDEX_VERSION, **fields)
            self._file.write(start + index)
            counts += PAIR.pack(connection, len(entries))
        start = record_start(
            Op.CHUNK_INFO,
            len(counts),
            ver=INDEX_VERSION,
            chunk_pos=UINT64.pack(self._chunk_position),
            start_time=self._first_time,
            end_time=self._last_time,
            count=UINT32.pack(len(self._chunk_index)),
        )
        self._chunk_infos.append(start + counts)
        self._chunk_index.clear()
        self._chunk_size = 0

    def _chunk_header(self) -> bytes:
        size = self._chunk_size
        return record_start(Op.CHUNK, size, compression=b"none", size=UINT32.pack(size))

    def _bag_header(self, index_position: int) -> bytes:
        fields = {
            "index_pos": UINT64.pack(index_position),
            "conn_count": UINT32.pack(len(self._connections)),
            "chunk_count": UINT32.pack(len(self._chunk_infos)),
        }
        padding = BAG_HEADER_BYTES - len(record_start(Op.BAG_HEADER, 0, **fields))
        return record_start(Op.BAG_HEADER, padding, **fields) + b" " * padding
