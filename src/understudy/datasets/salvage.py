"""Reading a bag from front to back without its index, as far as its bytes make sense.

rosbags refuses a bag with no index, and `rosbag reindex` can drop a whole step before the cut.
"""

from __future__ import annotations

import os
from dataclasses import replace
from io import BytesIO
from typing import BinaryIO, Iterator

from rosbags.rosbag1.reader import Header, ReaderError, RecordType, read_bytes, read_uint32
from rosbags.typesys.msg import normalize_msgtype

from understudy.datasets import layout
from understudy.datasets.layout import (
    Closing,
    ContentError,
    Digest,
    Message,
    StepRecord,
    VersionError,
)
from understudy.datasets.reader import MAGIC, starts_as_bag
from understudy.episode import EpisodeHeader, EpisodeResult, Step

MAX_RECORD_HEADER_BYTES = 10_000


class Salvage:
    """What survives of an episode. Raises ContentError if the file must be left as it is."""

    def __init__(self, file: BinaryIO) -> None:
        self.header: EpisodeHeader | None = None
        self.result: EpisodeResult | None = None
        """Known once `steps` is exhausted, as is `damaged_steps`."""
        self.damaged_steps = 0
        self._messages = _scan(file)
        self._digest = Digest()
        first = next(self._messages, None)
        if first is None:
            return
        if first.topic != layout.HEADER:
            raise ContentError("not an episode; `rosbag reindex` mends other bags")
        try:
            self.header = layout.read_header(first)
        except ContentError as error:
            if isinstance(error, VersionError) or next(self._messages, None):
                raise
        self._digest.add(first)

    def steps(self) -> Iterator[Step]:
        """Yield every step whose record and messages are whole."""
        waiting: dict[str, Message] = {}
        linked = records_whole = True
        for message in self._messages:
            if message.topic == layout.ENDING:
                self._end(message, records_whole)
            elif message.topic != layout.STEP:
                waiting[message.topic] = message
            else:
                self._digest.add(message)
                record = None
                try:
                    record = StepRecord.parse(message)
                    step = layout.assemble(record, waiting)
                except ContentError:
                    records_whole &= record is not None
                    self.damaged_steps += 1
                    linked = False
                else:
                    yield step if linked else _unlinked(step)
                    linked = True
                waiting = {}

    def _end(self, message: Message, records_whole: bool) -> None:
        try:
            closing = Closing.parse(message)
        except ContentError:
            return
        if records_whole and closing != self._digest.closing(closing.ending):
            raise ContentError("a record was altered, and nothing shows which; restore a backup")
        self.result = closing.ending


def _unlinked(step: Step) -> Step:
    """After a hole, "change since the last step" must not be measured across it."""
    return replace(step, snapshot=replace(step.snapshot, previous_action=""))


def _scan(file: BinaryIO) -> Iterator[Message]:
    """Yield messages in file order, stepping into chunks, up to the first broken record."""
    connections: dict[int, tuple[str, str]] = {}
    if not starts_as_bag(file.read(len(MAGIC))):
        raise ContentError("not a ROS 1 bag")
    try:
        while True:
            header = Header.read(_block(file, MAX_RECORD_HEADER_BYTES))
            kind = header.get_uint8("op")
            if kind == RecordType.CHUNK:
                if header.get_string("compression") in ("bz2", "lz4"):
                    raise ContentError("compressed; try `rosbag reindex`, then `rosbag decompress`")
                read_uint32(file)
            elif kind == RecordType.CONNECTION:
                details = Header.read(_block(file, layout.MAX_MESSAGE_BYTES))
                described = (
                    header.get_string("topic"),
                    normalize_msgtype(details.get_string("type")),
                )
                connections[header.get_uint32("conn")] = described
            elif kind == RecordType.MSGDATA:
                data = read_bytes(file, _length(file, layout.MAX_MESSAGE_BYTES))
                yield Message(*connections[header.get_uint32("conn")], data)
            else:
                file.seek(read_uint32(file), os.SEEK_CUR)
    except (ReaderError, KeyError, ValueError):
        return


def _length(file: BinaryIO, limit: int) -> int:
    length = read_uint32(file)
    if length > limit:
        raise ReaderError("No record is that long.")
    return length


def _block(file: BinaryIO, limit: int) -> BytesIO:
    """Return the next block with its length in front, having checked that length."""
    length = _length(file, limit)
    return BytesIO(length.to_bytes(4, "little") + read_bytes(file, length))
